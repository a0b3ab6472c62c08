//! A page of a draft. It is a copy of some global memory that marks which words were read and which were written.

use std::ops::Range;

use super::global::Memory;
use crate::lanes::lanes_in;
use ventus_isa::Width;

pub(super) const PAGE_BYTES: usize = 16 << 10;

/// A row is the 32 words whose marks share a `u32`.
const ROW_BYTES: usize = 128;
/// There is one row more than needed, because native code always marks two rows.
const ROWS: usize = PAGE_BYTES / ROW_BYTES + 1;

#[repr(C, align(64))]
pub(crate) struct Contents {
    pub bytes: [u8; PAGE_BYTES],
    /// The words that were read before they were written.
    pub read: [u32; ROWS],
    pub written: [u32; ROWS],
}

pub(crate) struct Page {
    pub base: u32,
    pub length: usize,
    pub contents: Box<Contents>,
    /// Until something is read, only the written words mean anything.
    filled: bool,
}

impl Default for Page {
    fn default() -> Self {
        let contents = Box::new(Contents { bytes: [0; PAGE_BYTES], read: [0; ROWS], written: [0; ROWS] });
        Self { base: 0, length: 0, contents, filled: false }
    }
}

impl Page {
    pub(super) fn restart(&mut self, base: u32, length: usize) {
        (self.base, self.length, self.filled) = (base, length, false);
        (self.contents.read, self.contents.written) = ([0; ROWS], [0; ROWS]);
    }

    #[inline]
    pub(super) fn holds(&self, address: u32) -> bool {
        (address.wrapping_sub(self.base) as usize) < self.length
    }

    pub fn is_filled(&self) -> bool {
        self.filled
    }

    /// Gives every word that has not been written its real value.
    pub(super) fn fill_from(&mut self, memory: &Memory) {
        // Reading first would map the host's page of zeros, and replacing that stops every thread.
        memory.expect_stores(self.base, self.length);
        let real = self.real(memory);
        let Contents { bytes, written, .. } = &mut *self.contents;
        copy_words(&mut bytes[..real.len()], real, |row| !written[row]);
        copy_words(&mut bytes[real.len()..self.length], &[0; PAGE_BYTES], |row| !written[real.len() / ROW_BYTES + row]);
        self.filled = true;
    }

    #[inline]
    pub(super) fn load(&mut self, address: u32, width: Width) -> Option<u32> {
        let (offset, row, mark) = self.place(address);
        self.contents.read[row] |= mark & !self.contents.written[row];
        width.read(&self.contents.bytes[offset..self.length])
    }

    /// A store to part of a word also reads it, because the whole word will be committed.
    #[inline]
    pub(super) fn store(&mut self, address: u32, width: Width, value: u32) -> Option<()> {
        if width != Width::U32 {
            self.load(address, width)?;
        }
        let (offset, row, mark) = self.place(address);
        self.contents.written[row] |= mark;
        width.write(&mut self.contents.bytes[offset..self.length], value)
    }

    pub(super) fn written_byte(&self, address: u32) -> Option<u8> {
        let (offset, row, mark) = self.holds(address).then(|| self.place(address))?;
        (self.contents.written[row] & mark != 0).then(|| self.contents.bytes[offset])
    }

    pub fn is_all_written(&self) -> bool {
        self.contents.written[..ROWS - 1] == [u32::MAX; ROWS - 1]
    }

    pub fn wrote_in(&self, range: &Range<u64>) -> bool {
        let (start, end) = (u64::from(self.base), u64::from(self.base) + self.length as u64);
        (range.start.max(start)..range.end.min(end)).step_by(4).any(|at| self.written_byte(at as u32).is_some())
    }

    /// Whether this page gave a new value to a word that `reader` has read, or to any word if there is no reader.
    pub fn changes(&self, memory: &Memory, reader: Option<&Self>) -> bool {
        let real = self.real(memory);
        let differs = |offset: usize| self.contents.bytes[offset] != real.get(offset).copied().unwrap_or(0);
        self.contents.written.iter().enumerate().any(|(row, written)| {
            let words = written & reader.map_or(u32::MAX, |reader| reader.contents.read[row]);
            lanes_in(words).map(|word| row * ROW_BYTES + 4 * word).any(|at| (at..self.length.min(at + 4)).any(differs))
        })
    }

    /// Takes on the stores of a later batch.
    pub fn overwrite_with(&mut self, later: &Self) {
        later.store_into(&mut self.contents.bytes[..self.length]);
        for (written, more) in self.contents.written.iter_mut().zip(later.contents.written) {
            *written |= more;
        }
    }

    pub fn store_into(&self, target: &mut [u8]) {
        copy_words(target, &self.contents.bytes, |row| self.contents.written[row]);
    }

    /// Returns the page's real bytes as far as the host has mapped them, which is whole rows or all. The rest are zero.
    fn real<'a>(&self, memory: &'a Memory) -> &'a [u8] {
        let mapped = memory.peek(self.base, 1).unwrap_or_default();
        &mapped[..mapped.len().min(self.length)]
    }

    /// The offset of an address, and the row and bit of its marks.
    #[inline]
    fn place(&self, address: u32) -> (usize, usize, u32) {
        let offset = (address - self.base) as usize;
        (offset, offset / ROW_BYTES, 1 << (offset / 4 % 32))
    }
}

fn copy_words(target: &mut [u8], source: &[u8], words_of_row: impl Fn(usize) -> u32) {
    for (row, (to, from)) in target.chunks_mut(ROW_BYTES).zip(source.chunks(ROW_BYTES)).enumerate() {
        match words_of_row(row) {
            0 => {}
            u32::MAX if to.len() == ROW_BYTES => to[..ROW_BYTES].copy_from_slice(&from[..ROW_BYTES]),
            words => {
                let length = to.len();
                for start in lanes_in(words).map(|word| 4 * word).filter(|&start| start < length) {
                    // An extent can end within a word.
                    match to[start..].first_chunk_mut::<4>() {
                        Some(word) => word.copy_from_slice(&from[start..start + 4]),
                        None => to[start..].copy_from_slice(&from[start..length]),
                    }
                }
            }
        }
    }
}
