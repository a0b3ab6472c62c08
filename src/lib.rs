//! A bit-exact, cycle-level emulator of the Ventus RISC-V GPGPU.

mod error;
#[doc(hidden)]
pub mod exec;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod isa;
#[doc(hidden)]
pub mod machine;

pub use error::Error;
