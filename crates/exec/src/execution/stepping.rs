//! Driving a launch one instruction at a time: for observers, and for callers that choose the warp themselves.

use std::ops::Range;

use super::super::code::Code;
use super::super::hang::Watchdog;
use super::super::shuffle::Shuffle;
use super::super::{Executed, Flow, Hang, Inspector, Launch, Memory, Observer, Stop, Warp};
use super::{Caveats, Counts, Execution, Global, Group, Monitor, WarpId};
use ventus_isa::{Operand, Prefix};

/// A launch in progress that borrows nothing, so that it can be kept between calls.
pub struct Suspended {
    max_instructions: u64,
    code: Code,
    caveats: Caveats,
    groups: Vec<Group>,
    counts: Counts,
}

impl<'a> Execution<'a> {
    /// Call it before the first group starts.
    pub fn observe(&mut self, observer: &'a mut dyn Observer) {
        observer.launch_started(self.launch, &self.memory);
        self.observers.push(observer);
        self.unwatched_until = 0;
    }

    /// As [`Self::observe`].
    pub fn inspect_with(&mut self, inspector: &'a mut dyn Inspector) {
        (self.inspector, self.unwatched_until) = (Some(inspector), 0);
    }

    /// Groups then start in another order than they are asked for, and the functional engine varies the warps' turns.
    pub fn shuffle(&mut self, seed: u64) {
        self.shuffle = Some(Shuffle::new(seed, self.launch.group_count()));
    }

    /// Runs one instruction, which may be a prefix, of a warp that is running.
    pub fn step_word(&mut self, id: WarpId) -> Result<Executed, Stop> {
        let Warp { pc, prefix, .. } = *self.warp(id);
        let instruction = match self.code.instruction_at(pc, &self.memory) {
            Ok(instruction) => instruction.with_prefix(prefix),
            Err(trap) => return Err(self.fault(id, None, trap)),
        };
        if let Some(inspector) = self.inspector.take() {
            self.show(id, &instruction, inspector);
            self.inspector = Some(inspector);
        }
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
        match self.observers.iter_mut().try_for_each(|observer| observer.executed(id, &executed, warp)).is_break() {
            true => Err(Stop::Interrupted),
            false => Ok(executed),
        }
    }

    /// As [`Self::step`], but word by word, so it also goes on from a prefix that has already run.
    #[cold]
    pub fn step_watched(&mut self, id: WarpId) -> Result<Flow, Stop> {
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
        if self.counts.warp_instructions >= self.max_instructions {
            return Err(self.hang(Hang::InstructionLimit(self.max_instructions)));
        }
        Ok(())
    }

    pub fn warp_mut(&mut self, id: WarpId) -> &mut Warp {
        // Any register may now be written, and the slot's next warp must still start with zeros.
        self.code.note_destination(Operand::Vector(u8::MAX));
        &mut self.groups[id.group.0 as usize].warps[id.index as usize]
    }

    /// Drops the observers.
    pub fn suspend(self) -> Suspended {
        let Self { max_instructions, code, caveats, groups, counts, .. } = self;
        Suspended { max_instructions, code, caveats, groups, counts }
    }

    /// Goes on with the `launch` and `memory` that were suspended.
    pub fn resume(launch: &'a Launch, memory: &'a mut Memory, state: Suspended, monitor: &'a mut Monitor<'a>) -> Self {
        Self::on(launch, Global::Real(memory), state, monitor)
    }

    pub(super) fn on(launch: &'a Launch, memory: Global<'a>, state: Suspended, monitor: &'a mut Monitor<'a>) -> Self {
        let Suspended { max_instructions, code, caveats, groups, counts } = state;
        Self {
            launch,
            memory,
            monitor,
            observers: Vec::new(),
            inspector: None,
            shuffle: None,
            max_instructions,
            unwatched_until: max_instructions,
            code,
            caveats,
            groups,
            counts,
            watchdog: Watchdog::FOR_TIMED,
            stores_into_code: Vec::new(),
            native: None,
            threads: 1,
        }
    }
}

impl Suspended {
    pub(super) fn new(max_instructions: u64, code: Code, caveats: Caveats) -> Self {
        Self { max_instructions, code, caveats, groups: Vec::new(), counts: Counts::default() }
    }

    /// Call it when the host has written memory, which may hold code.
    pub fn memory_changed(&mut self, range: Range<u64>, memory: &Memory) {
        let decoded = range.start.max(self.code.span.start) & !3..range.end.min(self.code.span.end);
        decoded.step_by(4).for_each(|address| self.code.revalidate(address as u32, memory));
    }
}
