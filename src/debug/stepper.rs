//! Runs a launch one instruction at a time, until something should stop it. One group is resident at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::check::{CallStack, Checker};
use crate::exec::{Execution, GroupId, Inspector, Status, Stop, Warp, WarpId};
use crate::isa::{Instruction, Meaning};
use crate::launch::Program;
use crate::report::explain::Explainer;

/// Between two looks for an interrupt from the debugger.
const SLICE_INSTRUCTIONS: u32 = 1 << 15;

/// What the debugger has asked for.
#[derive(Clone, Default)]
pub struct Orders {
    pub breakpoints: BTreeSet<u32>,
    pub watchpoints: Vec<Watchpoint>,
    /// Threads that stop after one instruction.
    pub stepping: Vec<usize>,
    pub continuing: Vec<usize>,
    /// Whether the other threads should stay where they are.
    pub is_locked: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Watchpoint {
    pub range: Range<u64>,
    pub on_load: bool,
    pub on_store: bool,
}

pub enum Halt {
    Stepped,
    Breakpoint,
    /// Before the access, as the hardware of RISC-V would.
    Watchpoint(Watchpoint),
    Finding,
    Fault(Stop),
}

pub struct Stepper<'s, 'e, 'c> {
    pub execution: &'s mut Execution<'e>,
    pub program: Option<&'s Program>,
    checker: Option<&'s mut Checker<'c>>,
    pub group: GroupId,
    /// The number of the resident group's first thread, from 1. Numbers are not used again.
    pub first_thread: usize,
    pub calls: Vec<CallStack>,
    /// For each warp, whether the checker has seen the instruction at its pc.
    is_inspected: Vec<bool>,
    current: u32,
    /// The fault or finding that it last stopped for.
    pub story: String,
    fault: Option<Stop>,
    /// Set when the launch is over.
    pub result: Option<Result<(), Stop>>,
}

impl<'s, 'e, 'c> Stepper<'s, 'e, 'c> {
    pub fn new(
        execution: &'s mut Execution<'e>,
        program: Option<&'s Program>,
        checker: Option<&'s mut Checker<'c>>,
        first_thread: usize,
    ) -> Self {
        let (group, calls, is_inspected, story) = Default::default();
        let mut stepper = Self {
            execution,
            program,
            checker,
            group,
            first_thread,
            calls,
            is_inspected,
            current: 0,
            story,
            fault: None,
            result: None,
        };
        stepper.start_group();
        stepper
    }

    fn start_group(&mut self) {
        self.group = self.execution.start_group(self.execution.counts().groups_finished, 0);
        let warps = self.execution.warps(self.group);
        (self.calls, self.is_inspected) = warps.iter().map(|_| (CallStack::default(), false)).unzip();
        self.checker.iter_mut().for_each(|checker| checker.group_started(self.group, warps));
        self.current = 0;
    }

    fn id(&self, index: u32) -> WarpId {
        WarpId { group: self.group, index }
    }

    pub fn warps(&self) -> &[Warp] {
        self.execution.warps(self.group)
    }

    pub fn warp_of(&self, thread: usize) -> Option<WarpId> {
        thread
            .checked_sub(self.first_thread)
            .filter(|&index| index < self.warps().len())
            .map(|index| self.id(index as u32))
    }

    pub fn thread(&self) -> usize {
        self.first_thread + self.current as usize
    }

    /// With the prefix that the warp has just run.
    pub fn next_instruction(&mut self, id: WarpId) -> Option<Instruction> {
        let Warp { pc, prefix, .. } = *self.execution.warp(id);
        self.execution.instruction_at(pc).map(|instruction| instruction.with_prefix(prefix))
    }

    /// Runs for a short while. Returns why it halted, if it did; the thread at fault is then [`Self::thread`].
    pub fn run(&mut self, orders: &Orders) -> Option<Halt> {
        // A fault cannot be continued from.
        self.result = self.fault.take().map(Err);
        for _ in 0..SLICE_INSTRUCTIONS {
            if self.result.is_some() {
                return None;
            }
            if let Some(halt) = self.step(orders).unwrap_or_else(|stop| Some(self.stop_for(stop))) {
                return Some(halt);
            }
        }
        // A warp that spins on another's store must let that one run.
        self.current = (self.current + 1) % self.warps().len() as u32;
        if self.result.is_some() { None } else { self.execution.poll().err().map(|stop| self.stop_for(stop)) }
    }

