//! The operand collectors and the arbiters of the register banks (`operandCollector.scala`).

use super::decode::Op;
use crate::machine::Machine;
use crate::timing::observer::Path;
use crate::timing::parts::{RoundRobin, assign_bit, bit, first_bits, lowest, members};

/// A set of reads, with `POSITIONS` bits for each collector.
type Reads = u128;
const POSITIONS: usize = 4;

#[derive(Clone, Copy)]
struct Bank {
    requests: Reads,
    /// The reads up to the last winner. From a zeroed state, that is the first read of all.
    up_to_winner: Reads,
    /// The last cycle's winner. Its data arrives now, so it still asks, and may win again for nothing.
    arriving: Reads,
}

pub struct Collectors {
    held: Box<[(usize, Op)]>,
    free: u64,
    on_vector_path: u64,
    /// Those whose last operand arrived in the last cycle, or that have just been given nothing to read.
    complete: u64,
    ready: u64,
    arbiters: [RoundRobin; 2],
    /// The scalar file's, then the vector file's.
    banks: Box<[Bank]>,
    busy_banks: u64,
    unread: Box<[u8]>,
}

impl Collectors {
    pub fn new(machine: &Machine) -> Self {
        let bank = Bank { requests: 0, up_to_winner: 1, arriving: 0 };
        Self {
            held: vec![(0, Op::blank(0)); machine.operand_collectors as usize].into(),
            free: first_bits(machine.operand_collectors),
            on_vector_path: 0,
            complete: 0,
            ready: 0,
            arbiters: Default::default(),
            banks: vec![bank; 2 * machine.register_banks as usize].into(),
            busy_banks: 0,
            unread: vec![0; machine.operand_collectors as usize].into(),
        }
    }

    /// The collector that each path may issue into (`instDemux`). The vector path has the lowest free one and the
    /// scalar path the next, whether or not the first is used. A lone collector alternates between them.
    pub fn offers(&self, now: u64) -> [Option<usize>; 2] {
        let (first, second) = (lowest(self.free), lowest(self.free & self.free.wrapping_sub(1)));
        if self.held.len() == 1 && now % 2 == 1 { [first, second] } else { [second, first] }
    }

    pub fn accept(&mut self, collector: usize, warp: usize, op: Op) {
        self.held[collector] = (warp, op);
        self.free &= !bit(collector);
        assign_bit(&mut self.on_vector_path, collector, op.unit.path() == Path::Vector);
        let banks_per_file = self.banks.len() / 2;
        for (position, register) in op.reads.into_iter().enumerate() {
            let Some(file) = register.file() else { continue };
            let bank = file as usize * banks_per_file + ((warp + usize::from(register.0)) & (banks_per_file - 1));
            self.banks[bank].requests |= 1 << (collector * POSITIONS + position);
            self.busy_banks |= bit(bank);
            self.unread[collector] += 1;
        }
        self.complete |= u64::from(self.unread[collector] == 0) << collector;
    }

    /// The one instruction that a path offers to the units. If its unit is busy, nothing leaves on that path.
    pub fn next_ready(&self, path: Path) -> Option<(usize, usize, Op)> {
        let collector = self.arbiters[path as usize].peek(self.ready_on(path))?;
        let (warp, op) = self.held[collector];
        Some((collector, warp, op))
    }

    pub fn ready_on(&self, path: Path) -> u64 {
        self.ready & if path == Path::Vector { self.on_vector_path } else { !self.on_vector_path }
    }

    /// The warps whose instructions wait only to enter their units.
    pub fn ready_warps(&self, path: Path) -> u64 {
        members(self.ready_on(path)).fold(0, |warps, collector| warps | bit(self.held[collector].0))
    }

    pub fn release(&mut self, path: Path, collector: usize) {
        self.arbiters[path as usize].last = collector;
        self.ready &= !bit(collector);
        self.free |= bit(collector);
    }

    /// Ends the cycle. Returns whether anything moved.
    pub fn read_banks(&mut self) -> bool {
        let moved = self.complete | self.busy_banks != 0;
        self.ready |= std::mem::take(&mut self.complete);
        for index in members(self.busy_banks) {
            let bank = &mut self.banks[index];
            let later = bank.requests & !bank.up_to_winner;
            let candidates = if later != 0 { later } else { bank.requests };
            bank.up_to_winner = candidates ^ (candidates - 1);

            let arrived = bank.arriving;
            bank.arriving = candidates & bank.up_to_winner & !arrived;
            if arrived != 0 {
                bank.requests &= !arrived;
                assign_bit(&mut self.busy_banks, index, bank.requests != 0);
                let collector = arrived.trailing_zeros() as usize / POSITIONS;
                self.unread[collector] -= 1;
                self.complete |= u64::from(self.unread[collector] == 0) << collector;
            }
        }
        moved
    }
}
