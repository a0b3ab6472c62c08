//! The workers of one launch: when they run a wave, and how its results reach real memory.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Instant;

use rayon_core::ThreadPool;

use super::budget::Budget;
use super::commit_queue::{Accepted, CommitQueue};
use super::wave::{SHORT_LAUNCH, Wave};
use super::worker::{HelperCode, Worker};
use crate::execution::Execution;
use crate::functional::turns::run_in_order;
use crate::native::Native;
use crate::stop::Stop;

/// With this many groups for each thread, little is lost by running the first ones alone to see if the launch is short.
const MANY_GROUPS_PER_THREAD: usize = 16;
/// While this many groups are left for each thread, a few now and then run alone, to show what speed waves must beat.
const GROUPS_WORTH_A_SAMPLE: usize = 128;
const SAMPLE_INSTRUCTIONS: u64 = 100_000;
/// Storing fewer pages than this takes less time than waking a thread.
const PAGES_WORTH_A_THREAD: usize = 8;

pub(super) struct Team<'t, 'e> {
    execution: &'t mut Execution<'e>,
    threads: usize,
    /// The calling thread's worker. During a wave it has the execution's own decoded code.
    own: Worker<'t>,
}

impl<'t, 'e> Team<'t, 'e> {
    pub fn new(execution: &'t mut Execution<'e>, native: Option<&'t mut Native>, threads: usize) -> Self {
        let own = Worker::new(execution.settings(), execution.blank_decoded(), native);
        Self { execution, threads, own }
    }

    fn groups_left(&self) -> usize {
        (self.execution.launch().group_count() - self.execution.counts().groups_finished) as usize
    }

    pub fn run_alone(&mut self, instructions: u64) -> Result<(), Stop> {
        run_in_order(self.execution, self.own.native.as_deref_mut(), instructions)
    }

    /// Runs the start of the launch on the calling thread. Returns whether enough is left to wake the others.
    pub fn proves_long(&mut self) -> Result<bool, Stop> {
        if self.groups_left() >= MANY_GROUPS_PER_THREAD * self.threads {
            self.run_alone(SHORT_LAUNCH)?;
        } else {
            // This goes on a draft, so that a group which proves long can start again beside the others.
            self.run_wave(None, &mut [])?;
        }
        Ok(self.groups_left() > 1)
    }

    /// Runs all but at most one of the groups that are left.
    pub fn run_waves(&mut self, pool: &ThreadPool, kept: &mut Vec<HelperCode>) -> Result<(), Stop> {
        kept.resize_with(kept.len().max(self.threads - 1), HelperCode::default);
        let (mut helpers, mut homes): (Vec<_>, Vec<_>) =
            kept[..self.threads - 1].iter_mut().map(|code| code.lend(self.execution)).unzip();
        let ended = self.run_waves_with(pool, &mut helpers);
        for (helper, home) in helpers.into_iter().zip(&mut homes) {
            let (decoded, work) = helper.state.end();
            **home = Some(decoded);
            *self.execution.work_mut() += work;
        }
        ended
    }

    fn run_waves_with(&mut self, pool: &ThreadPool, helpers: &mut [Worker]) -> Result<(), Stop> {
        let (mut budget, mut waves) = (Budget::new(), 0u64);
        while self.groups_left() > 1 {
            let (before, started) = (self.execution.counts().warp_instructions, Instant::now());
            let paged_before = self.own.draft.paged.len();
            let is_whole = self.run_wave(Some(pool), helpers)?;
            let rest = budget.note_wave(self.execution.counts().warp_instructions - before, started.elapsed());
            waves += 1;
            let has_many_left = self.groups_left() >= GROUPS_WORTH_A_SAMPLE * self.threads;
            let sample = (waves.is_power_of_two() && has_many_left).then_some(SAMPLE_INSTRUCTIONS);
            // The group that failed runs alone, unless it may only have read in place an extent that is now paged.
            let retry = (!is_whole && self.own.draft.paged.len() == paged_before).then_some(1);
            if let Some(instructions) = rest.max(sample).max(retry) {
                let (before, started) = (self.execution.counts().warp_instructions, Instant::now());
                self.run_alone(instructions)?;
                budget.note_alone(self.execution.counts().warp_instructions - before, started.elapsed());
            }
        }
        Ok(())
    }

