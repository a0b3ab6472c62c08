//! One run of the program, from its temporary folder to its results.

use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use ventus_application::{Channel, Profiling, Results, Settings};
use ventus_base::Error;
use ventus_base::temporary::Folder;
use ventus_device::Options;

use super::process::Supervisor;
use super::{Arguments, environment};

/// While one exists, signals go to the program, so none can end this process before a folder is removed.
pub struct Launcher<'a> {
    arguments: &'a Arguments,
    library: PathBuf,
    settings: Settings,
    pub supervisor: Supervisor,
}

impl<'a> Launcher<'a> {
    pub fn new(arguments: &'a Arguments, options: &Options, profiling: Profiling) -> Result<Self, Error> {
        let library = environment::find_library()?;
        Ok(Self {
            arguments,
            library,
            settings: arguments.settings(options, profiling)?,
            supervisor: Supervisor::new()?,
        })
    }

    /// Runs the program with these keys of the machine set. Returns how it ended, and what `report` made of its results.
    pub fn run<T>(
        &mut self,
        set: &[String],
        report: impl FnOnce(&Results) -> Result<T, Error>,
    ) -> Result<(ExitStatus, Result<T, Error>), Error> {
        let Arguments { command, json, device, sweep, .. } = self.arguments;
        let options = device.options_with(set)?;
        let folder = Folder::new()?;
        let path = std::path::absolute(folder.path()).map_err(|cause| Error::in_file(folder.path(), cause))?;
        let channel = Channel::create(&path, self.settings.clone())?;

        let mut program = Command::new(&command[0]);
        program.args(&command[1..]);
        environment::offer_platform(&mut program, &self.library, &path)?;
        environment::choose_machine(&mut program, device.machine.as_deref(), set, &options)?;
        if json.replaces_text() || !sweep.is_empty() {
            program.stdout(io::stderr());
        }
        // Only the first point of a sweep would get the input.
        if !sweep.is_empty() {
            program.stdin(Stdio::null());
        }
        let status = self.supervisor.run(&mut program)?;
        Ok((status, Results::read(&channel, &options).and_then(|results| report(&results))))
    }
}
