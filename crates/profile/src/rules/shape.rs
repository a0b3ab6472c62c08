//! Advice on the size and number of a launch's work-groups.

use std::path::Path;

use indicatif::HumanCount;

use super::context::{Context, Rule, SATURATED};
use crate::advice::{Advice, Problem};
use crate::cause::{Cause, Family};
use crate::counts::share;
use crate::launch::PcRow;
use crate::occupancy::{GRID, Limit};
use crate::words::{bytes, count, decimal, percent};

pub const RULES: &[Rule] = &[low_occupancy, partial_warps, flushes, start_up];

/// With more of its warp slots usable than this, an SM gains little from the rest.
const ENOUGH_OCCUPANCY: f64 = 0.65;
/// A small launch may simply have no more work, so what can be changed in its code comes first.
const SMALL_GRID_DISCOUNT: f64 = 0.25;

fn low_occupancy(context: &Context) -> Option<Advice> {
    let (occupancy, machine, launch) = (&context.profile.occupancy, context.machine, context.launch);
    let possible = occupancy.possible_warps_per_sm / f64::from(machine.warps_per_sm);
    if possible > ENOUGH_OCCUPANCY || context.busiest_unit() >= SATURATED {
        return None;
    }
    let Limit { key, capacity, per_group, groups } = *occupancy.tightest();
    let (group, only) = (count(launch.warps_per_group, "warp"), count(groups as u64, "group"));
    let (why, remedy) = match key {
        GRID => (
            format!("The launch has only {} of {group}, for {}", count(capacity, "group"), count(machine.sms, "SM")),
            format!(
                "Spread the work over more work-items: it takes {} to fill this machine.",
                HumanCount((machine.sms * machine.warps_per_sm * launch.lanes).into())
            ),
        ),
        "local_memory_bytes" => (
            format!(
                "A group of {group} takes {} of an SM's {} of local memory, so only {only} can be resident",
                bytes(per_group),
                bytes(capacity)
            ),
            "Declare less local memory, or share it among more work-items.".to_owned(),
        ),
        "groups_per_sm" => {
            (format!("An SM holds only {only}, and a group has only {group}"), "Use larger work-groups.".to_owned())
        }
        "warps_per_sm" => (
            format!("A group has {group}, so only {only} can be resident"),
            format!("Choose a local size that divides {}.", capacity * launch.lanes),
        ),
        _ => (
            format!(
                "A group of {group} takes {per_group} of an SM's {capacity} {}, so only {only} can be resident",
                occupancy.limit_in_words()
            ),
            "Keep fewer values alive at once, or unroll less.".to_owned(),
        ),
    };
    // More resident warps could hide these waits.
    let is_latency = |cause: &Cause| {
        matches!(
            cause.family(),
            Family::Collector | Family::Control | Family::Arithmetic | Family::Memory | Family::Barrier
        )
    };
    let latencies: Vec<_> = Cause::ALL.into_iter().filter(is_latency).collect();
    let hotspot = context.costliest(&latencies, |_| true)?;
    let evidence = format!(
        "{why}. An SM has {} of {} warps on average, too few to hide waits, which are {} of all warp cycles. Most are for {}.",
        decimal(occupancy.mean_warps_per_sm),
        machine.warps_per_sm,
        percent(hotspot.total_share),
        hotspot.place,
    );
    let weight = hotspot.total_share * (1.0 - possible) * if key == GRID { SMALL_GRID_DISCOUNT } else { 1.0 };
    let advice = Advice { weight, ..hotspot.advice(Problem::LowOccupancy, evidence, remedy) };
    if key == "local_memory_bytes"
        && let Some(line) = local_declaration(context, hotspot.row)
    {
        let remedy = format!("{} Line {line} declares it.", advice.remedy);
        return Some(Advice { line: Some(line), pc: None, remedy, ..advice });
    }
    Some(advice)
}

/// A declaration has no instruction to lead to it, so it is looked for in the text of the function that `row` is in.
/// If the function has several, none is named, because the text does not show which is large.
fn local_declaration(context: &Context, row: &PcRow) -> Option<u32> {
    let texts = context.source.lines(Path::new(row.file.as_ref()?));
    let same_function =
        context.profile.by_pc.iter().filter(|other| (&other.function, &other.file) == (&row.function, &row.file));
    let lines = same_function.filter_map(|other| other.line);
    let (first, last) = (lines.clone().min()? as usize, lines.max()? as usize);
    // The function's first instruction may come from a line below the declaration.
    let start = texts.get(..first)?.iter().rposition(|text| text.contains("kernel "))?;
    let declares = |text: &str| text.trim_start().trim_start_matches("__").starts_with("local ") && text.contains('[');
    let mut declarations = (start..last.min(texts.len())).filter(|&index| declares(&texts[index]));
    match (declarations.next(), declarations.next()) {
        (Some(index), None) => Some(index as u32 + 1),
        _ => None,
    }
}

fn partial_warps(context: &Context) -> Option<Advice> {
    let (items, lanes) = (context.launch.items_per_group(), context.launch.lanes);
    let slots = context.launch.warps_per_group * lanes;
    let unused = share(slots.checked_sub(items)?.into(), slots.into());
    let evidence =
        format!("A group of {} leaves {} of its warps' lanes unused.", count(items, "work-item"), percent(unused));
    let weight = unused * (1.0 - context.profile.share(&[Cause::Flush]));
    Some(Advice::new(Problem::PartialWarps, weight, evidence, format!("Make the local size a multiple of {lanes}.")))
}

fn flushes(context: &Context) -> Option<Advice> {
    let (memory, weight) = (&context.profile.memory, context.profile.share(&[Cause::Flush]));
    let evidence = format!(
        "The end of each of {} flushes the caches. L2 is closed in {} of the cycles, and waiting for it is {} of all warp cycles.",
        count(context.launch.group_count(), "group"),
        percent(share(memory.flush_cycles, context.profile.cycles)),
        percent(weight),
    );
    let remedy = format!(
        "Launch fewer, longer groups, best {} of {} work-items that each loop over their share. To see what \
         hardware without this flush would gain, add --set flush_at_group_end=false.",
        context.machine.sms,
        context.machine.warps_per_sm * context.launch.lanes,
    );
    Some(Advice::new(Problem::Flushes, weight, evidence, remedy))
}

fn start_up(context: &Context) -> Option<Advice> {
    const LEAST_SHARE: f64 = 0.25;
    // A warp that is starved of fetches waits there too, through no fault of that code.
    let rows = context.profile.by_pc.iter().filter(|row| row.is_start_up);
    let cycles = rows.map(|row| row.tally.cost.total() - row.tally.cost.sum(&[Cause::Flush, Cause::Fetch])).sum();
    let weight = share(cycles, context.profile.warp_cycles);
    if weight < LEAST_SHARE {
        return None;
    }
    let evidence =
        format!("The code that runs before the kernel takes at least {} of all warp cycles.", percent(weight));
    Some(Advice::new(Problem::StartUp, weight, evidence, "Give each work-item more to do."))
}
