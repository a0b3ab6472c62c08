//! Hands out the batches of a wave, and accepts them in the order of their groups for as long as each one read what it
//! would have read on one thread.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use crate::counts::Counts;
use crate::memory::{AccessSets, Memory, Page};
use crate::rtl_faults::Noted;

/// A wave ends when it holds this many pages for each thread, so that they are still in the host's caches when
/// committed.
const PAGES_PER_THREAD: usize = 128;
/// A wave also ends after this many batches for each thread, so that it is soon known whether waves pay.
const BATCHES_PER_THREAD: usize = 64;

/// Consecutive groups that one thread has run on a draft.
pub(super) struct Batch {
    pub groups: Range<u32>,
    pub counts: Counts,
    pub access_sets: AccessSets,
    pub caveats: Noted,
    /// A range that covers the instructions that were fetched, which always come from real memory.
    pub code: Range<u64>,
}

pub(super) struct CommitQueue<'a> {
    memory: &'a Memory,
    threads: usize,
    max_instructions: u64,
    /// The groups that are yet to be handed out. Its end comes down to the first batch that fails.
    unclaimed: Range<u32>,
    /// The batches that have finished before an earlier one has. The key is a batch's first group.
    waiting: BTreeMap<u32, Batch>,
    held_pages: usize,
    claims: usize,
    pub running: usize,
    pub accepted: Accepted,
}

/// The sum of the accepted batches.
#[derive(Default)]
pub(super) struct Accepted {
    /// These are the totals since the launch began, so `groups_finished` is also the next group.
    pub counts: Counts,
    pub caveats: Noted,
    pub pages: BTreeMap<u32, Page>,
    pub spare_pages: Vec<Page>,
    pub batches: u64,
}

impl<'a> CommitQueue<'a> {
    pub fn new(memory: &'a Memory, threads: usize, max_instructions: u64, counts: Counts, groups: u32) -> Self {
        let (unclaimed, accepted) = (counts.groups_finished..groups, Accepted { counts, ..Accepted::default() });
        let waiting = BTreeMap::new();
        Self { memory, threads, max_instructions, unclaimed, waiting, held_pages: 0, claims: 0, running: 0, accepted }
    }

    /// Batches shrink towards the end of the wave or the launch, so that the threads finish together.
    pub fn claim(&mut self, wanted: u32) -> Option<Range<u32>> {
        let room = PAGES_PER_THREAD.saturating_sub(self.held_pages / self.threads);
        if self.unclaimed.is_empty() || room == 0 || self.claims == BATCHES_PER_THREAD * self.threads {
            return None;
        }
        let (first, wanted) = (self.unclaimed.start, if room < PAGES_PER_THREAD / 8 { wanted / 4 } else { wanted });
        self.unclaimed.start += wanted.min((self.unclaimed.len() / (4 * self.threads)) as u32).max(1);
        (self.claims, self.running) = (self.claims + 1, self.running + 1);
        Some(first..self.unclaimed.start)
    }

    /// No group from this one on will be accepted.
    pub fn cut_at(&mut self, group: u32) {
        self.unclaimed.end = self.unclaimed.end.min(group);
    }

    pub fn end(&self) -> u32 {
        self.unclaimed.end
    }

    /// Whether a batch can still be accepted. Running batches are asked too, which ends one that spins on a stale word.
    pub fn may_be_accepted(&self, first_group: u32, access_sets: &AccessSets, code: &Range<u64>) -> bool {
        let is_next = first_group == self.accepted.counts.groups_finished;
        first_group < self.end() && !(is_next && self.conflicts(access_sets, code))
    }

    pub fn submit(&mut self, batch: Batch) {
        self.held_pages += batch.access_sets.pages.len();
        self.waiting.insert(batch.groups.start, batch);
        while let Some(batch) = self.waiting.remove(&self.accepted.counts.groups_finished) {
            let total = self.accepted.counts.warp_instructions + batch.counts.warp_instructions;
            if total >= self.max_instructions
                || !self.may_be_accepted(batch.groups.start, &batch.access_sets, &batch.code)
            {
                return self.cut_at(batch.groups.start);
            }
            self.accept(batch);
        }
    }

    fn conflicts(&self, access_sets: &AccessSets, code: &Range<u64>) -> bool {
        let (memory, earlier) = (self.memory, &self.accepted.pages);
        let has_changed = |(&first, &last)| earlier.range(first..=last).any(|(_, page)| page.changes(memory, None));
        access_sets.read_in_place.iter().any(has_changed)
            || access_sets
                .pages
                .iter()
                .any(|page| earlier.get(&page.base).is_some_and(|it| it.changes(memory, Some(page))))
            || earlier.values().chain(&access_sets.pages).any(|page| page.wrote_in(code))
    }

    fn accept(&mut self, batch: Batch) {
        let accepted = &mut self.accepted;
        accepted.counts += batch.counts;
        accepted.batches += 1;
        for (pc, caveat) in batch.caveats {
            accepted.caveats.entry(pc).or_insert(caveat);
        }
        for page in batch.access_sets.pages {
            match accepted.pages.entry(page.base) {
                Entry::Vacant(place) => _ = place.insert(page),
                Entry::Occupied(mut earlier) => {
                    earlier.get_mut().overwrite_with(&page);
                    accepted.spare_pages.push(page);
                    self.held_pages -= 1;
                }
            }
        }
    }
}
