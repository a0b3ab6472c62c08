//! The host's memory behind the guest's: sorted, disjoint ranges of addresses, each backed only once it is touched.
//!
//! Native code keeps host pointers into these mappings. Only this file can make, move or drop a mapping, and each
//! function that does so renews the epoch, by which native code knows to forget its pointers.

use std::cell::Cell;
use std::io;
use std::ops::Range;

use memmap2::MmapMut;

use crate::epoch::Epoch;

/// Dumps reserve hundreds of MiB that they never use, so the host maps only this much of an extent at first.
const FIRST_MAPPING: u64 = 16 << 20;
const HOST_PAGE: usize = 4096;
/// Every launch makes and frees a few small buffers. Keeping their pages saves it as many calls to the system.
const MAX_SPARE_PAGES: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Extents {
    list: Vec<Extent>,
    spare_pages: Vec<MmapMut>,
    epoch: Epoch,
}

#[derive(Debug)]
pub(super) struct Extent {
    range: Range<u64>,
    /// The mapping backs the first `mapped` bytes. The rest read as zero.
    mapping: Option<MmapMut>,
    mapped: usize,
    /// How far the host has written.
    loaded: usize,
}

impl Extent {
    fn unmapped(range: Range<u64>) -> Self {
        Self { range, mapping: None, mapped: 0, loaded: 0 }
    }

    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// The leading bytes that the host has mapped.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.mapping.as_deref().unwrap_or_default()[..self.mapped]
    }

    #[inline(always)]
    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.mapping.as_deref_mut().unwrap_or_default()[..self.mapped]
    }

    /// The leading bytes, as far as the host has written any.
    pub fn loaded(&self) -> &[u8] {
        &self.bytes()[..self.loaded]
    }

    fn map_to(&mut self, end: usize, spare_pages: &mut Vec<MmapMut>) -> io::Result<()> {
        let size = self.range.end - self.range.start;
        let length = if end as u64 <= FIRST_MAPPING { size.min(FIRST_MAPPING) } else { size } as usize;
        let spare = if length <= HOST_PAGE { spare_pages.pop() } else { None };
        let mut mapping = spare.map_or_else(|| MmapMut::map_anon(length.max(HOST_PAGE)), Ok)?;
        copy_used_pages(self.bytes(), &mut mapping);
        (self.mapping, self.mapped) = (Some(mapping), length);
        Ok(())
    }

    /// Has the host back these bytes in one go, which costs less than a fault for each page. It is only a hint.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub fn expect_stores(&self, offset: usize, size: usize) {
        #[cfg(target_os = "linux")]
        if let Some(mapping) = &self.mapping
            && (self.loaded + 1..=self.mapped).contains(&(offset + size))
        {
            _ = mapping.advise_range(memmap2::Advice::PopulateWrite, offset, size);
        }
    }
}

impl Extents {
    #[cfg(target_arch = "x86_64")]
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn get(&self, index: usize) -> &Extent {
        &self.list[index]
    }

    pub fn overlapping(&self, range: &Range<u64>) -> &[Extent] {
        &self.list[self.indices_overlapping(range)]
    }

    fn indices_overlapping(&self, range: &Range<u64>) -> Range<usize> {
        let first = self.list.partition_point(|extent| extent.range.end <= range.start);
        first..first.max(self.list.partition_point(|extent| extent.range.start < range.end))
    }

    /// Makes a range accessible. It merges with the extents that it overlaps, and they keep their bytes.
    pub fn add(&mut self, range: Range<u64>) -> io::Result<()> {
        let indices = self.indices_overlapping(&range);
        let overlapped = &self.list[indices.clone()];
        let start = overlapped.first().map_or(range.start, |extent| extent.range.start.min(range.start));
        let end = overlapped.last().map_or(range.end, |extent| extent.range.end.max(range.end));
        let mut merged = Extent::unmapped(start..end);
        for old in overlapped.iter().filter(|old| old.mapped > 0) {
            let offset = (old.range.start - start) as usize;
            if merged.mapped < offset + old.mapped {
                merged.map_to(offset + old.mapped, &mut self.spare_pages)?;
            }
            copy_used_pages(old.bytes(), &mut merged.bytes_mut()[offset..]);
            merged.loaded = offset + old.loaded;
        }
        self.epoch.renew();
        self.list.splice(indices, [merged]);
        Ok(())
    }

    /// Takes out the extents that lie wholly within `range`, with their bytes.
    pub fn take_within(&mut self, range: &Range<u64>) -> Vec<Extent> {
        let first = self.list.partition_point(|extent| extent.range.start < range.start);
        let last = first.max(self.list.partition_point(|extent| extent.range.end <= range.end));
        if first < last {
            self.epoch.renew();
        }
        self.list.drain(first..last).collect()
    }

