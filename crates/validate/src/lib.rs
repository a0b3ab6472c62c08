//! Validating hardware against the emulator.

mod chain;
mod diff;
mod driver;
mod driver_port;
mod export;
mod lockstep;
mod testgen;

pub use diff::Diff;
pub use driver::{Driver, Records};
pub use driver_port::DriverPort;
pub use export::Export;
pub use lockstep::Lockstep;
pub use testgen::{Case, Coverage, Recipe};
