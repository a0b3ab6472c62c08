//! What to change, in plain words, each time with the counts that say so.

mod code;
mod fetch;
mod memory;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use ventus_exec::Launch;
use ventus_machine::Machine;

use crate::cause::Cause;
use crate::counts::{Tally, share};
use crate::launch::{LaunchProfile, PcRow};
use crate::sources::Source;
use crate::words::{count, percent};

/// A problem with less at stake than this is not worth a reader's time.
const LEAST_WEIGHT: f64 = 0.08;
/// Any code waits about this much for results, for branches and at barriers, so only the rest counts as a problem.
const USUAL_SHARE: f64 = 0.15;
/// A unit that is busier than this sets the pace, and hiding latency would not help.
const SATURATED: f64 = 0.75;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    UncoalescedAccess,
    BankConflicts,
    Atomics,
    PrivateMemory,
    CacheMisses,
    Divergence,
    DependenceChain,
    SlowArithmetic,
    Barriers,
    Branches,
    LowOccupancy,
    PartialWarps,
    Flushes,
    StartUp,
    InstructionCache,
    FetchStarvation,
    IssueBound,
    TensorBound,
}

#[derive(Debug, Clone, Serialize)]
pub struct Advice {
    pub kind: Problem,
    pub title: &'static str,
    /// About what share of the warp cycles is at stake. Advice is sorted by it.
    pub weight: f64,
    pub pc: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub evidence: String,
    pub remedy: String,
}

pub fn advise(profile: &LaunchProfile, launch: &Launch, machine: &Machine, source: &Source) -> Vec<Advice> {
    let case = Case { profile, launch, machine, source, main_file: profile.main_file() };
    let rules = [memory::RULES, code::RULES, fetch::RULES, shape::RULES].concat();
    let mut advice: Vec<_> = rules.iter().filter_map(|rule| rule(&case)).collect();
    advice.retain(|advice| advice.weight >= LEAST_WEIGHT);
    advice.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    advice
}

fn beyond_usual(advice: Advice) -> Advice {
    Advice { weight: advice.weight - USUAL_SHARE, ..advice }
}

type Rule = fn(&Case) -> Option<Advice>;

struct Case<'a> {
    profile: &'a LaunchProfile,
    launch: &'a Launch,
    machine: &'a Machine,
    source: &'a Source,
    main_file: Option<&'a str>,
}

/// The source line that has most of some problem. Without source lines it is one instruction.
struct Culprit<'a> {
    /// Its worst instruction, and the sum over all its instructions that have the problem.
    row: &'a PcRow,
    tally: Tally,
    buffers: BTreeSet<&'a str>,
    place: String,
    /// Of the whole: its own, and with the other lines that have the problem.
    share: f64,
    total_share: f64,
    other_places: u64,
}

impl<'a> Case<'a> {
    /// `amount` is how much of the problem an instruction has, out of `whole`.
    fn culprit(&self, whole: u64, amount: impl Fn(&PcRow) -> u64) -> Option<Culprit<'a>> {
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
        Some(Culprit {
            row,
            tally: rows.iter().map(|row| &row.tally).sum(),
            buffers: rows.iter().filter_map(|row| row.buffer.as_deref()).collect(),
            place,
            share: share(sum(rows), whole),
            total_share: share(lines.values().map(|rows| sum(rows)).sum(), whole),
            other_places: lines.len() as u64 - 1,
        })
    }

    /// By the cost, in these causes, of the instructions that `has_problem`.
    fn costliest(&self, causes: &[Cause], has_problem: impl Fn(&PcRow) -> bool) -> Option<Culprit<'a>> {
        self.culprit(self.profile.warp_cycles, |row| if has_problem(row) { row.tally.cost.sum(causes) } else { 0 })
    }

    fn busiest_unit(&self) -> f64 {
        self.profile.units.iter().map(|unit| unit.busy).fold(0.0, f64::max)
    }
}

impl Culprit<'_> {
    /// Its share of `whole`, and what other lines add to that.
    fn share_of(&self, whole: &str) -> String {
        let (own, total) = (percent(self.share), percent(self.total_share));
        if own == total {
            return format!("{own} of all {whole}");
        }
        let others = count(self.other_places, if self.row.line.is_some() { "other line" } else { "other instruction" });
        format!("{own} of all {whole} ({total} with {others})")
    }

    fn cost(&self) -> String {
        self.share_of("warp cycles")
    }

    fn advice(&self, kind: Problem, evidence: String, remedy: impl Into<String>) -> Advice {
        let PcRow { pc, ref file, line, .. } = *self.row;
        let (pc, file) = (Some(format!("{pc:#010x}")), file.clone());
        Advice { pc, file, line, ..Advice::new(kind, self.total_share, evidence, remedy) }
    }
}

impl Advice {
    fn new(kind: Problem, weight: f64, evidence: String, remedy: impl Into<String>) -> Self {
        let title = match kind {
            Problem::UncoalescedAccess => "Uncoalesced access",
            Problem::BankConflicts => "Bank conflicts",
            Problem::Atomics => "Atomics",
            Problem::PrivateMemory => "Private memory",
            Problem::CacheMisses => "Cache misses",
            Problem::Divergence => "Divergence",
            Problem::DependenceChain => "Dependence chain",
            Problem::SlowArithmetic => "Divides and roots",
            Problem::Barriers => "Barriers",
            Problem::Branches => "Branch overhead",
            Problem::LowOccupancy => "Too few resident warps",
            Problem::PartialWarps => "Partial warps",
            Problem::Flushes => "Cache flushes",
            Problem::StartUp => "Start-up code",
            Problem::InstructionCache => "Instruction cache misses",
            Problem::FetchStarvation => "Fetch starvation",
            Problem::IssueBound => "Bound by issue",
            Problem::TensorBound => "Bound by the tensor core",
        };
        Self { kind, title, weight, pc: None, file: None, line: None, evidence, remedy: remedy.into() }
    }
}