    /// Puts back an extent that was taken out.
    pub fn put_back(&mut self, extent: Extent) -> io::Result<()> {
        let indices = self.indices_overlapping(&extent.range);
        self.epoch.renew();
        if indices.is_empty() {
            self.list.insert(indices.start, extent);
            return Ok(());
        }
        self.add(extent.range())?;
        let offset = (extent.range.start - self.list[indices.start].range.start) as usize;
        self.load(indices.start, offset, extent.bytes())
    }

    pub fn drop_within(&mut self, range: &Range<u64>) {
        for extent in self.take_within(range) {
            self.recycle(extent);
        }
    }

    /// Makes the extents that lie wholly within `range` zero again.
    pub fn clear_within(&mut self, range: &Range<u64>) {
        self.epoch.renew();
        for index in self.indices_overlapping(range) {
            let own = self.list[index].range();
            if range.start <= own.start && own.end <= range.end {
                let old = std::mem::replace(&mut self.list[index], Extent::unmapped(own));
                self.recycle(old);
            }
        }
    }

    fn recycle(&mut self, mut extent: Extent) {
        if (1..=HOST_PAGE).contains(&extent.mapped) && self.spare_pages.len() < MAX_SPARE_PAGES {
            extent.bytes_mut().fill(0);
            self.spare_pages.extend(extent.mapping);
        }
    }

    /// An extent's bytes, mapped at least up to the offset `end`.
    #[inline]
    pub fn mapped_to(&mut self, index: usize, end: usize) -> io::Result<&mut [u8]> {
        let extent = &mut self.list[index];
        if extent.mapped < end {
            self.epoch.renew();
            extent.map_to(end, &mut self.spare_pages)?;
        }
        Ok(extent.bytes_mut())
    }

    /// Writes for the host, as opposed to a kernel.
    pub fn load(&mut self, index: usize, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let end = offset + bytes.len();
        self.mapped_to(index, end)?[offset..end].copy_from_slice(bytes);
        self.list[index].loaded = self.list[index].loaded.max(end);
        Ok(())
    }

    /// The base and the mapped bytes of the extent around `address`. `hint` remembers which one it was last time.
    #[inline(always)]
    pub fn window(&self, address: u32, hint: &Cell<u32>) -> Option<(u32, &[u8])> {
        let extent = self.list.get(self.hinted(address, hint)?)?;
        Some((extent.range.start as u32, extent.mapping.as_deref()?.get(..extent.mapped)?))
    }

    #[inline(always)]
    pub fn window_mut(&mut self, address: u32, hint: &Cell<u32>) -> Option<(u32, &mut [u8])> {
        let index = self.hinted(address, hint)?;
        let extent = self.list.get_mut(index)?;
        Some((extent.range.start as u32, extent.mapping.as_deref_mut()?.get_mut(..extent.mapped)?))
    }

    #[inline(always)]
    fn hinted(&self, address: u32, hint: &Cell<u32>) -> Option<usize> {
        if !self.list.get(hint.get() as usize).is_some_and(|extent| extent.range.contains(&address.into())) {
            hint.set(self.find(address, 1)?.0 as u32);
        }
        Some(hint.get() as usize)
    }

    /// The bytes at several addresses at once. They must ascend, not overlap, and each be mapped within one extent.
    pub fn pieces(&mut self, places: &[(u32, usize)]) -> Vec<&mut [u8]> {
        let (mut places, mut pieces) = (places.iter().peekable(), Vec::new());
        let mut later = &mut self.list[..];
        while let Some(&&(first, _)) = places.peek() {
            let skipped = later.partition_point(|extent| extent.range.end <= first.into());
            let Some((extent, after)) = later[skipped..].split_first_mut() else { break };
            later = after;
            let range = extent.range();
            let (mut rest, mut start) = (extent.bytes_mut(), range.start);
            while let Some(&(address, size)) = places.next_if(|place| range.contains(&place.0.into())) {
                let (piece, after) = rest[(u64::from(address) - start) as usize..].split_at_mut(size);
                (rest, start) = (after, u64::from(address) + size as u64);
                pieces.push(piece);
            }
        }
        pieces
    }

    /// The index of the extent that holds all of these bytes, and their offset in it.
    #[inline(never)]
    pub fn find(&self, address: u32, size: u64) -> Option<(usize, usize)> {
        self.find_in(self.list.partition_point(|extent| extent.range.end <= address.into()), address, size)
    }

    /// Does what [`Self::find`] does, but tries only one extent.
    #[inline(always)]
    pub fn find_in(&self, index: usize, address: u32, size: u64) -> Option<(usize, usize)> {
        let (address, range) = (u64::from(address), &self.list.get(index)?.range);
        (range.contains(&address) && size <= range.end - address).then(|| (index, (address - range.start) as usize))
    }
}

/// Skips pages of zeros, which would otherwise start to cost host memory.
fn copy_used_pages(source: &[u8], zeroed_target: &mut [u8]) {
    for (from, to) in source.chunks(HOST_PAGE).zip(zeroed_target.chunks_mut(HOST_PAGE)) {
        if *from != [0; HOST_PAGE][..from.len()] {
            to[..from.len()].copy_from_slice(from);
        }
    }
}