    fn stop_for(&mut self, stop: Stop) -> Halt {
        let explainer =
            Explainer { launch: self.execution.launch(), program: self.program, memory: self.execution.memory() };
        let mut finding = explainer.stop(&stop);
        self.checker.iter_mut().for_each(|checker| checker.annotate(&mut finding));
        (self.current, self.story) = (finding.warp.unwrap_or(self.current), finding.message);
        self.fault = Some(stop.clone());
        Halt::Fault(stop)
    }

    /// The warp to run next, and whether the debugger has let it. One that must wait lets others run unseen.
    fn choose(&self, orders: &Orders) -> Option<(u32, bool)> {
        let count = self.warps().len() as u32;
        let running = (0..count)
            .map(|turn| (self.current + turn) % count)
            .filter(|&it| self.warps()[it as usize].status == Status::Running);
        let among =
            |threads: &[usize]| running.clone().find(|&index| threads.contains(&(self.first_thread + index as usize)));
        let is_barred = |thread: &usize| {
            self.warp_of(*thread).is_some_and(|id| self.execution.warp(id).status == Status::AtBarrier)
        };
        match among(&orders.stepping).or_else(|| among(&orders.continuing).filter(|_| orders.is_locked)) {
            Some(index) => Some((index, true)),
            None => running.clone().next().map(|index| {
                (index, !orders.is_locked || !orders.stepping.iter().chain(&orders.continuing).any(is_barred))
            }),
        }
    }

    fn step(&mut self, orders: &Orders) -> Result<Option<Halt>, Stop> {
        let Some((index, is_seen)) = self.choose(orders) else {
            self.execution.end_group(self.group);
            self.first_thread += self.warps().len();
            if self.execution.counts().groups_finished == self.execution.launch().group_count() {
                self.result = Some(Ok(()));
            } else {
                self.start_group();
            }
            return Ok(None);
        };
        self.current = index;
        let (id, is_stepping) = (self.id(index), orders.stepping.contains(&self.thread()));
        if is_seen && orders.breakpoints.contains(&self.execution.warp(id).pc) {
            return Ok(Some(Halt::Breakpoint));
        }
        if let Some(instruction) = self.next_instruction(id) {
            let warp = self.execution.warp(id);
            if let Some(hit) =
                orders.watchpoints.iter().find(|watchpoint| is_seen && watchpoint.is_hit_by(&instruction, warp))
            {
                return Ok(Some(Halt::Watchpoint(hit.clone())));
            }
            if self.finds_fault(id, &instruction) {
                return Ok(Some(Halt::Finding));
            }
            if instruction.meaning() == Meaning::Jump {
                let warp = self.execution.warp(id);
                self.calls[index as usize].follow(warp.pc, &instruction, warp);
            }
        }
        self.execution.check_limit()?;
        self.execution.step_word(id)?;
        self.is_inspected[index as usize] = false;
        Ok(is_stepping.then_some(Halt::Stepped))
    }

    fn finds_fault(&mut self, id: WarpId, instruction: &Instruction) -> bool {
        let is_new = !std::mem::replace(&mut self.is_inspected[id.index as usize], true);
        let Some(checker) = self.checker.as_deref_mut().filter(|_| is_new) else { return false };
        let known = checker.found().len();
        self.execution.show(id, instruction, checker);
        let news: Vec<_> =
            checker.found()[known..].iter().filter(|it| !it.kind.is_quiet()).map(|it| it.message.as_str()).collect();
        if !news.is_empty() {
            self.story = news.join("\n");
        }
        !news.is_empty()
    }
}

impl Watchpoint {
    fn is_hit_by(&self, instruction: &Instruction, warp: &Warp) -> bool {
        let meaning = instruction.meaning();
        let (loads, stores) =
            (!matches!(meaning, Meaning::Store(..)), !matches!(meaning, Meaning::Load(..) | Meaning::LoadReserved));
        let Some(width) = meaning.width().filter(|_| loads && self.on_load || stores && self.on_store) else {
            return false;
        };
        let addresses = warp.addresses(instruction);
        let mut starts = crate::exec::lanes_in(warp.lanes_for(instruction)).map(|lane| u64::from(addresses[lane]));
        starts.any(|start| start < self.range.end && self.range.start < start + u64::from(width.bytes()))
    }
}
