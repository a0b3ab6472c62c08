//! Copies bytes between any two places.

use ventus_base::Error;
use ventus_device::{Device, raw};

use crate::boundary::HostPointer;
use crate::gpu::Gpu;

/// A copy within the device goes through the host in pieces of this size.
pub const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Place {
    Host(HostPointer),
    Device(u32),
}

impl Place {
    pub fn offset(self, bytes: usize) -> Self {
        match self {
            Self::Host(pointer) => Self::Host(pointer.offset(bytes)),
            Self::Device(address) => Self::Device(address + bytes as u32),
        }
    }

    pub fn write(self, bytes: &[u8], device: &mut Device) -> Result<(), Error> {
        match self {
            Self::Host(pointer) => pointer.with_bytes_mut(bytes.len(), |target| target.copy_from_slice(bytes)),
            Self::Device(address) => raw::write(device, address, bytes)?,
        }
        Ok(())
    }

    pub fn copy_to(self, target: Self, length: usize, device: &mut Device) -> Result<(), Error> {
        match (self, target) {
            (Self::Host(source), Self::Host(target)) => source.copy_to(target, length),
            (Self::Host(source), Self::Device(_)) => source.with_bytes(length, |bytes| target.write(bytes, device))?,
            (Self::Device(source), Self::Host(target)) => {
                target.with_bytes_mut(length, |bytes| raw::memory(device).read_into(source, bytes))?;
            }
            (Self::Device(source), Self::Device(_)) => {
                for start in (0..length).step_by(PIECE_BYTES) {
                    let size = PIECE_BYTES.min(length - start);
                    let piece = raw::memory(device).read(source + start as u32, size as u64)?;
                    target.offset(start).write(&piece, device)?;
                }
            }
        }
        Ok(())
    }
}

/// The timing model has no link to a host, so a transfer is taken to go as fast as memory can take its lines.
pub fn transfer_cycles(bytes: usize) -> u64 {
    let machine = Gpu::get().machine();
    (bytes as u64).div_ceil(machine.line_bytes.into()) * u64::from(machine.memory_interval)
}
