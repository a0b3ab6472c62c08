//! Hands out the addresses of the guest's heap, and takes them back.

use std::collections::BTreeMap;
use std::ops::Range;

use ventus_base::{Error, ErrorKind};
use ventus_program::{HEAP, MAX_BUFFER_BYTES, PAGE};

/// Where a buffer goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// At the lowest address that is free, with a free page after it so that an overrun faults.
    Guarded,
    /// Directly above the highest buffer, as upstream's Spike does it. When the top is reached, in the first gap.
    Packed,
}

#[derive(Debug, Clone)]
pub struct Allocator {
    /// The end of each free range, by its start. No two touch, and all are whole pages.
    free: BTreeMap<u64, u64>,
    /// The end of each allocation with its guard page, by its start. The last guard may lie past the heap.
    taken: BTreeMap<u64, u64>,
}

impl Default for Allocator {
    fn default() -> Self {
        Self { free: BTreeMap::from([(HEAP.start, HEAP.end)]), taken: BTreeMap::new() }
    }
}

impl Allocator {
    /// The size of the largest free range.
    pub fn room(&self) -> u64 {
        self.free.iter().map(|(start, end)| end - start).max().unwrap_or(0)
    }

    /// How many bytes would have to be given up to make `needed` bytes of room at the top.
    pub fn shortfall(&self, needed: u64) -> u64 {
        let guard_past_the_top = self.taken.last_key_value().map_or(0, |(_, end)| end.saturating_sub(HEAP.end));
        (needed + guard_past_the_top).saturating_sub(self.room())
    }

    pub fn allocate(&mut self, size: u64, placement: Placement) -> Result<u32, Error> {
        let pages = size.min(2 * MAX_BUFFER_BYTES).next_multiple_of(PAGE);
        let extent = if placement == Placement::Guarded { pages + PAGE } else { pages.max(PAGE) };
        // Nothing lies above the heap, so the last buffer needs no guard page.
        let fits = |&(&start, &end): &(&u64, &u64)| end - start >= if end == HEAP.end { pages } else { extent };
        let top = self.free.last_key_value().filter(|(_, end)| placement == Placement::Packed && **end == HEAP.end);
        let Some((&start, &end)) = top.into_iter().chain(&self.free).find(fits) else {
            let (limit, room) = (MAX_BUFFER_BYTES >> 20, self.room());
            let why =
                format!("{size} bytes do not fit: guest memory is limited to {limit} MiB, and {room} bytes are left");
            return Err(Error::new(why).of_kind(ErrorKind::OutOfMemory));
        };
        self.taken.insert(start, start + extent);
        self.reserve(start..end.min(start + extent));
        Ok(start as u32)
    }

    /// Keeps a range that a dump has chosen for itself from being handed out.
    pub fn reserve(&mut self, range: Range<u64>) {
        let range = range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE);
        while let Some((&start, &end)) = self.free.range(..range.end).next_back().filter(|(_, end)| **end > range.start)
        {
            self.free.remove(&start);
            if end > range.end {
                self.free.insert(range.end, end);
            }
            if start < range.start {
                self.free.insert(start, range.start);
            }
        }
    }

    /// Returns the addresses that the allocation had, or `None` if none starts at `address`.
    pub fn free(&mut self, address: u32) -> Option<Range<u64>> {
        let (start, end) = self.taken.remove_entry(&address.into())?;
        let end = end.min(HEAP.end);
        let below = self.free.range(..start).next_back().filter(|(_, end)| **end == start);
        let merged_start = below.map_or(start, |(start, _)| *start);
        let merged_end = self.free.remove(&end).unwrap_or(end);
        self.free.insert(merged_start, merged_end);
        Some(start..end)
    }
}
