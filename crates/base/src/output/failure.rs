//! The message for an output that cannot be written.

use std::io;
use std::path::Path;

use crate::Error;

/// The error for an output that the system refused, in the system's words.
pub fn unwritable(path: &Path, cause: &io::Error) -> Error {
    let cause = cause.to_string();
    let words = cause.split(" (os error").next().unwrap_or_default();
    Error::in_file(path, format!("cannot be written: {words}"))
}
