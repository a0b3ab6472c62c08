//! What a launch exercises when it runs.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use serde::Serialize;
use ventus_base::Error;
use ventus_device::raw::{self, Loaded};
use ventus_device::{Device, Options, Until};
use ventus_exec::{Executed, LOCAL_WINDOW, Observer, Warp, WarpId, rtl_fault_after};
use ventus_isa::{Instruction, Meaning, Operand, Row};
use ventus_machine::{MachineSpec, Revision};
use ventus_program::Dump;
use ventus_report::Mode;

use super::repertoire::Repertoire;

/// What a launch exercised. The counts are of warp instructions that ran.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Coverage {
    /// How often each instruction ran, by name.
    pub executed: BTreeMap<&'static str, u64>,
    /// The instructions that the launch might have used, and did not run.
    pub missed: Vec<&'static str>,
    pub diverged: u64,
    /// The most divergences that were open at once.
    pub deepest_divergence: usize,
    pub prefixes: u64,
    pub barriers: u64,
    pub global_accesses: u64,
    pub local_accesses: u64,
    pub private_accesses: u64,
    /// The hazards are counted between one instruction and the next.
    pub read_after_write: u64,
    pub write_after_write: u64,
    pub write_after_read: u64,
    #[serde(skip)]
    pub(super) missed_rows: Vec<&'static Row>,
}

#[derive(Default)]
struct Counter {
    coverage: Coverage,
    previous: HashMap<u32, Instruction>,
    faults: BTreeMap<u32, Instruction>,
}

impl Coverage {
    /// Runs a launch and counts what it exercises. It also returns the instructions that meet a known fault of the RTL,
    /// by pc.
    pub(super) fn of(
        dump: &Dump,
        repertoire: &Repertoire,
        revision: Revision,
    ) -> Result<(Self, BTreeMap<u32, Instruction>), Error> {
        let mut device = Device::new(&Options::default().mode(Mode::Functional).max_instructions(0))?;
        raw::set_machine(&mut device, MachineSpec::of_revision(revision));
        raw::load_dump(&mut device, dump)?;
        let (mut counter, loaded) =
            (Counter::default(), Loaded { launch: dump.launch.clone(), program: None, use_of_2026: None });
        let mut running = raw::observe(raw::start_loaded(&mut device, loaded, None)?, &mut counter);
        running.run(Until::End)?;
        let caveats = raw::caveats(&running);
        running.finish().map_err(|error| error.within("the generated launch fails, which is a bug in ventus-emu"))?;

        let Counter { mut coverage, mut faults, .. } = counter;
        faults.extend(caveats.into_iter().map(|caveat| (caveat.pc, caveat.instruction)));
        coverage.missed_rows =
            repertoire.rows.iter().copied().filter(|row| !coverage.executed.contains_key(row.name)).collect();
        coverage.missed = coverage.missed_rows.iter().map(|row| row.name).collect();
        Ok((coverage, faults))
    }
}

impl Observer for Counter {
    fn executed(&mut self, id: WarpId, executed: &Executed, warp: &Warp) -> ControlFlow<()> {
        let (coverage, instruction) = (&mut self.coverage, executed.instruction);
        *coverage.executed.entry(instruction.row.name).or_default() += 1;
        coverage.diverged += u64::from(warp.divergence().is_some());
        coverage.deepest_divergence = coverage.deepest_divergence.max(warp.stack_depth().div_ceil(2));
        if rtl_fault_after(executed, warp.place.revision).is_some() {
            self.faults.insert(executed.pc, instruction);
        }
        match instruction.meaning() {
            Meaning::Prefix(_) => coverage.prefixes += 1,
            Meaning::Barrier => coverage.barriers += 1,
            meaning if !meaning.accesses_memory() => {}
            meaning if meaning.is_private_access() => coverage.private_accesses += 1,
            _ if LOCAL_WINDOW.contains(&executed.addresses[0]) => coverage.local_accesses += 1,
            _ => coverage.global_accesses += 1,
        }
        if instruction.as_prefix().is_none()
            && let Some(previous) = self.previous.insert(id.index, instruction)
        {
            let among = |register, others: &[Operand]| {
                u64::from(matches!(register, Operand::Scalar(1..) | Operand::Vector(_)) && others.contains(&register))
            };
            coverage.read_after_write += among(previous.destination, &instruction.sources);
            coverage.write_after_write += among(previous.destination, &[instruction.destination]);
            coverage.write_after_read += among(instruction.destination, &previous.sources);
        }
        ControlFlow::Continue(())
    }
}
