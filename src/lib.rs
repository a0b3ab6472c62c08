//! A bit-exact, cycle-level emulator of the Ventus RISC-V GPGPU.
//!
//! # Running a kernel
//!
//! A [`Device`] is one GPU. Build a source, allocate buffers, launch, and read the result back:
//!
//! ```
//! use ventus_emu::{Device, Options};
//!
//! let mut device = Device::new(&Options::default())?;
//! let source = "kernel void saxpy(float a, global const float *x, global float *y) {
//!     int i = get_global_id(0);
//!     y[i] += a * x[i];
//! }";
//! # if !has_compiler(&device, source) { return Ok(()); }
//! let module = device.build(source)?;
//!
//! let x = device.allocate_from(&[1.5f32; 1024])?;
//! let y = device.allocate_from(&[10.0f32; 1024])?;
//! let launch = device.run(&module.call("saxpy", &[1024]).local(&[128]).arg(2.0f32).arg(x).arg(y))?;
//!
//! assert_eq!(device.read(y)?, [13.0; 1024]);
//! println!("{} warp instructions in {:?} cycles", launch.warp_instructions, launch.cycles);
//! assert!(device.report().findings.is_empty());
//! # fn has_compiler(device: &Device, source: &str) -> bool {
//! #     let is_missing = device.build(source).is_err_and(|error| *error.kind() == ventus_emu::ErrorKind::BadInput);
//! #     !is_missing || std::env::var("CI").is_ok_and(|value| value == "true")
//! # }
//! # Ok::<(), ventus_emu::Error>(())
//! ```
//!
//! Building OpenCL C needs clang. An ELF file needs nothing else, so the examples below load one.
//!
//! # Faults
//!
//! [`Error::kind`] tells bad input, a failed build, a lack of memory and a kernel's fault apart. The report has the
//! place of a fault, and the device goes on working:
//!
//! ```
//! use ventus_emu::{Device, ErrorKind, Kind, Options};
//!
//! let mut device = Device::new(&Options::default())?;
//! let module = device.load("examples/collatz.riscv")?;
//!
//! let too_short = device.allocate::<u32>(50)?;
//! let error = device.run(&module.call("collatz", &[64]).arg(too_short)).unwrap_err();
//! assert_eq!(*error.kind(), ErrorKind::KernelFault);
//! assert_eq!(device.report().findings[0].kind, Kind::OutOfBounds);
//!
//! let steps = device.allocate::<u32>(64)?;
//! device.run(&module.call("collatz", &[64]).arg(steps))?;
//! # Ok::<(), ventus_emu::Error>(())
//! ```
//!
//! # Pausing, stepping and watching
//!
//! [`Device::start`] gives a [`Running`] launch. It can run for a while, be stepped by cycle or by warp, be watched,
//! and be cancelled:
//!
//! ```
//! use std::ops::ControlFlow;
//! use ventus_emu::{Device, Mode, Options, Status, Stepped, Until};
//!
//! let mut device = Device::new(&Options::default())?;
//! let steps = device.allocate::<u32>(64)?;
//! let call = device.load("examples/collatz.riscv")?.call("collatz", &[64]).arg(steps);
//!
//! let mut stores = 0;
//! let mut running = device.start(&call)?.observe(|step| {
//!     stores += step.stores().filter(|(_, address, _)| *address >= steps.address()).count();
//!     ControlFlow::Continue(())
//! });
//! while running.run(Until::Cycles(1000))? == Status::Paused {
//!     println!("{} instructions so far", running.progress().warp_instructions);
//! }
//! running.finish()?;
//! assert_eq!(stores, 64);
//!
//! let mut running = device.start(&call.mode(Mode::Functional))?;
//! if let Stepped::Ran(step) = running.step(0, 1)? {
//!     println!("warp 1 of group 0 ran `{}` at {:#x}", step.disassembly(), step.pc);
//! }
//! running.cancel();
//! # Ok::<(), ventus_emu::Error>(())
//! ```
//!
//! # Jobs
//!
//! A [`Job`] is the short way to do the same from files. It makes a device, runs its launches there, compares the
//! results and writes its outputs:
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
//! # Logs, and what stays the same
//!
//! The library logs through [`tracing`](https://docs.rs/tracing), with the spans `build`, `load` and `launch`.
//!
//! All that these pages show keeps working in later releases. The `ventus-*` crates below this one are its parts, and
//! may change at any time.

mod job;

pub use job::Job;
pub use ventus_base::{Error, ErrorKind};
pub use ventus_device::{Argument, Buffer, Call, Data, Device, Module, Options, Running, Status, Step, Stepped, Until};
pub use ventus_exec::{HostWork, Progress};
pub use ventus_job::Outcome;
pub use ventus_report::{Comparison, Finding, Kind, LaunchReport, LogFormat, LogReport, Mode, Report, Verdict};
