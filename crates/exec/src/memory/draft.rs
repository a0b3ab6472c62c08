//! Global memory as a batch of groups sees it while it runs ahead. Real memory stays as it is: stores go to pages of the
//! draft, which also mark each word that was read before it was written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::global::Memory;
use super::page::{PAGE_BYTES, Page};
use crate::epoch::Epoch;
use crate::stop::BusError;
use ventus_isa::Width;

/// A batch that needs more pages than this runs on real memory.
const MAX_PAGES: usize = 4096;

#[derive(Default)]
pub(crate) struct Draft {
    /// The bases of the extents that have been stored to, whose loads therefore go through pages too.
    pub paged: BTreeSet<u32>,
    pub access_sets: AccessSets,
    pub spare_pages: Vec<Page>,
    indices: BTreeMap<u32, usize>,
    last_index: usize,
    epoch: Epoch,
}

/// The read set and the write set of a batch.
#[derive(Default)]
pub(crate) struct AccessSets {
    pub pages: Vec<Page>,
    /// The first and last address of each extent that was read in place, which leaves no record of where.
    pub read_in_place: BTreeMap<u32, u32>,
}

impl Draft {
    /// Returns an epoch that is renewed whenever a window that was handed out becomes invalid.
    #[cfg(target_arch = "x86_64")]
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Starts afresh, and returns what was read and written before.
    pub fn restart(&mut self) -> AccessSets {
        self.indices.clear();
        self.epoch.renew();
        std::mem::take(&mut self.access_sets)
    }

    /// Does what [`Memory::window`] does, for an extent that is not paged. What the host has yet to map shows as zeros.
    #[inline(never)]
    pub fn window<'a>(&mut self, memory: &'a Memory, address: u32) -> Option<(u32, &'a [u8])> {
        static ZEROS: [u8; PAGE_BYTES] = [0; _];
        let range = memory.extent_at(address).filter(|range| !self.paged.contains(&(range.start as u32)))?;
        self.access_sets.read_in_place.insert(range.start as u32, (range.end - 1) as u32);
        let (start, mapped) = (range.start as u32, memory.peek(range.start as u32, 1)?);
        if ((address - start) as usize) < mapped.len() {
            return Some((start, mapped));
        }
        let (base, length) = page_around(address, range);
        Some((base, &ZEROS[..length]))
    }

    pub fn load(&mut self, memory: &Memory, address: u32, width: Width) -> Result<u32, BusError> {
        let Some(page) = self.page(memory, address, true, false)? else {
            let bytes = memory.peek(address, width.bytes()).ok_or(BusError::Unmapped)?;
            return Ok(width.read(bytes).unwrap_or(0));
        };
        page.load(address, width).ok_or(BusError::Unmapped)
    }

    pub fn store(&mut self, memory: &Memory, address: u32, width: Width, value: u32) -> Result<(), BusError> {
        let page = self.page(memory, address, width != Width::U32, true)?;
        page.and_then(|page| page.store(address, width, value)).ok_or(BusError::Unmapped)
    }

    /// The byte at an address, if the batch has written it.
    pub fn written_byte(&self, address: u32) -> Option<u8> {
        let (_, &index) = self.indices.range(..=address).next_back()?;
        self.access_sets.pages[index].written_byte(address)
    }

    /// Returns the page around `address`, ready for the access. It returns `None` if the access should read real memory
    /// in place.
    #[inline]
    pub fn page(&mut self, memory: &Memory, address: u32, reads: bool, writes: bool) -> PageResult<'_> {
        let is_at_hand = self.access_sets.pages.get(self.last_index).is_some_and(|page| page.holds(address));
        if !is_at_hand {
            let range = memory.extent_at(address).ok_or(BusError::Unmapped)?;
            if !self.paged.contains(&(range.start as u32)) {
                if !writes {
                    self.access_sets.read_in_place.insert(range.start as u32, (range.end - 1) as u32);
                    return Ok(None);
                }
                self.epoch.renew();
                self.paged.insert(range.start as u32);
            }
            self.last_index = self.index_of(address, range).ok_or(BusError::HostIsFull)?;
        }
        let page = &mut self.access_sets.pages[self.last_index];
        if reads && !page.is_filled() {
            page.fill_from(memory);
        }
        Ok(Some(page))
    }

    fn index_of(&mut self, address: u32, extent: Range<u64>) -> Option<usize> {
        let (base, length) = page_around(address, extent);
        if let Some(&index) = self.indices.get(&base) {
            return Some(index);
        }
        let pages = &mut self.access_sets.pages;
        if pages.len() == MAX_PAGES || !base.is_multiple_of(4) {
            return None;
        }
        let mut page = self.spare_pages.pop().unwrap_or_default();
        page.restart(base, length);
        self.indices.insert(base, pages.len());
        pages.push(page);
        Some(pages.len() - 1)
    }
}

/// Returns the base and the length of the page around an address. Pages count from the start of their extent.
fn page_around(address: u32, extent: Range<u64>) -> (u32, usize) {
    let base = address - (address - extent.start as u32) % PAGE_BYTES as u32;
    (base, (extent.end - u64::from(base)).min(PAGE_BYTES as u64) as usize)
}

type PageResult<'a> = Result<Option<&'a mut Page>, BusError>;
