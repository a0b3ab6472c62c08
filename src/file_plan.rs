//! The files that a job reads and writes, for the check that comes before every run.

use crate::launch::Role;
use crate::output::{Content, Plan};
use crate::{Job, Options};

#[doc(hidden)]
impl Job {
    /// A command adds its own files to this, and checks them all together.
    pub fn file_plan(&self, options: &Options) -> Plan {
        let (mut plan, files) = (options.file_plan(), self.files());
        for file in &files {
            match file.role {
                Role::Input if file.buffer.is_some() => plan.read_buffer(&file.path),
                Role::Input | Role::Expected => plan.read(&file.path),
                Role::Output => {
                    let mut sources = files.iter().filter(|other| other.role == Role::Input && other.buffer.is_some());
                    let source = sources.find(|source| source.buffer == file.buffer);
                    plan.write_buffer(&file.path, source.map(|source| source.path.as_path()));
                }
            }
        }
        plan
    }
}

#[doc(hidden)]
impl Options {
    /// The machine files and the log.
    pub fn file_plan(&self) -> Plan {
        let mut plan = Plan::default();
        for file in self.files() {
            match file.role {
                Role::Input | Role::Expected => plan.read(&file.path),
                Role::Output => plan.write(&file.path, Content::Report),
            }
        }
        plan
    }

    /// For the runs that a command makes for its own use.
    pub fn without_log(&self) -> Self {
        let mut options = self.clone();
        options.log = None;
        options
    }
}
