//! The report as text.

use std::collections::{HashMap, HashSet};

use indicatif::HumanCount;
use ventus_job::Job;
use ventus_report::{Comparison, Finding, Kind, LaunchReport, Mode, Report, Verdict};

use super::{printable, tell};

const MAX_ROWS: usize = 40;
pub const MAX_NOTES_OF_A_KIND: usize = 5;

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
    let mut text = String::new();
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
    for comparison in report.comparisons.iter().filter(|comparison| comparison.is_met) {
        let Comparison { compared, elements, .. } = *comparison;
        let place = printable(&comparison.place);
        if compared < elements {
            let (compared, elements) = (HumanCount(compared), HumanCount(elements));
            text += &format!("  {place}: the expected values cover only the first {compared} of {elements} elements\n");
        }
        if comparison.is_type_assumed {
            text += &format!("  {place}: compared as f32, since nothing gives its type\n");
        }
    }
    if report.verdict() <= Verdict::Mismatch {
        text.extend(job.output_paths().map(|path| format!("wrote {}\n", path.display())));
    }
    text
}

/// The bytes that the kernels printed. If their last line is unfinished, it is ended, as the report follows it.
pub fn printed(report: &Report) -> Vec<u8> {
    let mut bytes: Vec<u8> = report.launches.iter().flat_map(|launch| &launch.printed_bytes).copied().collect();
    if bytes.last().is_some_and(|&last| last != b'\n') {
        bytes.push(b'\n');
    }
    bytes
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
        duration(seconds),
    ]
}

pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.1} s") }
}

pub fn tell_findings(report: &Report) {
    let (warnings, notes): (Vec<_>, Vec<_>) = report.notes.iter().partition(|note| note.kind == Kind::BuildWarning);
    tell_some("warning", &warnings);
    tell_some("note", &notes);
    for finding in &report.findings {
        match finding.count {
            1 => tell("error", &finding.message),
            count => tell("error", &format!("{}\n  this happened {} times", finding.message, HumanCount(count))),
        }
    }
}

/// Each kind has its own limit, so that many notes of one kind never hide a note of another.
fn tell_some(label: &str, notes: &[&Finding]) {
    let mut shown_of_kind: HashMap<Kind, usize> = HashMap::new();
    let mut lacks = HashSet::new();
    let mut hidden = 0;
    for note in notes {
        // What the RTL lacks is the same at every instruction, so the first stands for all.
        let is_repeat = note.kind == Kind::RtlLacks && !lacks.insert(note.message.lines().next());
        let shown = shown_of_kind.entry(note.kind).or_default();
        if is_repeat || *shown == MAX_NOTES_OF_A_KIND {
            hidden += 1;
        } else {
            *shown += 1;
            tell(label, &note.message);
        }
    }
    match hidden {
        0 => {}
        1 => tell(label, &format!("1 more {label} is in the report that --json writes")),
        _ => tell(label, &format!("{hidden} more {label}s are in the report that --json writes")),
    }
}
