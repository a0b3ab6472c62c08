//! A bit-exact, cycle-level emulator of the Ventus RISC-V GPGPU.

mod error;
#[doc(hidden)]
pub mod files;

pub use error::Error;