    /// Returns whether every batch was accepted.
    fn run_wave(&mut self, pool: Option<&ThreadPool>, helpers: &mut [Worker]) -> Result<bool, Stop> {
        let (launch, counts) = (self.execution.launch(), self.execution.counts());
        let (threads, limit) = (1 + helpers.len(), self.execution.unchecked_instructions());
        self.execution.swap_decoded(&mut self.own.state.decoded);
        self.own.catch_up(self.execution);
        for helper in helpers.iter_mut() {
            helper.catch_up(self.execution);
        }
        let mut is_interrupted = false;
        let (is_whole, accepted) = self.execution.with_reporter(|memory, report| {
            let commit_queue = Mutex::new(CommitQueue::new(memory, threads, limit, counts, launch.group_count()));
            let wave = Wave { launch, memory, commit_queue };
            wave.run(pool, &mut self.own, helpers, &mut |counts| {
                let answer = report(counts);
                is_interrupted |= answer.is_break();
                answer
            });
            let commit_queue = wave.commit_queue.into_inner().expect("no thread panics");
            (commit_queue.end() == launch.group_count(), commit_queue.accepted)
        });
        let is_committed = self.commit(accepted, pool, helpers);
        self.own.catch_up(self.execution);
        self.execution.swap_decoded(&mut self.own.state.decoded);

        let mut paged: BTreeSet<u32> = std::mem::take(&mut self.own.draft.paged);
        *self.execution.work_mut() += std::mem::take(&mut self.own.state.work);
        for helper in helpers.iter_mut() {
            paged.append(&mut helper.draft.paged);
            *self.execution.work_mut() += std::mem::take(&mut helper.state.work);
        }
        for helper in helpers {
            helper.draft.paged.clone_from(&paged);
        }
        self.own.draft.paged = paged;
        if is_interrupted { Err(Stop::Interrupted) } else { Ok(is_whole && is_committed) }
    }

    /// Changes nothing and returns false if the host has no room.
    fn commit(&mut self, accepted: Accepted, pool: Option<&ThreadPool>, helpers: &mut [Worker]) -> bool {
        let Accepted { counts, caveats, pages, batches, .. } = accepted;
        let places: Vec<_> = pages.values().map(|page| (page.base, page.length)).collect();
        let Some(Ok(targets)) = self.execution.real_memory().map(|memory| memory.pieces(&places)) else { return false };
        let mut stores: Vec<_> = pages.values().zip(targets).collect();
        let useful_helpers = helpers.len().min((stores.len() / PAGES_WORTH_A_THREAD).saturating_sub(1));
        let shares = Mutex::new(stores.chunks_mut(PAGES_WORTH_A_THREAD));
        let next_share = || shares.lock().ok()?.next();
        let store = || {
            for (page, target) in std::iter::from_fn(next_share).flatten() {
                page.store_into(target);
            }
        };
        match pool {
            None => store(),
            Some(pool) => pool.in_place_scope(|scope| {
                for _ in 0..useful_helpers {
                    scope.spawn(|_| store());
                }
                store();
            }),
        }
        for (page, turn) in pages.into_values().zip((0..=helpers.len()).cycle()) {
            let draft = helpers.get_mut(turn).map_or(&mut self.own.draft, |helper| &mut helper.draft);
            draft.spare_pages.push(page);
        }
        self.execution.record_wave(counts, caveats);
        if pool.is_some() {
            self.execution.work_mut().parallel_batches += batches;
        }
        true
    }
}
