//! `--check`: looks at each instruction just before it runs, for faults that a lucky run would hide.

mod accesses;
mod across_lanes;
mod barriers;
mod diagnostics;
mod history;
mod regions;
mod scalars;
mod shadow;
mod values;

use std::sync::Arc;

use ventus_exec::{Bus, Computation, GroupId, Inspector, Lanes, Launch, Memory, Warp, WarpId, lanes_in};
use ventus_isa::{Instruction, Meaning, Operand};
use ventus_machine::Revision;
use ventus_program::{Invocation, Program};
use ventus_report::{Finding, Kind};

use barriers::Rendezvous;
use diagnostics::{At, Diagnostics, Story};
use history::{Clock, GroupClock, WarpClock};
use regions::Regions;
use scalars::Scalars;
use shadow::{Settled, Shadow};
use values::Values;

pub use diagnostics::{CallStack, Words};

pub use shadow::Shadows;

const STACK_POINTER: usize = 2;

/// The checker of one launch.
pub struct Checker {
    launch: Launch,
    revision: Revision,
    regions: Regions,
    global: Shadow,
    settled: Settled,
    clock: Clock,
    /// By slot.
    groups: Vec<Group>,
    latest: WarpId,
    diagnostics: Diagnostics,
    spare_local_shadows: Vec<Shadow>,
}

struct Group {
    warps: Vec<WarpState>,
    local: Shadow,
    /// For each word of the group's private memory, the bytes that are defined.
    private: Vec<u8>,
    clock: GroupClock,
    rendezvous: Rendezvous,
}

struct WarpState {
    /// The lanes that it started with.
    lanes: u32,
    values: Values,
    scalars: Scalars,
    clock: WarpClock,
    calls: CallStack,
    /// What `sp` was at the first call, which is the start-up code's.
    stack: Option<u32>,
    /// Where each lane's latest store to global memory ended.
    stored_until: Lanes,
    /// Counts its starts, calls and returns, and its atomics with the uses of their results.
    news: u64,
}

impl Checker {
    /// `memory` is loaded. A dump has no `call`.
    pub fn new(
        launch: &Launch,
        program: Option<Arc<Program>>,
        call: Option<&Invocation>,
        memory: &Memory,
        revision: Revision,
        shadows: &mut Shadows,
    ) -> Self {
        let (global, settled) = shadows.global.take().unwrap_or_else(|| (Shadow::for_global(), Settled::new()));
        Self {
            launch: launch.clone(),
            revision,
            regions: Regions::new(launch, program.as_deref(), call, memory),
            global,
            settled,
            spare_local_shadows: std::mem::take(&mut shadows.local),
            clock: Clock::default(),
            groups: Vec::new(),
            latest: WarpId::default(),
            diagnostics: Diagnostics::new(launch, program, memory),
        }
    }

    /// The findings and notes so far, in the order in which they were first met.
    pub fn found(&self) -> &[Finding] {
        &self.diagnostics.found
    }

    /// Returns the findings and notes, and gives the shadows back for the next launch.
    pub fn finish(mut self, shadows: &mut Shadows) -> Vec<Finding> {
        self.settled.forget(&self.global);
        self.global.restart(&[]);
        shadows.global = Some((self.global, self.settled));
        shadows.local = self.spare_local_shadows;
        shadows.local.extend(self.groups.into_iter().map(|group| group.local));
        self.diagnostics.finish()
    }

