//! A bit-exact, cycle-level emulator of the Ventus RISC-V GPGPU.
//!
//! Open a [`Job`], run it with some [`Options`], and read the [`Report`] and the buffers from its [`Outcome`]:
//!
//! ```
//! use ventus_emu::{Job, Options, Verdict};
//!
//! let job = Job::open("examples/vecadd.toml")?;
//! let outcome = job.run(&Options::default().set("sms", "4")?)?;
//!
//! assert_eq!(outcome.report().verdict(), Verdict::Success);
//! assert_eq!(outcome.buffer("sum")?[..4], 0.5f32.to_le_bytes());
//! println!("{:?} cycles", outcome.report().launches[0].cycles);
//! # Ok::<(), ventus_emu::Error>(())
//! ```
//!
//! What these pages show keeps working in later releases. Items hidden from them serve the project's own binary, tests
//! and benchmarks, and may change at any time.

mod check;
mod file_plan;
mod options;
mod page;
mod report;
mod run;

#[doc(hidden)]
pub use ventus_compiler as compiler;
#[doc(hidden)]
pub mod debug;
#[doc(hidden)]
pub use ventus_base::{files, output, temporary};
#[doc(hidden)]
pub use ventus_exec as exec;
#[doc(hidden)]
pub use ventus_isa as isa;
#[doc(hidden)]
pub mod launch;
#[doc(hidden)]
pub use ventus_machine as machine;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod source_map;
#[doc(hidden)]
pub mod sweep;
#[doc(hidden)]
pub use ventus_compiler::toolchain;
#[doc(hidden)]
pub use ventus_timing as timing;
#[doc(hidden)]
pub mod validate;

#[doc(inline)]
pub use exec::Progress;
#[doc(inline)]
pub use launch::Job;
pub use options::{LogFormat, Mode, Options};
pub use report::{Comparison, Finding, Kind, LaunchReport, LogReport, Report, Verdict};
pub use run::Outcome;
pub use ventus_base::{Error, ErrorKind};
