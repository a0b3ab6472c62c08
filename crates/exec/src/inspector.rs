//! A look at each instruction just before it runs. Unlike an [`Observer`](crate::Observer), it gets no copies, so the
//! fast path stays in use.

use crate::bus::Bus;
use crate::warp::{GroupId, REGISTERS, Warp, WarpId};
use ventus_isa::{Instruction, Meaning, Operand};

pub trait Inspector {
    fn group_started(&mut self, id: GroupId, warps: &[Warp]);

    /// The warp's own pc may lag behind `pc`. A prefix need not be shown, and the instruction may go on to trap.
    fn inspect(&mut self, id: WarpId, pc: u32, instruction: &Instruction, warp: &Warp, memory: &mut dyn Bus);

    /// Offers the next instructions all at once, which is faster than showing each. Returns how many of the first ones
    /// the inspector has dealt with. It may be offered some of them again.
    fn fast_forward(&mut self, id: WarpId, mask: u32, next: &[Option<Computation>]) -> usize;

    /// Returns a count that moves whenever an instruction of this warp changes what is known of its registers or calls,
    /// or has their values looked at. If a run of instructions leaves the count alone, those of them that only compute
    /// need not be shown again under the same mask until it moves. The warp is about to run, or has just run.
    fn change_count(&mut self, id: WarpId) -> u32;
}

/// The registers of an instruction that computes in each active lane, and goes on to the next.
#[derive(Debug, Clone, Copy)]
pub struct Computation {
    /// The destination and then the sources, each numbered by [`Self::index`].
    pub registers: [u16; 4],
    /// The number of registers of each kind that it needs, which is one more than the highest that it names.
    pub scalars: u16,
    pub vectors: u16,
}

impl Computation {
    pub(super) fn of(instruction: &Instruction) -> Option<Self> {
        let (meaning, registers) = (instruction.meaning(), instruction.operands().map(|it| Self::index(it) as u16));
        let count = |first: usize| {
            let numbers = registers.iter().map(|register| register.wrapping_sub(first as u16));
            numbers.filter(|&number| usize::from(number) < REGISTERS).max().map_or(0, |highest| highest + 1)
        };
        let is_plain = only_computes(meaning) && !meaning.steers() && !instruction.masked;
        is_plain.then(|| Self { registers, scalars: count(0), vectors: count(REGISTERS) })
    }

    /// Numbers the scalar registers and then the vector ones. An operand that is no register counts as `x0`.
    #[inline(always)]
    pub fn index(operand: Operand) -> usize {
        match operand {
            Operand::Scalar(number) => number.into(),
            Operand::Vector(number) => REGISTERS + usize::from(number),
            _ => 0,
        }
    }
}

/// Whether an instruction concerns nothing but its own warp's registers and pc.
pub(super) fn only_computes(meaning: Meaning) -> bool {
    use Meaning::*;
    let steers = matches!(meaning, Branch(_) | SimtBranch(_) | Jump | Join | SetReconvergence);
    steers || matches!(meaning, Int(_) | Float(_) | Csr(_) | SetVectorLength)
}
