//! A look at each instruction just before it runs. Unlike an [`Observer`](super::Observer), it gets no copies, so the
//! fast path stays in use.

use super::{Bus, GroupId, Warp, WarpId};
use crate::isa::Instruction;
#[cfg(target_arch = "x86_64")]
use crate::isa::Meaning;

pub trait Inspector {
    fn group_started(&mut self, id: GroupId, warps: &[Warp]);

    /// The warp's own pc may lag behind `pc`. A prefix need not be shown, and the instruction may go on to trap.
    fn inspect(&mut self, id: WarpId, pc: u32, instruction: &Instruction, warp: &Warp, memory: &mut dyn Bus);

    /// A count that moves whenever an instruction of this warp changes what is known of its registers or calls, or has
    /// their values looked at. Once a run of instructions has left it alone, and while it stays, those of them that
    /// only compute need not be shown again under the same mask. The warp is about to run, or has just run.
    fn news(&mut self, id: WarpId) -> u32;
}

/// Whether it concerns nothing but its own warp's registers and pc.
#[cfg(target_arch = "x86_64")]
pub(super) fn only_computes(meaning: Meaning) -> bool {
    use Meaning::*;
    let steers = matches!(meaning, Branch(_) | SimtBranch(_) | Jump | Join | SetReconvergence);
    steers || matches!(meaning, Int(_) | Float(_) | Csr(_) | SetVectorLength)
}
