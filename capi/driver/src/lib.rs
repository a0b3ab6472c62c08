//! The `vt_*` functions of upstream's driver, so that its PoCL runs kernels on ventus-emu.
//!
//! Each returns 0, or else prints why and returns -1. A pointer must be null or valid for what upstream's header says
//! of it. Handles are numbers, so a stale one is refused.

mod boundary;
mod devices;
mod journal;
mod settings;

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ventus_base::Error;
use ventus_device::raw::Config;
use ventus_exec::IMAGE;
use ventus_program::{DESCRIPTOR_VALUES, HEAP, MAX_BUFFER_BYTES};
use ventus_validate::DriverPort;

use boundary::{guarded, not_null};
use devices::Open;
use settings::Settings;

type Handle = *mut c_void;

unsafe extern "C" {
    fn fwrite(bytes: *const u8, size: usize, count: usize, stream: *mut c_void) -> usize;
}

fn on_device(device: Handle, call: impl FnOnce(&mut Open) -> Result<(), Error>) -> c_int {
    guarded(|| devices::with(device.addr(), call))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_dev_open(device: *mut Handle) -> c_int {
    guarded(|| {
        not_null(device)?;
        let handle = std::ptr::without_provenance_mut(devices::open(Settings::from_environment()?)?);
        // SAFETY: it is not null, and so is valid.
        unsafe { device.write(handle) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vt_dev_close(device: Handle) -> c_int {
    guarded(|| devices::close(device.addr()))
}

/// PoCL passes no device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_dev_caps(_device: *mut Handle, capability: u64, value: *mut u64) -> c_int {
    guarded(|| {
        not_null(value)?;
        let options = ventus_device::environment::options()?;
        let machine = Config::of(&options).machine.base();
        let answer = match capability {
            1 => machine.sms.into(),
            2 => machine.warps_per_sm.into(),
            3 => machine.lanes.into(),
            4 => machine.line_bytes.into(),
            5 => machine.local_memory_bytes.into(),
            6 => HEAP.start,
            7 => IMAGE.start,
            8 => machine.groups_per_sm.into(),
            _ => return Err(Error::new(format!("there is no capability {capability}"))),
        };
        // SAFETY: it is not null, and so is valid.
        unsafe { value.write(answer) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_buf_alloc(device: Handle, size: u64, address: *mut u64, _: c_int, _: u64, _: u64) -> c_int {
    on_device(device, |open| {
        not_null(address)?;
        let base = open.driver.port.allocate(size)?;
        // SAFETY: it is not null, and so is valid.
        unsafe { address.write(base.into()) };
        Ok(())
    })
}

/// Frees every buffer, as upstream's Spike back end does.
#[unsafe(no_mangle)]
pub extern "C" fn vt_buf_free(device: Handle, _: u64, _: *mut u64, _: u64, _: u64) -> c_int {
    on_device(device, |open| open.driver.port.free_all())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_one_buf_free(device: Handle, _: u64, address: *mut u64, _: u64, _: u64) -> c_int {
    on_device(device, |open| {
        not_null(address)?;
        // SAFETY: it is not null, and so is valid.
        let address = unsafe { address.read() };
        // PoCL frees buffers that it never made, such as that of a kernel with no arguments, and asserts success.
        drop(open.driver.port.free(address));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_copy_to_dev(
    device: Handle,
    address: u64,
    source: *const c_void,
    size: u64,
    _: u64,
    _: u64,
) -> c_int {
    on_device(device, |open| match size {
        0 => Ok(()),
        // PoCL fills a `__local` argument with zeros, but gives a size past the end of its source. Spike never reads that.
        _ if DriverPort::is_local(address, size) => open.driver.port.write(address, &vec![0; size as usize]),
        1..=MAX_BUFFER_BYTES => {
            not_null(source)?;
            // SAFETY: it is not null, and so is valid for `size` bytes.
            open.driver.port.write(address, unsafe { std::slice::from_raw_parts(source.cast(), size as usize) })
        }
        _ => Err(Error::new(format!("{size} bytes are more than the device has"))),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_copy_from_dev(
    device: Handle,
    address: u64,
    target: *mut c_void,
    size: u64,
    _: u64,
    _: u64,
) -> c_int {
    on_device(device, |open| {
        not_null(target)?;
        let bytes = open.driver.port.read(address, size)?;
        // SAFETY: it is not null, and so is valid for `size` bytes.
        unsafe { target.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_upload_kernel_file(device: Handle, path: *const c_char, _: c_int) -> c_int {
    on_device(device, |open| {
        not_null(path)?;
        // SAFETY: it is not null, and so is a C string.
        open.driver.port.load_program(Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes())))
    })
}

/// Upstream never said what these bytes are, and nothing calls it.
#[unsafe(no_mangle)]
pub extern "C" fn vt_upload_kernel_bytes(device: Handle, _: *const c_void, _: u64, _: c_int) -> c_int {
    on_device(device, |_| Err(Error::new("a program can be loaded only with vt_upload_kernel_file")))
}

/// Runs the launch to its end. Descriptors have grown without saying so, and only what all of them have is read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_start(device: Handle, descriptor: *const c_void, _: u64) -> c_int {
    on_device(device, |open| {
        not_null(descriptor)?;
        // SAFETY: it is not null, and so is a descriptor.
        open.launch(&unsafe { descriptor.cast::<[u64; DESCRIPTOR_VALUES]>().read_unaligned() })
    })
}

/// PoCL's timeout is no wall time, so it is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn vt_ready_wait(device: Handle, _: u64) -> c_int {
    on_device(device, |open| if open.has_failed { Err(Error::new("the last launch failed")) } else { Ok(()) })
}

/// Writes the JSON report of the launches so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vt_dump_perf(device: Handle, stream: *mut c_void) -> c_int {
    on_device(device, |_| {
        not_null(stream)?;
        let json = journal::to_json();
        // SAFETY: the stream is not null, and so is an open `FILE`.
        let written = unsafe { fwrite(json.as_ptr(), 1, json.len(), stream) };
        if written == json.len() { Ok(()) } else { Err(Error::new("the report cannot be written to the stream")) }
    })
}

/// Launches end within `vt_start`, so none is left.
#[unsafe(no_mangle)]
pub extern "C" fn vt_finish_all_kernel(device: Handle, _: *mut c_void) -> c_int {
    on_device(device, |_| Ok(()))
}

/// There are no page tables to make or free.
#[unsafe(no_mangle)]
pub extern "C" fn vt_root_mem_alloc(device: Handle, _: c_int) -> c_int {
    on_device(device, |_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn vt_root_mem_free(device: Handle, _: c_int) -> c_int {
    on_device(device, |_| Ok(()))
}

/// The context labels upstream's profiles of the host, which we do not make.
#[unsafe(no_mangle)]
pub extern "C" fn vt_set_perf_context(device: Handle, _: *const c_void) -> c_int {
    on_device(device, |_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn vt_clear_perf_context(device: Handle) -> c_int {
    on_device(device, |_| Ok(()))
}
