//! Memory as the log has left it: each byte's value if it is known, and each word's last store.

use std::collections::BTreeMap;

use ventus_exec::{Bus, BusError, LOCAL_WINDOW};
use ventus_isa::Width;

const PAGE_BYTES: usize = 1024;

/// Each group's local memory and each warp's private memory are their own, wherever the hardware puts them, so it shows
/// if they overlap there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Global,
    /// An RTL log does not name groups, but those on one SM have different bases.
    Local {
        sm: u32,
        base: Option<u32>,
    },
    Private {
        warp: u64,
    },
}

#[derive(Debug, Clone, Copy, Default)]
pub struct LastStore {
    pub line: u64,
    pub pc: u32,
    /// The word that it replaced.
    pub replaced: Option<u32>,
}

#[derive(Default)]
pub struct Shadow {
    pages: BTreeMap<(Space, u32), Page>,
}

struct Page {
    bytes: Box<[Option<u8>; PAGE_BYTES]>,
    /// The last store to each word. It is empty until a kernel stores to the page.
    stores: Vec<LastStore>,
}

impl Shadow {
    /// Records what the host writes.
    pub fn fill(&mut self, mut address: u32, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (page, offset) = self.page_mut(Space::Global, address);
            let (now, rest) = bytes.split_at(bytes.len().min(PAGE_BYTES - offset));
            for (target, &byte) in page.bytes[offset..].iter_mut().zip(now) {
                *target = Some(byte);
            }
            for store in page.stores.iter_mut().skip(offset / 4).take(now.len() / 4) {
                store.line = 0;
            }
            (address, bytes) = (address.wrapping_add(now.len() as u32), rest);
        }
    }

    /// Loads a value. It returns `None` if any of its bytes is unknown.
    pub fn load(&self, space: Space, address: u32, width: Width) -> Option<u32> {
        let (key, offset) = split(space, address);
        let known = self.pages.get(&key)?.bytes.get(offset..offset + width.bytes() as usize)?;
        let mut bytes = [0; 4];
        for (byte, known) in bytes.iter_mut().zip(known) {
            *byte = (*known)?;
        }
        width.read(&bytes)
    }

    pub fn code_word(&self, pc: u32) -> Option<u32> {
        if pc.is_multiple_of(4) { self.load(Space::Global, pc, Width::U32) } else { None }
    }

    /// A `value` of `None` makes the bytes unknown.
    pub fn store(&mut self, space: Space, address: u32, width: Width, value: Option<u32>, store: LastStore) {
        let store = LastStore { replaced: self.load(space, address & !3, Width::U32), ..store };
        let (page, offset) = self.page_mut(space, address);
        for (index, byte) in page.bytes.iter_mut().skip(offset).take(width.bytes() as usize).enumerate() {
            *byte = value.map(|value| value.to_le_bytes()[index]);
        }
        page.stores.resize(PAGE_BYTES / 4, LastStore::default());
        page.stores[offset / 4] = store;
    }

    pub fn last_store(&self, space: Space, address: u32) -> Option<LastStore> {
        let (key, offset) = split(space, address);
        self.pages.get(&key)?.stores.get(offset / 4).copied().filter(|store| store.line > 0)
    }

    pub fn forget(&mut self, space: Space) {
        while let Some((&key, _)) = self.pages.range((space, 0)..=(space, u32::MAX)).next() {
            self.pages.remove(&key);
        }
    }

    pub fn keep_only_global(&mut self) {
        self.pages.split_off(&(Space::Local { sm: 0, base: None }, 0));
    }

    fn page_mut(&mut self, space: Space, address: u32) -> (&mut Page, usize) {
        let (key, offset) = split(space, address);
        let unknown = || Page { bytes: Box::new([None; PAGE_BYTES]), stores: Vec::new() };
        (self.pages.entry(key).or_insert_with(unknown), offset)
    }
}

fn split(space: Space, address: u32) -> ((Space, u32), usize) {
    ((space, address / PAGE_BYTES as u32), address as usize % PAGE_BYTES)
}

/// The spaces that one instruction's addresses lead to.
#[derive(Clone, Copy)]
pub struct Route {
    pub local: Space,
    pub elsewhere: Space,
}

impl Route {
    pub fn space_of(self, address: u32) -> Space {
        if LOCAL_WINDOW.contains(&address) { self.local } else { self.elsewhere }
    }
}

/// Memory for one instruction. Unknown bytes read as zero, and stores are seen only by its own later lanes, since the
/// log has yet to confirm them.
pub struct Tentative<'a> {
    pub shadow: &'a Shadow,
    pub route: Route,
    pub stored: Vec<(u32, u32)>,
}

impl Bus for Tentative<'_> {
    fn load(&mut self, address: u32, width: Width) -> Result<u32, BusError> {
        let own = self.stored.iter().rfind(|store| store.0 == address).map(|store| store.1);
        Ok(own.or_else(|| self.shadow.load(self.route.space_of(address), address, width)).unwrap_or(0))
    }

    fn store(&mut self, address: u32, _: Width, value: u32) -> Result<(), BusError> {
        self.stored.push((address, value));
        Ok(())
    }
}
