//! One wave: threads run batches of groups on drafts of a memory that stands still.

use std::ops::{ControlFlow, Range};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use super::ledger::{Batch, Ledger};
use crate::exec::execution::{Counts, Execution, Worker};
use crate::exec::launch::Launch;
use crate::exec::memory::Memory;
use crate::exec::stop::Stop;

/// What a batch aims at: enough that starting one is nothing, and little enough that none waits long for it.
const BATCH_INSTRUCTIONS: u64 = 400_000;
const BATCH_PAGES: u64 = 24;
const WAIT_BETWEEN_REPORTS: Duration = Duration::from_millis(20);

/// A launch that has run fewer warp instructions is not worth starting a thread for.
pub(super) const SHORT_LAUNCH: u64 = 50_000;

pub(super) struct Wave<'a> {
    pub launch: &'a Launch,
    pub memory: &'a Memory,
    pub ledger: Mutex<Ledger<'a>>,
    pub batch_ended: Condvar,
}

impl<'a> Wave<'a> {
    /// The first worker runs on the calling thread, which also reports. Breaking there ends the wave.
    pub fn run(&self, workers: &mut [Worker], report: &mut dyn FnMut(Counts) -> ControlFlow<()>) {
        let Some((own, helpers)) = workers.split_first_mut() else { return };
        thread::scope(|scope| {
            let mut idle = helpers.iter_mut();
            let mut attend = |unaccepted_instructions: u64| {
                let counts = self.ledger().accepted.counts;
                if report(counts).is_break() {
                    self.ledger().cut_at(0);
                }
                if counts.warp_instructions + unaccepted_instructions >= SHORT_LAUNCH {
                    // A thread that the host refuses only leaves more for the others.
                    idle.by_ref()
                        .for_each(|it| _ = thread::Builder::new().spawn_scoped(scope, || self.work(it, &mut drop)));
                }
            };
            self.work(own, &mut attend);
            while self
                .batch_ended
                .wait_timeout_while(self.ledger(), WAIT_BETWEEN_REPORTS, |it| it.running > 0)
                .is_ok_and(|(_, wait)| wait.timed_out())
            {
                attend(0);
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
            self.batch_ended.notify_all();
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
        Some(Batch { groups, counts, footprint: worker.draft.restart(self.memory), caveats, code })
    }
}
