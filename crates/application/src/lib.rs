//! An OpenCL program under `ventus-emu exec`.
//!
//! The platform runs inside each of the program's processes, and `exec` waits outside them. A [`Channel`] takes the
//! [`Settings`] in, and brings a [`Record`] of each launch out. [`Results`] makes the report from those.

mod capture;
mod channel;
mod profiles;
mod record;
mod results;
mod settings;
mod totals;

pub use capture::Capture;
pub use channel::Channel;
pub use profiles::Profiles;
pub use record::{Profiled, Record, placed};
pub use results::Results;
pub use settings::{Profiling, Settings};
pub use totals::{KernelTotals, Kernels};
