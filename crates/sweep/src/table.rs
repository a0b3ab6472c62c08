//! A sweep's results as rows, for people and for spreadsheets.

use std::io::{self, Write};

use indicatif::HumanCount;
use ventus_profile::Cause;
use ventus_profile::words::{bytes, count, percent};

use crate::axis::value_text;
use crate::point::Point;
use crate::remarks;
use crate::results::Results;
use crate::totals::Totals;

/// The first row has the headings. The last column is for problems.
pub struct Table {
    pub rows: Vec<Vec<String>>,
    /// Whether the first column names the input.
    pub has_inputs: bool,
}

fn or_empty<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map(show).unwrap_or_default()
}

impl Results {
    fn settings(&self, point: &Point) -> Vec<String> {
        self.sweep.axes.iter().map(|axis| or_empty(point.set.get(&axis.key), value_text)).collect()
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.sweep.axes.iter().map(|axis| axis.key.as_str())
    }

    pub fn table(&self) -> Table {
        let has_inputs = self.sweep.inputs.len() > 1;
        let figures = ["cycles", "speed-up", "IPC", "occupancy", "L1 hits", "L2 hits", "DRAM", ""];
        let has_local_sizes = remarks::launches_differ(&self.points);
        let headings = has_inputs.then_some("input").into_iter().chain(self.keys());
        let headings = headings.chain(has_local_sizes.then_some("local size")).chain(figures);
        let mut rows = vec![headings.map(str::to_owned).collect()];
        for (point, speedup) in self.points.iter().zip(self.speedups()) {
            let mut row: Vec<_> =
                has_inputs.then(|| point.input.clone()).into_iter().chain(self.settings(point)).collect();
            row.extend(has_local_sizes.then(|| shortened(&point.local_sizes())));
            let mut instructions = None;
            match &point.totals {
                Some(totals @ Totals { cycles: Some(cycles), .. }) => row.extend([
                    HumanCount(*cycles).to_string(),
                    or_empty(speedup, |speedup| format!("{speedup:.2}")),
                    or_empty(totals.ipc, |ipc| format!("{ipc:.2}")),
                    or_empty(totals.occupancy, percent),
                    or_empty(totals.l1_hit_rate, percent),
                    or_empty(totals.l2_hit_rate, percent),
                    or_empty(totals.dram_bytes, bytes),
                ]),
                Some(functional) => instructions = Some(count(functional.warp_instructions, "warp instruction")),
                None => {}
            }
            row.push(point.problem().or(instructions).unwrap_or_default());
            rows.push(row);
        }
        Table { rows, has_inputs }
    }

    pub fn write_csv(&self, file: &mut dyn Write) -> io::Result<()> {
        const FIGURES: [&str; 8] =
            ["cycles", "warp_instructions", "speedup", "ipc", "occupancy", "l1_hit_rate", "l2_hit_rate", "dram_bytes"];
        let stalls = Cause::ALL.map(|cause| format!("stalls_{}", cause.key()));
        let mut csv = csv::Writer::from_writer(file);
        let headings = ["input"].into_iter().chain(self.keys()).chain(["status", "error"]).chain(FIGURES);
        csv.write_record(headings.chain(stalls.iter().map(String::as_str)).chain(["local_size"]))?;
        for (point, speedup) in self.points.iter().zip(self.speedups()) {
            let status = value_text(&serde_json::json!(point.status));
            let texts =
                [vec![point.input.clone()], self.settings(point), vec![status, point.problem().unwrap_or_default()]];
            let mut figures = point.totals.as_ref().map(|totals| figures(totals, speedup)).unwrap_or_default();
            figures.resize(FIGURES.len() + stalls.len(), String::new());
            figures.push(escape_formula(point.local_sizes()));
            csv.write_record(texts.concat().into_iter().map(escape_formula).chain(figures))?;
        }
        csv.flush()
    }
}

fn figures(totals: &Totals, speedup: Option<f64>) -> Vec<String> {
    let whole = |count: Option<u64>| or_empty(count, |count| count.to_string());
    let ratios = [speedup, totals.ipc, totals.occupancy, totals.l1_hit_rate, totals.l2_hit_rate];
    let mut figures = vec![whole(totals.cycles), totals.warp_instructions.to_string()];
    figures.extend(ratios.map(|ratio| or_empty(ratio, |ratio| format!("{ratio:.4}"))));
    figures.push(whole(totals.dram_bytes));
    figures.extend(Cause::ALL.map(|cause| whole(totals.stalls.as_ref().and_then(|it| it[cause.key()].as_u64()))));
    figures
}

/// Puts a quote before text that begins like a formula, since a spreadsheet would run it.
fn escape_formula(text: String) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<i64>().is_err() {
        format!("'{text}")
    } else {
        text
    }
}

/// An application may change its local size a million times.
fn shortened(local_sizes: &str) -> String {
    const SHOWN: usize = 4;
    match local_sizes.match_indices(' ').nth(SHOWN - 1) {
        Some((end, _)) => format!("{} ...", &local_sizes[..end]),
        None => local_sizes.to_owned(),
    }
}
