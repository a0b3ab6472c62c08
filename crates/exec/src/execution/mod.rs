//! One launch in progress: its resident groups, its code and its counts. An engine decides which warp runs when.

mod core;
mod group;
mod hang;
#[cfg(target_arch = "x86_64")]
mod hosting;
mod interpreter;
mod lending;
mod probing;
mod shuffle;
mod state;
mod stepping;

pub use self::core::Execution;
pub use state::{Decoded, ExecutionState, Settings};
