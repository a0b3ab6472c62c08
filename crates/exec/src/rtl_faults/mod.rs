//! Detects where a kernel meets a fault of upstream's RTL. The emulator gives the right result there, and says so.
//!
//! The faults themselves are described in the machine crate's catalogue, [`ventus_machine::RtlFault`].

mod by_form;
mod by_result;
mod by_value;
mod caveats;
mod watch;

pub use by_result::rtl_fault_after;
#[cfg(target_arch = "x86_64")]
pub(crate) use by_value::by_grid;
pub(crate) use by_value::by_value;
pub use caveats::Caveat;
pub(crate) use caveats::{Caveats, Noted};
pub(crate) use watch::Watch;
pub use watch::rtl_fault_before;
