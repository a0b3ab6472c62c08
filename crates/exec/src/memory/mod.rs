//! The guest's memories: global memory, a group's local memory, and a thread's draft of global memory.

mod buffers;
mod draft;
mod extents;
mod global;
mod local;
mod page;

pub use buffers::{Buffer, Buffers, Role};
pub(crate) use draft::{AccessSets, Draft};
pub use global::{Detached, IMAGE, Memory};
pub(crate) use local::LocalMemory;
#[cfg(target_arch = "x86_64")]
pub(crate) use page::Contents as PageContents;
pub(crate) use page::Page;
