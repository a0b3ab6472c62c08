//! The part of a job's interface that is promised to last.

use std::ops::ControlFlow;
use std::path::Path;

use ventus_base::Error;
use ventus_device::Options;
use ventus_exec::Progress;
use ventus_job::Outcome;

/// Kernels to run one after another on one device, with their inputs and expected results.
#[derive(Debug, Clone, Default)]
pub struct Job(ventus_job::Job);

impl Job {
    /// Reads a TOML job file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        ventus_job::Job::open(path).map(Self)
    }

    /// A chain of `.metadata` launch dumps. The segments of `elf`, if there is one, are loaded first.
    pub fn from_dumps(paths: &[impl AsRef<Path>], elf: Option<&Path>) -> Result<Self, Error> {
        ventus_job::Job::from_dumps(paths, elf).map(Self)
    }

    /// One kernel of an ELF file or a source. `kernel` may be left out if there is only one, an empty `local` is
    /// chosen to fit the machine, and `arguments` are spelled as after `--arg`.
    pub fn from_kernel(
        path: impl AsRef<Path>,
        kernel: Option<&str>,
        global: &[u32],
        local: &[u32],
        arguments: &[impl AsRef<str>],
    ) -> Result<Self, Error> {
        ventus_job::Job::from_kernel(path, kernel, global, local, arguments).map(Self)
    }

    /// Runs every launch on a new device, checks the expectations and writes the output files. A kernel that faults is
    /// no error: it ends the job with a finding in the report, and no file but the log is written.
    ///
    /// An output that would overwrite an input or another output is an error before anything runs. After any error,
    /// every file is as it was.
    pub fn run(&self, options: &Options) -> Result<Outcome, Error> {
        self.0.run(options)
    }

    /// As [`Self::run`], calling `monitor` many times a second. If that breaks, the job ends as interrupted.
    pub fn run_with_progress(
        &self,
        options: &Options,
        monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Outcome, Error> {
        self.0.run_with_progress(options, monitor)
    }
}
