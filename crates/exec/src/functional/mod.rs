//! The functional engine: groups in index order, and their warps in turns.

mod engine;
mod threads;
mod turns;

pub use engine::{Compiled, Functional, Pause};
pub use threads::HostThreads;
