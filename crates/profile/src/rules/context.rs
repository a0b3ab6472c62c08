//! What every rule of advice works from, and the search for the source line that has most of a problem.

use std::collections::{BTreeMap, BTreeSet};

use ventus_exec::Launch;
use ventus_machine::Machine;

use crate::advice::{Advice, Problem};
use crate::cause::Cause;
use crate::counts::{Tally, share};
use crate::launch::{LaunchProfile, PcRow};
use crate::sources::Source;
use crate::words::{count, percent};

/// Any code waits about this much for results, for branches and at barriers, so only the rest counts as a problem.
const USUAL_SHARE: f64 = 0.15;
/// A unit that is busier than this sets the pace, and hiding latency would not help.
pub const SATURATED: f64 = 0.75;

/// Takes the usual share of waiting out of the weight.
pub fn beyond_usual(advice: Advice) -> Advice {
    Advice { weight: advice.weight - USUAL_SHARE, ..advice }
}

pub type Rule = fn(&Context) -> Option<Advice>;

pub struct Context<'a> {
    pub profile: &'a LaunchProfile,
    pub launch: &'a Launch,
    pub machine: &'a Machine,
    pub source: &'a Source,
    pub main_file: Option<&'a str>,
}

/// The source line that has most of some problem. Without source lines it is one instruction.
pub struct Hotspot<'a> {
    /// This is the line's worst instruction.
    pub row: &'a PcRow,
    /// This is the sum over the line's instructions that have the problem.
    pub tally: Tally,
    pub buffers: BTreeSet<&'a str>,
    pub place: String,
    pub share: f64,
    /// This is the share of the line together with the other lines that have the problem.
    pub total_share: f64,
    other_places: u64,
}

impl<'a> Context<'a> {
    /// Finds the line with the most of a problem. `amount` says how much of it an instruction has, out of `whole`.
    pub fn hotspot(&self, whole: u64, amount: impl Fn(&PcRow) -> u64) -> Option<Hotspot<'a>> {
        let mut lines = BTreeMap::<_, Vec<&PcRow>>::new();
        for row in self.profile.by_pc.iter().filter(|row| amount(row) > 0) {
            lines.entry((&row.file, row.line.unwrap_or(row.pc))).or_default().push(row);
        }
        let sum = |rows: &[&PcRow]| rows.iter().map(|row| amount(row)).sum::<u64>();
        let rows = lines.values().rev().max_by_key(|rows| sum(rows))?;
        let row = *rows.iter().rev().max_by_key(|row| amount(row))?;
        let place = match (&row.file, row.line) {
            (Some(file), Some(line)) if Some(file.as_str()) == self.main_file => format!("line {line}"),
            (Some(file), Some(line)) => format!("line {line} of {file}"),
            _ => format!("`{}` at {:#010x}", row.instruction, row.pc),
        };
        Some(Hotspot {
            row,
            tally: rows.iter().map(|row| &row.tally).sum(),
            buffers: rows.iter().filter_map(|row| row.buffer.as_deref()).collect(),
            place,
            share: share(sum(rows), whole),
            total_share: share(lines.values().map(|rows| sum(rows)).sum(), whole),
            other_places: lines.len() as u64 - 1,
        })
    }

    /// Finds the line whose instructions with the problem cost the most warp cycles in these causes.
    pub fn costliest(&self, causes: &[Cause], has_problem: impl Fn(&PcRow) -> bool) -> Option<Hotspot<'a>> {
        self.hotspot(self.profile.warp_cycles, |row| if has_problem(row) { row.tally.cost.sum(causes) } else { 0 })
    }

    pub fn busiest_unit(&self) -> f64 {
        self.profile.units.iter().map(|unit| unit.busy).fold(0.0, f64::max)
    }
}

impl Hotspot<'_> {
    /// Says in words what share of `whole` the line has, and what other lines add to that.
    pub fn share_of(&self, whole: &str) -> String {
        let (own, total) = (percent(self.share), percent(self.total_share));
        if own == total {
            return format!("{own} of all {whole}");
        }
        let others = count(self.other_places, if self.row.line.is_some() { "other line" } else { "other instruction" });
        format!("{own} of all {whole} ({total} with {others})")
    }

    pub fn cost(&self) -> String {
        self.share_of("warp cycles")
    }

    pub fn advice(&self, kind: Problem, evidence: String, remedy: impl Into<String>) -> Advice {
        let PcRow { pc, ref file, line, .. } = *self.row;
        let (pc, file) = (Some(format!("{pc:#010x}")), file.clone());
        Advice { pc, file, line, ..Advice::new(kind, self.total_share, evidence, remedy) }
    }
}
