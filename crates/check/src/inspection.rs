//! Looks at each instruction just before it runs: checks its registers, and hands it on by its meaning.

use crate::checker::Checker;
use crate::diagnostics;
use crate::diagnostics::{At, Explanation};
use crate::state::{Group, WarpState};
use ventus_exec::{Bus, Computation, GroupId, Inspector, Warp, WarpId};
use ventus_isa::{Instruction, Meaning, Operand};
use ventus_report::Kind;

const STACK_POINTER: usize = 2;

impl Inspector for Checker {
    /// Takes the instructions that a warp with all its lanes active computes from defined values in declared registers.
    fn fast_forward(&mut self, id: WarpId, mask: u32, next: &[Option<Computation>]) -> usize {
        self.latest = id;
        let state = &mut self.groups[id.group.0 as usize].warps[id.index as usize];
        if mask != state.lanes || state.clock.awaits_a_use() {
            return 0;
        }
        let (scalars, vectors) = (self.launch.scalar_registers.max(32), self.launch.vector_registers);
        let is_declared = |it: &Computation| u32::from(it.scalars) <= scalars && u32::from(it.vectors) <= vectors;
        let mut passes =
            |it: &Computation| is_declared(it) && state.scalars.are_shared(it) && state.values.pass_on(it, mask);
        next.iter().take_while(|it| it.as_ref().is_some_and(&mut passes)).count()
    }

    fn change_count(&mut self, id: WarpId) -> u32 {
        self.latest = id;
        let state = &self.groups[id.group.0 as usize].warps[id.index as usize];
        (state.change_count + state.values.change_count + state.scalars.change_count) as u32
    }

    fn group_started(&mut self, id: GroupId, warps: &[Warp]) {
        if self.groups.len() <= id.0 as usize {
            self.groups.resize_with(id.0 as usize + 1, || self.spare_groups.pop().unwrap_or_else(Group::new));
        }
        let group = &mut self.groups[id.0 as usize];
        group.warps.resize_with(warps.len(), WarpState::new);
        group.local.restart(&self.launch.local_contents);
        group.private.clear();
        (group.clock, group.rendezvous) = Default::default();
        for (state, warp) in group.warps.iter_mut().zip(warps) {
            state.restart(warp.mask());
        }
    }

    fn inspect(&mut self, id: WarpId, pc: u32, instruction: &Instruction, warp: &Warp, memory: &mut dyn Bus) {
        self.latest = id;
        let (at, mask) = (At { id, pc, instruction, warp }, warp.mask());
        let mut lanes = 1;
        for operand in instruction.operands() {
            match operand {
                Operand::Vector(number) => {
                    lanes = if instruction.masked { mask & warp.v[0][0] } else { mask };
                    if u32::from(number) >= self.launch.vector_registers {
                        self.report_register(&at, operand);
                    }
                }
                Operand::Scalar(number @ 32..) if u32::from(number) >= self.launch.scalar_registers => {
                    self.report_register(&at, operand);
                }
                _ => {}
            }
        }
        if instruction.row.needs_2026 {
            lanes = warp.lanes_for(instruction);
            self.check_matrix_registers(&at);
        }
        let state = &mut self.groups[id.group.0 as usize].warps[id.index as usize];
        state.change_count += u64::from(state.clock.note_use(instruction, &self.clock));
        if let Some(register) = state.scalars.step(pc, instruction, warp, state.lanes) {
            self.report_overwritten(&at, register);
        }

        let group = &mut self.groups[id.group.0 as usize];
        let state = &mut group.warps[id.index as usize];
        match instruction.meaning() {
            meaning if meaning.accesses_memory() => self.check_access(&at, lanes, memory),
            Meaning::Branch(_) | Meaning::SimtBranch(_) | Meaning::Jump => {
                let undefined = state.values.undefined_in(&instruction.sources[..2]) & lanes;
                state.values.define(instruction.destination, lanes);
                if instruction.meaning() == Meaning::Jump {
                    state.change_count += u64::from(state.calls.follow(pc, instruction, warp));
                    if state.stack.is_none() && state.calls.pcs().next().is_some() {
                        state.stack = Some(warp.x[STACK_POINTER]);
                    }
                }
                if undefined != 0 {
                    self.report_undefined(&at, &instruction.sources[..2], undefined, "a branch");
                }
            }
            Meaning::Barrier | Meaning::End => self.check_barrier(&at),
            Meaning::Fence | Meaning::SubgroupBarrier => state.clock.fence = self.clock.tick(),
            Meaning::Shuffle(kind) => state.values.shuffle(instruction, kind, warp),
            Meaning::Mma => state.values.mma(instruction),
            _ => state.values.compute(instruction, warp, lanes),
        }
    }
}

impl Checker {
    /// A matrix may start within the declared registers and run past them.
    fn check_matrix_registers(&mut self, at: &At) {
        let first_undeclared = u8::try_from(self.launch.vector_registers).map(Operand::Vector);
        if let Ok(register) = first_undeclared
            && !at.instruction.sources.contains(&register)
            && at.instruction.reads().any(|read| read == register)
        {
            self.report_register(at, register);
        }
    }

    #[cold]
    fn report_register(&mut self, at: &At, operand: Operand) {
        let calls = &self.groups[at.id.group.0 as usize].warps[at.id.index as usize].calls;
        self.diagnostics.report(Kind::UndeclaredResource, at, at.first_lane(), calls, |_| {
            let (file, declared) = match operand {
                Operand::Vector(_) => ("vector", self.launch.vector_registers),
                _ => ("scalar", self.launch.scalar_registers),
            };
            Explanation::new(
                format!("{} is used, but the launch declares {declared} {file} registers", diagnostics::name(operand)),
                "declare more; on the hardware this register belongs to another warp",
            )
        });
    }

    #[cold]
    fn report_overwritten(&mut self, at: &At, register: u8) {
        let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
        let (writer, kept) = state.scalars.take_overwrite(register, at.first_lane());
        self.diagnostics.report(Kind::ScalarOverwritten, at, at.first_lane(), &state.calls, |names| {
            let (name, now) = (diagnostics::name(Operand::Scalar(register)), at.warp.x[usize::from(register)]);
            let cause = format!(
                "{name} is read here, but the other side of a divergent branch changed it from {kept:#x} to {now:#x}"
            );
            let explanation = Explanation::new(
                cause,
                "a warp has one copy of each scalar register: use another on that side, or a vector register",
            );
            explanation.with_other(writer, format!("it was changed at {}", names.place(writer)))
        });
    }
}
