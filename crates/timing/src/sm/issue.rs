//! The choice of a warp for each of the two paths (`ibuffer2issue`).
//! Each of a warp's flags is a bit of a set, and is worked out again only when something changes it.

use std::hint::select_unpredictable;

use super::completion::Completion;
use super::decode::{Op, Unit};
use super::decoder::{Decoder, OpId};
use super::fetch::{Fetch, NO_WARP, WithSpareSlot};
use super::instruction_buffer::InstructionBuffer;
use super::scoreboard::Scoreboard;
use crate::detail::{Path, Standing};
use crate::parts::{RoundRobin, Table, assign_bit, bit, lowest, members};
use ventus_exec::Execution;
use ventus_machine::{Machine, WarpScheduler};

pub struct Issuer {
    buffers: WithSpareSlot<InstructionBuffer>,
    queue_length: u8,
    scoreboard: Scoreboard,
    started_at: Table<u64>,
    policy: WarpScheduler,
    arbiters: [RoundRobin; 2],

    /// The warps whose queue of fetched blocks is full.
    full: u64,
    /// The warps whose buffer shows a real instruction.
    holding: u64,
    /// The warps whose buffer shows a real instruction or has a block queued.
    fetched: u64,
    /// The warps whose buffer shows an instruction for the vector path.
    shows_vector: u64,
    /// The warps whose buffer shows an instruction that the scoreboard blocks.
    awaits_register: u64,
    /// The warps that have an instruction in an operand collector. Each can have only one at a time.
    collecting: u64,
    awaits_resolution: u64,
    /// The warps that have passed a fence while accesses of theirs are still in flight.
    fenced: u64,
    /// Those of the fenced warps whose buffer shows a load or store.
    held_by_fence: u64,
}

impl Issuer {
    pub fn new(machine: &Machine) -> Self {
        Self {
            buffers: Table::filled(InstructionBuffer::empty()),
            queue_length: machine.instruction_buffer as u8,
            scoreboard: Scoreboard::new(),
            started_at: Table::filled(0),
            policy: machine.warp_scheduler,
            arbiters: Default::default(),
            full: 0,
            holding: 0,
            fetched: 0,
            shows_vector: 0,
            awaits_register: 0,
            collecting: 0,
            awaits_resolution: 0,
            fenced: 0,
            held_by_fence: 0,
        }
    }

    pub fn full_buffers(&self) -> u64 {
        self.full
    }

    pub fn warp_started(&mut self, warp: usize, now: u64) {
        self.started_at[warp] = now;
    }

    /// The `running` warps whose shown instruction could issue, on the scalar and the vector path.
    #[inline(always)]
    pub fn unblocked(&self, running: u64) -> [u64; 2] {
        let blocked = self.awaits_register | self.collecting | self.awaits_resolution | self.held_by_fence;
        let unblocked = running & !blocked & self.fetched;
        [unblocked & !self.shows_vector, unblocked & self.shows_vector]
    }

    /// What the scoreboards and buffers know of why warps wait. An empty register's stale instruction blocks its
    /// reload as a real one would.
    #[inline(always)]
    pub fn standing(&self) -> Standing {
        Standing {
            collecting: self.collecting,
            resolving: self.awaits_resolution,
            awaits_register: self.awaits_register & self.fetched,
            fenced: self.held_by_fence & self.fetched,
            unfetched: !self.holding,
            ..Standing::default()
        }
    }

    pub fn collecting(&self) -> u64 {
        self.collecting
    }

