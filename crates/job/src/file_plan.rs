//! The files that a job reads and writes, for the check that comes before every run.

use ventus_base::output::{Content, Plan};
use ventus_device::Options;
use ventus_device::raw::Config;

use crate::job::Job;
use crate::named_file::FileUse;

impl Job {
    /// A command adds its own files to this, and checks them all together.
    pub fn file_plan(&self, options: &Options) -> Plan {
        let mut plan = file_plan_of(options);
        for file in self.files() {
            match file.role {
                FileUse::Input if file.buffer.is_some() => plan.read_buffer(&file.path),
                FileUse::Input => plan.read(&file.path),
                FileUse::Output => {
                    plan.write_buffer(&file.path, file.buffer.and_then(|buffer| self.index.source_of(buffer)));
                }
            }
        }
        plan
    }
}

/// The machine files that the options have read, and the log that they ask for.
pub fn file_plan_of(options: &Options) -> Plan {
    let (mut plan, config) = (Plan::default(), Config::of(options));
    for path in config.machine.files() {
        plan.read(path);
    }
    if let Some((path, _)) = &config.log {
        plan.write(path, Content::Log);
    }
    plan
}
