//! The `machine` and `set` keys of a job file.

use ventus_base::Error;
use ventus_machine::MachineSpec;

/// The machine that a job file names, with its changes.
#[derive(Debug, Clone, Default)]
pub struct JobMachine {
    pub spec: MachineSpec,
    pub settings: Vec<(String, String)>,
}

impl JobMachine {
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        self.settings.push((key.to_owned(), value.to_owned()));
        self.spec.set(key, value)
    }
}
