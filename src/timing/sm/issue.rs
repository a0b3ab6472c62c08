//! The scoreboards, and the choice of a warp for each of the two paths (`scoreboard.scala`, `ibuffer2issue`).
//! Each of a warp's flags is a bit of a set, and is worked out again only when something changes it.

use super::decode::{Decoder, Op, Register, Unit};
use super::instruction_buffer::InstructionBuffer;
use crate::exec::Execution;
use crate::machine::{Machine, WarpScheduler};
use crate::timing::detail::Standing;
use crate::timing::observer::Path;
use crate::timing::parts::{RoundRobin, assign_bit, bit, lowest, members};

struct Slot {
    buffer: InstructionBuffer,
    /// The registers that await writeback. Nothing is forwarded. They outlive the warp, as in the RTL.
    pending: [bool; Register::NONE.0 as usize + 1],
    started_at: u64,
}

impl Slot {
    #[cold]
    fn awaits_rest_of_a_matrix(&self) -> bool {
        let Op { reads, further, .. } = self.buffer.shown();
        reads.iter().zip(further).any(|(first, &count)| self.pending[first.following(count)].contains(&true))
    }
}

pub struct Issuer {
    slots: Box<[Slot]>,
    policy: WarpScheduler,
    arbiters: [RoundRobin; 2],

    full: u64,
    queued: u64,
    holding: u64,
    /// These three are about the instruction that each buffer shows.
    shows_vector: u64,
    shows_access: u64,
    awaits_register: u64,
    /// A warp has one instruction at a time in the operand collectors.
    collecting: u64,
    awaits_resolution: u64,
    fenced: u64,
}

impl Issuer {
    pub fn new(machine: &Machine) -> Self {
        let slot = |_| Slot { buffer: InstructionBuffer::new(machine), pending: [false; _], started_at: 0 };
        Self {
            slots: (0..machine.warps_per_sm).map(slot).collect(),
            policy: machine.warp_scheduler,
            arbiters: Default::default(),
            full: 0,
            queued: 0,
            holding: 0,
            shows_vector: 0,
            shows_access: 0,
            awaits_register: 0,
            collecting: 0,
            awaits_resolution: 0,
            fenced: 0,
        }
    }

    pub fn full_buffers(&self) -> u64 {
        self.full
    }

    pub fn warp_started(&mut self, warp: usize, now: u64) {
        self.slots[warp].started_at = now;
    }

    /// The `running` warps whose shown instruction could issue, on the scalar and the vector path.
    pub fn unblocked(&self, running: u64) -> [u64; 2] {
        let blocked = self.awaits_register | self.collecting | self.awaits_resolution | self.fenced & self.shows_access;
        let unblocked = running & !blocked & (self.holding | self.queued);
        [unblocked & !self.shows_vector, unblocked & self.shows_vector]
    }

    /// What the scoreboards and buffers know of why warps wait. An empty register's stale instruction blocks its
    /// reload as a real one would.
    pub fn standing(&self) -> Standing {
        let fetched = self.holding | self.queued;
        Standing {
            collecting: self.collecting,
            resolving: self.awaits_resolution,
            awaits_register: self.awaits_register & fetched,
            fenced: self.fenced & self.shows_access & fetched,
            unfetched: !self.holding,
            ..Standing::default()
        }
    }

    pub fn collecting(&self) -> u64 {
        self.collecting
    }

    /// Issues for one of the `unblocked` warps of a path that has a collector.
    pub fn issue(&mut self, path: Path, unblocked: u64) -> Option<(usize, Op)> {
        let ready = unblocked & self.holding;
        // An empty register reloads only when its stale instruction would have been chosen.
        for warp in members(unblocked & !ready) {
            if self.choose(path, ready | bit(warp)) == Some(warp) {
                self.slots[warp].buffer.step();
                self.refresh(warp);
            }
        }
        let warp = self.choose(path, ready)?;
        self.arbiters[path as usize].last = warp;
        let slot = &mut self.slots[warp];
        let op = *slot.buffer.shown();
        slot.buffer.step();
        slot.pending[usize::from(op.write.0)] = op.write != Register::X0 && op.write != Register::NONE;
        if op.further[2] > 0 {
            slot.pending[op.write.following(op.further[2])].fill(true);
        }
        self.collecting |= bit(warp);
        self.awaits_resolution |= u64::from(op.unit.steers()) << warp;
        self.fenced |= u64::from(op.unit == Unit::Fence) << warp;
        self.refresh(warp);
        Some((warp, op))
    }

    fn choose(&self, path: Path, ready: u64) -> Option<usize> {
        let arbiter = self.arbiters[path as usize];
        match self.policy {
            WarpScheduler::RoundRobin => arbiter.peek(ready),
            WarpScheduler::LowestFirst => lowest(ready),
            WarpScheduler::GreedyThenOldest if ready & bit(arbiter.last) != 0 => Some(arbiter.last),
            WarpScheduler::GreedyThenOldest => members(ready).min_by_key(|&warp| self.slots[warp].started_at),
        }
    }

    #[inline(always)]
    fn refresh(&mut self, warp: usize) {
        let buffer = &self.slots[warp].buffer;
        assign_bit(&mut self.full, warp, buffer.is_full());
        assign_bit(&mut self.queued, warp, buffer.has_queued());
        assign_bit(&mut self.holding, warp, buffer.has_op());
        assign_bit(&mut self.shows_vector, warp, buffer.shown().unit.path() == Path::Vector);
        assign_bit(&mut self.shows_access, warp, buffer.shown().unit == Unit::Lsu);
        self.check_registers(warp);
    }

    #[inline(always)]
    fn check_registers(&mut self, warp: usize) {
        let slot = &self.slots[warp];
        let Op { reads: [a, b, c], write, further, .. } = *slot.buffer.shown();
        let waits =
            [a, b, c, write].iter().fold(false, |waits, register| waits | slot.pending[usize::from(register.0)]);
        let waits = waits || further != [0; 3] && slot.awaits_rest_of_a_matrix();
        assign_bit(&mut self.awaits_register, warp, waits);
    }

    pub fn push_block(&mut self, warp: usize, pc: u32, decoder: &mut Decoder, execution: &mut Execution) {
        let buffer = &mut self.slots[warp].buffer;
        buffer.push(pc, decoder, execution);
        assign_bit(&mut self.full, warp, buffer.is_full());
        self.queued |= bit(warp);
    }

    pub fn clear_buffer(&mut self, warp: usize) {
        self.slots[warp].buffer.clear();
        self.refresh(warp);
    }

    pub fn left_collector(&mut self, warp: usize) {
        self.collecting &= !bit(warp);
    }

    pub fn resolved(&mut self, warp: usize) {
        self.awaits_resolution &= !bit(warp);
    }

    /// Returns whether that ends the warp's wait for registers.
    pub fn written_back(&mut self, warp: usize, register: Register, further: u8) -> bool {
        self.slots[warp].pending[usize::from(register.0)] = false;
        if further > 0 {
            self.slots[warp].pending[register.following(further)].fill(false);
        }
        let waited = self.awaits_register & bit(warp) != 0;
        if waited {
            self.check_registers(warp);
        }
        waited && self.awaits_register & bit(warp) == 0
    }

    /// Ends the cycle. A fence holds only while its warp has accesses in flight.
    pub fn lift_fences(&mut self, accessing: u64) {
        self.fenced &= accessing;
    }
}
