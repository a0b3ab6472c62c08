//! What to change in a kernel, in plain words and with the counts that say so.

use serde::Serialize;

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
    /// This estimates the share of the warp cycles that is at stake. Advice is sorted by it.
    pub weight: f64,
    pub pc: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub evidence: String,
    pub remedy: String,
}

impl Advice {
    pub(crate) fn new(kind: Problem, weight: f64, evidence: String, remedy: impl Into<String>) -> Self {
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
