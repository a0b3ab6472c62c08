//! Runs groups on several threads, with the results of running them one by one in index order.
//!
//! A launch is a series of waves. In a wave real memory stands still, and each batch of groups runs on a draft of it.
//! The batches before the first that read a stale word are committed. A group that fails runs on real memory, and
//! where waves lose time, all do for a while.

mod budget;
mod draft;
mod ledger;
mod page;
mod wave;

use std::sync::Mutex;
use std::time::Instant;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use budget::Budget;
pub(super) use draft::Draft;
use ledger::{Accepted, Ledger};
#[cfg(target_arch = "x86_64")]
pub(super) use page::Contents as PageContents;
use wave::{SHORT_LAUNCH, Wave};

use super::execution::{Execution, Worker};
use super::stop::Stop;

/// With this many groups for each thread, little is lost by running the first ones alone to see if the launch is short.
const MANY_GROUPS_PER_THREAD: usize = 16;
/// With this many left for each thread, a few now and then run alone, to show what waves must beat.
const GROUPS_WORTH_A_SAMPLE: usize = 128;
const SAMPLE_INSTRUCTIONS: u64 = 100_000;
/// Fewer are stored sooner than a thread wakes.
const PAGES_WORTH_A_THREAD: usize = 8;

impl Execution<'_> {
    pub(super) fn run_on_threads(&mut self, threads: usize) -> Result<(), Stop> {
        let groups = self.launch().group_count();
        let mut workers = vec![self.worker()];
        if groups as usize >= MANY_GROUPS_PER_THREAD * threads {
            self.run_in_order(SHORT_LAUNCH)?;
        } else {
            // On a draft, so that a group which proves long can start again beside the others.
            self.run_wave(None, &mut workers)?;
        }
        let is_worthwhile = groups - self.counts().groups_finished > 1;
        let pool = is_worthwhile.then(|| ThreadPoolBuilder::new().num_threads(threads - 1).build().ok()).flatten();
        let Some(pool) = pool else { return self.run_in_order(u64::MAX) };
        workers.resize_with(threads, || self.worker());
        let (mut budget, mut waves) = (Budget::new(), 0u64);
        while groups - self.counts().groups_finished > 1 {
            let (before, paged, started) = (self.counts().warp_instructions, paged_extents(&workers), Instant::now());
            let is_whole = self.run_wave(Some(&pool), &mut workers)?;
            let rest = budget.note_wave(self.counts().warp_instructions - before, started.elapsed());
            waves += 1;
            let has_many_left = (groups - self.counts().groups_finished) as usize >= GROUPS_WORTH_A_SAMPLE * threads;
            let sample = (waves.is_power_of_two() && has_many_left).then_some(SAMPLE_INSTRUCTIONS);
            // The group that failed runs alone, unless it may only have read in place an extent that is now paged.
            let retry = (!is_whole && paged_extents(&workers) == paged).then_some(1);
            if let Some(instructions) = rest.max(sample).max(retry) {
                let (before, started) = (self.counts().warp_instructions, Instant::now());
                self.run_in_order(instructions)?;
                budget.note_alone(self.counts().warp_instructions - before, started.elapsed());
            }
        }
        self.run_in_order(u64::MAX)
    }

    /// Returns whether every batch was accepted.
    fn run_wave(&mut self, pool: Option<&ThreadPool>, workers: &mut [Worker]) -> Result<bool, Stop> {
        let (launch, threads, counts) = (self.launch(), workers.len(), self.counts());
        let limit = self.unchecked_instructions();
        self.exchange(&mut workers[0]);
        workers.iter_mut().for_each(|worker| worker.catch_up(self));
        let (is_whole, accepted, interrupted) = self.with_reporter(|memory, report| {
            let ledger = Mutex::new(Ledger::new(memory, threads, limit, counts, launch.group_count()));
            let (wave, mut interrupted) = (Wave { launch, memory, ledger }, false);
            wave.run(pool, workers, &mut |counts| {
                let answer = report(counts);
                interrupted |= answer.is_break();
                answer
            });
            let ledger = wave.ledger.into_inner().expect("no thread panics");
            (ledger.end() == launch.group_count(), ledger.accepted, interrupted)
        });
        let committed = self.commit(accepted, pool, workers);
        workers[0].catch_up(self);
        self.exchange(&mut workers[0]);
        let paged = workers.iter().map(|worker| worker.draft.paged.clone()).reduce(either).unwrap_or_default();
        workers.iter_mut().for_each(|worker| worker.draft.paged.clone_from(&paged));
        if interrupted { Err(Stop::Interrupted) } else { Ok(is_whole && committed) }
    }

    /// Changes nothing and returns false if the host has no room.
    fn commit(&mut self, accepted: Accepted, pool: Option<&ThreadPool>, workers: &mut [Worker]) -> bool {
        let Accepted { counts, caveats, pages, .. } = accepted;
        let places: Vec<_> = pages.values().map(|page| (page.base, page.length)).collect();
        let Some(targets) = self.real_memory().and_then(|memory| memory.pieces(&places).ok()) else { return false };
        let mut stores: Vec<_> = pages.values().zip(targets).collect();
        let (helpers, shares) =
            (stores.len() / PAGES_WORTH_A_THREAD, Mutex::new(stores.chunks_mut(PAGES_WORTH_A_THREAD)));
        let next_share = || shares.lock().ok()?.next();
        let store = || std::iter::from_fn(next_share).flatten().for_each(|(page, target)| page.store_into(target));
        match pool {
            None => store(),
            Some(pool) => pool.in_place_scope(|scope| {
                (1..workers.len().min(helpers)).for_each(|_| scope.spawn(|_| store()));
                store();
            }),
        }
        for (page, worker) in pages.into_values().zip((0..workers.len()).cycle()) {
            workers[worker].draft.spare_pages.push(page);
        }
        self.record(counts, caveats);
        true
    }
}

fn paged_extents(workers: &[Worker]) -> usize {
    workers[0].draft.paged.iter().filter(|paged| **paged).count()
}

/// A worker that has yet to run has an empty list.
fn either(a: Vec<bool>, b: Vec<bool>) -> Vec<bool> {
    (0..a.len().max(b.len())).map(|index| a.get(index) == Some(&true) || b.get(index) == Some(&true)).collect()
}
