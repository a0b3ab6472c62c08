//! Where the bytes of a buffer and of its sub-buffers are kept.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use ventus_base::Error;
use ventus_device::Device;
use ventus_device::raw::{self, Placement};

use super::buffer::Buffer;
use super::place::Place;
use crate::boundary::{HostPointer, Ref};
use crate::gpu::Gpu;

pub struct Storage {
    pub address: u32,
    size: usize,
    /// Under `CL_MEM_USE_HOST_PTR` the bytes live here, and the device's are only a copy that is made for each launch.
    pub lent: Option<HostPointer>,
    /// Maps of any other buffer lead here. It lasts as long as the buffer, so that each map gives the same address.
    mirror: OnceLock<MmapRaw>,
}

impl Storage {
    /// Messages call it by its number among the buffers that the process has made.
    pub fn new(size: usize, lent: Option<HostPointer>) -> Result<Self, Error> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let name = format!("buffer {}", NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
        let gpu = Gpu::get();
        let address = raw::allocate(&mut gpu.device(), &name, (size + gpu.padding) as u64, Placement::Guarded)?;
        Ok(Self { address, size, lent, mirror: OnceLock::new() })
    }

    pub fn place(&self) -> Place {
        self.lent.map_or(Place::Device(self.address), Place::Host)
    }

    /// The memory that a map shows.
    pub fn host_view(&self) -> std::io::Result<HostPointer> {
        if let Some(lent) = self.lent {
            return Ok(lent);
        }
        let mirror = match self.mirror.get() {
            Some(mirror) => mirror,
            None => {
                let made = MmapOptions::new().len(self.size).map_anon()?;
                self.mirror.get_or_init(|| made.into())
            }
        };
        // SAFETY: the mapping is writable, and every command that uses the pointer holds the buffer.
        Ok(unsafe { HostPointer::new(mirror.as_mut_ptr()) })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        raw::free(&mut Gpu::get().device(), self.address).expect("the buffer has not been freed before");
    }
}

/// Brings those of the buffers that live in the program's memory to the device for a launch, and back after it.
pub fn with_host_buffers<T>(
    buffers: &[Ref<Buffer>],
    device: &mut Device,
    launch: impl FnOnce(&mut Device) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut lent = Vec::new();
    for buffer in buffers {
        if let Place::Host(pointer) = buffer.place() {
            buffer.place().copy_to(Place::Device(buffer.address()), buffer.size, device)?;
            lent.push((buffer, pointer));
        }
    }
    let result = launch(device);
    // Memory that the kernel has not changed may be read-only, or be lent to another of these buffers too.
    let mut changed = Vec::new();
    for (buffer, pointer) in lent {
        if pointer.with_bytes(buffer.size, |bytes| raw::differs(device, buffer.address(), bytes))? {
            changed.push(buffer);
        }
    }
    for buffer in changed {
        Place::Device(buffer.address()).copy_to(buffer.place(), buffer.size, device)?;
    }
    result
}
