//! Random launches that are race-free and end, for running on hardware.

mod additions;
mod arithmetic;
mod case;
mod choices;
mod control;
mod coverage;
mod frame;
mod generator;
mod memory;
mod program;
mod recipe;
mod repertoire;
mod shrink;

pub use case::Case;
pub use coverage::Coverage;
pub use recipe::Recipe;
