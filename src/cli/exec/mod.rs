//! The `exec` command.

mod environment;
mod launcher;
mod process;
mod sweep;
mod text;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ventus_application::{Profiling, Results, Settings};
use ventus_base::Error;
use ventus_base::output::{Batch, Content, Plan, unwritable};
use ventus_compiler::toolchain::BuildFlags;
use ventus_device::Options;
use ventus_device::raw::{Choice, Config};
use ventus_report::{Mode, Verdict};

use super::inputs::DeviceOptions;
use super::run::{Json, status_of, write_json};
use super::{summary, tell};
use launcher::Launcher;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    json: Json,
    /// Write a profile that starts from the program's kernels, or with --sweep a page of plots. It works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Run the program once for each of these values of a key, and for every combination if several are given
    #[arg(long, value_name = "KEY=A,B,C", conflicts_with = "capture")]
    sweep: Vec<String>,
    /// Write the points of --sweep as CSV
    #[arg(long, value_name = "FILE", requires = "sweep")]
    csv: Option<PathBuf>,
    /// Add these to the program's own options in every build, as in "-O0 -DN=4"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// Let the compiler use instructions that the machine has and its RTL lacks
    #[arg(long)]
    beyond_rtl: bool,
    /// Put this many zeros after each buffer, for a program whose kernels overrun them harmlessly
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1 << 24))]
    padding: u32,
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
    let options = arguments.device.options_with(&arguments.device.set)?;
    arguments.check_outputs(&options)?;
    if !arguments.sweep.is_empty() {
        return sweep::sweep(arguments, &options);
    }
    if arguments.html.is_some() && Config::of(&options).mode == Mode::Functional {
        return Err(Error::new("--html needs the timing model, so it takes no --mode functional"));
    }
    let profiling = if arguments.html.is_some() { Profiling::Pages } else { Profiling::Nothing };
    let mut launcher = Launcher::new(arguments, &options, profiling)?;
    let (status, reported) = launcher.run(&arguments.device.set, |results| report(arguments, results))?;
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
    if results.report.findings.iter().any(|finding| finding.message.contains("past the end of buffer")) {
        tell("note", "real hardware would not notice such an overrun; if it is harmless, --padding BYTES allows it");
    }
    let mut unsaved = Batch::default();
    if let Some(path) = &arguments.html {
        match results.profiles.page(&results.report, &results.kernels) {
            Some(page) => unsaved.write(path, |file| file.write_all(page.as_bytes()))?,
            None => tell("note", &format!("no launch was timed, so {} is not written", path.display())),
        }
    }
    arguments.json.deliver(|output| write_json(results, output), &[], unsaved)?;
    arguments.check_heeded(results)?;
    Ok(status_of(&results.report))
}

impl Arguments {
    /// Any word of the command may name a file that the program reads.
    fn check_outputs(&self, options: &Options) -> Result<(), Error> {
        let mut plan = Plan::default();
        let words = self.command.iter().map(Path::new).filter(|word| word.is_file());
        for input in words.chain(Config::of(options).machine.files().iter().map(PathBuf::as_path)) {
            plan.read(input);
        }
        for output in [self.json.file(), self.html.as_deref(), self.csv.as_deref()].into_iter().flatten() {
            plan.write(output, Content::Report);
        }
        plan.check()
    }

    /// Fails if an option had no effect. A mistyped kernel would otherwise pass for one that has nothing to show.
    fn check_heeded(&self, results: &Results) -> Result<(), Error> {
        if let Some(why) = &results.failure {
            return Err(Error::new(why));
        }
        let launches = results.kernels.iter().map(|totals| totals.launches as usize).sum();
        let kernels = results.kernels.iter().map(|totals| totals.kernel.as_str()).collect();
        for (option, list) in [("--timed", &self.device.timed), ("--capture", &self.capture)] {
            // After a fault, the program may not have come as far as the launch.
            if let Some(list) = list.as_ref().filter(|_| results.report.verdict() == Verdict::Success) {
                list.parse::<Choice>()?.check(launches, &kernels).map_err(|error| error.within(option))?;
            }
        }
        Ok(())
    }

    fn settings(&self, options: &Options, profiling: Profiling) -> Result<Settings, Error> {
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
        Ok(Settings { timed, checks, shuffle, threads, build_options, padding: self.padding, capture, profiling })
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
