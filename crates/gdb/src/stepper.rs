//! Runs a launch one instruction at a time, until something should stop it. One group is resident at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use ventus_check::CallStack;
use ventus_device::Running;
use ventus_device::raw::{self, StepFailure};
use ventus_exec::{Execution, GroupId, Status, Stop, Warp, WarpId, lanes_in};
use ventus_isa::{Instruction, Meaning};

/// This many instructions run between two looks for an interrupt from the debugger.
const SLICE_INSTRUCTIONS: u32 = 1 << 15;

/// What the debugger has asked for.
#[derive(Clone, Default)]
pub struct Requests {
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
    /// The warp stops before the access, as RISC-V hardware would.
    Watchpoint(Watchpoint),
    Finding,
    Fault(Stop),
}

pub struct Stepper<'a> {
    pub running: Running<'a>,
    /// The resident group's number, and its slot.
    group_number: u32,
    pub group: GroupId,
    /// The number of the resident group's first thread. Threads count from 1, and no number is used again.
    pub first_thread: usize,
    pub calls: Vec<CallStack>,
    current: u32,
    /// The message of the latest fault or finding.
    pub last_message: String,
    fault: Option<Stop>,
    pub is_over: bool,
}

impl<'a> Stepper<'a> {
    /// Starts stepping a functional launch of which nothing has run.
    pub fn new(running: Running<'a>, first_thread: usize) -> Self {
        let (group_number, group, calls, current, last_message, fault, is_over) = Default::default();
        let mut stepper =
            Self { running, group_number, group, first_thread, calls, current, last_message, fault, is_over };
        stepper.start_group();
        stepper
    }

    fn start_group(&mut self) {
        let first_warp = raw::find_warp(&mut self.running, self.group_number, 0).ok().flatten();
        self.group = first_warp.expect("the next group can start when no other is resident").group;
        self.calls = self.warps().iter().map(|_| CallStack::default()).collect();
        self.current = 0;
    }

    /// Ends the launch early, with this reason.
    pub fn abandon(&mut self, stop: Stop) {
        raw::stop(&mut self.running, stop);
        self.is_over = true;
    }

    pub fn with_execution<T>(&mut self, act: impl FnOnce(&mut Execution) -> T) -> T {
        raw::with_execution(&mut self.running, act)
    }

    pub fn warp(&self, id: WarpId) -> &Warp {
        &self.warps()[id.index as usize]
    }

    fn id(&self, index: u32) -> WarpId {
        WarpId { group: self.group, index }
    }

    pub fn warps(&self) -> &[Warp] {
        raw::warps(&self.running, self.group)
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

    /// Runs for a short while. Returns why it halted, if it did; the thread at fault is then [`Self::thread`].
    pub fn run(&mut self, requests: &Requests) -> Option<Halt> {
        // A fault cannot be continued from.
        if let Some(stop) = self.fault.take() {
            self.abandon(stop);
        }
        for _ in 0..SLICE_INSTRUCTIONS {
            if self.is_over {
                return None;
            }
            if let Some(halt) = self.step(requests).unwrap_or_else(|stop| Some(self.stop_for(stop))) {
                return Some(halt);
            }
        }
        // A warp that spins on another's store must let that one run.
        self.current = (self.current + 1) % self.warps().len() as u32;
        if self.is_over {
            None
        } else {
            self.with_execution(|execution| execution.poll()).err().map(|stop| self.stop_for(stop))
        }
    }

    fn stop_for(&mut self, stop: Stop) -> Halt {
        let finding = raw::explain(&mut self.running, &stop);
        (self.current, self.last_message) = (finding.warp.unwrap_or(self.current), finding.message);
        self.fault = Some(stop.clone());
        Halt::Fault(stop)
    }

    /// Returns the warp to run next, and whether the debugger has resumed it. If a resumed warp waits at a barrier, the
    /// others run without stopping at breakpoints.
    fn choose(&self, requests: &Requests) -> Option<(u32, bool)> {
        let count = self.warps().len() as u32;
        let running = (0..count)
            .map(|turn| (self.current + turn) % count)
            .filter(|&it| self.warps()[it as usize].status == Status::Running);
        let among =
            |threads: &[usize]| running.clone().find(|&index| threads.contains(&(self.first_thread + index as usize)));
        let is_at_barrier =
            |thread: &usize| self.warp_of(*thread).is_some_and(|id| self.warp(id).status == Status::AtBarrier);
        if let Some(index) = among(&requests.stepping) {
            return Some((index, true));
        }
        if requests.is_locked
            && let Some(index) = among(&requests.continuing)
        {
            return Some((index, true));
        }
        let is_resumed =
            !requests.is_locked || !requests.stepping.iter().chain(&requests.continuing).any(is_at_barrier);
        Some((running.clone().next()?, is_resumed))
    }

    fn step(&mut self, requests: &Requests) -> Result<Option<Halt>, Stop> {
        let Some((index, is_resumed)) = self.choose(requests) else {
            self.first_thread += self.warps().len();
            self.group_number += 1;
            self.is_over = self.group_number == self.running.progress().groups;
            if !self.is_over {
                self.start_group();
            }
            return Ok(None);
        };
        self.current = index;
        let (id, is_stepping) = (self.id(index), requests.stepping.contains(&self.thread()));
        if is_resumed && requests.breakpoints.contains(&self.warp(id).pc) {
            return Ok(Some(Halt::Breakpoint));
        }
        let instruction = self.with_execution(|execution| {
            execution.check_limit()?;
            execution.next_instruction(id)
        })?;
        let warp = self.warp(id);
        if is_resumed
            && let Some(hit) = requests.watchpoints.iter().find(|watchpoint| watchpoint.is_hit_by(&instruction, warp))
        {
            return Ok(Some(Halt::Watchpoint(hit.clone())));
        }
        if self.has_new_finding(id)? {
            return Ok(Some(Halt::Finding));
        }
        if instruction.meaning() == Meaning::Jump {
            let warp = &raw::warps(&self.running, self.group)[index as usize];
            self.calls[index as usize].follow(warp.pc, &instruction, warp);
        }
        match raw::step(&mut self.running, self.group_number, index) {
            Ok(_) => Ok(is_stepping.then_some(Halt::Stepped)),
            Err(StepFailure::Stop(stop)) => Err(stop),
            Err(StepFailure::Refused(error)) => unreachable!("the warp is resident, but: {error}"),
        }
    }

    /// Whether the checker finds something new in the warp's next instruction.
    fn has_new_finding(&mut self, id: WarpId) -> Result<bool, Stop> {
        let found = raw::check_next(&mut self.running, id)?;
        let messages: Vec<_> = found.iter().filter(|it| !it.kind.is_quiet()).map(|it| it.message.as_str()).collect();
        if !messages.is_empty() {
            self.last_message = messages.join("\n");
        }
        Ok(!messages.is_empty())
    }
}

impl Watchpoint {
    fn is_hit_by(&self, instruction: &Instruction, warp: &Warp) -> bool {
        let meaning = instruction.meaning();
        let (loads, stores) =
            (!matches!(meaning, Meaning::Store(..)), !matches!(meaning, Meaning::Load(..) | Meaning::LoadReserved));
        let Some(width) = meaning.width() else { return false };
        if !(loads && self.on_load || stores && self.on_store) {
            return false;
        }
        let addresses = warp.addresses(instruction);
        let mut starts = lanes_in(warp.lanes_for(instruction)).map(|lane| u64::from(addresses[lane]));
        starts.any(|start| start < self.range.end && self.range.start < start + u64::from(width.bytes()))
    }
}
