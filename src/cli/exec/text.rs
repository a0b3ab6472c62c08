//! The summary of a program, by kernel.

use std::io::{self, Write};

use indicatif::HumanCount;
use ventus_application::{KernelTotals, Results};

use crate::cli::columns::{Align, columns};
use crate::cli::tell;

const MAX_ROWS: usize = 40;

pub fn tell_summary(results: &Results) {
    if results.kernels.is_empty() {
        tell("note", "no launch of a kernel has ended");
    } else {
        // There is nowhere left to complain.
        let _ = io::stderr().write_all(summary(&results.kernels).as_bytes());
    }
}

fn summary(kernels: &[KernelTotals]) -> String {
    let total = sum("total", kernels);
    let (shown, rest) = kernels.split_at(kernels.len().min(MAX_ROWS));
    let mut lines = shown.to_vec();
    if !rest.is_empty() {
        lines.push(sum(&format!("{} more", rest.len()), rest));
    }
    if kernels.len() > 1 {
        lines.push(total.clone());
    }

    let mut headings = vec!["kernel", "launches", "warp instructions", "share", "host time", ""];
    if total.cycles.is_some() {
        headings.insert(3, "cycles");
    }
    let mut rows = vec![headings.into_iter().map(str::to_owned).collect()];
    rows.extend(lines.iter().map(|line| row(line, &total)));
    let mut text = columns(&rows, |column| if column == 0 { Align::Left } else { Align::Right });
    if (1..total.launches).contains(&total.timed_launches) {
        let (timed, all) = (HumanCount(total.timed_launches), HumanCount(total.launches));
        text += &format!("the cycles and the shares are those of {timed} of {all} launches\n");
    }
    if total.cycles_are_estimate {
        text += "~ an estimate: the RTL cannot run this kernel\n";
    }
    text
}

fn sum(name: &str, kernels: &[KernelTotals]) -> KernelTotals {
    let mut sum = KernelTotals::named(name);
    for totals in kernels {
        sum.add(totals);
    }
    sum
}

/// The share is of the cycles if any launch was timed, and otherwise of the instructions.
fn row(own: &KernelTotals, total: &KernelTotals) -> Vec<String> {
    let share = |part: u64, whole: u64| format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
    let mut cells = vec![own.kernel.clone()];
    cells.extend([own.launches, own.warp_instructions].map(|count| HumanCount(count).to_string()));
    match (own.cycles, total.cycles) {
        (Some(cycles), Some(all)) => {
            let estimate = if own.cycles_are_estimate { "~" } else { "" };
            cells.extend([format!("{estimate}{}", HumanCount(cycles)), share(cycles, all)]);
        }
        (None, Some(_)) => cells.extend(["-", "-"].map(str::to_owned)),
        (_, None) => cells.push(share(own.warp_instructions, total.warp_instructions)),
    }
    cells.extend([crate::cli::summary::duration(own.host_seconds), String::new()]);
    cells
}
