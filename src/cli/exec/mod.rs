//! The `exec` command.

mod environment;
mod process;
mod text;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use ventus_application::{Channel, Results, Settings};
use ventus_base::Error;
use ventus_base::output::{Batch, Content, Plan, unwritable};
use ventus_base::temporary::Folder;
use ventus_compiler::toolchain::BuildFlags;
use ventus_device::Options;
use ventus_device::raw::{Choice, Config};
use ventus_report::Verdict;

use super::inputs::DeviceOptions;
use super::run::{Json, status_of, write_json};
use super::{summary, tell};
use process::Supervisor;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    json: Json,
    /// Add these to the program's own options in every build, as in "-O0 -DN=4"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// Let the compiler use instructions that the machine has and its RTL lacks
    #[arg(long)]
    beyond_rtl: bool,
    /// Save these launches as job files: numbers from 1, ranges and kernels, as in 3,10-12,gemm
    #[arg(long, value_name = "LIST")]
    capture: Option<String>,
    /// The folder for those job files, which must be new or empty
    #[arg(long, value_name = "FOLDER", default_value = "captured", requires = "capture")]
    capture_to: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
}

pub fn exec(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { command, json, device, .. } = arguments;
    let options = device.options_with(&device.set)?;
    let library = environment::find_library()?;
    check_report_file(arguments, &options)?;
    let settings = arguments.settings(&options)?;

    // From here on a signal goes to the program, so nothing can end this process before the folder is removed.
    let mut supervisor = Supervisor::new()?;
    let folder = Folder::new()?;
    let folder_path = std::path::absolute(folder.path()).map_err(|cause| Error::in_file(folder.path(), cause))?;
    let channel = Channel::create(&folder_path, settings)?;
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]);
    environment::prepare(&mut program, &library, &folder_path, device, &options)?;
    if json.replaces_text() {
        program.stdout(io::stderr());
    }
    let status = supervisor.run(&mut program)?;

    let reported = Results::read(&channel, &options).and_then(|results| report(arguments, &results));
    drop(folder);
    if status.success() {
        return reported;
    }
    if let Err(error) = reported {
        tell("error", &error.to_string());
    }
    Ok(process::pass_on(status))
}

/// Standard output is the program's, so the summary goes to standard error.
fn report(arguments: &Arguments, results: &Results) -> Result<ExitCode, Error> {
    text::tell_summary(results);
    summary::tell_findings(&results.report);
    arguments.json.deliver(|output| write_json(results, output), &[], Batch::default())?;
    if let Some(why) = &results.failure {
        return Err(Error::new(why));
    }
    if results.report.verdict() == Verdict::Success {
        // A mistyped name would otherwise pass for a program that has nothing to time or to capture.
        let launches = results.kernels.iter().map(|totals| totals.launches as usize).sum();
        let kernels = results.kernels.iter().map(|totals| totals.kernel.as_str()).collect();
        for (option, list) in [("--timed", &arguments.device.timed), ("--capture", &arguments.capture)] {
            if let Some(list) = list {
                list.parse::<Choice>()?.check(launches, &kernels).map_err(|error| error.within(option))?;
            }
        }
    }
    Ok(status_of(&results.report))
}

/// Any word of the command may name a file that the program reads.
fn check_report_file(arguments: &Arguments, options: &Options) -> Result<(), Error> {
    let Some(path) = arguments.json.file() else { return Ok(()) };
    let mut plan = Plan::default();
    let words = arguments.command.iter().map(Path::new).filter(|word| word.is_file());
    for input in words.chain(Config::of(options).machine.files().iter().map(PathBuf::as_path)) {
        plan.read(input);
    }
    plan.write(path, Content::Report);
    plan.check()
}

impl Arguments {
    fn settings(&self, options: &Options) -> Result<Settings, Error> {
        let mut build_options = self.build_options.clone().unwrap_or_default();
        BuildFlags::default().add_options(&build_options).map_err(|error| error.within("--build-options"))?;
        if self.beyond_rtl {
            build_options += " --beyond-rtl";
        }
        let capture = match &self.capture {
            Some(list) => {
                list.parse::<Choice>().map_err(|error| error.within("--capture"))?;
                Some((list.clone(), empty_folder(&self.capture_to)?))
            }
            None => None,
        };
        let Config { checks, shuffle, threads, .. } = *Config::of(options);
        let (timed, threads) = (self.device.timed.clone(), threads.map_or(0, usize::from));
        Ok(Settings { timed, checks, shuffle, threads, build_options, capture })
    }
}

/// Makes the folder if need be, and returns its absolute path.
fn empty_folder(path: &Path) -> Result<PathBuf, Error> {
    let is_empty = fs::create_dir_all(path).and_then(|()| Ok(fs::read_dir(path)?.next().is_none()));
    if !is_empty.map_err(|cause| unwritable(path, &cause))? {
        return Err(Error::in_file(path, "is not empty; name another folder with --capture-to"));
    }
    std::path::absolute(path).map_err(|cause| Error::in_file(path, cause))
}
