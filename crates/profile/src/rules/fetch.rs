//! Advice on what keeps warps from their next instruction.

use ventus_machine::FetchPolicy;

use super::context::{Context, Rule, SATURATED, beyond_usual};
use crate::advice::{Advice, Problem};
use crate::cause::Cause;
use crate::counts::share;
use crate::launch::PcRow;
use crate::words::{bytes, decimal, percent};

pub const RULES: &[Rule] = &[branches, starvation, instruction_cache];

const THRASHING_RELOADS: f64 = 3.0;
/// A jump's target issues this many cycles after the jump is resolved, if nothing is in the way.
const REFETCH_CYCLES: u64 = 4;
/// A kernel's author can do little about the fetch policy, so what they can change comes first.
const HARDWARE_DISCOUNT: f64 = 0.5;

/// Returns the cache lines of code that ran, and how many times each SM read each of them from L2 on average.
fn code_reloads(context: &Context) -> (u64, f64) {
    let mut lines: Vec<_> = context.profile.by_pc.iter().map(|row| row.pc / context.machine.line_bytes).collect();
    lines.dedup();
    let sms = context.machine.sms.min(context.launch.group_count());
    (lines.len() as u64, share(context.profile.memory.code_lines_from_l2, lines.len() as u64 * u64::from(sms)))
}

/// The most of an instruction's wait for fetch that a jump to it can explain.
fn refetch_cycles(row: &PcRow) -> u64 {
    row.tally.cost[Cause::Fetch].min(REFETCH_CYCLES * row.tally.executed)
}

fn branches(context: &Context) -> Option<Advice> {
    if context.busiest_unit() >= SATURATED || instruction_cache(context).or_else(|| starvation(context)).is_some() {
        return None;
    }
    let warps = u64::from(context.launch.group_count()) * u64::from(context.launch.warps_per_group);
    let in_loops =
        |row: &PcRow| if row.tally.executed > warps { row.tally.cost[Cause::Branch] + refetch_cycles(row) } else { 0 };
    let hotspot = context.hotspot(context.profile.warp_cycles, in_loops)?;
    let evidence =
        format!("{} waits for branches and for the fetch after them, which is {}.", hotspot.place, hotspot.cost());
    let remedy = "Nothing is predicted, so every turn of a loop empties the warp's pipeline. Unroll short loops.";
    Some(beyond_usual(hotspot.advice(Problem::Branches, evidence, remedy)))
}

fn starvation(context: &Context) -> Option<Advice> {
    const LEAST_SHARE: f64 = 0.15;
    let (profile, memory) = (context.profile, &context.profile.memory);
    let starved = profile.stalls[Cause::Fetch] - profile.by_pc.iter().map(refetch_cycles).sum::<u64>();
    let starved = share(starved, profile.warp_cycles);
    let sms = context.machine.sms.min(context.launch.group_count());
    let refused = share(memory.refused_fetches, profile.cycles * u64::from(sms));
    let is_unfair = context.machine.fetch_policy == FetchPolicy::LowestFirst;
    if !is_unfair || starved.min(refused) < LEAST_SHARE || context.busiest_unit() >= SATURATED {
        return None;
    }
    let evidence = format!(
        "Fetch is {} of all warp cycles. The lowest warp with room always fetches first, and in {} of the cycles \
         it then finds its buffer full, while higher warps wait.",
        percent(profile.share(&[Cause::Fetch])),
        percent(refused),
    );
    let remedy =
        "This is the hardware's doing. To see what a fair turn would gain, add --set fetch_policy=round-robin.";
    Some(Advice::new(Problem::FetchStarvation, starved * HARDWARE_DISCOUNT, evidence, remedy))
}

fn instruction_cache(context: &Context) -> Option<Advice> {
    let ((lines, reloads), fetch) = (code_reloads(context), context.profile.share(&[Cause::Fetch]));
    let machine = context.machine;
    let ways = if machine.l1i_fills_one_way { 1 } else { machine.l1i_ways };
    let evidence = format!(
        "Each SM reads the {} of code from L2 {} times over, into a cache that holds {}. Fetch is {} of all warp cycles.",
        bytes(lines * u64::from(machine.line_bytes)),
        decimal(reloads),
        bytes(machine.l1i_sets * ways * machine.line_bytes),
        percent(fetch),
    );
    let remedy = "Unroll and inline less, so that the main loop fits.";
    (reloads >= THRASHING_RELOADS).then(|| Advice::new(Problem::InstructionCache, fetch, evidence, remedy))
}
