//! Program counters and the three cycles of a fetch (`warp_schedule.scala`, `PCcontrol.scala`, `ICache.scala`).
//! Nothing is predicted. A fetch that misses, or finds its buffer full, winds its warp back.

use std::hint::select_unpredictable;

use crate::l1::InstructionCache;
use crate::parts::{RoundRobin, Table, bit};
use ventus_machine::{FetchPolicy, Machine};

/// Warps that take turns can evict one another's lines for ever. After this many misses the lowest goes alone.
const THRASHING_MISSES: u32 = 256;
/// A warp that misses tries again after this many cycles.
pub const RETRY_CYCLES: u64 = 3;
/// After this many tries, a warp that misses has filled every target that it can in the cache's MSHRs, and more tries
/// change nothing.
pub const FUTILE_RETRIES: u32 = 20;

/// The host cannot predict whether a cycle has a fetch. So every cycle has one, and an idle cycle's is for this spare
/// slot.
pub const NO_WARP: usize = u64::BITS as usize;
pub type WithSpareSlot<T> = Table<T, { 2 * NO_WARP }>;

/// A fetch in flight. It is packed in a word, with the pc in the upper half and the warp in the lowest byte. The top
/// bit of that byte marks a miss.
#[derive(Clone, Copy)]
pub struct Fetch(u64);

impl Fetch {
    const NONE: Self = Self(NO_WARP as u64);
    const MISSED: u64 = 1 << 7;

    pub fn warp(self) -> usize {
        (self.0 % Self::MISSED) as usize
    }

    /// The first instruction that is wanted. The rest of its aligned block comes too.
    pub fn pc(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn missed(self) -> bool {
        self.0 & Self::MISSED != 0
    }

    /// Whether it is for a warp, and found its line.
    pub fn hit(self) -> bool {
        usize::from(self.0 as u8) < NO_WARP
    }

    pub fn is_for(self, warps: u64) -> bool {
        self.warp() != NO_WARP && warps & bit(self.warp()) != 0
    }
}

pub struct Fetcher {
    block_mask: u32,
    line_bits: u32,
    takes_turns: bool,
    arbiter: RoundRobin,
    misses_in_a_row: u32,
    pcs: WithSpareSlot<u32>,
    reading: Fetch,
    comparing: Fetch,
    answering: Fetch,
}

impl Fetcher {
    pub fn new(machine: &Machine) -> Self {
        Self {
            block_mask: 4 * machine.fetch_width - 1,
            line_bits: machine.line_bytes.ilog2(),
            takes_turns: machine.fetch_policy == FetchPolicy::RoundRobin,
            arbiter: RoundRobin::FROM_FIRST,
            misses_in_a_row: 0,
            pcs: Table::filled(0),
            reading: Fetch::NONE,
            comparing: Fetch::NONE,
            answering: Fetch::NONE,
        }
    }

    /// Between two cycles, this is zero exactly if no fetch is in flight.
    pub fn in_flight(&self) -> u64 {
        !(self.reading.0 & self.comparing.0) & Fetch::NONE.0
    }

    /// Whether only the lowest warp gets to fetch: by the policy, or because all warps have been missing for a long
    /// time.
    pub fn serves_only_the_lowest(&self) -> bool {
        !self.takes_turns || self.misses_in_a_row >= THRASHING_MISSES + FUTILE_RETRIES
    }

    pub fn block_of(&self, fetch: Fetch) -> u32 {
        fetch.pc() & !self.block_mask
    }

    /// The line that the cache will find missing in the cycle that begins, even if that fetch is cancelled in it.
    #[inline(always)]
    pub fn missed_line(&self) -> Option<u32> {
        self.reading.missed().then(|| self.reading.pc() >> self.line_bits)
    }

    pub fn started(&self) -> Fetch {
        self.reading
    }

    pub fn answer(&self) -> Fetch {
        self.answering
    }

    /// Begins a cycle, and starts a fetch for one of the warps that want one.
    #[inline(always)]
    pub fn advance(&mut self, wanting_fetch: u64, cache: &InstructionCache) {
        (self.answering, self.comparing) = (self.comparing, self.reading);
        let warp =
            if self.takes_turns { self.take_turn(wanting_fetch) } else { wanting_fetch.trailing_zeros() as usize };
        let pc = self.pcs[warp];
        self.pcs[warp] = (pc | self.block_mask).wrapping_add(1);
        let line = pc >> self.line_bits;
        self.reading = Fetch(u64::from(pc) << 32 | warp as u64);
        if select_unpredictable(wanting_fetch == 0, line, cache.first_way_for(line)) != line && !cache.holds(line) {
            self.reading.0 |= Fetch::MISSED;
        }
    }

    #[cold]
    fn take_turn(&mut self, wanting_fetch: u64) -> usize {
        if self.answering.warp() != NO_WARP {
            self.misses_in_a_row = if self.answering.hit() { 0 } else { self.misses_in_a_row.saturating_add(1) };
        }
        match self.misses_in_a_row {
            ..THRASHING_MISSES => self.arbiter.grant(wanting_fetch).unwrap_or(NO_WARP),
            _ => wanting_fetch.trailing_zeros() as usize,
        }
    }

    pub fn start_warp(&mut self, warp: usize, pc: u32) {
        self.pcs[warp] = pc;
    }

    /// Drops a warp's fetches, and makes it go on from `pc`.
    #[inline(always)]
    pub fn redirect(&mut self, warp: usize, pc: u32) {
        self.pcs[warp] = pc;
        self.cancel(warp);
    }

    #[inline(always)]
    pub fn cancel(&mut self, warp: usize) {
        for fetch in [&mut self.reading, &mut self.comparing] {
            *fetch = select_unpredictable(fetch.warp() == warp, Fetch::NONE, *fetch);
        }
    }
}
