//! `--check`: looks at each instruction just before it runs, for faults that a lucky run would hide.

mod accesses;
mod across_lanes;
mod barriers;
mod checker;
mod diagnostics;
mod history;
mod inspection;
mod regions;
mod scalars;
mod shadow;
mod state;
mod values;

pub use checker::{Checker, Shadows};
pub use diagnostics::{CallStack, Names};
