//! What the timing model shows of itself as it runs.

use std::ops::Range;

use super::detail::{Decode, Detail, Path};
use super::message::Kind;

/// Receives every event, in the order of cycles. The unit type ignores them, and then they cost nothing.
pub trait Observer {
    /// Whether the model should work out the details that [`Observer::detail`] is told, which costs time.
    const WANTS_DETAIL: bool = false;

    /// Receives an event. `cycle` counts from reset.
    fn observe(&mut self, cycle: u64, event: Event);

    /// Receives a detail of one SM.
    #[inline(always)]
    fn detail(&mut self, _cycle: u64, _sm: u8, _: Detail) {}

    /// Is called when an instruction issues, with a way to decode it.
    #[inline(always)]
    fn issued(&mut self, _cycle: u64, _sm: u8, _slot: usize, _pc: u32, _: &mut Decode) {}

    /// Is called at the start of each cycle, or once for a run of cycles in which nothing happens.
    #[inline(always)]
    fn begin_cycles(&mut self, _cycles: Range<u64>, _l2_is_flushing: bool) {}

    /// If this is false, the observer is shown no fetch and no writeback, and an SM whose fetches only miss may sleep.
    #[inline(always)]
    fn wants_every_stage(&self) -> bool {
        true
    }
}

impl Observer for () {
    #[inline(always)]
    fn observe(&mut self, _: u64, _: Event) {}

    #[inline(always)]
    fn wants_every_stage(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Event {
    /// The dispatcher took this work-group from the host.
    GroupAccepted(u32),
    GroupDone(u32),
    /// The instruction at `pc`, of the warp in this slot, reached a stage.
    Warp {
        sm: u8,
        slot: u8,
        pc: u32,
        stage: Stage,
    },
    /// A request enters a port. `line` is the address divided by the line size.
    Request {
        port: Port,
        kind: Kind,
        line: u32,
    },
    Answer {
        port: Port,
        kind: Kind,
        line: u32,
    },
    /// A data cache or local memory served these lanes of a load or store.
    Served {
        port: Port,
        lanes: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Start,
    Fetch,
    Fetched,
    FetchMissed,
    /// The fetch hit, but the warp's buffer was full.
    FetchRefused,
    /// The instruction left its warp's instruction buffer.
    Issue(Path),
    /// The instruction entered a unit.
    Execute(Path),
    Writeback(Path),
    AccessDone,
    Resolved {
        jumps: bool,
    },
    /// A vector branch went on to the next instruction, which needs no turn at the warp scheduler.
    FellThrough,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Port {
    DataCache { sm: u8 },
    LocalMemory { sm: u8 },
    L2,
    Memory,
}
