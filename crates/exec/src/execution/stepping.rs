//! Driving a launch one instruction at a time: for observers, and for callers that choose the warp themselves.

use ventus_isa::{Instruction, Operand, Prefix};

use super::core::Execution;
use crate::observer::Executed;
use crate::step::Flow;
use crate::stop::{Hang, Stop};
use crate::warp::{Warp, WarpId};

impl Execution<'_> {
    /// Runs one instruction, which may be a prefix, of a warp that is running.
    pub fn step_word(&mut self, id: WarpId) -> Result<Executed, Stop> {
        self.inspect_next(id)?;
        self.step_inspected_word(id)
    }

    /// Shows a warp's next instruction to the inspector without running it, so that a debugger can stop in between.
    pub fn inspect_next(&mut self, id: WarpId) -> Result<(), Stop> {
        if self.inspector.is_some() {
            let instruction = self.next_instruction(id)?;
            self.inspect(id, &instruction);
        }
        Ok(())
    }

    /// Returns the instruction at a warp's pc, with the prefix that the warp has just run.
    pub fn next_instruction(&mut self, id: WarpId) -> Result<Instruction, Stop> {
        let Warp { pc, prefix, .. } = *self.warp(id);
        match self.code.instruction_at(pc, &self.memory) {
            Ok(instruction) => Ok(instruction.with_prefix(prefix)),
            Err(trap) => Err(self.fault(id, None, trap)),
        }
    }

    /// Does what [`Self::step_word`] does, for an instruction that [`Self::inspect_next`] has already shown.
    pub fn step_inspected_word(&mut self, id: WarpId) -> Result<Executed, Stop> {
        let Warp { pc, prefix, .. } = *self.warp(id);
        let instruction = self.next_instruction(id)?;
        let mut executed = Executed::before(self.warp(id), &instruction);
        // The fast path folds prefixes in, and keeps no result for x0.
        let suits_fast_path = prefix == Prefix::default()
            && instruction.as_prefix().is_none()
            && instruction.destination != Operand::Scalar(0);
        let flow = if suits_fast_path {
            self.advance::<true, false>(id, 0, 0)?
        } else {
            self.counts.warp_instructions += 1;
            self.counts.thread_instructions += u64::from(executed.mask.count_ones());
            self.code.note_destination(instruction.last_destination());
            let warp = &mut self.groups[id.group.0 as usize].warps[id.index as usize];
            warp.last_pc = Some(pc);
            self.caveats.observe(warp, &instruction);
            self.run_plain(id, instruction)?
        };
        let warp = &mut self.groups[id.group.0 as usize].warps[id.index as usize];
        executed.complete(warp, flow);
        for observer in &mut self.observers {
            if observer.executed(id, &executed, warp).is_break() {
                return Err(Stop::Interrupted);
            }
        }
        Ok(executed)
    }

    /// Does what [`Self::step`] does, but word by word, so it can also go on from a prefix that has already run.
    #[cold]
    pub(super) fn step_watched(&mut self, id: WarpId) -> Result<Flow, Stop> {
        self.check_limit()?;
        if self.observers.is_empty() && self.inspector.is_some() {
            return self.advance::<true, true>(id, 0, 0);
        }
        loop {
            let executed = self.step_word(id)?;
            if executed.instruction.as_prefix().is_none() {
                return Ok(executed.flow);
            }
        }
    }

    pub fn check_limit(&self) -> Result<(), Stop> {
        if self.counts.warp_instructions >= self.settings.max_instructions {
            return Err(self.hang(Hang::InstructionLimit(self.settings.max_instructions)));
        }
        Ok(())
    }

    pub fn warp_mut(&mut self, id: WarpId) -> &mut Warp {
        // Any register may now be written, and the slot's next warp must still start with zeros.
        self.code.note_destination(Operand::Vector(u8::MAX));
        &mut self.groups[id.group.0 as usize].warps[id.index as usize]
    }
}
