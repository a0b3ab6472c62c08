//! A map from word addresses that is an array near the start of the code.

use std::collections::HashMap;

const NEAR_BYTES: u32 = 1 << 20;

pub(super) struct WordMap<T> {
    base: u32,
    near: Vec<Option<T>>,
    far: HashMap<u32, T>,
}

impl<T: Copy> WordMap<T> {
    pub fn around(address: u32) -> Self {
        Self { base: address & !(NEAR_BYTES - 1), near: Vec::new(), far: HashMap::new() }
    }

    /// Whether this address is in the part that is an array.
    pub fn is_around(&self, address: u32) -> bool {
        self.base == address & !(NEAR_BYTES - 1)
    }

    #[inline(always)]
    pub fn get(&self, address: u32) -> Option<&T> {
        match self.near.get(self.index(address)) {
            Some(entry) => entry.as_ref(),
            None => self.get_far(address),
        }
    }

    pub fn insert(&mut self, address: u32, value: T) {
        let index = self.index(address);
        if index < NEAR_BYTES as usize / 4 {
            self.near.resize(self.near.len().max(index + 1), None);
            self.near[index] = Some(value);
        } else {
            self.far.insert(address, value);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        let near =
            self.near.iter().zip(0..).filter_map(|(entry, index)| Some((self.base + 4 * index, entry.as_ref()?)));
        near.chain(self.far.iter().map(|(address, value)| (*address, value)))
    }

    /// Returns an empty map around the same address.
    pub fn blank<U: Copy>(&self) -> WordMap<U> {
        WordMap::around(self.base)
    }

    pub fn clear(&mut self) {
        self.near.clear();
        self.far.clear();
    }

    /// Returns an address's index in `near`. Rotating gives a misaligned address an index that is out of range.
    #[inline(always)]
    fn index(&self, address: u32) -> usize {
        address.wrapping_sub(self.base).rotate_right(2) as usize
    }

    #[cold]
    fn get_far(&self, address: u32) -> Option<&T> {
        self.far.get(&address)
    }
}
