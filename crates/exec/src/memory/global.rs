//! Global memory: named buffers, backed by host pages only where they are touched.

use std::cell::Cell;
use std::io;
use std::ops::Range;

use ventus_base::{Error, ErrorKind};

use super::buffers::{Buffer, Buffers, Role};
use super::extents::{Extent, Extents};
#[cfg(target_arch = "x86_64")]
use crate::epoch::Epoch;

/// Where programs are linked.
pub const IMAGE: Range<u64> = 0x8000_0000..0x9000_0000;

#[derive(Debug, Default)]
pub struct Memory {
    buffers: Buffers,
    /// The union of the buffers, which may overlap.
    extents: Extents,
    last_touched: usize,
}

/// Buffers that have been taken out of the address space with their bytes, so that others can have their addresses.
#[derive(Debug, Default)]
pub struct Detached {
    buffers: Vec<Buffer>,
    extents: Vec<Extent>,
}

impl Memory {
    pub fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    /// Makes a range accessible. What other buffers already hold in it stays, and the rest is zero.
    pub fn allocate(&mut self, role: Role, name: &str, base: u32, size: u64) -> Result<(), Error> {
        let range = u64::from(base)..u64::from(base).saturating_add(size);
        let (Ok(size), true) = (u32::try_from(size), range.end <= 1 << 32) else {
            return Err(Error::new(format!("{name} ({size} bytes at {base:#010x}) runs past the 4 GiB address space")));
        };
        if size > 0 && !self.holds(base, size.into()) {
            self.extents.add(range).map_err(out_of_host_memory)?;
        }
        self.buffers.insert(role, name.to_owned(), base, size);
        Ok(())
    }

    /// Drops every buffer that lies within `range`.
    pub fn release(&mut self, range: Range<u64>) {
        self.buffers.remove_within(&range);
        self.extents.drop_within(&range);
    }

    /// Makes every buffer that lies within `range` zero again, and gives its pages back to the host.
    pub fn clear(&mut self, range: Range<u64>) {
        self.extents.clear_within(&range);
    }

    /// Takes out every buffer that lies within one of the ranges. No byte is copied.
    pub fn detach(&mut self, ranges: &[Range<u64>]) -> Detached {
        let mut detached = Detached::default();
        for range in ranges {
            detached.buffers.extend(self.buffers.remove_within(range));
            detached.extents.extend(self.extents.take_within(range));
        }
        detached
    }

    pub fn attach(&mut self, Detached { buffers, extents }: Detached) -> Result<(), Error> {
        for extent in extents {
            self.extents.put_back(extent).map_err(out_of_host_memory)?;
        }
        for Buffer { role, name, base, size, .. } in buffers {
            self.buffers.insert(role, name, base, size);
        }
        Ok(())
    }

    /// Whether one buffer, or several that overlap, hold all of these bytes.
    pub fn holds(&self, address: u32, size: u64) -> bool {
        self.extents.find(address, size).is_some()
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        let size = bytes.len() as u64;
        let (index, offset) = self.extents.find(address, size).ok_or_else(|| not_held(address, size))?;
        self.extents.load(index, offset, bytes).map_err(out_of_host_memory)
    }

    /// The bytes of a range, which may run through several buffers that touch.
    pub fn read(&self, address: u32, size: u64) -> Result<Vec<u8>, Error> {
        self.check_readable(address, size)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(|cause| out_of_host_memory(cause.into()))?;
        bytes.resize(size as usize, 0);
        self.read_into(address, &mut bytes)?;
        Ok(bytes)
    }

    /// Does what [`Self::read`] does, but into the caller's memory.
    pub fn read_into(&self, address: u32, target: &mut [u8]) -> Result<(), Error> {
        self.check_readable(address, target.len() as u64)?;
        let (start, end) = (u64::from(address), u64::from(address) + target.len() as u64);
        for extent in self.extents.overlapping(&(start..end)) {
            let (from, to) = (extent.range().start.max(start), extent.range().end.min(end));
            let part = &mut target[(from - start) as usize..(to - start) as usize];
            let mapped = extent.bytes().get((from - extent.range().start) as usize..).unwrap_or_default();
            let (copied, unmapped) = part.split_at_mut(mapped.len().min(part.len()));
            copied.copy_from_slice(&mapped[..copied.len()]);
            unmapped.fill(0);
        }
        Ok(())
    }

