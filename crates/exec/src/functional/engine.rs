//! Decides which group of a launch runs next in functional mode, and whether threads and native code can serve.

use std::collections::{BTreeMap, BTreeSet};

use ventus_isa::Prefix;

use super::threads::{HelperCode, HostThreads};
use super::turns::{POLL_INSTRUCTIONS, Turns, run_in_order};
use crate::counts::Counts;
use crate::execution::Execution;
use crate::native::{Native, NativeCache};
use crate::stop::Stop;
use crate::warp::{GroupId, WarpId};

/// A program's native code, which lasts from launch to launch. It notices by itself when the program has changed.
#[derive(Default)]
pub struct Compiled {
    own: NativeCache,
    helpers: Vec<HelperCode>,
}

/// When [`Functional::run`] returns before the end of the launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Never,
    /// It returns at the end of the turn in which the launch's count of warp instructions reaches this.
    AtInstructions(u64),
    /// It returns when this many of the launch's groups have ended.
    AtGroups(u32),
}

impl Pause {
    pub fn is_due(self, counts: Counts) -> bool {
        match self {
            Self::Never => false,
            Self::AtInstructions(count) => counts.warp_instructions >= count,
            Self::AtGroups(count) => counts.groups_finished >= count,
        }
    }
}

/// The groups of one launch. They are known by their position in the order of starting, which is their index unless the
/// launch is shuffled.
#[derive(Default)]
pub struct Functional {
    /// The groups that were paused or stepped. A group that runs straight through is never here.
    resident: BTreeMap<u32, Turns>,
    /// Every group before this position has started.
    next: u32,
    /// Later groups that a caller has started by name.
    started_early: BTreeSet<u32>,
}

impl Functional {
    /// Runs the resident groups and then the rest. Pausing changes no result, but only a run without a pause uses
    /// more than one thread.
    pub fn run(
        &mut self,
        execution: &mut Execution,
        compiled: &mut Compiled,
        threads: &mut HostThreads,
        pause: Pause,
    ) -> Result<(), Stop> {
        let groups = execution.launch().group_count();
        let pause_at = if let Pause::AtInstructions(count) = pause { count } else { u64::MAX };
        let mut native = prepare(execution, &mut compiled.own);
        let mut next_poll = execution.counts().warp_instructions;
        while execution.counts().groups_finished < groups && !pause.is_due(execution.counts()) {
            if pause == Pause::Never && self.resident.is_empty() && self.started_early.is_empty() {
                self.next = groups;
                if execution.is_watched() || execution.is_inspected() {
                    return run_in_order(execution, native, u64::MAX);
                }
                return threads.run(execution, native, &mut compiled.helpers);
            }
            if execution.counts().warp_instructions >= next_poll {
                execution.poll()?;
                next_poll = execution.counts().warp_instructions + POLL_INSTRUCTIONS;
            }
            let position = self.resident.keys().next().copied().unwrap_or(self.next);
            self.run_group(execution, native.as_deref_mut(), position, pause_at)?;
        }
        Ok(())
    }

    /// Runs what is left of one group.
    pub fn finish_group(
        &mut self,
        execution: &mut Execution,
        compiled: &mut Compiled,
        position: u32,
    ) -> Result<(), Stop> {
        let native = prepare(execution, &mut compiled.own);
        self.run_group(execution, native, position, u64::MAX)
    }

    pub fn resident_groups(&self) -> usize {
        self.resident.len()
    }

    pub fn has_started(&self, position: u32) -> bool {
        position < self.next || self.started_early.contains(&position)
    }

    /// The slot of a group that is resident.
    pub fn slot_of(&self, position: u32) -> Option<GroupId> {
        self.resident.get(&position).map(|turns| turns.group)
    }

    /// Starts a group unless it has started before, and returns its slot. There is none once the group has ended.
    pub fn start(&mut self, execution: &mut Execution, position: u32) -> Option<GroupId> {
        if !self.has_started(position) {
            self.resident.insert(position, Turns::start(execution, position));
            self.started_early.insert(position);
            while self.started_early.remove(&self.next) {
                self.next += 1;
            }
        }
        self.slot_of(position)
    }

    /// Frees the slot of a group that the caller has stepped, if all its warps have ended.
    pub fn retire_if_ended(&mut self, execution: &mut Execution, position: u32) {
        if let Some(&Turns { group, .. }) = self.resident.get(&position)
            && execution.has_ended(group)
        {
            execution.end_group(group);
            self.resident.remove(&position);
        }
    }

    fn run_group(
        &mut self,
        execution: &mut Execution,
        mut native: Option<&mut Native>,
        position: u32,
        pause_at: u64,
    ) -> Result<(), Stop> {
        let Some(group) = self.start(execution, position) else { return Ok(()) };
        // A caller may have stepped a warp over a prefix, but a turn starts with a whole instruction.
        for index in 0..execution.launch().warps_per_group {
            let id = WarpId { group, index };
            while execution.warp(id).prefix != Prefix::default() {
                execution.step_word(id)?;
            }
        }
        if let Some(native) = &mut native {
            native.forget_inspections();
        }
        let turns = self.resident.get_mut(&position).expect("a group that has a slot is resident");
        if turns.run(execution, native, pause_at, &mut |_| Ok(()))? {
            self.resident.remove(&position);
        }
        Ok(())
    }
}

/// Returns the native code for this launch, unless every instruction must be seen.
fn prepare<'a>(execution: &mut Execution, cache: &'a mut NativeCache) -> Option<&'a mut Native> {
    execution.watch_for_hangs_functionally();
    if execution.is_watched() {
        None
    } else {
        cache.for_launch(execution.launch(), execution.code(), execution.is_inspected())
    }
}
