//! Validating hardware against the emulator.

mod chain;
mod device;
mod diff;
mod driver;
mod export;
mod lockstep;
mod log;
mod testgen;

pub use device::Device;
pub use diff::Diff;
pub use driver::{Driver, Records};
pub use export::Export;
pub use lockstep::{Lockstep, Stepped};
pub(crate) use log::LogWriter;
pub use testgen::{Case, Coverage, Recipe};
