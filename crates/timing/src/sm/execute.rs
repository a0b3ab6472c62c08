//! The step at which an instruction leaves its collector, enters its unit and is run (`issue.scala`).

use super::access::Access;
use super::branches::Resolution;
use super::completion::Completion;
use super::decode::Unit;
use super::decoder::OpId;
use super::extension_units::ExtensionUnit;
use super::{Context, Sm, Wires, sfu};
use crate::detail::{Detail, Path, Step};
use crate::dispatch::GroupSlot;
use crate::observer::{Observer, Stage};
use crate::parts::bit;
use ventus_exec::{Flow, Stop};

impl Sm {
    /// Moves one ready instruction of a path into its unit, if that has room, and has the executor run it.
    #[inline(always)]
    pub(super) fn execute<O: Observer>(
        &mut self,
        path: Path,
        wires: &mut Wires,
        context: &mut Context<O>,
    ) -> Result<(), Stop> {
        let Some((collector, warp, id)) = self.collectors.next_ready(path) else { return Ok(()) };
        let op = &context.decoder[id];
        let (unit, steers, completion) = (op.unit, op.steers, op.completion.in_warp(warp));
        if !self.enter_unit(unit, id, completion, wires, context) {
            self.report_held(path, Some(unit), context);
            return Ok(());
        }
        wires.moved = true;
        self.collectors.release(path, collector);
        self.report_held(path, None, context);
        self.issuer.left_collector(warp);
        let pc = completion.pc();
        self.report(context, warp, pc, Stage::Execute(path));

        // This goes by what the executor did, not by the op: the word may have been overwritten since it was fetched.
        let (flow, next_pc) = self.step(warp, context)?;
        let jumps = flow == Flow::Jump || flow != Flow::End && next_pc != pc.wrapping_add(4);
        if steers || jumps || flow != Flow::Next {
            self.steer(unit, Resolution { warp, pc, target: jumps.then_some(next_pc) }, flow, context);
        }
        Ok(())
    }

    /// Returns whether the unit takes the instruction. A branch, jump or join is passed to its unit only once it has
    /// run.
    #[inline(always)]
    fn enter_unit<O: Observer>(
        &mut self,
        unit: Unit,
        id: OpId,
        completion: Completion,
        wires: &Wires,
        context: &mut Context<O>,
    ) -> bool {
        let has_room = match unit {
            Unit::Alu | Unit::Fence => return self.units.start_alu(Path::Scalar, completion),
            Unit::VectorAlu => return self.units.start_alu(Path::Vector, completion),
            Unit::Jump => return self.branches.takes_scalar() && self.units.start_alu(Path::Scalar, completion),
            Unit::Branch => return self.branches.takes_scalar(),
            Unit::VectorBranch | Unit::Join => return self.branches.takes_vector(),
            Unit::WarpScheduler => return !wires.scheduler_is_busy,
            // The CSR unit is busy while a warp arrives.
            Unit::Csr => return self.inbox.arrival.is_none() && self.units.start_csr(completion),
            Unit::Multiplier => return self.units.start_multiplier(completion),
            Unit::Fpu(pipe) => return self.units.start_fpu(pipe, completion),
            Unit::Tensor => return self.units.start_tensor(completion),
            Unit::Lsu => self.lsu.takes(completion.warp(), context.now),
            Unit::Sfu => self.units.sfu_is_free(),
            Unit::Extension(ExtensionUnit::VectorCsr) => self.inbox.arrival.is_none() && self.units.csr_is_free(),
            Unit::Extension(extension) => self.units.extensions.takes(extension),
        };
        if has_room {
            self.start_with_operands(unit, id, completion, context);
        }
        has_room
    }

    /// Starts an instruction whose time depends on its operands, in the LSU, the SFU or a unit of 2026. This must come
    /// before the instruction runs, since that may overwrite them.
    #[inline(never)]
    fn start_with_operands<O: Observer>(
        &mut self,
        unit: Unit,
        id: OpId,
        completion: Completion,
        context: &mut Context<O>,
    ) {
        let instruction = context.decoder.instruction(id).expect("an undefined word goes to the ALU");
        let (pc, resident) = (completion.pc(), self.residents.get(completion.warp()));
        let warp = context.execution.warp(resident.id);
        match unit {
            Unit::Lsu => {
                let access = self.lsu.start(completion.warp());
                access.completion = completion;
                self.address_map.locate(access, instruction, resident, context.execution);
                let Access { ref addresses, lanes, is_local, .. } = *access;
                context.observer.detail(context.now, self.index, Detail::Accesses { pc, addresses, lanes, is_local });
            }
            Unit::Extension(extension) => {
                let cycles = self.units.extensions.start(extension, instruction, warp.mask(), completion);
                if extension == ExtensionUnit::Approximate {
                    self.detail(context, Detail::Divides { pc, cycles });
                }
            }
            _ => {
                let cycles = sfu::passes(instruction, pc, warp, self.sfu_lanes);
                self.units.start_sfu(completion, context.now, cycles);
                self.detail(context, Detail::Divides { pc, cycles });
            }
        }
    }

