//! What every layer of `ventus-emu` shares: the error type, and the reading and writing of users' files.

mod error;
pub mod files;
pub mod output;
pub mod temporary;

pub use error::{Error, ErrorKind};
