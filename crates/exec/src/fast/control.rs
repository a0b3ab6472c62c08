//! Handlers for branches, jumps, the SIMT stack and reading a CSR.

use super::op::{Op, OpHandler};
use super::simd::{Handler, Level, Outcome, Simd};
use crate::bus::Spaces;
use crate::lanes::{Lanes, all_ones_if};
use crate::warp::Warp;
use ventus_isa::{Condition, CsrOp, Instruction, Meaning, Operand, Specialise};

pub(super) fn handler(simd: Simd, instruction: &Instruction) -> Option<OpHandler> {
    Some(match instruction.meaning() {
        Meaning::Branch(condition) => condition.specialise(ForBranch { simd, per_lane: false }),
        Meaning::SimtBranch(condition) => condition.specialise(ForBranch { simd, per_lane: true }),
        Meaning::Jump => simd.dispatch::<Jump, _>(),
        Meaning::Join => simd.dispatch::<Join, _>(),
        Meaning::SetReconvergence => simd.dispatch::<SetReconvergence, _>(),
        Meaning::Csr(CsrOp::Set) if instruction.sources[0] == Operand::Scalar(0) => simd.dispatch::<ReadCsr, _>(),
        _ => return None,
    })
}

#[inline(always)]
fn jumped_if(jumped: bool) -> Outcome {
    if jumped { Outcome::Jumped } else { Outcome::Next }
}

/// Picks the handler of a branch, once its condition is a constant.
struct ForBranch {
    simd: Simd,
    per_lane: bool,
}

impl Specialise for ForBranch {
    type Output = OpHandler;

    fn of<const INDEX: usize>(self) -> OpHandler {
        if self.per_lane {
            self.simd.dispatch::<SimtBranch<INDEX>, _>()
        } else {
            self.simd.dispatch::<Branch<INDEX>, _>()
        }
    }
}

struct Branch<const CONDITION: usize>;

impl<const CONDITION: usize> Handler<Op> for Branch<CONDITION> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        warp.pc = op.pc.wrapping_add(op.constants[2]);
        jumped_if(Condition::ALL[CONDITION].holds(op.scalar(0, warp), op.scalar(1, warp)))
    }
}

struct SimtBranch<const CONDITION: usize>;

impl<const CONDITION: usize> Handler<Op> for SimtBranch<CONDITION> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        let (a, b) = (op.vector(0, warp), op.vector(1, warp));
        let taken =
            L::top_bits(&Lanes::from_fn(|i| all_ones_if(const { Condition::ALL[CONDITION] }.holds(a[i], b[i]))));
        jumped_if(warp.branch(taken, op.pc.wrapping_add(op.constants[2]), op.pc.wrapping_add(4)))
    }
}

struct Jump;

impl Handler<Op> for Jump {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        warp.pc = op.scalar(0, warp).wrapping_add(op.constants[1]) & !1;
        warp.set_x(op.destination, op.pc.wrapping_add(4));
        Outcome::Jumped
    }
}

struct Join;

impl Handler<Op> for Join {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        jumped_if(warp.join(op.pc))
    }
}

struct SetReconvergence;

impl Handler<Op> for SetReconvergence {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        warp.csrs.reconvergence = op.scalar(0, warp).wrapping_add(op.constants[1]);
        warp.set_x(op.destination, warp.csrs.reconvergence);
        Outcome::Next
    }
}

struct ReadCsr;

impl Handler<Op> for ReadCsr {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        let Ok(value) = warp.read_csr(op.constants[1]) else { return Outcome::Declined };
        warp.set_x(op.destination, value);
        Outcome::Next
    }
}
