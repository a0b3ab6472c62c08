//! The `testgen` command.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;
use std::{io, thread};

use indicatif::HumanCount;
use ventus_base::output::Batch;
use ventus_base::{Error, temporary};
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_machine::Revision;
use ventus_report::{Mode, Verdict};
use ventus_validate::{Case, Coverage, Export, Recipe};

use super::export::wrote;
use super::inputs::Engine;
use super::run::{Json, run_in_terminal};
use super::{signals, summary, tell};

const MAX_INSTRUCTIONS: i64 = Recipe::MAX_INSTRUCTIONS as i64;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// What a shell returns for a command that it cannot run.
const NOT_RUN: [i32; 2] = [126, 127];

#[derive(clap::Args)]
pub struct Arguments {
    /// The same seed, options and machine give the same launch
    #[arg(long, value_name = "N")]
    seed: u64,
    /// Write STEM.metadata, STEM.data and STEM.toml
    #[arg(short, long, value_name = "STEM")]
    output: PathBuf,
    /// Draw this many random instructions [default: each one at least once]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_INSTRUCTIONS))]
    instructions: Option<u32>,
    /// The warps in a group [default: by the seed]
    #[arg(long, value_name = "N")]
    warps: Option<u32>,
    /// The work-groups [default: by the seed]
    #[arg(long, value_name = "N")]
    groups: Option<u32>,
    /// Add instructions that the RTL lacks or gets wrong, v0.t, or 2026 for all that year added. A name may hold one *
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    with: Vec<String>,
    /// Leave instructions out
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    without: Vec<String>,
    /// Keep the operands, values and cache conflicts on which the RTL is known to be wrong
    #[arg(long)]
    known_faults: bool,
    /// Cut the launch down for as long as this shell command keeps failing with the same status. Its $1 is a stem
    #[arg(long, value_name = "COMMAND")]
    shrink: Option<String>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    engine: Engine,
}

pub fn testgen(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { seed, instructions, warps, groups, known_faults, ref with, ref without, ref output, .. } =
        *arguments;
    let recipe =
        Recipe { seed, instructions, warps, groups, known_faults, with: with.clone(), without: without.clone() };
    let options = arguments.engine.options()?;
    let mut case = Case::generate(&recipe, &options)?;
    let whole_job = case.job()?;
    Export::new(&whole_job, &options, output)?.check(arguments.json.file_plan(&whole_job, &options))?;
    let mut text = String::new();
    if let Some(command) = &arguments.shrink {
        case = shrink(case, command, &options, arguments)?;
        text.extend(case.listing().into_iter().map(|line| line + "\n"));
    }

    let job = case.job()?;
    let export = Export::new(&job, &options, output)?;
    let (outcome, mut unsaved) = run_in_terminal(&job, &options)?;
    let (mut report, coverage) = (outcome.report().clone(), case.coverage()?);
    text += &summary::text(&report, &job);
    if report.verdict() == Verdict::Success {
        if arguments.shrink.is_none() {
            text += &describe(&coverage);
        }
        if Config::of(&options).revision() == Revision::Ventus2026 && arguments.shrink.is_none() && with.is_empty() {
            text += "left out  what the RTL lacks: --with 2026 adds shuffles, 16-bit floats, SFU functions and mma\n";
        }
        text += &wrote(&export.write(&outcome, &subject(arguments), &mut unsaved)?);
    }
    report.coverage = serde_json::to_value(coverage).ok();
    arguments.json.conclude(&report, &text, unsaved)
}

/// The smallest failing case so far is always at the output, so an interrupted search loses nothing.
fn shrink(case: Case, command: &str, options: &Options, arguments: &Arguments) -> Result<Case, Error> {
    let options = Config::of(options).without_log().mode(Mode::Functional);
    let write = |case: &Case, stem: &Path| {
        let (job, mut unsaved) = (case.job()?, Batch::default());
        Export::new(&job, &options, stem)?.write(&job.run(&options)?, &subject(arguments), &mut unsaved)?;
        unsaved.commit()
    };
    let status_of = |case: &Case| {
        // In a folder that was used before, a command could judge a case by the log of an earlier one.
        let folder = temporary::Folder::new()?;
        let stem = folder.path().join("case");
        write(case, &stem)?;
        let mut shell = Command::new("sh");
        shell.args(["-c", command, "sh"]).arg(&stem).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let status = run_to_end(&mut shell).map_err(|cause| Error::new(format!("cannot run sh: {cause}")));
        // A command that Ctrl-C ended has not failed.
        signals::end_if_signalled();
        status
    };
    let failure = status_of(&case)?;
    if failure.success() || failure.code().is_some_and(|code| NOT_RUN.contains(&code)) {
        let why = if failure.success() { "succeeds on the whole launch" } else { "cannot be run" };
        return Err(Error::new(format!("--shrink: `{command}` {why}, so there is no failure to shrink")));
    }
    write(&case, &arguments.output)?;
    case.shrink(|smaller| {
        let still_fails = status_of(smaller)? == failure;
        if still_fails {
            write(smaller, &arguments.output)?;
            tell("shrunk", &format!("{} random instructions are left", smaller.listing().len()));
        }
        Ok(still_fails)
    })
}

/// As a [`temporary::Process`], the command does not outlive a signal that ends us.
fn run_to_end(command: &mut Command) -> io::Result<ExitStatus> {
    let (process, _) = temporary::Process::spawn(command)?;
    loop {
        if let Some(status) = process.try_wait()? {
            return Ok(status);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

fn subject(arguments: &Arguments) -> String {
    Case::subject(arguments.seed, arguments.shrink.is_some())
}

fn describe(coverage: &Coverage) -> String {
    let (covered, missed) = (coverage.executed.len(), &coverage.missed);
    let names = match missed.len() {
        1..=12 => format!(", not {}", missed.join(", ")),
        _ => String::new(),
    };
    let counts = |counts: &[(u64, &str)]| {
        counts.iter().map(|(count, what)| format!("{} {what}", HumanCount(*count))).collect::<Vec<_>>().join(", ")
    };
    let Coverage { diverged, prefixes, barriers, global_accesses, local_accesses, private_accesses, .. } = *coverage;
    let Coverage { read_after_write, write_after_write, write_after_read, deepest_divergence, .. } = *coverage;
    format!(
        "covers    {covered} of {} instructions{names}\ncontrol   {}, nested {deepest_divergence} deep\naccesses  {}\nhazards   {}\n",
        covered + missed.len(),
        counts(&[(prefixes, "prefixes"), (barriers, "barriers"), (diverged, "diverged")]),
        counts(&[(global_accesses, "global"), (local_accesses, "local"), (private_accesses, "private")]),
        counts(&[
            (read_after_write, "read after write"),
            (write_after_write, "write after write"),
            (write_after_read, "write after read")
        ]),
    )
}
