//! Buffers, and the commands that move their bytes.

pub mod buffer;
pub mod maps;
mod place;
pub mod rectangles;
mod storage;
pub mod transfers;

pub use storage::with_host_buffers;