    pub fn check_readable(&self, address: u32, size: u64) -> Result<(), Error> {
        let (start, end) = (u64::from(address), u64::from(address).saturating_add(size));
        let overlap = |extent: &Extent| extent.range().end.min(end) - extent.range().start.max(start);
        let held: u64 = self.extents.overlapping(&(start..end)).iter().map(overlap).sum();
        if held == size { Ok(()) } else { Err(not_held(address, size)) }
    }

    pub fn read_word(&self, address: u32) -> Option<u32> {
        self.peek(address, 4).map(|bytes| bytes.first_chunk().map_or(0, |word| u32::from_le_bytes(*word)))
    }
}

/// These methods serve the engines.
impl Memory {
    /// Returns an epoch that is renewed whenever any guest byte may have moved in the host's memory.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn epoch(&self) -> Epoch {
        self.extents.epoch()
    }

    /// The mapped bytes from an accessible address on. They are fewer than `size` only if the rest are zero.
    pub(crate) fn peek(&self, address: u32, size: u32) -> Option<&[u8]> {
        let (index, offset) = self.extents.find(address, size.into())?;
        Some(self.extents.get(index).bytes().get(offset..).unwrap_or_default())
    }

    /// The bytes of one access, mapped if need be. It returns `None` outside every buffer.
    pub(crate) fn touch(&mut self, address: u32, size: u32) -> Option<io::Result<&mut [u8]>> {
        let as_before = self.extents.find_in(self.last_touched, address, size.into());
        let (index, offset) = as_before.or_else(|| self.extents.find(address, size.into()))?;
        self.last_touched = index;
        Some(self.extents.mapped_to(index, offset + size as usize).map(|bytes| &mut bytes[offset..]))
    }

    /// The base and the mapped bytes of the extent around `address`. `hint` remembers which one it was last time.
    #[inline(always)]
    pub(crate) fn window(&self, address: u32, hint: &Cell<u32>) -> Option<(u32, &[u8])> {
        self.extents.window(address, hint)
    }

    #[inline(always)]
    pub(crate) fn window_mut(&mut self, address: u32, hint: &Cell<u32>) -> Option<(u32, &mut [u8])> {
        self.extents.window_mut(address, hint)
    }

    /// The bytes at several addresses at once. They must ascend, not overlap, and each be within an extent.
    pub(crate) fn pieces(&mut self, places: &[(u32, usize)]) -> io::Result<Vec<&mut [u8]>> {
        for &(address, size) in places {
            self.touch(address, size as u32).transpose()?;
        }
        Ok(self.extents.pieces(places))
    }

    /// Hints that all these bytes are about to be stored to.
    pub(crate) fn expect_stores(&self, address: u32, size: usize) {
        if let Some((index, offset)) = self.extents.find(address, size as u64) {
            self.extents.get(index).expect_stores(offset, size);
        }
    }

    /// The whole range of the extent around `address`.
    pub(crate) fn extent_at(&self, address: u32) -> Option<Range<u64>> {
        self.extents.find(address, 1).map(|(index, _)| self.extents.get(index).range())
    }

    /// What the host wrote into the extents that overlap `range`, each from its base.
    pub(crate) fn loaded_in(&self, range: &Range<u64>) -> impl Iterator<Item = &[u8]> + use<'_> {
        self.extents.overlapping(range).iter().map(Extent::loaded)
    }
}

fn not_held(address: u32, size: u64) -> Error {
    Error::new(format!("the {size} bytes at {address:#010x} are not all within buffers of global memory"))
}

fn out_of_host_memory(cause: io::Error) -> Error {
    Error::new(format!("the host has no room for the guest's memory: {cause}")).of_kind(ErrorKind::OutOfMemory)
}
