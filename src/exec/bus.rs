//! The memory that a warp sees: its group's local memory and the global buffers.

use std::cell::Cell;
use std::ops::Range;

use super::local::{LOCAL_WINDOW, LocalMemory};
use super::memory::Memory;
use crate::isa::Width;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BusError {
    Unmapped,
    HostIsFull,
}

/// Naturally aligned accesses.
pub trait Bus {
    fn load(&mut self, address: u32, width: Width) -> Result<u32, BusError>;
    fn store(&mut self, address: u32, width: Width, value: u32) -> Result<(), BusError>;
}

pub(super) struct Spaces<'a> {
    pub global: &'a mut Memory,
    pub local: &'a mut LocalMemory,
    /// Spans every word that has been decoded.
    pub code: Range<u64>,
    /// The words in that span that `store` has written.
    pub stores_into_code: &'a mut Vec<u32>,
}

impl Spaces<'_> {
    /// The base and the bytes of some memory around `address` that is ready for use.
    #[inline(always)]
    pub fn window(&mut self, address: u32, hint: &Cell<u32>) -> Option<(u32, &mut [u8])> {
        if LOCAL_WINDOW.contains(&address) { self.local.window(address) } else { self.global.window(address, hint) }
    }

    fn touch(&mut self, address: u32, width: Width) -> Result<&mut [u8], BusError> {
        if LOCAL_WINDOW.contains(&address) {
            self.local.touch(address).ok_or(BusError::HostIsFull)
        } else {
            self.global.touch(address, width.bytes()).ok_or(BusError::Unmapped)?.map_err(|_| BusError::HostIsFull)
        }
    }
}

impl Bus for Spaces<'_> {
    fn load(&mut self, address: u32, width: Width) -> Result<u32, BusError> {
        width.read(self.touch(address, width)?).ok_or(BusError::Unmapped)
    }

    fn store(&mut self, address: u32, width: Width, value: u32) -> Result<(), BusError> {
        if self.code.contains(&address.into()) {
            self.stores_into_code.push(address & !3);
        }
        width.write(self.touch(address, width)?, value).ok_or(BusError::Unmapped)
    }
}
