//! What native code needs of the execution that it runs in.

use ventus_isa::Instruction;

use super::core::Execution;
use super::group::Group;
use crate::bus::Spaces;
use crate::fast::{Op, Outcome};
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::{Status, Warp, WarpId};

impl Execution<'_> {
    /// Translates the run at `pc` if need be. Returns whether there is one.
    pub(crate) fn translate(&mut self, pc: u32) -> bool {
        self.code.run_at(pc).is_some() || self.code.translate(pc, &self.memory, self.caveats).is_ok()
    }

    #[inline]
    pub(crate) fn parts(&mut self, id: WarpId) -> (&mut Warp, Spaces<'_>) {
        let Group { warps, local, .. } = &mut self.groups[id.group.0 as usize];
        (
            &mut warps[id.index as usize],
            Spaces::new(&mut self.memory, local, &self.code.span, &mut self.stores_into_code),
        )
    }

    pub(crate) fn with_op<T>(&mut self, id: WarpId, index: usize, act: impl FnOnce(&Op, &mut Spaces) -> T) -> T {
        let local = &mut self.groups[id.group.0 as usize].local;
        act(
            &self.code.ops[index],
            &mut Spaces::new(&mut self.memory, local, &self.code.span, &mut self.stores_into_code),
        )
    }

    pub(crate) fn op_and_warp(&mut self, id: WarpId, op_index: usize) -> (&Instruction, &mut Warp) {
        (&self.code.ops[op_index].instruction, &mut self.groups[id.group.0 as usize].warps[id.index as usize])
    }

    /// Records where native code has left a warp.
    #[inline]
    pub(crate) fn arrive(&mut self, id: WarpId, pc: u32, last_pc: u32, flow: Flow) {
        let warp = &mut self.groups[id.group.0 as usize].warps[id.index as usize];
        (warp.pc, warp.last_pc) = (pc, Some(last_pc));
        if let Flow::Barrier | Flow::End = flow {
            warp.status = if flow == Flow::End { Status::Ended } else { Status::AtBarrier };
            self.release_barrier(id);
        }
    }

    /// Returns [`Inspector::change_count`](crate::Inspector::change_count), if there is an inspector.
    pub(crate) fn change_count(&mut self, id: WarpId) -> Option<u32> {
        self.inspector.as_mut().map(|inspector| inspector.change_count(id))
    }

    pub(crate) fn count(&mut self, warp_instructions: u64, thread_instructions: u64) {
        self.counts.warp_instructions += warp_instructions;
        self.counts.thread_instructions += thread_instructions;
    }

    /// Interprets the run at the warp's pc to its end, past any op that the fast path declines.
    pub(crate) fn interpret_run(&mut self, id: WarpId) -> Result<Flow, Stop> {
        let pc = self.warp(id).pc;
        let last = self.translate(pc).then(|| self.code.ops_at(pc).last().map(|op| op.pc)).flatten();
        loop {
            let flow = self.interpret(id, 0, 0)?;
            if flow != Flow::Next || !(pc..=last.unwrap_or(pc)).contains(&self.warp(id).pc) {
                return Ok(flow);
            }
        }
    }

    /// Runs one op without counting it.
    pub(crate) fn run_op(&mut self, id: WarpId, op_index: usize) -> Result<Flow, Stop> {
        let Group { warps, local, .. } = &mut self.groups[id.group.0 as usize];
        let (warp, op) = (&mut warps[id.index as usize], &self.code.ops[op_index]);
        (warp.pc, warp.last_pc) = (op.pc, Some(op.pc));
        let mut spaces = Spaces::new(&mut self.memory, local, &self.code.span, &mut self.stores_into_code);
        if let Some(inspector) = &mut self.inspector {
            inspector.inspect(id, op.pc, &op.instruction, warp, &mut spaces);
        }
        match op.run(warp, &mut spaces) {
            Outcome::Next => {
                warp.pc = op.pc.wrapping_add(4);
                Ok(Flow::Next)
            }
            Outcome::Jumped => Ok(Flow::Jump),
            Outcome::Declined => self.run_declined(id, op_index),
        }
    }
}
