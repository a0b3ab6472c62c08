//! The options of `exec` that the platform needs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ventus_base::Error;
use ventus_device::Options;

/// The mode, the machine and the limit on instructions are not here: they have environment variables of their own,
/// which also work without `exec`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The list that `--timed` was given.
    pub timed: Option<String>,
    pub checks: bool,
    pub shuffle: Option<u64>,
    /// With 0, there is one for each core.
    pub threads: usize,
    /// These follow the program's own options in every build.
    pub build_options: String,
    /// Each buffer is followed by this many zeros, which kernels may use.
    pub padding: u32,
    /// The list that `--capture` was given, and the absolute path of the folder.
    pub capture: Option<(String, PathBuf)>,
    pub profiling: Profiling,
}

/// What is recorded of each timed launch besides its cycles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Profiling {
    #[default]
    Nothing,
    Sums,
    /// The sums, and for the longer launches of each kernel all that a page shows.
    Pages,
}

impl Settings {
    pub fn apply(&self, options: Options) -> Result<Options, Error> {
        let mut options = options.check(self.checks).threads(self.threads);
        if let Some(seed) = self.shuffle {
            options = options.shuffle(seed);
        }
        match &self.timed {
            Some(launches) => options.timed(launches),
            None => Ok(options),
        }
    }
}
