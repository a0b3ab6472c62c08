//! What every function needs between C and Rust.

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ventus_base::Error;
use ventus_isa::DefaultFloatMode;

use crate::Model;

/// What a call returns when it fails.
pub const VENTUS_ERROR: c_int = -1;

/// Keeps the host's float mode out of the call, and turns an error or a panic into a status and a text.
pub(crate) fn guarded(model: Option<&mut Model>, call: impl FnOnce(&mut Model) -> Result<c_int, Error>) -> c_int {
    let Some(model) = model else { return VENTUS_ERROR };
    let _float_mode = DefaultFloatMode::enter();
    let result = catch_unwind(AssertUnwindSafe(|| call(model)));
    result.unwrap_or_else(|_| Err(Error::new("this is a bug in ventus-emu"))).unwrap_or_else(|error| {
        model.error = c_string(&error.to_string());
        VENTUS_ERROR
    })
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

pub(crate) fn null() -> Error {
    Error::new("an argument is a null pointer")
}

/// `pointer` must be null or a C string that outlives the result.
pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a OsStr, Error> {
    // SAFETY: it is not null, and so is a C string.
    (!pointer.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes())).ok_or_else(null)
}

/// `pointer` must be null or writable.
pub(crate) unsafe fn put<T>(pointer: *mut T, value: T) -> Result<c_int, Error> {
    // SAFETY: it is not null, and so is writable.
    (!pointer.is_null()).then(|| unsafe { pointer.write(value) }).map(|()| 0).ok_or_else(null)
}
