//! The operand collectors (`operandCollector.scala`).

use super::banks::Banks;
use super::decode::Op;
use super::decoder::OpId;
use crate::detail::Path;
use crate::parts::{RoundRobin, Table, bit, first_bits, members};
use ventus_machine::Machine;

pub struct Collectors {
    /// The warp and the op in each collector.
    held: Table<(u8, OpId)>,
    /// Whether the SM has only one collector.
    is_lone: bool,
    free: u64,
    /// For each path, the collectors that hold one of its instructions.
    occupied: [u64; 2],
    /// The collectors that hold an instruction whose operands have not all arrived.
    gathering: u64,
    /// The collectors that asked for an operand in the last cycle. If it was granted, it arrives in this one.
    asked: u64,
    arbiters: [RoundRobin; 2],
    pub banks: Banks,
}

impl Collectors {
    pub fn new(machine: &Machine) -> Self {
        Self {
            held: Table::filled((0, OpId::CLEARED)),
            is_lone: machine.operand_collectors == 1,
            free: first_bits(machine.operand_collectors),
            occupied: [0; 2],
            gathering: 0,
            asked: 0,
            arbiters: Default::default(),
            banks: Banks::new(machine),
        }
    }

    /// The collectors that each path may issue into, of which it takes the lowest (`instDemux`). The vector path has
    /// the lowest free one and the scalar path the next, whether or not the first is used. A lone collector alternates
    /// between them.
    #[inline(always)]
    pub fn offers(&self, now: u64) -> [u64; 2] {
        let (all, rest) = (self.free, self.free & self.free.wrapping_sub(1));
        if self.is_lone && now % 2 == 1 { [all, rest] } else { [rest, all] }
    }

    #[inline(always)]
    pub fn accept(&mut self, path: Path, collector: usize, warp: usize, id: OpId, op: &Op) {
        self.held[collector] = (warp as u8, id);
        self.free ^= bit(collector);
        self.occupied[path as usize] |= bit(collector);
        self.gathering |= bit(collector);
        self.banks.request(collector, warp, &op.reads, &op.reads_by_bank);
    }

    /// The collector, warp and op that a path offers to the units. If that op's unit is busy, nothing leaves on the
    /// path.
    #[inline(always)]
    pub fn next_ready(&self, path: Path) -> Option<(usize, usize, OpId)> {
        let collector = self.arbiters[path as usize].peek(self.ready_on(path))?;
        let (warp, id) = self.held[collector];
        Some((collector, warp.into(), id))
    }

    #[inline(always)]
    pub fn ready_on(&self, path: Path) -> u64 {
        self.occupied[path as usize] & !self.gathering
    }

    /// The warps whose instructions wait only to enter their units.
    #[inline]
    pub fn ready_warps(&self, path: Path) -> u64 {
        members(self.ready_on(path)).fold(0, |warps, collector| warps | bit(self.held[collector].0.into()))
    }

    #[inline(always)]
    pub fn release(&mut self, path: Path, collector: usize) {
        self.arbiters[path as usize].last = collector;
        self.occupied[path as usize] ^= bit(collector);
        self.free |= bit(collector);
    }

    /// Ends the cycle with the reads of the register banks. Returns whether anything moved.
    #[inline(always)]
    pub fn read_banks(&mut self) -> bool {
        if self.gathering == 0 {
            return false;
        }
        let asked = self.banks.grant();
        self.gathering = asked | std::mem::replace(&mut self.asked, asked);
        true
    }
}
