//! A profile on one screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use indicatif::HumanCount;
use ventus_profile::words::{bytes, count, decimal, percent};
use ventus_profile::{Cause, Comparison, LaunchProfile, Profile, Tally, share};
use ventus_report::LaunchReport;

use super::columns::{Align, columns};
use super::printable;

const WIDTH: usize = 100;
const BAR_WIDTH: f64 = 30.0;
const KERNELS: usize = 4;
const UNITS: usize = 4;
const CAUSES: usize = 5;
const LINES: usize = 5;
const ADVICE: usize = 3;
const CHANGES: usize = 3;

/// Explains the profile's main launch, after a table of the kernels if the job has several launches.
pub fn text(profile: &Profile) -> String {
    let Some(launch) = profile.main_launch() else { return String::new() };
    let sections = [
        kernels(&profile.report.launches),
        headline(launch, &profile.report.launches),
        launch.baseline.as_ref().map(changes).unwrap_or_default(),
        causes(launch),
        hottest(launch),
        advice(launch),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Aligns these columns to the right, and all others to the left.
fn right_aligned(right: &[usize]) -> impl Fn(usize) -> Align {
    move |column| if right.contains(&column) { Align::Right } else { Align::Left }
}

#[derive(Default)]
struct KernelTotals {
    launches: u64,
    cycles: u64,
}

fn kernels(launches: &[LaunchReport]) -> String {
    if launches.len() < 2 {
        return String::new();
    }
    let mut kernels = BTreeMap::<&str, KernelTotals>::new();
    for launch in launches {
        let totals = kernels.entry(&launch.kernel).or_default();
        totals.launches += 1;
        totals.cycles += launch.cycles.unwrap_or(0);
    }
    let all_cycles = kernels.values().map(|totals| totals.cycles).sum();
    let mut kernels = Vec::from_iter(kernels);
    kernels.sort_by_key(|(_, totals)| Reverse(totals.cycles));
    let mut rows = vec![Vec::from(["kernel", "launches", "cycles", "share", ""].map(str::to_owned))];
    for (kernel, totals) in kernels.iter().take(KERNELS) {
        rows.push(vec![
            kernel.to_string(),
            HumanCount(totals.launches).to_string(),
            HumanCount(totals.cycles).to_string(),
            percent(share(totals.cycles, all_cycles)),
            String::new(),
        ]);
    }
    if kernels.len() > KERNELS {
        rows.push(vec![format!("and {} more", kernels.len() - KERNELS)]);
    }
    columns(&rows, right_aligned(&[1, 2, 3]))
}

fn headline(launch: &LaunchProfile, timed: &[LaunchReport]) -> String {
    let (report, occupancy) = (&launch.report, &launch.occupancy);
    let last_number = timed.last().map_or(0, |last| last.number);
    let which = match timed.len() {
        launches if launches != last_number => format!(" (--launch {}, of {launches} timed)", report.number),
        1 => String::new(),
        launches => format!(" (--launch {} of {launches})", report.number),
    };
    let title = format!(
        "{}{which}: {}{}, {}, IPC {:.2}, lane use {}\n",
        printable(&report.kernel),
        if report.cycles_are_estimate { "about " } else { "" },
        count(launch.cycles, "cycle"),
        count(report.warp_instructions, "warp instruction"),
        launch.ipc,
        percent(launch.lane_use),
    );
    let occupancy = format!(
        "{} of {} warps per SM, limited by {}",
        decimal(occupancy.mean_warps_per_sm),
        occupancy.warps_per_sm,
        occupancy.limit_in_words()
    );
    let facts = [("occupancy", occupancy), ("busiest", busiest_units(launch)), ("memory", memory_use(launch))];
    title + &columns(&facts.map(|(name, fact)| vec![format!("  {name}"), fact]), right_aligned(&[]))
}

fn busiest_units(launch: &LaunchProfile) -> String {
    let mut units = Vec::from_iter(&launch.units);
    units.sort_by(|a, b| b.busy.total_cmp(&a.busy));
    let parts: Vec<_> = units.iter().take(UNITS).map(|unit| format!("{} {}", unit.label, percent(unit.busy))).collect();
    parts.join(", ")
}

fn memory_use(launch: &LaunchProfile) -> String {
    let memory = &launch.memory;
    let parts = [
        memory.global.requests_per_access().map(|requests| format!("{requests:.1} requests per access")),
        memory.global.l1_hit_rate().map(|rate| format!("L1 hits {}", percent(rate))),
        memory.l2_and_dram.l2_hit_rate().map(|rate| format!("L2 hits {}", percent(rate))),
        Some(format!("DRAM {}", bytes(memory.l2_and_dram.dram_bytes()))),
        (memory.local.accesses > 0).then(|| count(memory.local.bank_conflicts(), "bank conflict")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn changes(comparison: &Comparison) -> String {
    let verdict = match comparison.speedup {
        1.0 => "the same cycles".to_owned(),
        faster if faster > 1.0 => format!("{faster:.2} times as fast"),
        slower => format!("{:.2} times as slow", 1.0 / slower),
    };
    let row = |name: &str, before: String, after: String| {
        vec![format!("  {name}"), before, "->".to_owned(), after, String::new()]
    };
    let number = |count: u64| HumanCount(count).to_string();
    let mut rows = Vec::new();
    for key in comparison.machine.iter().take(CHANGES) {
        rows.push(row(&key.name, key.before.to_string(), key.after.to_string()));
    }
    if let Some(cycles) = comparison.figures.first().map(|figure| &figure.change) {
        rows.push(row(&cycles.name, number(cycles.before as u64), number(cycles.after as u64)));
    }
    for cause in comparison.stalls.iter().take(CHANGES) {
        rows.push(row(&cause.name, number(cause.before), number(cause.after)));
    }
    format!("Against {}: {verdict}\n{}", printable(&comparison.file), columns(&rows, right_aligned(&[1, 3])))
}

fn causes(launch: &LaunchProfile) -> String {
    let row = |&(cause, cycles): &(Cause, u64)| {
        let part = share(cycles, launch.warp_cycles);
        vec![
            format!("  {:>4}", percent(part)),
            cause.label().to_owned(),
            "█".repeat((part * BAR_WIDTH).round() as usize),
        ]
    };
    let rows: Vec<_> = launch.stalls.ranked().iter().take(CAUSES).map(row).collect();
    format!("Where {} went\n{}", count(launch.warp_cycles, "warp cycle"), columns(&rows, right_aligned(&[])))
}

/// Lists the source lines that cost the most. An instruction that has no line is listed by itself.
fn hottest(launch: &LaunchProfile) -> String {
    let lines = launch.by_line.iter().filter_map(|row| {
        let file = Path::new(row.file.as_ref()?).file_name()?.display();
        // If the source file cannot be found, the line's costliest instruction stands in for its text.
        let instructions = launch.by_pc.iter().filter(|pc| pc.line == row.line && pc.file == row.file);
        let costliest = || instructions.max_by_key(|pc| pc.tally.cost.total()).map(|pc| pc.instruction.as_str());
        Some((format!("{file}:{}", row.line?), row.text.as_deref().or_else(costliest)?, &row.tally))
    });
    let instructions = launch.by_pc.iter().filter(|row| row.line.is_none());
    let instructions = instructions.map(|row| (format!("{:#010x}", row.pc), row.instruction.as_str(), &row.tally));
    let mut places: Vec<_> = lines.chain(instructions).collect();
    places.sort_by_key(|(.., tally)| Reverse(tally.cost.total()));
    let row = |(place, text, tally): (String, &str, &Tally)| {
        let (cause, _) = *tally.cost.ranked().first()?;
        Some(vec![
            format!("  {:>4}", percent(share(tally.cost.total(), launch.warp_cycles))),
            place,
            cause.label().to_owned(),
            text.to_owned(),
        ])
    };
    let rows: Vec<_> = places.into_iter().take(LINES).filter_map(row).collect();
    let cut = |line: &str| match line.char_indices().nth(WIDTH) {
        Some(_) => line.chars().take(WIDTH - 1).collect::<String>() + "…\n",
        None => format!("{line}\n"),
    };
    let what = if launch.by_pc.iter().any(|row| row.line.is_some()) { "lines" } else { "instructions" };
    format!(
        "Hottest {what}, each with its main cause\n{}",
        columns(&rows, right_aligned(&[])).lines().map(cut).collect::<String>()
    )
}

fn advice(launch: &LaunchProfile) -> String {
    if launch.advice.is_empty() {
        return "Advice\n  No one cause stands out.\n".to_owned();
    }
    let mut text = "Advice\n".to_owned();
    for (number, advice) in (1..).zip(launch.advice.iter().take(ADVICE)) {
        let mut line = format!("  {number}.");
        for word in printable(&format!("{}: {} {}", advice.title, advice.evidence, advice.remedy)).split_whitespace() {
            if line.chars().count() + 1 + word.chars().count() > WIDTH {
                text += &(std::mem::replace(&mut line, "    ".to_owned()) + "\n");
            }
            line += &format!(" {word}");
        }
        text += &(line + "\n");
    }
    text
}
