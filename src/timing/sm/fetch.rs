//! Program counters and the three cycles of a fetch (`warp_schedule.scala`, `PCcontrol.scala`, `ICache.scala`).
//! Nothing is predicted. A fetch that misses, or finds its buffer full, winds its warp back.

use crate::machine::{FetchPolicy, Machine};
use crate::timing::l1::InstructionCache;
use crate::timing::parts::{RoundRobin, bit, lowest};

/// Warps that take turns can evict one another's lines for ever. After this many misses the lowest goes alone.
const THRASHING_MISSES: u32 = 256;

#[derive(Clone, Copy)]
pub struct Fetch {
    pub warp: usize,
    /// The first instruction that is wanted. The rest of its aligned block comes too.
    pub pc: u32,
    pub hit: bool,
}

pub struct Fetcher {
    block_mask: u32,
    line_bits: u32,
    policy: FetchPolicy,
    arbiter: RoundRobin,
    misses_in_a_row: u32,
    pcs: Box<[u32]>,
    reading: Option<Fetch>,
    comparing: Option<Fetch>,
    answering: Option<Fetch>,
}

impl Fetcher {
    pub fn new(machine: &Machine) -> Self {
        Self {
            block_mask: 4 * machine.fetch_width - 1,
            line_bits: machine.line_bytes.ilog2(),
            policy: machine.fetch_policy,
            arbiter: RoundRobin::FROM_FIRST,
            misses_in_a_row: 0,
            pcs: vec![0; machine.warps_per_sm as usize].into(),
            reading: None,
            comparing: None,
            answering: None,
        }
    }

    pub fn block_of(&self, fetch: Fetch) -> u32 {
        fetch.pc & !self.block_mask
    }

    /// The line that the cache finds missing in this cycle, even if that fetch is cancelled now.
    pub fn missed_line(&self) -> Option<u32> {
        self.comparing.filter(|fetch| !fetch.hit).map(|fetch| fetch.pc >> self.line_bits)
    }

    pub fn answer(&self) -> Option<Fetch> {
        self.answering
    }

    /// Starts a fetch for one of the `hungry` warps.
    #[inline]
    pub fn start(&mut self, hungry: u64, cache: &InstructionCache) -> Option<Fetch> {
        let warp = match self.policy {
            FetchPolicy::RoundRobin if self.misses_in_a_row < THRASHING_MISSES => self.arbiter.grant(hungry),
            _ => lowest(hungry),
        };
        self.reading = warp.map(|warp| {
            let pc = self.pcs[warp];
            self.pcs[warp] = (pc | self.block_mask).wrapping_add(1);
            Fetch { warp, pc, hit: cache.holds(pc >> self.line_bits) }
        });
        self.reading
    }

    /// Call it after [`Fetcher::start`].
    pub fn set_pc(&mut self, warp: usize, pc: u32) {
        self.pcs[warp] = pc;
    }

    /// Ends the cycle, and drops the fetches of the `cancelled` warps.
    pub fn advance(&mut self, cancelled: u64) {
        let survives = |fetch: &Fetch| cancelled & bit(fetch.warp) == 0;
        self.answering = self.comparing.filter(survives);
        self.comparing = self.reading.filter(survives);
        if let Some(fetch) = self.answering {
            self.misses_in_a_row = if fetch.hit { 0 } else { self.misses_in_a_row.saturating_add(1) };
        }
    }
}