    /// Issues an instruction of one of the `unblocked` warps, and returns that warp and its op. The path must have a
    /// free collector.
    #[inline(always)]
    pub fn issue<'a>(&mut self, path: Path, unblocked: u64, decoder: &'a Decoder) -> Option<(usize, OpId, &'a Op)> {
        let ready = unblocked & self.holding;
        if ready != unblocked {
            self.reload(path, unblocked & !ready, ready, decoder);
        }
        let warp = self.choose(path, ready)?;
        self.arbiters[path as usize].last = warp;
        let id = self.buffers[warp].shown;
        let op = &decoder[id];
        self.scoreboard.issue(warp, op);
        self.collecting |= bit(warp);
        self.awaits_resolution |= u64::from(op.steers) << warp;
        if path == Path::Scalar && op.unit == Unit::Fence {
            self.fenced |= bit(warp);
        }
        self.step(warp, op, decoder);
        Some((warp, id, op))
    }

    /// Loads the next block into `empty` buffers. As in the RTL, a buffer reloads only when its stale instruction would
    /// have been chosen.
    #[inline(never)]
    fn reload(&mut self, path: Path, empty: u64, ready: u64, decoder: &Decoder) {
        for warp in members(empty) {
            if self.choose(path, ready | bit(warp)) == Some(warp) {
                self.step(warp, &decoder[self.buffers[warp].shown], decoder);
            }
        }
    }

    #[inline(always)]
    fn choose(&self, path: Path, ready: u64) -> Option<usize> {
        let arbiter = self.arbiters[path as usize];
        if self.policy == WarpScheduler::RoundRobin {
            arbiter.peek(ready)
        } else {
            self.choose_by_priority(arbiter.last, ready)
        }
    }

    #[cold]
    fn choose_by_priority(&self, last: usize, ready: u64) -> Option<usize> {
        match self.policy {
            WarpScheduler::GreedyThenOldest if ready & bit(last) != 0 => Some(last),
            WarpScheduler::GreedyThenOldest => members(ready).min_by_key(|&warp| self.started_at[warp]),
            _ => lowest(ready),
        }
    }

    #[inline(always)]
    fn step(&mut self, warp: usize, shown: &Op, decoder: &Decoder) {
        let buffer = &mut self.buffers[warp];
        self.full &= !(u64::from(buffer.step(shown)) << warp);
        let next = &decoder[buffer.shown];
        self.fetched &= !(u64::from(!next.is_real & (buffer.queued() == 0)) << warp);
        assign_bit(&mut self.holding, warp, next.is_real);
        assign_bit(&mut self.shows_vector, warp, next.path == Path::Vector);
        self.awaits_register ^= (self.awaits_register ^ self.scoreboard.blocks(next)) & bit(warp);
        if self.fenced != 0 {
            assign_bit(&mut self.held_by_fence, warp, self.fenced & bit(warp) != 0 && next.unit == Unit::Lsu);
        }
    }

    /// Queues a fetched block if its warp `takes` it.
    #[inline(always)]
    pub fn push_block(&mut self, fetch: Fetch, takes: bool, decoder: &mut Decoder, execution: &mut Execution) {
        let buffer = &mut self.buffers[select_unpredictable(takes, fetch.warp(), NO_WARP)];
        buffer.push(decoder.block(fetch.pc(), buffer.follows_prefix, takes, execution));
        let warps = u64::from(takes) << (fetch.warp() % NO_WARP);
        self.full |= select_unpredictable(buffer.queued() == self.queue_length, warps, 0);
        self.fetched |= warps;
    }

    #[inline(always)]
    pub fn clear_buffer(&mut self, warp: usize) {
        self.buffers[warp].clear();
        let Self { full, holding, fetched, shows_vector, awaits_register, held_by_fence, .. } = self;
        for set in [full, holding, fetched, shows_vector, awaits_register, held_by_fence] {
            *set &= !bit(warp);
        }
    }

    pub fn left_collector(&mut self, warp: usize) {
        self.collecting &= !bit(warp);
    }

    pub fn resolved(&mut self, warp: usize) {
        self.awaits_resolution &= !bit(warp);
    }

    /// Records a writeback. Returns whether that ends its warp's wait for registers.
    #[inline(always)]
    pub fn written_back(&mut self, done: Completion, decoder: &Decoder) -> bool {
        self.scoreboard.write_back(done);
        let blocked = self.scoreboard.blocks(&decoder[self.buffers[done.warp()].shown]);
        let released = self.awaits_register & !blocked & bit(done.warp());
        self.awaits_register ^= released;
        released != 0
    }

    /// A fence holds only while its warp has accesses in flight. Call it at the end of the cycle.
    #[inline(always)]
    pub fn lift_fences(&mut self, accessing: u64) {
        if self.fenced != 0 {
            self.fenced &= accessing;
            self.held_by_fence &= accessing;
        }
    }
}
