//! The `diff` command.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::HumanCount;
use ventus_base::Error;
use ventus_base::output::Batch;
use ventus_report::{LogReport, Verdict};
use ventus_validate::Diff;

use super::inputs::{Engine, Inputs};
use super::progress::Terminal;
use super::run::{Json, open_job, run_in_terminal};
use super::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// A log of Spike's or the RTL's, plain or gzipped; `-` is standard input. Give it again for each launch's log
    #[arg(long, required = true, value_name = "LOG")]
    against: Vec<PathBuf>,
    /// Accept a log that ends early, if it has an instruction to compare
    #[arg(long)]
    partial: bool,
    /// The log begins after this many launches
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_launches: u64,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

pub fn diff(arguments: &Arguments) -> Result<ExitCode, Error> {
    let options = arguments.engine.options()?;
    let job = open_job(&arguments.inputs, &options)?;
    let diff = Diff {
        logs: arguments.against.clone(),
        ulps: arguments.inputs.ulps(),
        partial: arguments.partial,
        skipped_launches: arguments.skip_launches,
    };
    let mut files = arguments.json.file_plan(&job, &options);
    diff.add_logs_to(&mut files);
    files.check()?;
    diff.check(&job)?;

    let (outcome, mut unsaved) = run_in_terminal(&job, &options)?;
    let mut report = outcome.into_report();
    if report.verdict() != Verdict::Interrupted {
        let mut terminal = Terminal::new();
        diff.compare(&job, &options, &mut report, |progress| terminal.update(progress))?;
        if report.verdict() == Verdict::Interrupted {
            unsaved = Batch::default();
        }
    }
    let mut text = summary::text(&report, &job);
    let agrees = !report.findings.iter().any(|finding| finding.line.is_some());
    if agrees && let Some(log) = &report.log {
        text += &agreement(log);
    }
    arguments.json.conclude(&report, &text, unsaved)
}

fn agreement(log: &LogReport) -> String {
    let subject = if log.unfinished_warps > 0 { "the log ends early, but" } else { "the log" };
    let mut text = format!("{subject} agrees in all its {} warp instructions\n", HumanCount(log.instructions));
    for (count, what) in [
        (log.unpredictable, "with a value that only the log could give"),
        (log.within_tolerance, "only within the tolerance"),
        (log.unfinished_warps, "warps unfinished at its end"),
    ] {
        if count > 0 {
            text += &format!("  {} {what}\n", HumanCount(count));
        }
    }
    text
}
