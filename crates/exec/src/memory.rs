//! Global memory: named buffers, backed by host pages only where they are touched.

use std::cell::Cell;
use std::io;
use std::ops::Range;

use memmap2::MmapMut;

use ventus_base::Error;

/// Where programs are linked.
pub const IMAGE: Range<u64> = 0x8000_0000..0x9000_0000;

/// Dumps reserve hundreds of MiB that they never use, so the host maps only this much of a buffer at first.
const FIRST_MAPPING: u64 = 16 << 20;
const HOST_PAGE: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buffer {
    pub name: String,
    pub base: u32,
    pub size: u32,
}

impl Buffer {
    pub fn range(&self) -> Range<u64> {
        self.base.into()..u64::from(self.base) + u64::from(self.size)
    }
}

#[derive(Debug, Default)]
pub struct Memory {
    /// They may overlap, as the buffers of a chain of dumps do.
    buffers: Vec<Buffer>,
    /// The union of the buffers, sorted and disjoint.
    extents: Vec<Extent>,
    /// Counts the times that a kernel's access has moved an extent in the host's memory.
    pub(super) moves: u64,
    last_touched: usize,
}

#[derive(Debug)]
struct Extent {
    range: Range<u64>,
    /// A leading part. The rest reads as zero.
    mapping: Option<MmapMut>,
    /// How far the host has written.
    loaded: usize,
}

impl Memory {
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// Makes a range accessible. What other buffers already hold in it stays; the rest is zero.
    pub fn allocate(&mut self, name: &str, base: u32, size: u64) -> Result<(), Error> {
        let range = u64::from(base)..u64::from(base).saturating_add(size);
        let (Ok(size), true) = (u32::try_from(size), range.end <= 1 << 32) else {
            return Err(Error::new(format!("{name} ({size} bytes at {base:#010x}) runs past the 4 GiB address space")));
        };
        self.buffers.retain(|buffer| buffer.base != base || buffer.size > size);
        self.buffers.push(Buffer { name: name.to_owned(), base, size });
        if size == 0 || self.holds(base, size.into()) {
            return Ok(());
        }
        let first = self.extents.partition_point(|extent| extent.range.end <= range.start);
        let last = self.extents.partition_point(|extent| extent.range.start < range.end);
        let overlapped: Vec<_> = self.extents.drain(first..last).collect();
        let start = overlapped.first().map_or(range.start, |extent| extent.range.start.min(range.start));
        let end = overlapped.last().map_or(range.end, |extent| extent.range.end.max(range.end));
        let mut merged = Extent { range: start..end, mapping: None, loaded: 0 };
        for old in overlapped.iter().filter(|old| old.mapping.is_some()) {
            let offset = (old.range.start - start) as usize;
            let target = merged.mapped_to(offset + old.bytes().len()).map_err(out_of_host_memory)?;
            copy_used_pages(old.bytes(), &mut target[offset..]);
            merged.loaded = offset + old.loaded;
        }
        self.extents.insert(first, merged);
        Ok(())
    }

    /// Drops every buffer that lies within `range`.
    pub fn release(&mut self, range: Range<u64>) {
        let outside = |other: &Range<u64>| other.start < range.start || other.end > range.end;
        self.buffers.retain(|buffer| outside(&buffer.range()));
        self.extents.retain(|extent| outside(&extent.range));
    }

    /// Whether one buffer, or several that overlap, hold all of these bytes.
    pub fn holds(&self, address: u32, size: u64) -> bool {
        self.find(address, size).is_some()
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        let (index, offset) =
            self.find(address, bytes.len() as u64).ok_or_else(|| not_held(address, bytes.len() as u64))?;
        let extent = &mut self.extents[index];
        let end = offset + bytes.len();
        extent.mapped_to(end).map_err(out_of_host_memory)?[offset..end].copy_from_slice(bytes);
        extent.loaded = extent.loaded.max(end);
        Ok(())
    }

    /// The bytes of a range, which may run through several buffers that touch.
    pub fn read(&self, address: u32, size: u64) -> Result<Vec<u8>, Error> {
        self.check_readable(address, size)?;
        let (start, end) = (u64::from(address), u64::from(address) + size);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(|_| out_of_host_memory(io::ErrorKind::OutOfMemory.into()))?;
        for extent in self.overlapping(start..end) {
            let offset = |address: u64| (address.saturating_sub(extent.range.start) as usize).min(extent.bytes().len());
            bytes.extend_from_slice(&extent.bytes()[offset(start)..offset(end)]);
            bytes.resize((extent.range.end.min(end) - start) as usize, 0);
        }
        Ok(bytes)
    }

    pub fn check_readable(&self, address: u32, size: u64) -> Result<(), Error> {
        let (start, end) = (u64::from(address), u64::from(address).saturating_add(size));
        let held = self.overlapping(start..end).map(|extent| extent.range.end.min(end) - extent.range.start.max(start));
        if held.sum::<u64>() == size { Ok(()) } else { Err(not_held(address, size)) }
    }

    pub fn read_word(&self, address: u32) -> Option<u32> {
        self.peek(address, 4).map(|bytes| bytes.first_chunk().map_or(0, |word| u32::from_le_bytes(*word)))
    }

    /// The mapped bytes from an accessible address on. They are fewer than `size` only if those are zero.
    pub(super) fn peek(&self, address: u32, size: u32) -> Option<&[u8]> {
        let (index, offset) = self.find(address, size.into())?;
        Some(self.extents[index].bytes().get(offset..).unwrap_or_default())
    }

