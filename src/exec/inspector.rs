//! A look at each instruction just before it runs. Unlike an [`Observer`](super::Observer), it gets no copies, so the
//! fast path stays in use.

use super::{Bus, GroupId, Warp, WarpId};
use crate::isa::Instruction;

pub trait Inspector {
    fn group_started(&mut self, id: GroupId, warps: &[Warp]);

    /// The warp's own pc may lag behind `pc`. A prefix need not be shown, and the instruction may go on to trap.
    fn inspect(&mut self, id: WarpId, pc: u32, instruction: &Instruction, warp: &Warp, memory: &mut dyn Bus);
}
