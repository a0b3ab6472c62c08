//! An OpenCL 3.0 platform whose one device is the emulator. `docs/applications.md` describes it.
//!
//! A program reaches it through an ICD loader, which finds the three symbols below and then calls the table in
//! `dispatch`. Each function of that table is plain Rust, with a `Result`; `boundary` makes a C function of it.

mod boundary;
mod commands;
mod dispatch;
mod gpu;
mod memory;
mod platform;
mod programs;

use std::ffi::{c_char, c_void};

use opencl_sys::{cl_int, cl_platform_id, cl_platform_info, cl_uint};

use dispatch::DISPATCH;

const FILLED: &str = "every slot has a function";

/// # Safety
/// The arguments must be as `cl_khr_icd` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    ids: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the caller's promise is the one that the table's function needs.
    unsafe { DISPATCH.clGetPlatformIDs.expect(FILLED)(room, ids, count) }
}

/// # Safety
/// The arguments must be as OpenCL says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: cl_platform_id,
    name: cl_platform_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the caller's promise is the one that the table's function needs.
    unsafe { DISPATCH.clGetPlatformInfo.expect(FILLED)(platform, name, room, value, size) }
}

/// # Safety
/// The name must be a C string, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's promise is the one that the table's function needs.
    unsafe { DISPATCH.clGetExtensionFunctionAddress.expect(FILLED)(name) }
}
