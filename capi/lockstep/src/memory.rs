//! Global memory.

use std::ffi::{c_int, c_void};

use crate::Model;
use crate::boundary::{guarded, null, put};

/// Makes a zeroed buffer, where upstream's Spike would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_allocate(model: *mut Model, bytes: u64, address: *mut u32) -> c_int {
    // SAFETY: each is null or valid.
    unsafe { guarded(model.as_mut(), |model| put(address, model.lockstep.port.allocate(bytes)?)) }
}

/// Frees a buffer that `ventus_allocate` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_free(model: *mut Model, address: u32) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| model.lockstep.port.free(address.into()).map(|()| 0))
}

/// Copies out of global memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_read_memory(model: *mut Model, address: u32, target: *mut c_void, bytes: u32) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        let contents = model.lockstep.port.read(address.into(), bytes.into())?;
        let target = std::ptr::NonNull::new(target.cast::<u8>()).ok_or_else(null)?;
        // SAFETY: it is not null, and so is valid for that many bytes.
        unsafe { target.as_ptr().copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(0)
    })
}

/// Copies into one buffer. What goes to a local address is there for each group of the next `ventus_start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_write_memory(
    model: *mut Model,
    address: u32,
    source: *const c_void,
    bytes: u32,
) -> c_int {
    // SAFETY: each is null or valid, the source for that many bytes.
    let (model, source) =
        unsafe { (model.as_mut(), std::ptr::slice_from_raw_parts(source.cast::<u8>(), bytes as usize).as_ref()) };
    guarded(model, |model| model.lockstep.port.write(address.into(), source.ok_or_else(null)?).map(|()| 0))
}