    /// The bytes of one access, mapped if need be. `None` outside every buffer.
    pub(super) fn touch(&mut self, address: u32, size: u32) -> Option<io::Result<&mut [u8]>> {
        let (index, offset) =
            self.find_in(self.last_touched, address, size.into()).or_else(|| self.find(address, size.into()))?;
        self.last_touched = index;
        self.moves += u64::from(self.extents[index].bytes().len() < offset + size as usize);
        Some(self.extents[index].mapped_to(offset + size as usize).map(|bytes| &mut bytes[offset..]))
    }

    /// The base and the mapped bytes of the extent around `address`. `hint` remembers which one it was last time.
    #[inline(always)]
    pub(super) fn window(&self, address: u32, hint: &Cell<u32>) -> Option<(u32, &[u8])> {
        let extent = self.extents.get(self.hinted(address, hint)?)?;
        Some((extent.range.start as u32, extent.mapping.as_deref()?))
    }

    #[inline(always)]
    pub(super) fn window_mut(&mut self, address: u32, hint: &Cell<u32>) -> Option<(u32, &mut [u8])> {
        let index = self.hinted(address, hint)?;
        let extent = self.extents.get_mut(index)?;
        Some((extent.range.start as u32, extent.mapping.as_deref_mut()?))
    }

    #[inline(always)]
    fn hinted(&self, address: u32, hint: &Cell<u32>) -> Option<usize> {
        if !self.extents.get(hint.get() as usize).is_some_and(|extent| extent.range.contains(&address.into())) {
            hint.set(self.find(address, 1)?.0 as u32);
        }
        Some(hint.get() as usize)
    }

    /// The bytes at several addresses at once. They must ascend, not overlap, and each be within an extent.
    pub(super) fn pieces(&mut self, places: &[(u32, usize)]) -> io::Result<Vec<&mut [u8]>> {
        for &(address, size) in places {
            self.touch(address, size as u32).transpose()?;
        }
        let (mut places, mut pieces) = (places.iter().peekable(), Vec::new());
        for Extent { range, mapping, .. } in &mut self.extents {
            let (mut rest, mut start) = (mapping.as_deref_mut().unwrap_or_default(), range.start);
            while let Some(&(address, size)) = places.next_if(|place| range.contains(&place.0.into())) {
                let (piece, after) = rest[(u64::from(address) - start) as usize..].split_at_mut(size);
                (rest, start) = (after, u64::from(address) + size as u64);
                pieces.push(piece);
            }
        }
        Ok(pieces)
    }

    /// Has the host back these bytes in one go, which costs less than a fault for each of its pages. It is only a hint.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub(super) fn expect_stores(&self, address: u32, size: usize) {
        #[cfg(target_os = "linux")]
        if let Some((index, offset)) = self.find(address, size as u64)
            && let Extent { mapping: Some(mapping), loaded, .. } = &self.extents[index]
            && (*loaded + 1..=mapping.len()).contains(&(offset + size))
        {
            _ = mapping.advise_range(memmap2::Advice::PopulateWrite, offset, size);
        }
    }

    /// The ranges that can be accessed, in order.
    pub(super) fn extents(&self) -> impl ExactSizeIterator<Item = Range<u64>> {
        self.extents.iter().map(|extent| extent.range.clone())
    }

    /// The one around `address`, with its index.
    pub(super) fn extent_at(&self, address: u32) -> Option<(usize, Range<u64>)> {
        self.find(address, 1).map(|(index, _)| (index, self.extents[index].range.clone()))
    }

    /// What the host wrote into the buffers that overlap `range`, each from its base.
    pub(super) fn loaded_in(&self, range: Range<u64>) -> impl Iterator<Item = &[u8]> {
        self.overlapping(range).map(|extent| &extent.bytes()[..extent.loaded])
    }

    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &Extent> {
        self.extents.iter().filter(move |extent| extent.range.start < range.end && extent.range.end > range.start)
    }

    /// An extent's index, and the offset in it.
    #[inline(never)]
    fn find(&self, address: u32, size: u64) -> Option<(usize, usize)> {
        self.find_in(self.extents.partition_point(|extent| extent.range.end <= address.into()), address, size)
    }

    #[inline(always)]
    fn find_in(&self, index: usize, address: u32, size: u64) -> Option<(usize, usize)> {
        let (address, range) = (u64::from(address), &self.extents.get(index)?.range);
        (range.contains(&address) && size <= range.end - address).then(|| (index, (address - range.start) as usize))
    }
}

impl Extent {
    fn bytes(&self) -> &[u8] {
        self.mapping.as_deref().unwrap_or_default()
    }

    fn mapped_to(&mut self, end: usize) -> io::Result<&mut [u8]> {
        if self.bytes().len() < end {
            let size = self.range.end - self.range.start;
            let length = if end as u64 <= FIRST_MAPPING { size.min(FIRST_MAPPING) } else { size };
            let mut mapping = MmapMut::map_anon(length as usize)?;
            copy_used_pages(self.bytes(), &mut mapping);
            self.mapping = Some(mapping);
        }
        Ok(self.mapping.as_deref_mut().unwrap_or_default())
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

fn not_held(address: u32, size: u64) -> Error {
    Error::new(format!("the {size} bytes at {address:#010x} are not all within buffers of global memory"))
}

fn out_of_host_memory(cause: io::Error) -> Error {
    Error::new(format!("the host has no room for the guest's memory: {cause}"))
}
