//! The lock-step API. `include/ventus_lockstep.h` is generated from this crate, and its top gives the rules that hold
//! for every function.

mod boundary;
mod memory;
mod warps;

use std::ffi::{CString, c_char, c_int};

use ventus_program::DESCRIPTOR_VALUES;
use ventus_validate::Lockstep;

use boundary::{guarded, put, text};

/// A reference model: one memory, and at most one launch in progress.
pub struct Model {
    lockstep: Lockstep,
    error: CString,
    disassembly: CString,
    /// The last instruction that a step ran, with its pc.
    last: Option<(u32, ventus_isa::Instruction)>,
}

/// The launch in progress.
#[repr(C)]
pub struct Shape {
    /// They are numbered from 0, with x fastest.
    pub groups: u32,
    pub warps_per_group: u32,
    pub lanes: u32,
    pub start_pc: u32,
}

/// A model of `ventus-2025` with nothing loaded.
#[unsafe(no_mangle)]
pub extern "C" fn ventus_new() -> *mut Model {
    let Ok(Ok(lockstep)) = std::panic::catch_unwind(Lockstep::new) else { return std::ptr::null_mut() };
    Box::into_raw(Box::new(Model { lockstep, error: CString::default(), disassembly: CString::default(), last: None }))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_delete(model: *mut Model) {
    if !model.is_null() {
        // SAFETY: it came from `ventus_new`, and the caller gives it up.
        drop(unsafe { Box::from_raw(model) });
    }
}

/// Why the last call that failed did so. The text lasts until the next failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_error(model: *const Model) -> *const c_char {
    // SAFETY: it is null or valid.
    unsafe { model.as_ref() }.map_or(c"the model is a null pointer".as_ptr(), |model| model.error.as_ptr())
}

/// Chooses a preset or a machine file for the launches that follow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_use_machine(model: *mut Model, name: *const c_char) -> c_int {
    // SAFETY: each is null or valid.
    let (model, name) = unsafe { (model.as_mut(), text(name)) };
    guarded(model, |model| {
        model.lockstep.use_machine(&name?.to_string_lossy())?;
        Ok(0)
    })
}

/// Starts a `.metadata` dump, or the first launch of a `.toml` job. Any launch in progress is finished first, and
/// memory keeps what it holds, so dumps can be chained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_load(model: *mut Model, path: *const c_char) -> c_int {
    // SAFETY: each is null or valid.
    let (model, path) = unsafe { (model.as_mut(), text(path)) };
    guarded(model, |model| model.lockstep.load(path?.as_ref()).map(|()| 0))
}

/// Runs what is left of the launch, and starts the job's next. Returns 1 if there was one, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_next_launch(model: *mut Model) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| model.lockstep.next_launch().map(c_int::from))
}

/// Reads the ELF file that `ventus_start` runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_load_program(model: *mut Model, path: *const c_char) -> c_int {
    // SAFETY: each is null or valid.
    let (model, path) = unsafe { (model.as_mut(), text(path)) };
    guarded(model, |model| model.lockstep.port.load_program(path?.as_ref()).map(|()| 0))
}

/// Finishes any launch, and starts the one that upstream's driver describes. Twelve values are read: the kernel id,
/// the groups in x, y and z, lanes, warps, the metadata block's address, local bytes, private bytes, scalar registers,
/// vector registers, and the private memory's address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_start(model: *mut Model, descriptor: *const u64) -> c_int {
    // SAFETY: each is null or valid.
    let (model, descriptor) = unsafe { (model.as_mut(), descriptor.cast::<[u64; DESCRIPTOR_VALUES]>().as_ref()) };
    guarded(model, |model| model.lockstep.start(descriptor.ok_or_else(boundary::null)?).map(|()| 0))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_shape(model: *mut Model, shape: *mut Shape) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        let launch = model.lockstep.launch()?;
        let (groups, warps_per_group) = (launch.group_count(), launch.warps_per_group);
        // SAFETY: it is null or valid.
        unsafe { put(shape, Shape { groups, warps_per_group, lanes: launch.lanes, start_pc: launch.start_pc }) }
    })
}

/// Runs what is left of one group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_finish_group(model: *mut Model, group: u32) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| model.lockstep.finish_group(group).map(|()| 0))
}

/// Runs what is left of the launch, if there is one, and ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_finish(model: *mut Model) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| model.lockstep.finish().map(|()| 0))
}
