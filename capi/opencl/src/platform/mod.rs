//! The platform, its one device, and contexts on that.

pub mod context;
pub mod device;
pub mod device_info;

use std::ffi::{c_char, c_void};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::boundary::entries::FromC;
use crate::boundary::{In, Info, Out, Result, address_of, require};
use crate::dispatch::DISPATCH;
use crate::gpu::Gpu;

const VENDOR: &str = "ventus-emu";
const PROFILE: &str = "FULL_PROFILE";
const VERSION: &str = concat!("OpenCL 3.0 ventus-emu ", env!("CARGO_PKG_VERSION"));
const NUMERIC_VERSION: cl_version = version(3, 0);
const EXTENSION: &str = "cl_khr_icd";

static PLATFORM: &cl_icd_dispatch = &DISPATCH;

const fn version(major: u32, minor: u32) -> cl_version {
    (major << CL_VERSION_MINOR_BITS | minor) << CL_VERSION_PATCH_BITS
}

/// A handle that names this platform. A null one does too.
pub struct PlatformId;

impl PlatformId {
    fn handle() -> cl_platform_id {
        address_of(&PLATFORM)
    }
}

impl FromC<cl_platform_id> for PlatformId {
    unsafe fn from_c(handle: cl_platform_id) -> Result<Self> {
        require(handle.is_null() || handle == Self::handle(), CL_INVALID_PLATFORM).map(|()| Self)
    }
}

/// Answers a call that lists platforms or devices, of which there is one or none.
fn list_one(found: Result<*mut c_void>, room: cl_uint, ids: Out<*mut c_void>, count: Out<cl_uint>) -> Result {
    require(if ids.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
    count.put(found.is_ok().into());
    ids.put(found?);
    Ok(())
}

pub fn get_ids(room: cl_uint, ids: Out<cl_platform_id>, count: Out<cl_uint>) -> Result {
    let found = if Gpu::can_start() { Ok(PlatformId::handle()) } else { Err(CL_PLATFORM_NOT_FOUND_KHR) };
    list_one(found, room, ids, count)
}

pub fn get_info(_: PlatformId, name: cl_platform_info) -> Result<Info> {
    Ok(match name {
        CL_PLATFORM_PROFILE => Info::text(PROFILE),
        CL_PLATFORM_VERSION => Info::text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Info::uint(NUMERIC_VERSION),
        CL_PLATFORM_NAME => Info::text("Ventus emulator"),
        CL_PLATFORM_VENDOR => Info::text(VENDOR),
        CL_PLATFORM_EXTENSIONS => Info::text(EXTENSION),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::versioned([(EXTENSION, version(1, 0))]),
        // Simulated time cannot be kept in step with the host's, and 0 says so.
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::ulong(0),
        CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("VENTUS"),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub unsafe extern "C" fn function_address(name: *const c_char) -> *mut c_void {
    // SAFETY: the argument is the program's.
    let name = unsafe { In::from_c(name) }.ok().and_then(In::string).unwrap_or_default();
    let function = match &name[..] {
        b"clIcdGetPlatformIDsKHR" => DISPATCH.clGetPlatformIDs.map(|function| function as _),
        b"clGetPlatformInfo" => DISPATCH.clGetPlatformInfo.map(|function| function as _),
        b"clGetKernelSubGroupInfoKHR" => DISPATCH.clGetKernelSubGroupInfo.map(|function| function as _),
        _ => None,
    };
    function.unwrap_or(std::ptr::null_mut())
}

pub unsafe extern "C" fn function_address_for(platform: cl_platform_id, name: *const c_char) -> *mut c_void {
    if platform != PlatformId::handle() {
        return std::ptr::null_mut();
    }
    // SAFETY: the argument is the program's.
    unsafe { function_address(name) }
}
