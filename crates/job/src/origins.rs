//! Which words of a memory come from float arithmetic. Where no file and no signature gives a buffer's type, only those
//! can have been rounded, so only those may be compared within a tolerance.

use std::collections::HashMap;

const WORDS_IN_PAGE: usize = 1024;

/// Where the value in a word of memory comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// No kernel has written it.
    Unwritten,
    /// It is the result of an `f32` instruction, or was made from the bits of one, as math libraries make theirs.
    Float,
    Other,
}

/// The origin of each word of a memory.
#[derive(Default)]
pub struct Origins {
    pages: HashMap<u32, Box<[Origin; WORDS_IN_PAGE]>>,
}

impl Origins {
    /// The origin of the word that holds the byte at `address`.
    pub fn of(&self, address: u32) -> Origin {
        let (page, word) = page_and_word(address);
        self.pages.get(&page).map_or(Origin::Unwritten, |page| page[word])
    }

    pub fn has_floats(&self, address: u32, bytes: u64) -> bool {
        word_addresses(address, bytes).any(|address| self.of(address) == Origin::Float)
    }

    pub fn set(&mut self, address: u32, origin: Origin) {
        let (page, word) = page_and_word(address);
        self.pages.entry(page).or_insert_with(|| Box::new([Origin::Unwritten; WORDS_IN_PAGE]))[word] = origin;
    }

    pub fn forget(&mut self, address: u32, bytes: u64) {
        for address in word_addresses(address, bytes) {
            if self.of(address) != Origin::Unwritten {
                self.set(address, Origin::Unwritten);
            }
        }
    }
}

fn page_and_word(address: u32) -> (u32, usize) {
    let word = address / 4;
    (word / WORDS_IN_PAGE as u32, word as usize % WORDS_IN_PAGE)
}

fn word_addresses(address: u32, bytes: u64) -> impl Iterator<Item = u32> {
    (0..bytes).step_by(4).map(move |offset| address + offset as u32)
}
