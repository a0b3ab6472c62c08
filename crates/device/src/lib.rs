//! The [`Device`]: a machine with its global memory, its programs and whatever else lasts between launches.
//!
//! Every way of running a kernel is a client of it. `ventus-emu` publishes the types that are exported here; the module
//! [`raw`] is for the project's own crates, which also work with addresses, dumps and the engines' observers.

mod allocator;
mod choice;
mod options;

mod buffer;
mod fitting;
mod images;
mod module;
mod staging;

mod call;
mod in_progress;
mod step;

mod device;

mod conclusion;
mod running;

mod start;

pub mod environment;
pub mod raw;

pub use buffer::{Buffer, Data};
pub use call::{Argument, Call};
pub use device::Device;
pub use module::Module;
pub use options::Options;
pub use running::{Running, Status, Until};
pub use step::{Step, Stepped};
