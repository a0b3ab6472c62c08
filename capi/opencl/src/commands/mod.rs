//! Queues, their commands, and the events that order them.
//!
//! There is no thread for the device. A command runs as soon as nothing holds it back: within the call that enqueues
//! it, or within the one that ends the last event that it waits for.

mod callbacks;
pub mod event;
pub mod markers;
pub mod queue;
mod schedule;

pub use schedule::{Command, Events};
