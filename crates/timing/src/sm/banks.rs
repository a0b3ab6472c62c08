//! The arbiters of the register banks (`operandCollector.scala`). In each cycle a bank grants one read, round-robin
//! by collector and then by operand position.

use std::ops::{BitAnd, BitXor, Not};

use super::decode::Register;
use crate::parts::{Table, assign_bit, bit, members};
use ventus_machine::Machine;

/// A set of reads has this many bits for each collector.
const POSITIONS: usize = 4;
/// Up to this shape, which the presets have, all the banks fit in the host's vectors and take their turns at once.
const FEW_COLLECTORS: u32 = u32::BITS / POSITIONS as u32;
const FEW_BANKS: usize = 4;
const MOST_BANKS: usize = 16;
/// From a zeroed state, the first read of all has just won.
const FIRST_READ: u8 = 1;

/// For each of a few warps, after which it repeats, and each of a few banks: the positions that an op reads there.
pub type ReadsByBank = [[u8; 2 * FEW_BANKS]; FEW_BANKS];

pub fn reads_by_bank(reads: [Register; 3], banks_per_file: u32) -> ReadsByBank {
    let mut table = ReadsByBank::default();
    for (warp, positions) in table.iter_mut().enumerate() {
        for (position, file, bank) in places(reads, warp, (banks_per_file as usize).min(FEW_BANKS)) {
            positions[file * FEW_BANKS + bank] |= 1 << position;
        }
    }
    table
}

/// Each read's position, file and bank.
#[inline(always)]
fn places(reads: [Register; 3], warp: usize, banks_per_file: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    reads.into_iter().enumerate().filter_map(move |(position, register)| {
        Some((position, register.file()? as usize, (warp + usize::from(register.0)) & (banks_per_file - 1)))
    })
}

/// Given a bank's `waiting` reads and those up to its last winner, returns its next winner and those up to that.
#[inline(always)]
fn next_winner<Reads>(waiting: Reads, up_to_winner: Reads, less_one: impl Fn(Reads) -> Reads) -> (Reads, Reads)
where
    Reads: Copy + Default + PartialEq + BitAnd<Output = Reads> + BitXor<Output = Reads> + Not<Output = Reads>,
{
    let later = waiting & !up_to_winner;
    let candidates = if later == Reads::default() { waiting } else { later };
    let up_to_next = candidates ^ less_one(candidates);
    (candidates & up_to_next, up_to_next)
}

pub struct Banks {
    are_few: bool,
    few: Few,
    many: Many,
}

impl Banks {
    pub fn new(machine: &Machine) -> Self {
        let many = Many {
            banks_per_file: machine.register_banks as usize,
            banks: Table::filled((0, FIRST_READ.into())),
            busy: 0,
            unread: Table::filled(0),
            asking: 0,
        };
        let are_few = machine.operand_collectors <= FEW_COLLECTORS && many.banks_per_file <= FEW_BANKS;
        Self { are_few, few: Few { waiting: [0; _], up_to_winner: [FIRST_READ.into(); _] }, many }
    }

    /// The plain path. Call it before the first request.
    pub fn go_one_by_one(&mut self) {
        self.are_few = false;
    }

    #[inline(always)]
    pub fn request(&mut self, collector: usize, warp: usize, reads: &[Register; 3], by_bank: &ReadsByBank) {
        match self.are_few {
            true => self.few.request(collector, &by_bank[warp % FEW_BANKS]),
            false => self.many.request(collector, warp, *reads),
        }
    }

    /// Runs a cycle. Returns the collectors that asked for anything in it.
    #[inline(always)]
    pub fn grant(&mut self) -> u64 {
        if self.are_few { self.few.grant() } else { self.many.grant() }
    }
}

#[repr(align(32))]
struct Few {
    waiting: [u32; 2 * FEW_BANKS],
    up_to_winner: [u32; 2 * FEW_BANKS],
}

impl Few {
    #[inline(always)]
    fn request(&mut self, collector: usize, positions: &[u8; 2 * FEW_BANKS]) {
        let shift = collector % FEW_COLLECTORS as usize * POSITIONS;
        self.waiting = std::array::from_fn(|bank| self.waiting[bank] | u32::from(positions[bank]) << shift);
    }

    #[inline(always)]
    fn grant(&mut self) -> u64 {
        let mut asked = 0;
        for (waiting, up_to_winner) in self.waiting.iter_mut().zip(&mut self.up_to_winner) {
            let (winner, up_to_next) = next_winner(*waiting, *up_to_winner, |reads| reads.wrapping_sub(1));
            asked |= *waiting;
            *up_to_winner = if *waiting == 0 { *up_to_winner } else { up_to_next };
            *waiting ^= winner;
        }
        // Any of a collector's three reads carries into its fourth bit, and then those bits are gathered.
        let spread = (asked + 0x7777_7777) >> 3 & 0x1111_1111;
        u64::from(((spread | spread >> 3) & 0x0303_0303).wrapping_mul(0x0104_1040) >> 24)
    }
}

struct Many {
    banks_per_file: usize,
    /// The reads that wait, and those up to the last winner.
    banks: Table<(u128, u128), { 2 * MOST_BANKS }>,
    busy: u64,
    /// By collector.
    unread: Table<u8>,
    asking: u64,
}

impl Many {
    #[inline(never)]
    fn request(&mut self, collector: usize, warp: usize, reads: [Register; 3]) {
        for (position, file, bank) in places(reads, warp, self.banks_per_file) {
            let bank = file * MOST_BANKS + bank;
            self.banks[bank].0 |= 1 << (collector * POSITIONS + position);
            self.busy |= bit(bank);
            self.unread[collector] += 1;
            self.asking |= bit(collector);
        }
    }

    #[inline(never)]
    fn grant(&mut self) -> u64 {
        let asked = self.asking;
        for bank in members(self.busy) {
            let (waiting, up_to_winner) = self.banks[bank];
            let (winner, up_to_next) = next_winner(waiting, up_to_winner, |reads| reads - 1);
            self.banks[bank] = (waiting ^ winner, up_to_next);
            assign_bit(&mut self.busy, bank, waiting != winner);
            let collector = winner.trailing_zeros() as usize / POSITIONS;
            self.unread[collector] -= 1;
            assign_bit(&mut self.asking, collector, self.unread[collector] > 0);
        }
        asked
    }
}
