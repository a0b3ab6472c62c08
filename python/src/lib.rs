//! `ventus_emu._native`, the part of the Python package that holds devices. `docs/python.md` is the package's manual.
//!
//! The comments on classes and methods become their docstrings, and `ventus_emu/_native.pyi` has their types. Findings,
//! exceptions and tables are plain data, so they are written in Python.

mod errors;
mod interrupt;
mod options;
mod report;

mod array;
mod dtype;
mod values;

mod engine;
mod recorder;

mod arguments;
mod buffer;
mod device;
mod kernel;
mod program;

mod job;
mod lockstep;
mod step;
mod sweep;
mod testgen;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::Local,
        buffer::Buffer,
        device::Device,
        job::{Outcome, profile, run},
        kernel::Kernel,
        lockstep::Lockstep,
        program::Program,
        recorder::_save_page,
        report::{Launch, Report},
        step::Step,
        sweep::sweep,
        testgen::{RandomCase, testgen},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
