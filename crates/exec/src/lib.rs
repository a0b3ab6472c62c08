//! The functional machine: memory, warps and the meaning of each instruction. Both modes execute through it.

mod across_lanes;
mod bus;
mod caveats;
mod code;
mod csr;
mod execution;
mod fast;
mod functional;
mod hang;
mod inspector;
mod lanes;
mod launch;
mod local;
mod memory;
#[cfg_attr(not(target_arch = "x86_64"), path = "native/absent.rs")]
mod native;
mod observer;
mod shuffle;
mod step;
mod stop;
mod threads;
mod warp;
mod word_map;

pub use bus::{Bus, BusError};
pub use caveats::{Caveat, CaveatKind};
pub use execution::{Counts, Execution, GroupId, Monitor, Progress, Settings, Suspended, WarpId};
pub use fast::{Jit, Simd};
pub use inspector::{Computation, Inspector};
pub use lanes::{Lanes, MAX_LANES, first_lanes, lanes_in};
pub use launch::{Grid, Launch};
pub use memory::{Buffer, IMAGE, Memory};
pub use observer::{Executed, Observer};
pub use step::Flow;
pub use stop::{Access, Fault, Hang, LiveWarp, Site, Stop, Trap};
pub use ventus_isa::LOCAL_WINDOW;
pub use warp::{Place, REGISTERS, Seat, Status, Warp};
