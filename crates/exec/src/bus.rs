//! The memory that a warp sees: its group's local memory and the global buffers.

use std::cell::Cell;
use std::ops::{Deref, Range};

use crate::memory::{Draft, LocalMemory, Memory};
use crate::stop::BusError;
use ventus_isa::{LOCAL_WINDOW, Width};

/// Loads and stores, which must be naturally aligned.
pub trait Bus {
    fn load(&mut self, address: u32, width: Width) -> Result<u32, BusError>;
    fn store(&mut self, address: u32, width: Width, value: u32) -> Result<(), BusError>;
}

/// Global memory itself, or a thread's draft of it.
pub(super) enum Global<'a> {
    Real(&'a mut Memory),
    Draft(&'a Memory, &'a mut Draft),
}

impl Deref for Global<'_> {
    type Target = Memory;

    #[inline(always)]
    fn deref(&self) -> &Memory {
        match self {
            Self::Real(memory) => memory,
            Self::Draft(memory, _) => memory,
        }
    }
}

impl Global<'_> {
    pub fn draft(&self) -> Option<&Draft> {
        match self {
            Self::Real(_) => None,
            Self::Draft(_, draft) => Some(draft),
        }
    }

    /// Reads a byte without adding it to a draft's read set. It returns `None` outside every buffer.
    pub fn peek_byte(&self, address: u32) -> Option<u8> {
        let drafted = self.draft().and_then(|draft| draft.written_byte(address));
        drafted.or_else(|| self.peek(address, 1).map(|bytes| bytes.first().copied().unwrap_or(0)))
    }
}

pub(super) struct Spaces<'a> {
    pub global: Global<'a>,
    pub local: &'a mut LocalMemory,
    /// A range of addresses that covers every word that has been decoded.
    pub code: Range<u64>,
    /// The words in that span that `store` has written.
    stores_into_code: &'a mut Vec<u32>,
}

impl<'a> Spaces<'a> {
    #[inline(always)]
    pub fn new(
        global: &'a mut Global,
        local: &'a mut LocalMemory,
        code: &Range<u64>,
        stores: &'a mut Vec<u32>,
    ) -> Self {
        let global = match global {
            Global::Real(memory) => Global::Real(memory),
            Global::Draft(memory, draft) => Global::Draft(memory, draft),
        };
        Self { global, local, code: code.clone(), stores_into_code: stores }
    }

    /// Returns the base and the bytes of some memory around `address` that is ready to be read.
    #[inline(always)]
    pub fn readable(&mut self, address: u32, hint: &Cell<u32>) -> Option<(u32, &[u8])> {
        match &mut self.global {
            _ if LOCAL_WINDOW.contains(&address) => self.local.window(address).map(|(base, bytes)| (base, &*bytes)),
            Global::Real(memory) => memory.window(address, hint),
            Global::Draft(memory, draft) => draft.window(memory, address),
        }
    }

    /// Returns the base and the bytes of some memory around `address` that is ready to be written.
    #[inline(always)]
    pub fn writable(&mut self, address: u32, hint: &Cell<u32>) -> Option<(u32, &mut [u8])> {
        match &mut self.global {
            _ if LOCAL_WINDOW.contains(&address) => self.local.window(address),
            Global::Real(memory) => memory.window_mut(address, hint),
            Global::Draft(..) => None,
        }
    }
}

impl Bus for Spaces<'_> {
    fn load(&mut self, address: u32, width: Width) -> Result<u32, BusError> {
        let bytes = match &mut self.global {
            _ if LOCAL_WINDOW.contains(&address) => self.local.touch(address).ok_or(BusError::HostIsFull)?,
            Global::Real(memory) => touch(memory, address, width)?,
            Global::Draft(memory, draft) => return draft.load(memory, address, width),
        };
        width.read(bytes).ok_or(BusError::Unmapped)
    }

    fn store(&mut self, address: u32, width: Width, value: u32) -> Result<(), BusError> {
        if self.code.contains(&address.into()) {
            self.stores_into_code.push(address & !3);
        }
        let bytes = match &mut self.global {
            _ if LOCAL_WINDOW.contains(&address) => self.local.touch(address).ok_or(BusError::HostIsFull)?,
            Global::Real(memory) => touch(memory, address, width)?,
            Global::Draft(memory, draft) => return draft.store(memory, address, width, value),
        };
        width.write(bytes, value).ok_or(BusError::Unmapped)
    }
}

fn touch(memory: &mut Memory, address: u32, width: Width) -> Result<&mut [u8], BusError> {
    memory.touch(address, width.bytes()).ok_or(BusError::Unmapped)?.map_err(|_| BusError::HostIsFull)
}
