//! Runs decoded ops on the fast path, and hands what that declines to the plain path.

use ventus_isa::Instruction;

use super::core::Execution;
use super::group::Group;
use crate::bus::Spaces;
use crate::code::MAX_RUN_OPS;
use crate::fast::{Op, Outcome};
use crate::rtl_faults::Watch;
use crate::step::{self, Flow};
use crate::stop::Stop;
use crate::warp::WarpId;

impl Execution<'_> {
    /// Runs one instruction, with any prefixes before it.
    #[inline(always)]
    pub fn step(&mut self, id: WarpId) -> Result<Flow, Stop> {
        if self.counts.warp_instructions >= self.unwatched_until {
            return self.step_watched(id);
        }
        self.advance::<true, false>(id, 0, 0)
    }

    /// Up to this count, a whole run of ops cannot pass the instruction limit.
    pub(crate) fn unchecked_instructions(&self) -> u64 {
        self.settings.max_instructions.saturating_sub(2 * MAX_RUN_OPS as u64)
    }

    /// Runs at least one op, and goes on as [`Self::advance`] does.
    pub(crate) fn interpret(&mut self, id: WarpId, until: u64, limit: u64) -> Result<Flow, Stop> {
        match (&self.observers[..], &self.inspector) {
            ([], None) => self.advance::<false, false>(id, until, limit),
            ([], Some(_)) => self.advance::<false, true>(id, until, limit),
            _ => self.step(id),
        }
    }

    /// Runs one op if `ONE_OP` is set. Otherwise it runs whole runs of ops until one needs the plain path, until a jump
    /// finds the count of instructions at `until`, or until that count reaches `limit`.
    #[inline(always)]
    pub(super) fn advance<const ONE_OP: bool, const INSPECTED: bool>(
        &mut self,
        id: WarpId,
        until: u64,
        limit: u64,
    ) -> Result<Flow, Stop> {
        let Group { warps, local, .. } = &mut self.groups[id.group.0 as usize];
        let warp = &mut warps[id.index as usize];
        let mut spaces = Spaces::new(&mut self.memory, local, &self.code.span, &mut self.stores_into_code);
        loop {
            let (start_pc, active) = (warp.pc, u64::from(warp.active_count()));
            let Some(run) = self.code.run_at(start_pc) else {
                if let Err((pc, trap)) = self.code.translate(start_pc, &spaces.global, self.caveats) {
                    warp.pc = pc;
                    return Err(self.fault(id, None, trap));
                }
                spaces.code = self.code.span.clone();
                continue;
            };
            let (all, start) = (&self.code.ops, run.start as usize);
            let ops = if ONE_OP { std::slice::from_ref(&all[start]) } else { &all[start..run.end as usize] };
            let (mut outcome, mut last) = (Outcome::Next, &ops[0]);
            let mut inspected_until = start;
            for (op, index) in ops.iter().zip(start..) {
                if INSPECTED
                    && index >= inspected_until
                    && let Some(inspector) = &mut self.inspector
                {
                    let next = &self.code.computations[index..start + ops.len()];
                    inspected_until =
                        index + if next[0].is_some() { inspector.fast_forward(id, warp.mask(), next) } else { 0 };
                    if inspected_until == index {
                        inspector.inspect(id, op.pc, &op.instruction, warp, &mut spaces);
                    }
                }
                (outcome, last) = (op.run(warp, &mut spaces), op);
                if outcome != Outcome::Next {
                    break;
                }
            }
            // Each word is an instruction, the folded prefixes too. Only the last op can have changed the mask.
            let words = u64::from(last.pc.wrapping_sub(start_pc) / 4 + 1);
            self.counts.warp_instructions += words;
            self.counts.thread_instructions += words * active;
            warp.last_pc = Some(last.pc);
            let flow = match outcome {
                Outcome::Jumped => Flow::Jump,
                Outcome::Next => {
                    warp.pc = last.pc.wrapping_add(4);
                    Flow::Next
                }
                Outcome::Declined => {
                    warp.pc = last.pc;
                    let index = start + ops.partition_point(|op| op.pc < last.pc);
                    return self.run_declined(id, index);
                }
            };
            if ONE_OP || self.counts.warp_instructions >= if flow == Flow::Jump { until } else { limit } {
                return Ok(flow);
            }
        }
    }

    #[inline(never)]
    pub(super) fn run_declined(&mut self, id: WarpId, op_index: usize) -> Result<Flow, Stop> {
        let warp = &self.groups[id.group.0 as usize].warps[id.index as usize];
        let Op { instruction, watch, pc, .. } = self.code.ops[op_index];
        if watch != Watch::Never && self.caveats.observe(warp, &instruction) {
            self.code.stop_watching(pc);
        }
        self.run_plain(id, instruction)
    }

    #[inline]
    pub(super) fn run_plain(&mut self, id: WarpId, instruction: Instruction) -> Result<Flow, Stop> {
        let Group { warps, local, .. } = &mut self.groups[id.group.0 as usize];
        let warp = &mut warps[id.index as usize];
        let mut spaces = Spaces::new(&mut self.memory, local, &self.code.span, &mut self.stores_into_code);
        let flow = match step::step(warp, &instruction, &mut spaces) {
            Ok(flow) => flow,
            Err(trap) => return Err(self.fault(id, Some(instruction), trap)),
        };
        while let Some(address) = self.stores_into_code.pop() {
            self.code.revalidate(address, &self.memory);
        }
        if matches!(flow, Flow::Barrier | Flow::End) {
            self.release_barrier(id);
        }
        Ok(flow)
    }
}
