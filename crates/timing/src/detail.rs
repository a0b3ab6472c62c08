//! What a profiler needs beyond the events that the RTL's timelines have: why warps wait, and who serves them.
//! Sets of warps have a bit for each slot of the SM.

use super::message::{Kind, Level};
use ventus_exec::Lanes;
use ventus_isa::{Instruction, Unit};

/// One thing that happened in an SM, which only an observer that wants detail is told.
#[derive(Debug, Clone, Copy)]
pub enum Detail<'a> {
    /// A warp takes a slot. This comes before the slot's first cycle.
    Admitted { slot: usize, group: u32, warp: u32, pc: u32, mask: u32 },
    /// A fetch ends. One that hit is not taken if its buffer is full. If both are false, there may have been no fetch.
    Fetch { hit: bool, is_taken: bool },
    /// Why each warp cannot issue. This comes after the issues of each cycle in which the SM is awake.
    Standing(Standing),
    /// How a flush could hold the SM up. This comes before `Standing` while the SM or L2 flushes, once more after the
    /// flush, and when the SM goes to sleep.
    Exposure(Exposure),
    /// These warps have their operands, but their path took another instruction or was blocked. `by` names the blocking
    /// unit if it is the LSU or the SFU. This holds until the next `Held` for the same path.
    Held { path: Path, warps: u64, by: Option<Unit> },
    /// The executor ran an instruction of the warp in this slot.
    Executed { slot: usize, step: Step },
    /// A load or store enters the LSU.
    Accesses { pc: u32, addresses: &'a Lanes, lanes: u32, is_local: bool },
    /// The SFU begins an instruction that will occupy it for `cycles`.
    Divides { pc: u32, cycles: u32 },
    /// The LSU sent the part of an access that lies in one line. `address` is that of its first lane.
    Requested { entry: usize, pc: u32, kind: Kind, address: u32, lanes: u32, is_local: bool },
    /// A launch does not wait for its last stores, and this request to the data cache was still to come at its end.
    Unsent { pc: u32, kind: Kind, address: u32, lanes: u32 },
    /// The data cache answered a request, or local memory made a pass.
    Served { entry: usize, lanes: u32, level: Level },
    /// A load or store is complete, and leaves its LSU entry.
    Retired { entry: usize, slot: usize },
    /// The instruction at `pc` wrote the last register that the warp was waiting for.
    Released { slot: usize, pc: u32 },
    /// L2 answered a read or a write of this SM.
    L2Answered { line: u32, is_code: bool, level: Level },
}

/// The executor ran some `words`, of which all but the last are prefixes.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub words: u32,
    /// The active lanes, summed over all the words.
    pub lanes: u32,
    pub next_pc: u32,
    pub next_mask: u32,
}

/// What keeps each warp of an SM from issuing in a cycle. A warp may be in several sets.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standing {
    /// The warps that have an instruction in an operand collector.
    pub collecting: u64,
    /// The warps that wait for a branch, jump or `join` to be resolved.
    pub resolving: u64,
    pub at_barrier: u64,
    pub awaits_register: u64,
    /// The warps whose next access waits at a fence.
    pub fenced: u64,
    /// The warps that have no instruction to issue.
    pub unfetched: u64,
    pub lacks_collector: u64,
}

/// The ways in which a flush could hold an SM up, so that a profile can blame the waits on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Exposure {
    pub flushes_own_cache: bool,
    pub code_awaits_l2: bool,
    pub data_awaits_l2: bool,
    pub lsu_is_stuck: bool,
}

/// Decodes an issued instruction, for an observer that has not met it before.
pub type Decode<'a> = dyn FnMut() -> Option<Instruction> + 'a;

/// Issue and writeback each have a scalar and a vector side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Path {
    Scalar,
    Vector,
}
