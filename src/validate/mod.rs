//! Validating hardware against the emulator.

mod export;

pub use export::Export;
