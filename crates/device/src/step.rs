//! One instruction of one warp, as the public API shows it.

use std::ops::ControlFlow;

use ventus_exec::{Executed, Observer, Warp, WarpId, lanes_in};
use ventus_isa::Operand;

/// What [`Running::step`](crate::Running::step) did.
#[derive(Debug, Clone)]
pub enum Stepped {
    /// The warp ran an instruction.
    Ran(Box<Step>),
    /// The warp waits at a barrier for others of its group, so nothing ran.
    AtBarrier,
    /// The warp has ended, so nothing ran.
    Ended,
}

/// One instruction that a warp has run. A prefix counts as an instruction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Step {
    /// The work-group's index. Groups are numbered from 0, with x fastest.
    pub group: u32,
    /// The warp's number in its group.
    pub warp: u32,
    /// The instruction's address.
    pub pc: u32,
    /// The lanes that were active, a bit for each.
    pub mask: u32,
    /// Where the warp goes on.
    pub next_pc: u32,
    /// The lanes that are active there.
    pub next_mask: u32,
    pub(crate) executed: Executed,
}

impl Step {
    pub(crate) fn new(executed: Executed, after: &Warp) -> Self {
        let (group, warp) = (after.place.group_index, after.place.warp);
        Self { group, warp, pc: executed.pc, mask: executed.mask, next_pc: after.pc, next_mask: after.mask(), executed }
    }

    /// The instruction as it lies in memory.
    pub fn word(&self) -> u32 {
        self.executed.instruction.word
    }

    /// The instruction as assembly.
    pub fn disassembly(&self) -> String {
        self.executed.instruction.disassemble(self.pc)
    }

    /// Each lane that wrote the destination register, with the value. A scalar instruction acts as lane 0.
    pub fn results(&self) -> impl Iterator<Item = (usize, u32)> {
        let writes = matches!(self.executed.instruction.destination, Operand::Scalar(1..) | Operand::Vector(_));
        lanes_in(if writes { self.executed.lanes } else { 0 }).map(|lane| (lane, self.executed.result[lane]))
    }

    /// Each lane that read memory, with the address.
    pub fn loads(&self) -> impl Iterator<Item = (usize, u32)> {
        self.executed.loads()
    }

    /// Each lane that wrote memory, with the address and the value.
    pub fn stores(&self) -> impl Iterator<Item = (usize, u32, u32)> {
        self.executed.stores()
    }
}

/// Shows each instruction to a user's closure.
pub(crate) struct EachStep<F>(pub F);

impl<F: FnMut(&Step) -> ControlFlow<()>> Observer for EachStep<F> {
    fn executed(&mut self, _: WarpId, executed: &Executed, warp: &Warp) -> ControlFlow<()> {
        self.0(&Step::new(executed.clone(), warp))
    }
}
