//! Follows the results of float instructions through registers and memory, to find the [`Origins`] of a job's results.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ventus_base::Error;
use ventus_device::{Options, raw};
use ventus_exec::{Executed, GroupId, LOCAL_WINDOW, Observer, Warp, WarpId};
use ventus_isa::{Format, IntOp, Meaning, Operand};
use ventus_report::Mode;

use crate::job::{Job, Step};
use crate::origins::{Origin, Origins};

const REGISTERS: usize = 256;
const ALL_LANES: u32 = u32::MAX;

/// Runs the job again and follows every value. That is slow, so it is done only if a comparison depends on it.
pub fn trace_origins(job: &Job, options: &Options) -> Result<Origins, Error> {
    let (mut device, plans) = job.load_device(&options.clone().check(false))?;
    let mut tracer = Tracer::default();
    for (((step, _), plan), repeats) in job.steps.iter().zip(&plans).zip(job.timed_launches(options)?) {
        for is_timed in repeats {
            if let Step::Dump(dump) = step {
                for buffer in dump.global_buffers() {
                    tracer.global.forget(buffer.base, buffer.held.len() as u64);
                }
            }
            let mode = if is_timed { Mode::Timed } else { Mode::Functional };
            raw::observe(job.start_step(&mut device, step, plan, mode)?, &mut tracer).finish()?;
        }
    }
    Ok(tracer.global)
}

#[derive(Default)]
struct Tracer {
    /// Private memory lies in global memory too.
    global: Origins,
    groups: HashMap<u32, Group>,
}

struct Group {
    local: Origins,
    warps: Vec<FloatLanes>,
}

/// For each register of a warp, the lanes that hold a float. A scalar register has all lanes or none.
#[derive(Clone)]
struct FloatLanes {
    scalars: [u32; REGISTERS],
    vectors: [u32; REGISTERS],
}

impl Observer for Tracer {
    fn group_started(&mut self, id: GroupId, warps: &[Warp]) {
        let none = FloatLanes { scalars: [0; REGISTERS], vectors: [0; REGISTERS] };
        self.groups.insert(id.0, Group { local: Origins::default(), warps: vec![none; warps.len()] });
    }

    fn executed(&mut self, id: WarpId, executed: &Executed, _: &Warp) -> ControlFlow<()> {
        let Group { local, warps } = self.groups.get_mut(&id.group.0).expect("the warp's group has started");
        let registers = &mut warps[id.index as usize];
        let sources = executed.instruction.sources.map(|source| registers.get(source));

        let mut floats = floats_in_result(executed, sources);
        for (lane, address) in executed.loads() {
            let memory = if LOCAL_WINDOW.contains(&address) { &*local } else { &self.global };
            floats |= u32::from(memory.of(address) == Origin::Float) << lane;
        }
        for (lane, address, _) in executed.stores() {
            let memory = if LOCAL_WINDOW.contains(&address) { &mut *local } else { &mut self.global };
            memory.set(address, if sources[2] >> lane & 1 == 1 { Origin::Float } else { Origin::Other });
        }
        for destination in executed.instruction.destinations() {
            registers.set(destination, executed.lanes, floats);
        }
        ControlFlow::Continue(())
    }
}

/// The lanes in which an instruction computes a float, given those in which each of its sources holds one.
fn floats_in_result(executed: &Executed, [a, b, c]: [u32; 3]) -> u32 {
    use IntOp::{Eq, Ge, Geu, Lt, Ltu, Ne};
    match executed.instruction.meaning() {
        _ if executed.instruction.result_format() == Some(Format::F32) => ALL_LANES,
        Meaning::Int(Eq | Ne | Lt | Ge | Ltu | Geu) => 0,
        Meaning::Int(_) => a | b | c,
        Meaning::Merge => a | b,
        Meaning::Extract | Meaning::Shuffle(_) if a & executed.mask != 0 => ALL_LANES,
        _ => 0,
    }
}

impl FloatLanes {
    fn get(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Scalar(number) => self.scalars[usize::from(number)],
            Operand::Vector(number) => self.vectors[usize::from(number)],
            _ => 0,
        }
    }

    /// Of the `written` lanes, those in `floats` now hold a float.
    fn set(&mut self, register: Operand, written: u32, floats: u32) {
        match register {
            Operand::Scalar(number @ 1..) => {
                self.scalars[usize::from(number)] = if floats & written == 0 { 0 } else { ALL_LANES };
            }
            Operand::Vector(number) => {
                let lanes = &mut self.vectors[usize::from(number)];
                *lanes = *lanes & !written | floats & written;
            }
            _ => {}
        }
    }
}