    /// Tells a profiler which warps a path holds up, whenever that changes.
    #[inline(always)]
    fn report_held<O: Observer>(&mut self, path: Path, busy_unit: Option<Unit>, context: &mut Context<O>) {
        if O::WANTS_DETAIL && self.collectors.ready_on(path) | self.held[path as usize].0 != 0 {
            let by = match busy_unit {
                Some(Unit::Lsu) => Some(ventus_isa::Unit::Lsu),
                Some(Unit::Sfu | Unit::Extension(ExtensionUnit::Approximate)) => Some(ventus_isa::Unit::Sfu),
                _ => None,
            };
            let held = (self.collectors.ready_on(path), by);
            if std::mem::replace(&mut self.held[path as usize], held) != held {
                self.detail(context, Detail::Held { path, warps: self.collectors.ready_warps(path), by });
            }
        }
    }

    /// Has the executor run the next instruction of the warp in this slot. Returns how the warp goes on, and its next
    /// pc.
    #[inline(always)]
    fn step<O: Observer>(&self, slot: usize, context: &mut Context<O>) -> Result<(Flow, u32), Stop> {
        let id = self.residents.get(slot).id;
        let before = context.execution.counts();
        let flow = context.execution.step(id);
        let (after, warp) = (context.execution.counts(), context.execution.warp(id));
        let step = Step {
            words: (after.warp_instructions - before.warp_instructions) as u32,
            lanes: (after.thread_instructions - before.thread_instructions) as u32,
            next_pc: warp.pc,
            next_mask: warp.mask(),
        };
        self.detail(context, Detail::Executed { slot, step });
        Ok((flow?, step.next_pc))
    }

    #[inline(always)]
    fn steer<O: Observer>(&mut self, unit: Unit, resolution: Resolution, flow: Flow, context: &mut Context<O>) {
        let Resolution { warp, pc, .. } = resolution;
        match unit {
            Unit::Branch | Unit::Jump => self.branches.start_scalar(resolution),
            Unit::VectorBranch => self.branches.start_vector_branch(resolution),
            Unit::Join => self.branches.start_join(resolution),
            _ => self.resolve(resolution),
        }
        match flow {
            Flow::Next | Flow::Jump => {}
            Flow::Barrier => self.residents.reach_barrier(warp),
            Flow::End => self.end_warp(warp, pc, context),
        }
    }

    #[cold]
    fn end_warp<O: Observer>(&mut self, warp: usize, pc: u32, context: &mut Context<O>) {
        self.fetcher.cancel(warp);
        self.issuer.clear_buffer(warp);
        self.residents.end(warp, context.execution);
        context.dispatcher.warp_ended(GroupSlot { sm: self.index.into(), slot: self.residents.get(warp).group_slot });
        self.report(context, warp, pc, Stage::End);
    }

    #[inline(always)]
    pub(super) fn resolve_branches<O: Observer>(&mut self, wires: &mut Wires, context: &mut Context<O>) {
        if self.branches.is_empty() {
            return;
        }
        wires.moved = true;
        let settled = self.branches.tick(!wires.scheduler_is_busy);
        if let Some(Resolution { warp, pc, .. }) = settled.fell_through {
            self.issuer.resolved(warp);
            self.report(context, warp, pc, Stage::FellThrough);
        }
        if let Some(resolution @ Resolution { warp, pc, target }) = settled.resolved {
            wires.scheduler_is_busy = true;
            self.resolve(resolution);
            self.report(context, warp, pc, Stage::Resolved { jumps: target.is_some() });
        }
    }

    #[inline(always)]
    fn resolve(&mut self, Resolution { warp, target, .. }: Resolution) {
        self.issuer.resolved(warp);
        if let Some(target) = target {
            self.fetcher.redirect(warp, target);
            self.issuer.clear_buffer(warp);
            self.jumped |= bit(warp);
        }
    }
}
