//! What the checker knows of each resident group and warp.

use crate::diagnostics::CallStack;
use crate::history::{GroupClock, WarpClock};
use crate::scalars::ScalarSharing;
use crate::shadow::Shadow;
use crate::values::Values;
use ventus_exec::Lanes;
use ventus_isa::Instruction;

pub struct Group {
    pub warps: Vec<WarpState>,
    pub local: Shadow,
    /// Each word of the group's private memory has a bit for each byte that is defined.
    pub private: Vec<u8>,
    pub clock: GroupClock,
    pub rendezvous: Rendezvous,
}

pub struct WarpState {
    /// The lanes that were active when the warp started.
    pub lanes: u32,
    pub values: Values,
    pub scalars: ScalarSharing,
    pub clock: WarpClock,
    pub calls: CallStack,
    /// The value of `sp` at the first call, which the start-up code makes.
    pub stack: Option<u32>,
    /// Where each lane's latest store to global memory ended.
    pub stored_until: Lanes,
    /// Counts the warp's starts, calls, returns and atomics, and the uses of its atomics' results.
    pub change_count: u64,
}

#[derive(Default)]
pub struct Rendezvous {
    /// The number, pc and instruction of the first warp that waits at the barrier.
    pub first: Option<(u32, u32, Instruction)>,
    pub waiting: u32,
    pub ended: Vec<u32>,
    /// The warps of a partial group that had no work-item, and have ended.
    pub idle: u32,
}

impl Group {
    pub fn new() -> Self {
        let (warps, private, clock, rendezvous) = Default::default();
        Self { warps, local: Shadow::for_local(), private, clock, rendezvous }
    }
}

impl WarpState {
    pub fn new() -> Self {
        let (clock, calls) = Default::default();
        Self {
            lanes: 0,
            values: Values::new(),
            scalars: ScalarSharing::new(),
            clock,
            calls,
            stack: None,
            stored_until: Lanes::ZERO,
            change_count: 0,
        }
    }

    pub fn restart(&mut self, lanes: u32) {
        (self.lanes, self.stack, self.stored_until) = (lanes, None, Lanes::ZERO);
        (self.clock, self.calls) = Default::default();
        self.change_count += 1;
        self.values.restart();
        self.scalars.restart();
    }
}
