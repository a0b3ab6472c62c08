//! How to run a job.

use std::num::NonZero;
use std::path::PathBuf;

use serde::Serialize;

use crate::exec::Simd;
use crate::launch::{Choice, NamedFile, Role};
use crate::machine::MachineSpec;
use crate::{Error, Job};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// With the timing model, which counts cycles.
    #[default]
    Timed,
    /// Results only, and much faster.
    Functional,
}

/// The format of an instruction log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogFormat {
    /// That of upstream's Spike, with its commit lines.
    #[default]
    Spike,
    /// What upstream's Chisel RTL prints.
    Rtl,
}

/// The machine that a job file names, with its changes.
#[derive(Debug, Clone, Default)]
pub(crate) struct JobMachine {
    pub spec: MachineSpec,
    pub settings: Vec<(String, String)>,
}

impl JobMachine {
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        self.settings.push((key.to_owned(), value.to_owned()));
        self.spec.set(key, value)
    }
}

/// The default is timed mode, on the machine that a job file names, or else on `ventus-2025` adapted to hold the job.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub(crate) mode: Mode,
    pub(crate) machine: MachineSpec,
    /// What [`Self::set`] was given.
    settings: Vec<(String, String)>,
    /// The machine has been chosen, so a job's own does not count.
    is_machine_chosen: bool,
    /// Why the machine is not the default one, although none was named.
    pub(crate) machine_note: Option<String>,
    pub(crate) simd: Simd,
    pub(crate) log: Option<(PathBuf, LogFormat)>,
    pub(crate) checks: bool,
    pub(crate) shuffle: Option<u64>,
    pub(crate) timed: Option<Choice>,
    threads: Option<NonZero<usize>>,
    max_instructions: Option<u64>,
}

impl Options {
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// In timed mode, times only some launches and runs the rest functionally. `launches` is a list such as
    /// `3,10-12,40-,gemm`: numbers from 1 that count repeats, ranges of them, and names of kernels.
    pub fn timed(self, launches: &str) -> Result<Self, Error> {
        Ok(Self { timed: Some(launches.parse()?), ..self })
    }

    /// The most host threads to use, which never changes a result. 0, the default, is one for each core.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads), ..self }
    }

    /// A preset's name or a machine file's path. It is then never adapted, and earlier calls of [`Self::set`] are void,
    /// as is a job file's own machine.
    pub fn machine(self, name: &str) -> Result<Self, Error> {
        Ok(Self { machine: MachineSpec::named(name)?, is_machine_chosen: true, ..self })
    }

    /// Changes one key of the machine.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self, Error> {
        self.machine.set(key, value)?;
        self.settings.push((key.to_owned(), value.to_owned()));
        Ok(self)
    }

    /// Looks for overruns, races, undefined values and divergent barriers, which become findings.
    #[must_use]
    pub fn check(self, checks: bool) -> Self {
        Self { checks, ..self }
    }

    /// Runs groups, and in functional mode warps, in another order, which is the same for the same seed.
    #[must_use]
    pub fn shuffle(self, seed: u64) -> Self {
        Self { shuffle: Some(seed), ..self }
    }

    /// Stops a launch as hung after this many warp instructions; 0 lifts the limit. The default is 10^9 in timed mode
    /// and 10^10 in functional mode.
    #[must_use]
    pub fn max_instructions(self, limit: u64) -> Self {
        Self { max_instructions: Some(limit), ..self }
    }

    /// Writes every instruction to a file, which is compressed if its name ends in `.gz`.
    #[must_use]
    pub fn log(self, path: impl Into<PathBuf>, format: LogFormat) -> Self {
        Self { log: Some((path.into(), format)), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// The machine files that it has read, and the log that it will write.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<NamedFile> {
        let machines = self.machine.files().iter().map(|path| NamedFile::new(path, Role::Input));
        machines.chain(self.log.iter().map(|(path, _)| NamedFile::new(path, Role::Output))).collect()
    }

    /// The RTL that sources are built for.
    #[doc(hidden)]
    pub fn revision(&self) -> crate::machine::Revision {
        self.machine.base().revision
    }

    /// These options with the job's own machine, unless one has been chosen. The keys that they set still apply.
    pub(crate) fn on_machine_of(&self, job: &Job) -> Result<Self, Error> {
        let Some(JobMachine { spec, settings }) = job.machine.clone().filter(|_| !self.is_machine_chosen) else {
            return Ok(self.clone());
        };
        let options = Self { machine: spec, settings, is_machine_chosen: true, ..self.clone() };
        self.settings.iter().try_fold(options, |options, (key, value)| options.set(key, value))
    }

    /// As [`Self::on_machine_of`], for jobs that must all start from one machine.
    pub(crate) fn on_machine_of_all<'a>(&self, jobs: impl IntoIterator<Item = &'a Job>) -> Result<Self, Error> {
        let mut all = jobs.into_iter().map(|job| self.on_machine_of(job)).collect::<Result<Vec<_>, _>>()?;
        if all.windows(2).any(|pair| pair[0].machine.base() != pair[1].machine.base()) {
            return Err(Error::new("the inputs name different machines; choose one for all with --machine"));
        }
        Ok(all.pop().unwrap_or_else(|| self.clone()))
    }

    /// The options that `job` runs with: on its own machine, or on one that can run its code.
    pub(crate) fn for_job(&self, job: &Job) -> Result<Self, Error> {
        self.on_machine_of(job)?.suited_to(job.use_of_2026())
    }

    /// For code that has this use of `ventus-2026`, that is the machine unless the user has named one.
    pub(crate) fn suited_to(&self, use_of_2026: Option<String>) -> Result<Self, Error> {
        let mut options = self.clone();
        if let Some(what) = use_of_2026.filter(|_| !self.machine.is_named("revision")) {
            options.machine = MachineSpec::adapting("ventus-2026")?;
            self.settings.iter().try_for_each(|(key, value)| options.machine.set(key, value))?;
            options.machine_note = Some(format!("the machine is ventus-2026, since the code uses {what}"));
        }
        Ok(options)
    }

    #[doc(hidden)]
    pub fn thread_count(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    pub(crate) fn instruction_limit(&self) -> u64 {
        self.instruction_limit_in(self.mode)
    }

    pub(crate) fn instruction_limit_in(&self, mode: Mode) -> u64 {
        match (self.max_instructions, mode) {
            (Some(0), _) => u64::MAX,
            (Some(limit), _) => limit,
            (None, Mode::Timed) => 1_000_000_000,
            (None, Mode::Functional) => 10_000_000_000,
        }
    }
}
