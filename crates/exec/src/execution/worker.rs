//! What a thread keeps from one batch of groups to the next, and what an execution lends to its threads.

use std::mem::{replace, swap, take};
use std::ops::{ControlFlow, Range};

use super::super::bus::Global;
use super::super::caveats::Noted;
use super::super::hang::Watchdog;
use super::super::native::Native;
use super::super::threads::Draft;
use super::{Caveats, Code, Counts, Execution, Group, Launch, Memory, Progress, Stop, Suspended};

pub(crate) struct Worker {
    pub draft: Draft,
    pub groups_per_batch: u32,
    max_instructions: u64,
    code: Code,
    caveats: Caveats,
    groups: Vec<Group>,
    native: Option<Box<Native>>,
}

impl Worker {
    /// Forgets the caveats of batches that were not accepted, and code that has since been overwritten.
    pub fn catch_up(&mut self, execution: &Execution) {
        if self.caveats.noted.keys().any(|pc| !execution.caveats.noted.contains_key(pc)) {
            self.code.forget_runs();
        }
        self.caveats.noted.clone_from(&execution.caveats.noted);
        self.code.revalidate_all(&execution.memory);
        self.code.adopt_flags(execution.code.keeps_flags());
    }

    /// Returns the counts of what `act` ran on the draft, the caveats so far and the span of the code.
    pub fn run(
        &mut self,
        launch: &Launch,
        memory: &Memory,
        act: impl FnOnce(&mut Execution) -> Result<(), Stop>,
    ) -> Option<(Counts, Noted, Range<u64>)> {
        let (blank, kept_flags) = (self.code.blank(), self.code.keeps_flags());
        let caveats = Caveats { noted: take(&mut self.caveats.noted), ..self.caveats };
        let state = Suspended::new(self.max_instructions, replace(&mut self.code, blank), caveats);
        let mut monitor = |_: Progress| ControlFlow::Continue(());
        let mut execution = Execution::on(launch, Global::Draft(memory, &mut self.draft), state, &mut monitor);
        (execution.groups, execution.native) = (take(&mut self.groups), self.native.take());
        execution.watchdog = Watchdog::FOR_FUNCTIONAL;
        let ended = act(&mut execution).is_ok();
        let counts = execution.counts;
        Execution { code: self.code, caveats: self.caveats, groups: self.groups, native: self.native, .. } = execution;
        self.groups.iter_mut().for_each(|group| group.resident = false);
        // From the first read of the flags on, every group must keep them, so that read is left to real memory.
        let found_flags = self.code.keeps_flags() != kept_flags;
        self.code.adopt_flags(kept_flags);
        (ended && !found_flags).then(|| (counts, self.caveats.noted.clone(), self.code.span.clone()))
    }
}

impl Execution<'_> {
    pub(crate) fn worker(&self) -> Worker {
        Worker {
            draft: Draft::default(),
            groups_per_batch: 1,
            max_instructions: self.max_instructions,
            code: self.code.blank(),
            caveats: Caveats::new(self.caveats.revision),
            groups: Vec::new(),
            native: Native::new(self.code.simd()),
        }
    }

    /// Lends a worker the translated code and the warps, or takes them back.
    pub(crate) fn exchange(&mut self, worker: &mut Worker) {
        worker.code.adopt_flags(self.code.keeps_flags());
        swap(&mut self.code, &mut worker.code);
        swap(&mut self.groups, &mut worker.groups);
        swap(&mut self.native, &mut worker.native);
    }

    /// Gives `act` the memory and, beside it, a way to report progress.
    pub(crate) fn with_reporter<T>(
        &mut self,
        act: impl FnOnce(&Memory, &mut dyn FnMut(Counts) -> ControlFlow<()>) -> T,
    ) -> T {
        act(&self.memory, &mut |counts| (self.monitor)(counts.progress_of(self.launch)))
    }

    /// Takes on the results of a wave.
    pub(crate) fn record(&mut self, counts: Counts, mut caveats: Noted) {
        caveats.append(&mut self.caveats.noted);
        (self.counts, self.caveats.noted) = (counts, caveats);
    }

    pub(crate) fn real_memory(&mut self) -> Option<&mut Memory> {
        match &mut self.memory {
            Global::Real(memory) => Some(memory),
            Global::Draft(..) => None,
        }
    }

    pub(crate) fn draft(&self) -> Option<&Draft> {
        self.memory.draft()
    }

    pub(crate) fn code_span(&self) -> Range<u64> {
        self.code.span.clone()
    }
}
