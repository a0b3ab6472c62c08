//! The `run` command.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ventus_emu::{Error, Verdict, files};

use super::inputs::{Engine, Inputs};
use super::progress::Terminal;
use super::{print, summary};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the report as JSON; with `-`, to standard output in place of the text
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let options = arguments.engine.options()?;
    let job = arguments.inputs.job()?;
    let json_only = arguments.json.as_deref() == Some(Path::new("-"));
    let json_file = arguments.json.as_deref().filter(|_| !json_only);
    json_file.map(files::check_writable).transpose()?;

    let mut terminal = Terminal::new()?;
    let outcome = job.run_with_progress(&options, |progress| terminal.update(progress));
    drop(terminal);
    let outcome = outcome?;
    let report = outcome.report();

    if let Some(path) = json_file {
        files::write_whole(path, |file| file.write_all(report.to_json().as_bytes()))?;
    }
    print(&if json_only { report.to_json() } else { summary::text(report, &job) })?;
    summary::tell_findings(report);
    Ok(ExitCode::from(match report.verdict() {
        Verdict::Success => 0,
        Verdict::Mismatch => 1,
        Verdict::Interrupted => 130,
        _ => 3,
    }))
}
