//! One wave: threads run batches of groups on drafts of a memory that stands still.

use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use rayon_core::ThreadPool;

use super::commit_queue::{Batch, CommitQueue};
use super::worker::Worker;
use crate::counts::Counts;
use crate::execution::Execution;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::stop::Stop;

/// A batch aims at this size, which makes starting one cheap and keeps the wait for the last one short.
const BATCH_INSTRUCTIONS: u64 = 400_000;
const BATCH_PAGES: u64 = 8;
const SHORT_WAIT: Duration = Duration::from_millis(1);

/// A launch that has run fewer warp instructions is not worth starting a thread for.
pub(super) const SHORT_LAUNCH: u64 = 50_000;

pub(super) struct Wave<'a> {
    pub launch: &'a Launch,
    pub memory: &'a Memory,
    pub commit_queue: Mutex<CommitQueue<'a>>,
}

impl<'a> Wave<'a> {
    /// The `own` worker runs on the calling thread, which also reports. Breaking there ends the wave. Without a pool it
    /// runs alone, and only until the launch has proved long.
    pub fn run(
        &self,
        pool: Option<&ThreadPool>,
        own: &mut Worker,
        helpers: &mut [Worker],
        report: &mut dyn FnMut(Counts) -> ControlFlow<()>,
    ) {
        let mut poll = |unaccepted_instructions: u64| {
            let counts = self.commit_queue().accepted.counts;
            let is_long = counts.warp_instructions + unaccepted_instructions >= SHORT_LAUNCH;
            if report(counts).is_break() || is_long && pool.is_none() {
                self.commit_queue().cut_at(0);
            }
        };
        let Some(pool) = pool else { return self.work(own, &mut poll) };
        pool.in_place_scope(|scope| {
            for helper in helpers {
                scope.spawn(|_| self.work(helper, &mut drop));
            }
            self.work(own, &mut poll);
            // The wait is most often short, and a sleeping thread is slow to wake.
            let started = Instant::now();
            while self.commit_queue().running > 0 {
                if started.elapsed() < SHORT_WAIT {
                    thread::yield_now();
                } else {
                    poll(0);
                    thread::sleep(SHORT_WAIT);
                }
            }
        });
    }

    fn commit_queue(&self) -> MutexGuard<'_, CommitQueue<'a>> {
        self.commit_queue.lock().expect("no thread panics")
    }

    fn work(&self, worker: &mut Worker, poll: &mut dyn FnMut(u64)) {
        loop {
            poll(0);
            let Some(groups) = self.commit_queue().claim(worker.groups_per_batch) else { return };
            let batch = self.run_batch(worker, groups.clone(), poll);
            let mut commit_queue = self.commit_queue();
            match batch {
                Some(batch) => {
                    let by_instructions = BATCH_INSTRUCTIONS * groups.len() as u64 / batch.counts.warp_instructions;
                    let by_pages = BATCH_PAGES * groups.len() as u64 / batch.access_sets.pages.len().max(1) as u64;
                    worker.groups_per_batch = by_instructions.min(by_pages).min(4 * groups.len() as u64) as u32;
                    commit_queue.submit(batch);
                }
                None => commit_queue.cut_at(groups.start),
            }
            worker.draft.spare_pages.append(&mut commit_queue.accepted.spare_pages);
            commit_queue.running -= 1;
        }
    }

    /// Returns `None` if the batch stopped for any reason. A true fault or hang will come again when its group runs on
    /// real memory.
    fn run_batch(&self, worker: &mut Worker, groups: Range<u32>, poll: &mut dyn FnMut(u64)) -> Option<Batch> {
        let mut check = |execution: &Execution| {
            poll(execution.counts().warp_instructions);
            let access_sets = &execution.draft().expect("a worker runs on a draft").access_sets;
            let may_be_accepted =
                self.commit_queue().may_be_accepted(groups.start, access_sets, &execution.code().span);
            if may_be_accepted { Ok(()) } else { Err(Stop::Interrupted) }
        };
        worker.draft.restart();
        let (counts, caveats, code) = worker.run(self.launch, self.memory, groups.clone(), &mut check)?;
        let access_sets = worker.draft.restart();
        for page in access_sets.pages.iter().filter(|page| page.is_all_written() && !page.is_filled()) {
            self.memory.expect_stores(page.base, page.length);
        }
        Some(Batch { groups, counts, access_sets, caveats, code })
    }
}
