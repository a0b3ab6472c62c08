//! The timing model: the RTL's registers, queues and arbiters, cycle by cycle, with a module for each of its blocks.
//!
//! It decides when each instruction acts, and the executor decides what it does. `docs/timing.md` has the overview.

mod detail;
mod dispatch;
mod gpu;
mod l1;
mod l2;
mod memory;
mod message;
mod observer;
mod parts;
mod sm;

pub use detail::{Decode, Detail, Exposure, Path, Standing, Step};
pub use dispatch::group_limits;
pub use gpu::{Gpu, Timed};
pub use message::{Kind, Level};
pub use observer::{Event, Observer, Port, Stage};
pub use parts::{Table, assign_bit, bit, members};
