//! One wave: threads run batches of groups on drafts of a memory that stands still.

use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use rayon_core::ThreadPool;

use super::ledger::{Batch, Ledger};
use crate::execution::{Counts, Execution, Worker};
use crate::launch::Launch;
use crate::memory::Memory;
use crate::stop::Stop;

/// What a batch aims at: enough that starting one is nothing, and little enough that none waits long for it.
const BATCH_INSTRUCTIONS: u64 = 400_000;
const BATCH_PAGES: u64 = 8;
const SHORT_WAIT: Duration = Duration::from_millis(1);

/// A launch that has run fewer warp instructions is not worth starting a thread for.
pub(super) const SHORT_LAUNCH: u64 = 50_000;

pub(super) struct Wave<'a> {
    pub launch: &'a Launch,
    pub memory: &'a Memory,
    pub ledger: Mutex<Ledger<'a>>,
}

impl<'a> Wave<'a> {
    /// The first worker runs on the calling thread, which also reports. Breaking there ends the wave. Without a pool it
    /// runs alone, and only until the launch has proved long.
    pub fn run(
        &self,
        pool: Option<&ThreadPool>,
        workers: &mut [Worker],
        report: &mut dyn FnMut(Counts) -> ControlFlow<()>,
    ) {
        let Some((own, helpers)) = workers.split_first_mut() else { return };
        let mut attend = |unaccepted_instructions: u64| {
            let counts = self.ledger().accepted.counts;
            let is_long = counts.warp_instructions + unaccepted_instructions >= SHORT_LAUNCH;
            if report(counts).is_break() || is_long && pool.is_none() {
                self.ledger().cut_at(0);
            }
        };
        let Some(pool) = pool else { return self.work(own, &mut attend) };
        pool.in_place_scope(|scope| {
            helpers.iter_mut().for_each(|helper| scope.spawn(|_| self.work(helper, &mut drop)));
            self.work(own, &mut attend);
            // The wait is most often short, and a sleeping thread is slow to wake.
            let started = Instant::now();
            while self.ledger().running > 0 {
                if started.elapsed() < SHORT_WAIT {
                    thread::yield_now();
                } else {
                    attend(0);
                    thread::sleep(SHORT_WAIT);
                }
            }
        });
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger<'a>> {
        self.ledger.lock().expect("no thread panics")
    }

    fn work(&self, worker: &mut Worker, attend: &mut dyn FnMut(u64)) {
        loop {
            attend(0);
            let Some(groups) = self.ledger().claim(worker.groups_per_batch) else { return };
            let batch = self.run_batch(worker, groups.clone(), attend);
            let mut ledger = self.ledger();
            match batch {
                Some(batch) => {
                    let by_instructions = BATCH_INSTRUCTIONS * groups.len() as u64 / batch.counts.warp_instructions;
                    let by_pages = BATCH_PAGES * groups.len() as u64 / batch.footprint.pages.len().max(1) as u64;
                    worker.groups_per_batch = by_instructions.min(by_pages).min(4 * groups.len() as u64) as u32;
                    ledger.submit(batch);
                }
                None => ledger.cut_at(groups.start),
            }
            worker.draft.spare_pages.append(&mut ledger.accepted.spare_pages);
            ledger.running -= 1;
        }
    }

    /// `None` if it stopped for any reason. A true fault or hang will come again when its group runs on real memory.
    fn run_batch(&self, worker: &mut Worker, groups: Range<u32>, attend: &mut dyn FnMut(u64)) -> Option<Batch> {
        let mut check = |execution: &Execution| {
            attend(execution.counts().warp_instructions);
            let footprint = &execution.draft().expect("a worker runs on a draft").footprint;
            let has_hope = self.ledger().has_hope(groups.start, footprint, &execution.code_span());
            if has_hope { Ok(()) } else { Err(Stop::Interrupted) }
        };
        worker.draft.restart(self.memory);
        let ended = worker.run(self.launch, self.memory, |execution| {
            groups.clone().try_for_each(|group| execution.run_group(group, &mut check))
        });
        let (counts, caveats, code) = ended?;
        let footprint = worker.draft.restart(self.memory);
        for page in footprint.pages.iter().filter(|page| page.is_all_written() && !page.is_filled()) {
            self.memory.expect_stores(page.base, page.length);
        }
        Some(Batch { groups, counts, footprint, caveats, code })
    }
}
