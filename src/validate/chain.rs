//! A job as the hardware gets it: a chain of launch dumps.

use std::collections::BTreeMap;

use crate::exec::{IMAGE, LOCAL_WINDOW, Memory};
use crate::launch::{ARGUMENTS_NAME, Dump, DumpedBuffer, METADATA_NAME, PAGE, PRINT_NAME, PRIVATE_NAME, Step};
use crate::{Error, Job, Options, Outcome};

/// Each dump with the number of times that it runs. It holds what the host writes before its launch, so a later one
/// relies on what the hardware itself left.
pub fn chain_of(job: &Job, options: &Options) -> Result<Vec<(Dump, u32)>, Error> {
    let (options, mut dumps) = (&options.for_job(job)?, Vec::new());
    for (step, repeats) in &job.steps {
        let first = u32::from(dumps.is_empty());
        if first == 1 {
            dumps.push((dump_of(job, step, options, &job.initial_memory()?)?, 1));
        }
        if *repeats > first {
            dumps.push((dump_of(job, step, options, &Memory::default())?, repeats - first));
        }
    }
    Ok(dumps)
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
        !(IMAGE.contains(&buffer.base.into())
            || LOCAL_WINDOW.contains(&buffer.base)
            || [ARGUMENTS_NAME, METADATA_NAME, PRINT_NAME, PRIVATE_NAME].contains(&buffer.name.as_str()))
    })
}

/// The launch of `step`, after the buffers of `first`.
fn dump_of(job: &Job, step: &Step, options: &Options, first: &Memory) -> Result<Dump, Error> {
    let (mut launch, mut loaded) = (step.plan(&options.machine), Memory::default());
    job.load(step, &mut launch, options.machine.base(), &mut loaded)?;
    let mut dump = Dump::new(launch);
    push_buffers(&mut dump, first)?;
    if let Step::Dump(original) = step {
        for buffer in &original.buffers {
            dump.push(&buffer.name, buffer.base, buffer.reserved, original.bytes(buffer))?;
        }
        return Ok(dump);
    }
    push_buffers(&mut dump, &loaded)?;
    if !loaded.holds(dump.launch.private_base, 1) {
        // The pool was too large to reserve, but the harness indexes it by group all the same.
        dump.launch.private_base = dump.launch.metadata.wrapping_add(2 * PAGE as u32);
    }
    Ok(dump)
}

/// Zeros are written out too, because the harness does not clear its pages.
fn push_buffers(dump: &mut Dump, memory: &Memory) -> Result<(), Error> {
    memory.buffers().iter().try_for_each(|buffer| {
        let held = if buffer.name == PRIVATE_NAME { 0 } else { buffer.size };
        dump.push(&buffer.name, buffer.base, buffer.size.into(), &memory.read(buffer.base, held.into())?)
    })
}
