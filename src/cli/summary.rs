//! The report as text.

use std::collections::HashSet;

use indicatif::HumanCount;
use ventus_emu::{Job, Kind, LaunchReport, Mode, Report, Verdict};

use super::{printable, tell};

const MAX_ROWS: usize = 40;
const MAX_NOTES: usize = 5;

pub fn text(report: &Report, job: &Job) -> String {
    let timed = report.mode == Mode::Timed;
    let mut rows =
        vec![["kernel", "groups", "warp instructions", "lane use", "cycles", "IPC", "host time"].map(str::to_owned)];
    let timed_launches = report.launches.iter().filter(|launch| launch.cycles.is_some()).count();
    let is_mixed = (1..report.launches.len()).contains(&timed_launches);
    // In a long job, the launches that were chosen must not be lost among the others.
    let folds = is_mixed && report.launches.len() > MAX_ROWS;
    let mut rest = &report.launches[..];
    for launches in rest.chunk_by(|a, b| folds && a.cycles.or(b.cycles).is_none()).take(MAX_ROWS) {
        let name = match launches {
            [only] => printable(&only.kernel),
            several => format!("{} launches", several.len()),
        };
        rows.push(row(&name, launches));
        rest = &rest[launches.len()..];
    }
    if !rest.is_empty() {
        rows.push(row(&format!("{} more", rest.len()), rest));
    }
    if report.launches.len() > 1 {
        rows.push(row("total", &report.launches));
    }
    let shown = |column: &usize| timed || !matches!(column, 4 | 5);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let mut text = printed(report);
    for row in &rows {
        text += &format!("{:<1$}", row[0], width(0));
        text.extend((1..row.len()).filter(shown).map(|column| format!("  {:>1$}", row[column], width(column))));
        text.push('\n');
    }

    if is_mixed {
        text += &format!("the cycles are those of {timed_launches} of {} launches\n", report.launches.len());
    }
    if report.launches.iter().any(|launch| launch.cycles_are_estimate) {
        text += "~ an estimate: the RTL cannot run this launch\n";
    }
    text + &results(report, job)
}

/// What was checked and written.
pub fn results(report: &Report, job: &Job) -> String {
    let mut text = String::new();
    match report.expectations_met {
        0 => {}
        1 => text += "1 result is as expected\n",
        met => text += &format!("{met} results are as expected\n"),
    }
    if report.verdict() <= Verdict::Mismatch {
        text.extend(job.output_paths().map(|path| format!("wrote {}\n", path.display())));
    }
    text
}

/// What the kernels printed, on whole lines. It keeps its tabs.
pub fn printed(report: &Report) -> String {
    let all: String = report.launches.iter().filter_map(|launch| launch.printed.as_deref()).collect();
    let text = all.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

fn row(name: &str, launches: &[LaunchReport]) -> [String; 7] {
    let sum = |of: fn(&LaunchReport) -> u64| launches.iter().map(of).sum::<u64>();
    let ratio = |above: u64, below: u64| above as f64 / below.max(1) as f64;
    let groups = sum(|launch| launch.groups.iter().map(|&count| u64::from(count)).product());
    let finished = sum(|launch| launch.groups_finished.into());
    let (instructions, cycles) = (sum(|launch| launch.warp_instructions), sum(|launch| launch.cycles.unwrap_or(0)));
    let timed_instructions = sum(|launch| launch.cycles.map_or(0, |_| launch.warp_instructions));
    let if_timed = |text| if launches.iter().any(|launch| launch.cycles.is_some()) { text } else { "-".to_owned() };
    let lane_slots = sum(|launch| launch.warp_instructions * u64::from(launch.lanes));
    let estimate = if launches.iter().any(|launch| launch.cycles_are_estimate) { "~" } else { "" };
    let seconds: f64 = launches.iter().map(|launch| launch.host_seconds).sum();
    [
        name.to_owned(),
        if finished == groups {
            HumanCount(groups).to_string()
        } else {
            format!("{} of {}", HumanCount(finished), HumanCount(groups))
        },
        HumanCount(instructions).to_string(),
        format!("{:.0}%", 100.0 * ratio(sum(|launch| launch.thread_instructions), lane_slots)),
        if_timed(format!("{estimate}{}", HumanCount(cycles))),
        if_timed(format!("{:.2}", ratio(timed_instructions, cycles))),
        if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.1} s") },
    ]
}

pub fn tell_findings(report: &Report) {
    let label = |kind| if kind == Kind::BuildWarning { "warning" } else { "note" };
    // What the RTL lacks is the same news at every instruction, so the first stands for all.
    let mut lacks = HashSet::new();
    let fresh =
        report.notes.iter().filter(|note| note.kind != Kind::RtlLacks || lacks.insert(note.message.lines().next()));
    let shown: Vec<_> = fresh.take(MAX_NOTES).collect();
    shown.iter().for_each(|note| tell(label(note.kind), &note.message));
    match report.notes.len() - shown.len() {
        0 => {}
        1 => tell("note", "1 more note is in the report that --json writes"),
        more => tell("note", &format!("{more} more notes are in the report that --json writes")),
    }
    report.findings.iter().for_each(|finding| match finding.count {
        1 => tell("error", &finding.message),
        count => tell("error", &format!("{}\n  this happened {} times", finding.message, HumanCount(count))),
    });
}
