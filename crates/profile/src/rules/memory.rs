//! Advice on loads and stores.

use super::context::{Context, Rule};
use crate::advice::{Advice, Problem};
use crate::cause::Cause;
use crate::counts::share;
use crate::launch::PcRow;
use crate::words::{bytes, decimal, percent};

pub const RULES: &[Rule] = &[uncoalesced, bank_conflicts, atomics, private_memory, cache_misses];

const GLOBAL: &[Cause] = &[Cause::L1, Cause::L2, Cause::Dram, Cause::BusyLsu];
const LOCAL: &[Cause] = &[Cause::LocalMemory, Cause::BusyLsu];
/// An access that is consecutive but not aligned takes up to this many times the fewest requests.
const UNALIGNED: u64 = 2;

fn is_scattered(row: &PcRow) -> bool {
    row.tally.global.requests > UNALIGNED * row.tally.global.fewest_requests
}

fn lanes_apart(row: &PcRow) -> String {
    match row.stride {
        Some(0) => "Its lanes all have one address.".to_owned(),
        Some(stride) => format!("Neighbouring lanes are {} apart.", bytes(stride.unsigned_abs())),
        None => "Its lanes are scattered.".to_owned(),
    }
}

fn uncoalesced(context: &Context) -> Option<Advice> {
    let hotspot = context.costliest(GLOBAL, |row| is_scattered(row) && !row.is_atomic && !row.is_private)?;
    let global = hotspot.tally.global;
    let evidence = format!(
        "{} touches {} cache lines per access where {} would do, and waiting for it is {}. {}",
        hotspot.place,
        decimal(global.requests_per_access()?),
        decimal(share(global.fewest_requests, global.accesses)),
        hotspot.cost(),
        lanes_apart(hotspot.row),
    );
    let remedy = format!(
        "Make neighbouring work-items use neighbouring elements of {}: swap the indices, or keep each field in an array \
         of its own.",
        Vec::from_iter(hotspot.buffers.iter().copied()).join(" and ")
    );
    Some(hotspot.advice(Problem::UncoalescedAccess, evidence, remedy))
}

fn bank_conflicts(context: &Context) -> Option<Advice> {
    let conflicts = |row: &PcRow| row.tally.local.passes > UNALIGNED * row.tally.local.fewest_passes && !row.is_atomic;
    let hotspot = context.costliest(LOCAL, conflicts)?;
    let local = hotspot.tally.local;
    let evidence = format!(
        "{} takes {} passes of local memory per access where {} would do, and waiting for it is {}. {}",
        hotspot.place,
        decimal(local.passes_per_access()?),
        decimal(share(local.fewest_passes, local.accesses)),
        hotspot.cost(),
        lanes_apart(hotspot.row),
    );
    let remedy = if hotspot.row.stride == Some(0) {
        "A bank serves one lane in a pass, even if all want the same word. Read the word once, outside the loop, or \
         through an index that is the same for the whole work-group."
            .to_owned()
    } else {
        format!(
            "Make neighbouring work-items use neighbouring words, by swapping the array's indices. Padding does not help \
             here, since a pass covers only one row of {}.",
            bytes(context.machine.line_bytes)
        )
    };
    Some(hotspot.advice(Problem::BankConflicts, evidence, remedy))
}

fn atomics(context: &Context) -> Option<Advice> {
    let hotspot = context.costliest(&[GLOBAL, &[Cause::LocalMemory]].concat(), |row| row.is_atomic)?;
    let evidence =
        format!("{} is atomic, so its lanes go one by one, and waiting for it is {}.", hotspot.place, hotspot.cost());
    Some(hotspot.advice(
        Problem::Atomics,
        evidence,
        "Combine the values within the work-group, and make one atomic for all.",
    ))
}

fn private_memory(context: &Context) -> Option<Advice> {
    let hotspot = context.costliest(GLOBAL, |row| row.is_private)?;
    let evidence = format!("{} uses private memory, and waiting for it is {}.", hotspot.place, hotspot.cost());
    let remedy = "Private memory holds spilled registers and arrays with varying indices, and is as slow as global memory. \
                  Keep fewer values alive, or unroll the loop so that the indices are constants.";
    Some(hotspot.advice(Problem::PrivateMemory, evidence, remedy))
}

fn cache_misses(context: &Context) -> Option<Advice> {
    let is_plain = |row: &PcRow| !is_scattered(row) && !row.is_private && !row.is_start_up;
    let hotspot = context.costliest(&[Cause::L2, Cause::Dram], is_plain)?;
    let name = hotspot.row.buffer.as_ref()?;
    let buffer = context.profile.buffers.iter().find(|buffer| buffer.name == *name)?;
    let evidence = format!(
        "{} misses L1 in {} of its requests, and waiting for it is {}. DRAM gives {} of {name}, which has {}.",
        hotspot.place,
        percent(1.0 - hotspot.tally.global.l1_hit_rate()?),
        hotspot.cost(),
        bytes(buffer.l2_and_dram.dram_read_bytes),
        bytes(buffer.bytes),
    );
    let lines = u64::from(buffer.bytes.div_ceil(context.machine.line_bytes)) + 1;
    let remedy = if buffer.global.served_by_l2 + buffer.global.served_by_dram > 2 * lines {
        "The same lines are fetched again and again. Work on a tile at a time, and keep it in local memory."
    } else {
        "Each line is fetched about once, so only overlap can help: start several loads before using the first."
    };
    Some(hotspot.advice(Problem::CacheMisses, evidence, remedy))
}
