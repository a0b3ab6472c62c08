//! The `run` command, and the reporting that other commands share with it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use ventus_base::Error;
use ventus_base::output::{Batch, Content, Plan};
use ventus_device::Options;
use ventus_job::{Job, Outcome};
use ventus_report::Report;
use ventus_validate::Export;

use super::inputs::{Engine, Inputs};
use super::progress::Terminal;
use super::{print, print_with, summary};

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

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let options = arguments.engine.options()?;
    let job = open_job(&arguments.inputs, &options)?;
    arguments.json.file_plan(&job, &options).check()?;
    let (outcome, unsaved) = run_in_terminal(&job, &options)?;
    arguments.json.conclude(outcome.report(), &summary::text(outcome.report(), &job), unsaved)
}

pub fn open_job(inputs: &Inputs, options: &Options) -> Result<Job, Error> {
    Export::check_order(inputs.paths())?;
    inputs.job(options)
}

/// The job's files stay unsaved, so that they take their names together with the command's own.
pub fn run_in_terminal(job: &Job, options: &Options) -> Result<(Outcome, Batch), Error> {
    let mut terminal = Terminal::new();
    job.run_unsaved(options, |progress| terminal.update(progress))
}

impl Json {
    pub fn replaces_text(&self) -> bool {
        self.json.as_deref() == Some(Path::new("-"))
    }

    pub fn is_wanted(&self) -> bool {
        self.json.is_some()
    }

    pub fn file(&self) -> Option<&Path> {
        self.json.as_deref().filter(|_| !self.replaces_text())
    }

    /// The files of a run of `job` that writes this report.
    pub fn file_plan(&self, job: &Job, options: &Options) -> Plan {
        let mut plan = job.file_plan(options);
        if let Some(path) = self.file() {
            plan.write(path, Content::Report);
        }
        plan
    }

    /// Writes `json` where it was asked for, saves it together with the run's `unsaved` files, and prints `text` unless
    /// the JSON has its place. A long job's report is large, so it goes straight to its output.
    pub fn deliver(
        &self,
        json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        text: &[u8],
        mut unsaved: Batch,
    ) -> Result<(), Error> {
        if self.replaces_text() {
            print_with(json)?;
            return unsaved.commit();
        }
        if let Some(path) = self.file() {
            unsaved.write(path, json)?;
        }
        unsaved.commit()?;
        print(text)
    }

    /// Delivers the report after what the kernels printed, tells its findings, and gives its exit status.
    pub fn conclude(&self, report: &Report, text: &str, unsaved: Batch) -> Result<ExitCode, Error> {
        self.deliver(
            |output| write_json(report, output),
            &[&summary::printed(report), text.as_bytes()].concat(),
            unsaved,
        )?;
        summary::tell_findings(report);
        Ok(status_of(report))
    }
}

pub fn write_json(report: &impl Serialize, output: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *output, report)?;
    writeln!(output)
}

pub fn status_of(report: &Report) -> ExitCode {
    report.verdict().exit_status().into()
}
