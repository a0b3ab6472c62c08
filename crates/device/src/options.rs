//! How a device or a job runs its launches.

use std::num::NonZero;
use std::path::PathBuf;

use ventus_base::Error;
use ventus_compiler::toolchain::BuildFlags;
use ventus_exec::{HostThreads, Simd};
use ventus_machine::{MachineSpec, Revision};
use ventus_report::{LogFormat, Mode};

use crate::choice::Choice;

/// How to run launches. The default is timed mode, on the machine that a job file names, or else on `ventus-2025`
/// adapted to hold the launches.
#[derive(Debug, Clone, Default)]
pub struct Options(Config);

impl Options {
    /// Chooses between counting cycles and running fast.
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self(Config { mode, ..self.0 })
    }

    /// In timed mode, times only some launches and runs the rest functionally. `launches` is a list such as
    /// `3,10-12,40-,gemm`: numbers from 1 that count repeats, ranges of them, and names of kernels.
    pub fn timed(self, launches: &str) -> Result<Self, Error> {
        Ok(Self(Config { timed: Some(launches.parse()?), ..self.0 }))
    }

    /// The most host threads to use, which never changes a result. The default, 0, means one for each core. A number
    /// above 256 is refused when the options are used.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self(Config { threads: NonZero::new(threads), ..self.0 })
    }

    /// A preset's name or a machine file's path. It is then never adapted, and earlier calls of [`Self::set`] are void,
    /// as is a job file's own machine.
    pub fn machine(self, name: &str) -> Result<Self, Error> {
        Ok(Self(Config { machine: MachineSpec::named(name)?, settings: Vec::new(), is_machine_chosen: true, ..self.0 }))
    }

    /// Changes one key of the machine.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self, Error> {
        self.0.machine.set(key, value)?;
        self.0.settings.push((key.to_owned(), value.to_owned()));
        Ok(self)
    }

    /// Looks for overruns, races, undefined values and divergent barriers, which become findings.
    #[must_use]
    pub fn check(self, checks: bool) -> Self {
        Self(Config { checks, ..self.0 })
    }

    /// Runs groups, and in functional mode warps, in another order, which is the same for the same seed.
    #[must_use]
    pub fn shuffle(self, seed: u64) -> Self {
        Self(Config { shuffle: Some(seed), ..self.0 })
    }

    /// Stops a launch as hung after this many warp instructions; 0 lifts the limit. The default is 10^9 in timed mode
    /// and 10^10 in functional mode.
    #[must_use]
    pub fn max_instructions(self, limit: u64) -> Self {
        Self(Config { max_instructions: Some(limit), ..self.0 })
    }

    /// Has a job write every instruction to a file, which is compressed if its name ends in `.gz`.
    #[must_use]
    pub fn log(self, path: impl Into<PathBuf>, format: LogFormat) -> Self {
        Self(Config { log: Some((path.into(), format)), ..self.0 })
    }
}

/// What [`Options`] hold, for the project's own crates.
#[derive(Debug, Clone, Default)]
pub struct Config {
    pub mode: Mode,
    pub machine: MachineSpec,
    /// What [`Options::set`] was given.
    pub settings: Vec<(String, String)>,
    /// The machine has been chosen, so a job's own does not count.
    pub is_machine_chosen: bool,
    pub simd: Simd,
    pub log: Option<(PathBuf, LogFormat)>,
    pub checks: bool,
    pub shuffle: Option<u64>,
    pub timed: Option<Choice>,
    pub threads: Option<NonZero<usize>>,
    pub max_instructions: Option<u64>,
}

impl From<Config> for Options {
    fn from(config: Config) -> Self {
        Self(config)
    }
}

impl Config {
    pub fn of(options: &Options) -> &Self {
        &options.0
    }

    /// The options for the runs that a command makes for its own use.
    pub fn without_log(&self) -> Options {
        Options(Self { log: None, ..self.clone() })
    }

    /// The RTL that sources are built for.
    pub fn revision(&self) -> Revision {
        self.machine.base().revision
    }

    /// The default flags for building sources for this machine.
    pub fn build_flags(&self) -> BuildFlags {
        BuildFlags { revision: self.revision(), ..BuildFlags::default() }
    }

    /// For code that has this use of `ventus-2026`, that is the machine unless the user has named one. If the machine
    /// changes, a sentence says why.
    pub fn suited_to(&self, use_of_2026: Option<&str>) -> Result<(Self, Option<String>), Error> {
        match use_of_2026.filter(|_| self.may_switch_to_2026()) {
            Some(what) => {
                Ok((Self { machine: self.spec_for_2026()?, ..self.clone() }, Some(Self::reason_for_2026(what))))
            }
            None => Ok((self.clone(), None)),
        }
    }

    pub(crate) fn may_switch_to_2026(&self) -> bool {
        !self.machine.is_named("revision")
    }

    pub(crate) fn spec_for_2026(&self) -> Result<MachineSpec, Error> {
        let mut spec = MachineSpec::adapting("ventus-2026")?;
        for (key, value) in &self.settings {
            spec.set(key, value)?;
        }
        Ok(spec)
    }

    pub(crate) fn reason_for_2026(what: &str) -> String {
        format!("the machine is ventus-2026, since the code uses {what}")
    }

    /// The mode of a launch, given its number from 1.
    pub fn mode_of(&self, number: usize, kernel: &str) -> Mode {
        match &self.timed {
            Some(choice) if !choice.covers(number, kernel) => Mode::Functional,
            _ => self.mode,
        }
    }

    pub fn thread_count(&self) -> Result<usize, Error> {
        match self.threads.map(NonZero::get) {
            Some(count) if count > HostThreads::MAX => {
                Err(Error::new(format!("{count} threads are over the limit of {}", HostThreads::MAX)))
            }
            Some(count) => Ok(count),
            None => Ok(std::thread::available_parallelism().map_or(1, NonZero::get).min(HostThreads::MAX)),
        }
    }

    pub fn instruction_limit_in(&self, mode: Mode) -> u64 {
        match self.max_instructions {
            Some(0) => u64::MAX,
            Some(limit) => limit,
            None if mode == Mode::Timed => 1_000_000_000,
            None => 10_000_000_000,
        }
    }
}
