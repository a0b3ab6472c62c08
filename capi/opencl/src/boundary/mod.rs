//! What lies between C and Rust: entry points, handles, the program's pointers and the answers to its queries.

pub mod entries;
mod handles;
mod info;
mod pointers;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl_sys::cl_int;

pub use handles::{Object, Ref, Shared, address_of, release, retain};
pub use info::Info;
pub use pointers::{Destructors, HostPointer, In, Out};

/// The error is one of OpenCL's negative codes.
pub type Result<T = ()> = std::result::Result<T, cl_int>;

pub fn require(holds: bool, otherwise: cl_int) -> Result {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// A panic has already been returned as an error, so the lock that it poisoned is taken all the same.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn tell_error(message: &str) {
    let _ = writeln!(std::io::stderr(), "ventus-emu: error: {message}");
}
