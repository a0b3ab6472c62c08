//! The `run` command, and the reporting that other commands share with it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ventus_emu::{Error, Job, LogFormat, Options, Outcome, Report, files};

use super::inputs::{Engine, Inputs};
use super::progress::Terminal;
use super::{print, summary};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

#[derive(clap::Args)]
pub struct Json {
    /// Write the report as JSON; with `-`, to standard output in place of the text
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Log {
    /// Write every instruction to this file, compressed if its name ends in .gz
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Whose format the log has
    #[arg(long, default_value = "spike", ignore_case = true, requires = "log", value_parser = ["spike", "rtl"])]
    log_format: String,
}

impl Log {
    pub fn is_wanted(&self) -> bool {
        self.log.is_some()
    }

    pub fn apply(&self, options: Options) -> Options {
        let format = if self.log_format.eq_ignore_ascii_case("rtl") { LogFormat::Rtl } else { LogFormat::Spike };
        self.log.iter().fold(options, |options, path| options.log(path, format))
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let options = arguments.engine.options()?;
    let job = arguments.inputs.job(&options)?;
    arguments.json.check()?;
    let outcome = run_in_terminal(&job, &options)?;
    arguments.json.conclude(outcome.report(), &summary::text(outcome.report(), &job))
}

pub fn run_in_terminal(job: &Job, options: &Options) -> Result<Outcome, Error> {
    let mut terminal = Terminal::new()?;
    job.run_with_progress(options, |progress| terminal.update(progress))
}

impl Json {
    fn replaces_text(&self) -> bool {
        self.json.as_deref() == Some(Path::new("-"))
    }

    pub fn is_wanted(&self) -> bool {
        self.json.is_some()
    }

    pub fn file(&self) -> Option<&Path> {
        self.json.as_deref().filter(|_| !self.replaces_text())
    }

    /// Refuses, before a long run, a file that could not be written after it.
    pub fn check(&self) -> Result<(), Error> {
        self.file().into_iter().try_for_each(files::check_writable)
    }

    /// Writes `json` where it was asked for, and prints `text` unless that has its place. A long job's report is large,
    /// so it is made only if it is wanted.
    pub fn deliver(&self, json: impl FnOnce() -> String, text: &str) -> Result<(), Error> {
        self.deliver_after(&[], json, text)
    }

    /// As [`Self::deliver`], with the bytes that kernels have `printed` before the text.
    pub fn deliver_after(&self, printed: &[u8], json: impl FnOnce() -> String, text: &str) -> Result<(), Error> {
        if self.replaces_text() {
            return print(json());
        }
        if let Some(path) = self.file() {
            files::write_whole(path, |file| file.write_all(json().as_bytes()))?;
        }
        print(printed)?;
        print(text)
    }

    /// Delivers the report, tells its findings, and gives its exit status.
    pub fn conclude(&self, report: &Report, text: &str) -> Result<ExitCode, Error> {
        self.deliver_after(&summary::printed(report), || report.to_json(), text)?;
        summary::tell_findings(report);
        Ok(status_of(report))
    }
}

pub fn status_of(report: &Report) -> ExitCode {
    report.verdict().exit_status().into()
}
