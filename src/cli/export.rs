//! The `export` command.

use std::path::PathBuf;
use std::process::ExitCode;

use ventus_emu::validate::Export;
use ventus_emu::{Error, Verdict, files};

use super::inputs::{Engine, Inputs};
use super::run::{Json, run_in_terminal};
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
    let job = arguments.inputs.job(&options)?;
    arguments.json.check()?;
    let export = Export::new(&job, &options, &arguments.output)?;
    let is_input = |path: &&PathBuf| arguments.inputs.paths().iter().any(|input| files::is_same(input, path));
    if let Some(path) = export.paths().iter().find(is_input) {
        return Err(Error::in_file(path, "is an input, and would be overwritten; choose another stem"));
    }

    let outcome = run_in_terminal(&job, &options)?;
    let mut text = summary::text(outcome.report(), &job);
    if outcome.report().verdict() <= Verdict::Mismatch {
        let comment = "Launch dumps for upstream's RTL harness, and what they leave in memory on ventus-emu.";
        text += &wrote(&export.write(&outcome, comment)?);
    }
    arguments.json.conclude(outcome.report(), &text)
}

pub fn wrote(paths: &[PathBuf]) -> String {
    format!("wrote {}\n", paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "))
}
