//! The faults of the RTL that one launch has met.

use std::collections::BTreeMap;

use ventus_isa::Instruction;
use ventus_machine::{Revision, RtlFault};

use super::watch::rtl_fault_before;
use crate::warp::Warp;

/// A place in a kernel at which a launch has met a fault of the RTL.
#[derive(Debug, Clone, Copy)]
pub struct Caveat {
    pub pc: u32,
    pub instruction: Instruction,
    pub fault: RtlFault,
}

/// The first caveat at each pc.
pub(crate) type Noted = BTreeMap<u32, Caveat>;

pub(crate) struct Caveats {
    pub revision: Revision,
    pub noted: Noted,
}

impl Caveats {
    pub fn new(revision: Revision) -> Self {
        Self { revision, noted: BTreeMap::new() }
    }

    /// Looks at the instruction that the warp is about to run. Returns whether it meets a fault.
    pub fn observe(&mut self, warp: &Warp, instruction: &Instruction) -> bool {
        let Some(fault) = rtl_fault_before(warp, instruction, self.revision) else { return false };
        self.note(warp.pc, instruction, fault);
        true
    }

    pub fn note(&mut self, pc: u32, instruction: &Instruction, fault: RtlFault) {
        if fault.affects(self.revision) {
            self.noted.entry(pc).or_insert(Caveat { pc, instruction: *instruction, fault });
        }
    }

    /// Lists the caveats by pc. The first of the instructions that the RTL has yet to get stands for all of them.
    pub fn reported(&self) -> Vec<Caveat> {
        let mut reported = Vec::new();
        let mut has_unbuilt = false;
        for &caveat in self.noted.values() {
            let is_unbuilt = caveat.fault == RtlFault::NotYetBuilt;
            if !(is_unbuilt && has_unbuilt) {
                reported.push(caveat);
            }
            has_unbuilt |= is_unbuilt;
        }
        reported
    }
}
