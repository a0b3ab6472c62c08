//! The registers that await writeback (`scoreboard.scala`). Nothing is forwarded. As in the RTL, a register stays
//! pending even after its warp has ended.

use super::completion::Completion;
use super::decode::Op;
use super::register::Register;
use crate::parts::{Table, bit};

pub struct Scoreboard {
    /// For each register, the warps in which it is pending. `Register::NONE` wraps round to `x0`, which is never
    /// pending.
    pending: Table<u64, { Register::NONE.0 as usize }>,
}

impl Scoreboard {
    pub fn new() -> Self {
        Self { pending: Table::filled(0) }
    }

    /// The warps in which `op` would have to wait.
    #[inline(always)]
    pub fn blocks(&self, op: &Op) -> u64 {
        let pending = |register: Register| self.pending[register.0.into()];
        let [a, b, c] = op.reads;
        let rest = if op.has_matrices { self.blocks_rest_of_a_matrix(op) } else { 0 };
        pending(a) | pending(b) | pending(c) | pending(op.write) | rest
    }

    #[cold]
    fn blocks_rest_of_a_matrix(&self, op: &Op) -> u64 {
        let registers = op.reads.iter().zip(op.extra_registers).flat_map(|(first, count)| first.following(count));
        registers.fold(0, |warps, register| warps | self.pending[register])
    }

    #[inline(always)]
    pub fn issue(&mut self, warp: usize, op: &Op) {
        self.pending[op.write.0.into()] |= bit(warp);
        self.pending[Register::X0.0.into()] = 0;
        if op.has_matrices {
            for register in op.write.following(op.extra_registers[2]) {
                self.pending[register] |= bit(warp);
            }
        }
    }

    #[inline(always)]
    pub fn write_back(&mut self, done: Completion) {
        self.pending[done.register().0.into()] &= !bit(done.warp());
        if done.extra_registers() > 0 {
            self.write_back_rest_of_a_matrix(done);
        }
    }

    #[cold]
    fn write_back_rest_of_a_matrix(&mut self, done: Completion) {
        for register in done.register().following(done.extra_registers()) {
            self.pending[register] &= !bit(done.warp());
        }
    }
}
