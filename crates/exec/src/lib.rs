//! The functional machine: memory, warps and the effect of each instruction. Both modes execute through it.
//!
//! The modules are listed from the bottom up, and each uses only those before it.

mod epoch;
mod lanes;
mod launch;
mod stop;
mod word_map;

mod counts;
mod csr;
mod memory;

mod bus;
mod warp;

mod across_lanes;
mod csr_access;

mod step;

mod inspector;
mod observer;

mod rtl_faults;

mod fast;

mod code;

mod execution;

#[cfg_attr(not(target_arch = "x86_64"), path = "native/absent.rs")]
mod native;

mod functional;

pub use bus::Bus;
pub use counts::{Counts, HostWork, Monitor, Progress};
pub use execution::{Decoded, Execution, ExecutionState, Settings};
pub use fast::{Jit, Simd};
pub use functional::{Compiled, Functional, HostThreads, Pause};
pub use inspector::{Computation, Inspector};
pub use lanes::{Lanes, MAX_LANES, first_lanes, lanes_in};
pub use launch::{Grid, Launch};
pub use memory::{Buffer, Buffers, Detached, IMAGE, Memory, Role};
pub use observer::{Executed, Observer};
pub use rtl_faults::{Caveat, rtl_fault_after, rtl_fault_before};
pub use step::Flow;
pub use stop::{Access, BusError, Fault, Hang, LiveWarp, Location, Stop, Trap};
pub use ventus_isa::LOCAL_WINDOW;
pub use warp::{GroupId, Place, REGISTERS, Seat, Status, Warp, WarpId};