    /// Adds what only the checker knows to the fault that ended the launch.
    pub fn annotate(&mut self, fault: &mut Finding) {
        let WarpId { group, index } = self.latest;
        let Some(state) = self.groups.get(group.0 as usize).map(|group| &group.warps[index as usize]) else { return };
        let place =
            fault.address.filter(|_| fault.kind == Kind::OutOfBounds).and_then(|at| self.regions.near_global(at));
        self.diagnostics.annotate(fault, &state.calls, place);
    }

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
            Story::new(
                format!("{} is used, but the launch declares {declared} {file} registers", diagnostics::name(operand)),
                "declare more; on the hardware this register belongs to another warp",
            )
        });
    }

    #[cold]
    fn report_overwritten(&mut self, at: &At, register: u8) {
        let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
        let (writer, kept) = state.scalars.forgive(register, at.first_lane());
        self.diagnostics.report(Kind::ScalarOverwritten, at, at.first_lane(), &state.calls, |words| {
            let (name, now) = (diagnostics::name(Operand::Scalar(register)), at.warp.x[usize::from(register)]);
            let cause = format!(
                "{name} is read here, but the other side of a divergent branch changed it from {kept:#x} to {now:#x}"
            );
            let story = Story::new(
                cause,
                "a warp has one copy of each scalar register: use another on that side, or a vector register",
            );
            story.with_other(writer, format!("it was changed at {}", words.place(writer)))
        });
    }

    /// An undefined value steers the warp.
    #[cold]
    fn report_undefined(&mut self, at: &At, operands: &[Operand], lanes: u32, what: &str) {
        let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
        let lane = lanes_in(lanes).next().unwrap_or(0);
        let origin = state.values.forgive(operands, lanes);
        let lane = if at.instruction.is_vector() { lane } else { at.first_lane() };
        self.diagnostics.report(Kind::Uninitialised, at, lane, &state.calls, |words| {
            let cause = format!("{what} depends on a value that was never written");
            origin.tell(
                Story::new(cause, "write it first; local and private memory and registers start with garbage"),
                words,
                &self.regions,
                at.warp,
            )
        });
    }
}

impl Inspector for Checker {
    /// Takes what a warp with all its lanes on computes from defined values in declared registers.
    fn skim(&mut self, id: WarpId, mask: u32, next: &[Option<Computation>]) -> usize {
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

    fn news(&mut self, id: WarpId) -> u32 {
        self.latest = id;
        let state = &self.groups[id.group.0 as usize].warps[id.index as usize];
        (state.news + state.values.news + state.scalars.news) as u32
    }

    fn group_started(&mut self, id: GroupId, warps: &[Warp]) {
        if self.groups.len() <= id.0 as usize {
            self.groups.resize_with(id.0 as usize + 1, || Group {
                warps: warps.iter().map(|_| WarpState::new()).collect(),
                local: self.spare_local_shadows.pop().unwrap_or_else(Shadow::for_local),
                private: Vec::new(),
                clock: GroupClock::default(),
                rendezvous: Rendezvous::default(),
            });
        }
        let group = &mut self.groups[id.0 as usize];
        group.local.restart(&self.launch.local_contents);
        group.private.clear();
        (group.clock, group.rendezvous) = Default::default();
        group.warps.iter_mut().zip(warps).for_each(|(state, warp)| state.restart(warp.mask()));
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
        state.news += u64::from(state.clock.note_use(instruction, &self.clock));
        if let Some(register) = state.scalars.step(pc, instruction, warp, state.lanes) {
            self.report_overwritten(&at, register);
        }

        let group = &mut self.groups[id.group.0 as usize];
        let state = &mut group.warps[id.index as usize];
        match instruction.meaning() {
            meaning if meaning.accesses_memory() => self.access(&at, lanes, memory),
            Meaning::Branch(_) | Meaning::SimtBranch(_) | Meaning::Jump => {
                let undefined = state.values.undefined_in(&instruction.sources[..2]) & lanes;
                state.values.define(instruction.destination, lanes);
                if instruction.meaning() == Meaning::Jump {
                    state.news += u64::from(state.calls.follow(pc, instruction, warp));
                    state.stack = state.stack.or(state.calls.pcs().next().map(|_| warp.x[STACK_POINTER]));
                }
                if undefined != 0 {
                    self.report_undefined(&at, &instruction.sources[..2], undefined, "a branch");
                }
            }
            Meaning::Barrier | Meaning::End => self.meet(&at),
            Meaning::Fence | Meaning::SubgroupBarrier => state.clock.fence = self.clock.tick(),
            Meaning::Shuffle(kind) => state.values.shuffle(instruction, kind, warp),
            Meaning::Mma => state.values.mma(instruction),
            _ => state.values.compute(instruction, warp, lanes),
        }
    }
}

impl WarpState {
    fn new() -> Self {
        let (clock, calls) = Default::default();
        Self {
            lanes: 0,
            values: Values::new(),
            scalars: Scalars::new(),
            clock,
            calls,
            stack: None,
            stored_until: Lanes::ZERO,
            news: 0,
        }
    }

    fn restart(&mut self, lanes: u32) {
        (self.lanes, self.stack, self.stored_until) = (lanes, None, Lanes::ZERO);
        (self.clock, self.calls) = Default::default();
        self.news += 1;
        self.values.restart();
        self.scalars.restart();
    }
}
