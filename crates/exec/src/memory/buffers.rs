//! The name, role and extent of each buffer in global memory, so that messages and profiles can speak of them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What a buffer is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The user's data.
    Data,
    /// A segment of a program.
    Program,
    Arguments,
    Metadata,
    Private,
    Print,
}

impl Role {
    /// What messages call such a buffer when it has no name of its own.
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "a buffer",
            Self::Program => "the code",
            Self::Arguments => "the arguments",
            Self::Metadata => "the metadata block",
            Self::Private => "the private memory",
            Self::Print => "the printf buffer",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buffer {
    pub name: String,
    pub role: Role,
    pub base: u32,
    pub size: u32,
    /// A buffer that was made later has a higher number.
    pub serial: u64,
}

impl Buffer {
    pub fn range(&self) -> Range<u64> {
        self.base.into()..u64::from(self.base) + u64::from(self.size)
    }
}

/// The table of buffers. A clone costs nothing, so an observer can keep one through a launch however many buffers there
/// are.
#[derive(Debug, Clone, Default)]
pub struct Buffers {
    by_base_and_size: Arc<BTreeMap<(u32, u32), Buffer>>,
    next_serial: u64,
    /// Only the buffers of a chain of dumps overlap. Until two do, a search need look only at an address's neighbours.
    may_overlap: bool,
}

impl Buffers {
    /// Adds a buffer, which replaces any that starts at the same address and is no larger.
    pub(super) fn insert(&mut self, role: Role, name: String, base: u32, size: u32) {
        let replaced: Vec<_> = self.by_base_and_size.range((base, 0)..=(base, size)).map(|(key, _)| *key).collect();
        for key in replaced {
            Arc::make_mut(&mut self.by_base_and_size).remove(&key);
        }
        let buffer = Buffer { name, role, base, size, serial: self.next_serial };
        let overlaps = |other: &Buffer| other.range().start < buffer.range().end && other.range().end > base.into();
        self.may_overlap = self.may_overlap || self.neighbours(base).any(overlaps);
        self.next_serial += 1;
        Arc::make_mut(&mut self.by_base_and_size).insert((base, size), buffer);
    }

    /// Removes the buffers that lie wholly within `range`, and returns them from the oldest on.
    pub(super) fn remove_within(&mut self, range: &Range<u64>) -> Vec<Buffer> {
        let candidates = self.by_base_and_size.range((range.start as u32, 0)..).map(|(_, buffer)| buffer);
        let mut within: Vec<_> = candidates
            .take_while(|buffer| buffer.range().start < range.end)
            .filter(|buffer| buffer.range().end <= range.end)
            .cloned()
            .collect();
        for buffer in &within {
            Arc::make_mut(&mut self.by_base_and_size).remove(&(buffer.base, buffer.size));
        }
        within.sort_by_key(|buffer| buffer.serial);
        within
    }

    /// Lists all the buffers from the oldest on.
    pub fn all(&self) -> Vec<&Buffer> {
        let mut all: Vec<_> = self.by_base_and_size.values().collect();
        all.sort_by_key(|buffer| buffer.serial);
        all
    }

    /// The largest buffer that starts at `base`.
    pub fn starting_at(&self, base: u32) -> Option<&Buffer> {
        self.by_base_and_size.range((base, 0)..=(base, u32::MAX)).next_back().map(|(_, buffer)| buffer)
    }

    /// The buffers that may be the nearest to an address or hold it, from the oldest on.
    pub fn around(&self, address: u32) -> Vec<&Buffer> {
        if self.may_overlap {
            return self.all();
        }
        let mut neighbours: Vec<_> = self.neighbours(address).collect();
        neighbours.sort_by_key(|buffer| buffer.serial);
        neighbours
    }

    /// The last buffer that starts at or below an address, and the first that starts above it.
    fn neighbours(&self, address: u32) -> impl Iterator<Item = &Buffer> {
        let below = self.by_base_and_size.range(..=(address, u32::MAX)).next_back();
        let above = self.by_base_and_size.range((address, u32::MAX)..).next();
        below.into_iter().chain(above).map(|(_, buffer)| buffer)
    }
}
