//! The `export` command.

use std::path::PathBuf;
use std::process::ExitCode;

use ventus_base::Error;
use ventus_report::Verdict;
use ventus_validate::Export;

use super::inputs::{Engine, Inputs};
use super::run::{Json, open_job, run_in_terminal};
use super::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write STEM.metadata, STEM.data and STEM.toml. Later launches of a chain go to STEM_1, STEM_2 and so on
    #[arg(short, long, value_name = "STEM")]
    output: PathBuf,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

pub fn export(arguments: &Arguments) -> Result<ExitCode, Error> {
    let options = arguments.engine.options()?;
    let job = open_job(&arguments.inputs, &options)?;
    let export = Export::new(&job, &options, &arguments.output)?;
    export.check(arguments.json.file_plan(&job, &options))?;

    let (outcome, mut unsaved) = run_in_terminal(&job, &options)?;
    let mut text = summary::text(outcome.report(), &job);
    if outcome.report().verdict() <= Verdict::Mismatch {
        let subject = "Launch dumps for upstream's RTL harness, and what they leave";
        text += &wrote(&export.write(&outcome, subject, &mut unsaved)?);
    }
    arguments.json.conclude(outcome.report(), &text, unsaved)
}

pub fn wrote(paths: &[PathBuf]) -> String {
    format!("wrote {}\n", paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "))
}
