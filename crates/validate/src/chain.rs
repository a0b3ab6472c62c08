//! A job as the hardware gets it: a chain of launch dumps.

use std::collections::BTreeMap;
use std::sync::Arc;

use ventus_base::Error;
use ventus_device::{Options, Running, raw};
use ventus_exec::{Buffer, IMAGE, LOCAL_WINDOW, Launch, Memory, Role};
use ventus_job::{Job, Outcome, Step};
use ventus_program::{Dump, DumpedBuffer, PAGE, Program};
use ventus_report::Mode;

/// Returns each dump with the number of times that it runs. A dump holds only what the host writes before its launch,
/// so a later one relies on what the hardware itself left.
pub fn chain_of(job: &Job, options: &Options) -> Result<Vec<(Dump, u32)>, Error> {
    // Each launch is started and then cancelled, so the device lays it out exactly as it would for a run.
    let (mut device, plans) = job.load_device(&options.clone().check(false))?;
    let (mut dumps, mut programs) = (Vec::new(), Programs::default());
    for ((step, repeats), plan) in job.steps.iter().zip(&plans) {
        let mut repeats_left = *repeats;
        while repeats_left > 0 {
            let (is_first, variables) = (dumps.is_empty(), programs.variables_in_next(step)?);
            let dump = match step {
                Step::Dump(original) => {
                    let mut dump = Dump::new(Launch { kernel: job.kernel_of(step).to_owned(), ..plan.clone() });
                    push_buffers(&mut dump, raw::memory(&device), |_| is_first, Variables::None)?;
                    for buffer in &original.buffers {
                        dump.push(buffer.role, &buffer.name, buffer.base, buffer.reserved, original.bytes(buffer))?;
                    }
                    // Later calls must keep clear of its buffers.
                    raw::load_dump(&mut device, original)?;
                    dump
                }
                Step::Call(_) => {
                    let running = job.start_step(&mut device, step, plan, Mode::Functional)?;
                    let dump = dump_of_call(&running, is_first, variables);
                    running.cancel();
                    dump?
                }
            };
            let times = if is_first || variables == Variables::First { 1 } else { repeats_left };
            dumps.push((dump, times));
            repeats_left -= times;
        }
    }
    Ok(dumps)
}

/// What a dump does about the variables of an OpenCL C program, which last from launch to launch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variables {
    None,
    /// The dump gives them their first values.
    First,
    /// The dump leaves those at this address as the launch before it left them.
    Kept(u32),
}

/// The programs with variables that have been launched so far.
#[derive(Default)]
struct Programs<'a> {
    launched: Vec<&'a Arc<Program>>,
    /// The program of the latest launch, if it has variables.
    latest: Option<&'a Arc<Program>>,
}

impl<'a> Programs<'a> {
    fn variables_in_next(&mut self, step: &'a Step) -> Result<Variables, Error> {
        let latest = self.latest.take();
        let Some(program) = step.call().map(|call| &call.program) else { return Ok(Variables::None) };
        let Some(address) = program.lasting_variables() else { return Ok(Variables::None) };
        self.latest = Some(program);
        if latest.is_some_and(|latest| Arc::ptr_eq(latest, program)) {
            return Ok(Variables::Kept(address));
        }
        if self.launched.iter().any(|launched| Arc::ptr_eq(launched, program)) {
            let why = "has variables that last between its launches, but in a chain of dumps the other code that runs in \
                       between would overwrite them; build all the kernels as one program";
            return Err(Error::in_file(&program.path, why));
        }
        self.launched.push(program);
        Ok(Variables::First)
    }
}

/// Only the first dump of a chain holds the job's own buffers.
fn dump_of_call(running: &Running, is_first: bool, variables: Variables) -> Result<Dump, Error> {
    let (mut launch, memory) = (raw::launch(running).clone(), raw::memory(raw::device(running)));
    launch.private_slots = launch.private_slots.filter(|&pool| pool == launch.private_base);
    if !memory.holds(launch.private_base, 1) {
        // The pool was too large to reserve, but the harness indexes it by group all the same.
        launch.private_base = launch.metadata.wrapping_add(2 * PAGE as u32);
    }
    let mut dump = Dump::new(launch);
    push_buffers(&mut dump, memory, |buffer| is_first && buffer.role == Role::Data, Variables::None)?;
    push_buffers(&mut dump, memory, |buffer| buffer.role == Role::Program, variables)?;
    let is_staged = |buffer: &Buffer| raw::staged(running).contains(&buffer.base);
    push_buffers(&mut dump, memory, is_staged, Variables::None)?;
    Ok(dump)
}

/// Zeros are written out too, because the harness does not clear its pages.
fn push_buffers(
    dump: &mut Dump,
    memory: &Memory,
    is_wanted: impl Fn(&Buffer) -> bool,
    variables: Variables,
) -> Result<(), Error> {
    for buffer in memory.buffers().all().into_iter().filter(|buffer| is_wanted(buffer)) {
        let held = match variables {
            _ if buffer.role == Role::Private => 0,
            Variables::Kept(address) if buffer.range().contains(&address.into()) => address - buffer.base,
            _ => buffer.size,
        };
        dump.push(buffer.role, &buffer.name, buffer.base, buffer.size.into(), &memory.read(buffer.base, held.into())?)?;
    }
    Ok(())
}

/// What a run of `dumps` left in each buffer of data, as far as the host or a kernel has filled it.
pub fn data_buffers<'a>(
    dumps: &'a [(Dump, u32)],
    outcome: &Outcome,
) -> Result<Vec<(&'a DumpedBuffer, Vec<u8>)>, Error> {
    let mut filled = Vec::new();
    for buffer in possible_data_buffers(dumps) {
        let Some(size) = outcome.size_at(buffer.base) else { continue };
        let mut bytes = outcome.read(buffer.base, size)?;
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        bytes.resize(used.max(buffer.held.len()).next_multiple_of(4), 0);
        if !bytes.is_empty() {
            filled.push((buffer, bytes));
        }
    }
    Ok(filled)
}

/// The buffers of `dumps` that hold neither code nor what describes a launch, by address.
pub fn possible_data_buffers(dumps: &[(Dump, u32)]) -> impl Iterator<Item = &DumpedBuffer> {
    // A later launch may use the place of an earlier one's buffer for something else.
    let buffers = dumps.iter().flat_map(|(dump, _)| &dump.buffers);
    let by_address: BTreeMap<_, _> = buffers.map(|buffer| (buffer.base, buffer)).collect();
    by_address.into_values().filter(|buffer| {
        !(IMAGE.contains(&buffer.base.into()) || LOCAL_WINDOW.contains(&buffer.base) || buffer.role != Role::Data)
    })
}
