//! Picks the handler for each instruction.

use ventus_isa::{Instruction, Meaning};

use super::op::{Op, OpHandler};
use super::simd::{Jit, Simd};
use super::{across_lanes, arithmetic, control, memory};
use crate::rtl_faults::Watch;

#[derive(Clone, Copy)]
pub(crate) struct Translation {
    pub simd: Simd,
    pub keeps_flags: bool,
}

impl Translation {
    pub fn op(self, pc: u32, instruction: Instruction, watch: Watch) -> Op {
        Op::new(pc, instruction, self.handler(&instruction), watch, self.simd)
    }

    fn handler(self, instruction: &Instruction) -> Option<OpHandler> {
        if self.simd.with_jit(Jit::WhenHot) == Simd::PLAIN || instruction.masked {
            return None;
        }
        match instruction.meaning() {
            Meaning::Int(operation) => Some(arithmetic::integer(self.simd, operation, instruction)),
            Meaning::Float(operation) if !self.keeps_flags => arithmetic::float(self.simd, operation, instruction),
            Meaning::Widen(_) | Meaning::Narrow(_) | Meaning::Packed(..) => {
                arithmetic::on_halves(self.simd, instruction.meaning())
            }
            Meaning::Shuffle(_) => Some(across_lanes::shuffle(self.simd)),
            Meaning::Mma => Some(across_lanes::mma(self.simd)),
            Meaning::Load(..) | Meaning::Store(..) => memory::handler(self.simd, instruction),
            _ => control::handler(self.simd, instruction),
        }
    }
}
