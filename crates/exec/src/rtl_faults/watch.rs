//! Decides which instructions must be looked at as they run, and looks at them.

use ventus_isa::Instruction;
use ventus_machine::{Revision, RtlFault};

use super::by_form::by_form;
use super::by_value::{by_value, depends_on_values};
use crate::step::is_illegal_on;
use crate::warp::Warp;

/// How an op must be watched until its caveat has been noted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Watch {
    /// The op meets no fault.
    Never,
    /// The op meets a fault or traps whenever it runs, so the plain path must run it.
    Always,
    /// The op meets a fault of this revision with some values.
    ByValue(Revision),
}

impl Watch {
    pub fn of(instruction: &Instruction, revision: Revision) -> Self {
        if is_illegal_on(instruction, revision) || by_form(instruction, revision).is_some() {
            Self::Always
        } else if depends_on_values(instruction) {
            Self::ByValue(revision)
        } else {
            Self::Never
        }
    }

    /// Whether the op's values are watched for this fault.
    #[cfg(target_arch = "x86_64")]
    pub fn looks_for(self, fault: RtlFault) -> bool {
        matches!(self, Self::ByValue(revision) if fault.affects(revision))
    }
}

/// Returns the fault of the RTL that the instruction meets if the warp runs it now.
pub fn rtl_fault_before(warp: &Warp, instruction: &Instruction, revision: Revision) -> Option<RtlFault> {
    if is_illegal_on(instruction, revision) {
        return None;
    }
    match by_form(instruction, revision) {
        None if depends_on_values(instruction) => by_value(warp, instruction, revision),
        fault => fault,
    }
}
