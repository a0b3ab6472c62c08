//! What a thread keeps from one batch of groups to the next.

use std::ops::Range;

use crate::bus::Global;
use crate::counts::Counts;
use crate::execution::{Decoded, Execution, ExecutionState, Settings};
use crate::functional::turns::Turns;
use crate::launch::Launch;
use crate::memory::{Draft, Memory};
use crate::native::{Native, NativeCache};
use crate::rtl_faults::Noted;
use crate::stop::Stop;

/// What a thread other than the caller's keeps of a program from launch to launch.
#[derive(Default)]
pub(in crate::functional) struct HelperCode {
    decoded: Option<Decoded>,
    native: NativeCache,
}

impl HelperCode {
    /// Returns a worker for the execution's launch, and the place to which its decoded code should go back.
    pub(super) fn lend(&mut self, execution: &Execution) -> (Worker<'_>, &mut Option<Decoded>) {
        let (launch, settings) = (execution.launch(), execution.settings());
        let mut decoded = Decoded::for_launch(self.decoded.take(), launch, execution.memory(), &settings);
        decoded.code.set_keeps_flags(execution.code().keeps_flags());
        let native = self.native.for_launch(launch, &decoded.code, false);
        (Worker::new(settings, decoded, native), &mut self.decoded)
    }
}

pub(super) struct Worker<'a> {
    pub draft: Draft,
    pub groups_per_batch: u32,
    pub state: ExecutionState,
    pub native: Option<&'a mut Native>,
}

impl<'a> Worker<'a> {
    pub fn new(settings: Settings, decoded: Decoded, native: Option<&'a mut Native>) -> Self {
        Self { draft: Draft::default(), groups_per_batch: 1, state: ExecutionState::new(settings, decoded), native }
    }

    /// Forgets the caveats of batches that were not accepted, and code that has since been overwritten.
    pub fn catch_up(&mut self, execution: &Execution) {
        self.state.caveats.noted.clone_from(execution.noted_caveats());
        let code = &mut self.state.decoded.code;
        code.follow_caveats(&self.state.caveats);
        code.revalidate_all(execution.memory());
        code.set_keeps_flags(execution.code().keeps_flags());
    }

    /// Runs some groups on the draft. Returns their counts, the caveats so far and the span of the code, unless they
    /// stopped.
    pub fn run(
        &mut self,
        launch: &Launch,
        memory: &Memory,
        mut groups: Range<u32>,
        check: &mut dyn FnMut(&Execution) -> Result<(), Stop>,
    ) -> Option<(Counts, Noted, Range<u64>)> {
        let kept_flags = self.state.decoded.code.keeps_flags();
        self.state.counts = Counts::default();
        let mut execution = Execution::on(launch, Global::Draft(memory, &mut self.draft), &mut self.state);
        execution.watch_for_hangs_functionally();
        let has_ended = groups.all(|group| {
            let mut turns = Turns::start(&mut execution, group);
            turns.run(&mut execution, self.native.as_deref_mut(), u64::MAX, check).is_ok()
        });
        drop(execution);
        let ExecutionState { decoded: Decoded { code, groups }, caveats, counts, .. } = &mut self.state;
        for group in groups {
            group.resident = false;
        }
        // From the first read of the flags on, every group must keep them, so that read is left to real memory.
        let found_flags = code.keeps_flags() != kept_flags;
        code.set_keeps_flags(kept_flags);
        (has_ended && !found_flags).then(|| (*counts, caveats.noted.clone(), code.span.clone()))
    }
}
