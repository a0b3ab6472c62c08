//! The arbiters of the register banks (`operandCollector.scala`). In each cycle a bank grants one read, round-robin
//! by collector and then by operand position.

use std::ops::{BitAnd, BitXor, Not};

use super::register::Register;
use crate::parts::{Table, assign_bit, bit, members};
use ventus_machine::Machine;

/// A set of reads has this many bits for each collector.
const POSITIONS: usize = 4;
/// With at most this many collectors and `FEW_BANKS` banks, as on the presets, the state of all banks fits in one host
/// vector, and they all take their turns at once.
const FEW_COLLECTORS: u32 = u32::BITS / POSITIONS as u32;
const FEW_BANKS: usize = 4;
const MOST_BANKS: usize = 16;
/// The arbiters start from zero, which makes them behave as if the very first read had just won.
const FIRST_READ: u8 = 1;

/// The operand positions that an op reads from each bank of the two files. There is a row for each warp number modulo
/// `FEW_BANKS`, because the warp decides which bank holds a register.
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

/// Returns the operand position, the register file and the bank of each read.
#[inline(always)]
fn places(reads: [Register; 3], warp: usize, banks_per_file: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    reads.into_iter().enumerate().filter_map(move |(position, register)| {
        Some((position, register.file()? as usize, (warp + usize::from(register.0)) & (banks_per_file - 1)))
    })
}

/// Runs one bank's round-robin arbiter. `up_to_winner` is the mask of all reads up to and including the last winner.
/// Returns the next winner, and the same mask for it.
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
    few: FewBanks,
    many: ManyBanks,
}

impl Banks {
    pub fn new(machine: &Machine) -> Self {
        let many = ManyBanks {
            banks_per_file: machine.register_banks as usize,
            banks: Table::filled((0, FIRST_READ.into())),
            busy: 0,
            unread: Table::filled(0),
            asking: 0,
        };
        let are_few = machine.operand_collectors <= FEW_COLLECTORS && many.banks_per_file <= FEW_BANKS;
        Self { are_few, few: FewBanks { waiting: [0; _], up_to_winner: [FIRST_READ.into(); _] }, many }
    }

    /// Switches off the short cut for few banks, so that tests can compare the two ways. Call it before the first
    /// request.
    pub fn go_one_by_one(&mut self) {
        self.are_few = false;
    }

    #[inline(always)]
    pub fn request(&mut self, collector: usize, warp: usize, reads: &[Register; 3], by_bank: &ReadsByBank) {
        if self.are_few {
            self.few.request(collector, &by_bank[warp % FEW_BANKS]);
        } else {
            self.many.request(collector, warp, *reads);
        }
    }

    /// Runs a cycle. Returns the collectors that asked for anything in it.
    #[inline(always)]
    pub fn grant(&mut self) -> u64 {
        if self.are_few { self.few.grant() } else { self.many.grant() }
    }
}

/// The arbiters of a small machine, laid out so that the host can vectorise them.
#[repr(align(32))]
struct FewBanks {
    waiting: [u32; 2 * FEW_BANKS],
    up_to_winner: [u32; 2 * FEW_BANKS],
}

impl FewBanks {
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

/// The arbiters of a machine of any size, which run one bank at a time.
struct ManyBanks {
    banks_per_file: usize,
    /// For each bank, the reads that wait, and the mask of the reads up to its last winner.
    banks: Table<(u128, u128), { 2 * MOST_BANKS }>,
    busy: u64,
    /// For each collector, the number of its reads that have yet to be granted.
    unread: Table<u8>,
    asking: u64,
}

impl ManyBanks {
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
