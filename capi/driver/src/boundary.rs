//! What every function needs between C and Rust.

use std::ffi::c_int;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ventus_base::Error;
use ventus_isa::DefaultFloatMode;

pub fn tell(label: &str, message: &str) {
    let _ = writeln!(std::io::stderr(), "ventus-emu: {label}: {message}");
}

/// Keeps the host's float mode out of the call, and turns an error or a panic into a message and a status.
pub fn guarded(call: impl FnOnce() -> Result<(), Error>) -> c_int {
    let _float_mode = DefaultFloatMode::enter();
    let result =
        catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(Error::new("this is a bug in ventus-emu")));
    result.inspect_err(|error| tell("error", &error.to_string())).map_or(-1, |()| 0)
}

/// A panic has already been reported as an error, so the lock that it poisoned is taken all the same.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn not_null<T>(pointer: *const T) -> Result<(), Error> {
    if pointer.is_null() { Err(Error::new("an argument is a null pointer")) } else { Ok(()) }
}
