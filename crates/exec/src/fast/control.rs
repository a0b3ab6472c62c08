//! Handlers for branches, jumps, the SIMT stack and reading a CSR.

use super::simd::{Entry, Handler, Level, Simd};
use super::{Op, Outcome};
use crate::bus::Spaces;
use crate::lanes::{Lanes, all_ones_if};
use crate::warp::Warp;
use ventus_isa::{Condition, CsrOp, Instruction, Meaning, Operand, Specialise};

pub(super) fn handler(simd: Simd, instruction: &Instruction) -> Option<Entry> {
    Some(match instruction.meaning() {
        Meaning::Branch(condition) => condition.specialise(ForBranch { simd, per_lane: false }),
        Meaning::SimtBranch(condition) => condition.specialise(ForBranch { simd, per_lane: true }),
        Meaning::Jump => simd.entry::<Jump>(),
        Meaning::Join => simd.entry::<Join>(),
        Meaning::SetReconvergence => simd.entry::<SetReconvergence>(),
        Meaning::Csr(CsrOp::Set) if instruction.sources[0] == Operand::Scalar(0) => simd.entry::<ReadCsr>(),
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
    type Output = Entry;

    fn of<const INDEX: usize>(self) -> Entry {
        if self.per_lane { self.simd.entry::<SimtBranch<INDEX>>() } else { self.simd.entry::<Branch<INDEX>>() }
    }
}

struct Branch<const CONDITION: usize>;

impl<const CONDITION: usize> Handler for Branch<CONDITION> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        warp.pc = op.pc.wrapping_add(op.constants[2]);
        jumped_if(Condition::ALL[CONDITION].holds(op.scalar(0, warp), op.scalar(1, warp)))
    }
}

struct SimtBranch<const CONDITION: usize>;

impl<const CONDITION: usize> Handler for SimtBranch<CONDITION> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        let (a, b) = (op.vector(0, warp), op.vector(1, warp));
        let taken =
            L::top_bits(&Lanes::from_fn(|i| all_ones_if(const { Condition::ALL[CONDITION] }.holds(a[i], b[i]))));
        jumped_if(warp.branch(taken, op.pc.wrapping_add(op.constants[2]), op.pc.wrapping_add(4)))
    }
}

struct Jump;

impl Handler for Jump {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        warp.pc = op.scalar(0, warp).wrapping_add(op.constants[1]) & !1;
        warp.set_x(op.destination, op.pc.wrapping_add(4));
        Outcome::Jumped
    }
}

struct Join;

impl Handler for Join {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        jumped_if(warp.join(op.pc))
    }
}

struct SetReconvergence;

impl Handler for SetReconvergence {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        warp.csrs.reconvergence = op.scalar(0, warp).wrapping_add(op.constants[1]);
        warp.set_x(op.destination, warp.csrs.reconvergence);
        Outcome::Next
    }
}

struct ReadCsr;

impl Handler for ReadCsr {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        let Ok(value) = warp.read_csr(op.constants[1]) else { return Outcome::Declined };
        warp.set_x(op.destination, value);
        Outcome::Next
    }
}
