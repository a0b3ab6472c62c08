//! The `sweep` command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use ventus_base::output::{self, Batch, Content};
use ventus_base::{Error, files};
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_job::{Job, file_plan_of};
use ventus_report::Verdict;
use ventus_sweep::{Axis, Journal, Plan, Point, Results, Shard, Status};
use ventus_validate::Export;

use super::columns::{Align, columns};
use super::inputs::{Engine, InputKind, Inputs};
use super::run::{Json, write_json};
use super::signals::StoppableRun;
use super::summary::MAX_NOTES_OF_A_KIND;
use super::{BAD_INPUT, tell};

/// A merge runs nothing, so any other option would only seem to have been heeded.
const MERGE_OPTIONS: [&str; 6] = ["merge", "paths", "csv", "html", "json", "threads"];

#[derive(clap::Args)]
#[command(mut_arg("set", |set| set.value_name("KEY=A,B,C").help("Values to try for one key. Every combination is run")))]
#[command(mut_arg("threads", |threads| threads.help("The points to run at once [default: one for each host core]")))]
#[command(mut_args(|option| if MERGE_OPTIONS.contains(&option.get_id().as_str()) { option } else { option.conflicts_with("merge") }))]
pub struct Arguments {
    /// Write the points as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write a page with plots, which works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
    /// Run each dump or source alone, as job files and ELF files always are
    #[arg(long)]
    each: bool,
    /// Run only the Ith of N shares of the points, with I from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run nothing: the inputs are the JSON reports or journals of all of a sweep's shards
    #[arg(long)]
    merge: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

pub struct Outputs<'a> {
    pub json: &'a Json,
    pub csv: Option<&'a Path>,
    pub html: Option<&'a Path>,
}

impl Arguments {
    fn conclude(&self, results: &Results) -> Result<ExitCode, Error> {
        let outputs = Outputs { json: &self.json, csv: self.csv.as_deref(), html: self.html.as_deref() };
        conclude(results, outputs, self.shard.is_none_or(|shard| shard == Shard::WHOLE))
    }

    fn outputs(&self) -> impl Iterator<Item = &Path> {
        [self.json.file(), self.csv.as_deref(), self.html.as_deref()].into_iter().flatten()
    }

    fn check_outputs(&self, mut files: output::Plan) -> Result<(), Error> {
        if let Some(path) = self.json.file() {
            files.write(path, Content::Report);
        }
        for path in self.csv.iter().chain(&self.html) {
            files.write(path, Content::View);
        }
        files.check()
    }
}

pub fn sweep(arguments: &Arguments) -> Result<ExitCode, Error> {
    if arguments.merge {
        return merge(arguments);
    }
    if arguments.engine.log.is_wanted() {
        return Err(Error::new(
            "a sweep makes many runs, and --log holds one; give it to `run` with that point's --set",
        ));
    }
    let axes = axes_of("--set", &arguments.engine.device.set)?;
    let options = arguments.engine.device.options_with(&[])?;
    let jobs = jobs(arguments, &options)?;
    let mut files = file_plan_of(&options);
    // No point writes a job's own outputs, but they are still the job's.
    for file in jobs.iter().flat_map(|(_, job)| job.files()) {
        files.read(&file.path);
    }
    arguments.check_outputs(files)?;
    let unwritten = jobs.iter().find_map(|(_, job)| job.output_paths().next()).map(Path::to_owned);

    let threads = Config::of(&options).thread_count()?;
    let plan = Plan::new(jobs, axes, options, arguments.shard.unwrap_or(Shard::WHOLE))?;
    if let Some(path) = unwritten {
        tell("note", &format!("a sweep writes no buffer files, such as {}; `run` does", path.display()));
    }
    let folder = arguments.outputs().find(|path| !output::is_stream(path)).map_or(Path::new("."), files::folder_of);
    let (mut journal, mut points) = match Journal::open(folder, &plan) {
        Ok((journal, points)) => (Some(journal), points),
        Err(error) => {
            tell("note", &format!("{error}, so this sweep could not resume"));
            (None, BTreeMap::new())
        }
    };
    if let Some(path) = Journal::find_outdated(folder, &plan).first() {
        let why = "was written with other inputs, other options or another version, so its points are not taken over";
        tell("note", &format!("{} {why}; `sweep --merge` shows them", path.display()));
    }
    run_missing_points(&plan, threads, &mut points, journal.as_mut())?;

    let total = plan.indices().count();
    if points.len() < total {
        let mut message = format!("interrupted after {} of {total} points", points.len());
        if let Some(journal) = journal
            && !points.is_empty()
        {
            message += &format!(", which {} holds; the same command resumes", journal.path().display());
        }
        tell("error", &message);
        return Ok(Verdict::Interrupted.exit_status().into());
    }
    let status = arguments.conclude(&Results::new(&plan, points))?;
    if let Some(journal) = journal {
        journal.remove();
    }
    Ok(status)
}

/// Each of the `settings` of this option is `KEY=A,B,C`.
pub fn axes_of(option: &str, settings: &[String]) -> Result<Vec<Axis>, Error> {
    let axis = |setting: &String| {
        let parts = setting.split_once('=').ok_or_else(|| Error::new("expected KEY=VALUE"));
        let axis = parts.and_then(|(key, list)| Axis::parse(key, list));
        axis.map_err(|error| error.within(format_args!("{option} {setting}")))
    };
    settings.iter().map(axis).collect()
}

/// Runs the points that `points` lacks, and adds each to it and to the journal, until all have run or Ctrl-C comes.
fn run_missing_points(
    plan: &Plan,
    threads: usize,
    points: &mut BTreeMap<usize, Point>,
    mut journal: Option<&mut Journal>,
) -> Result<(), Error> {
    let missing: Vec<_> = plan.indices().filter(|index| !points.contains_key(index)).collect();
    if !points.is_empty() {
        tell("note", &format!("resuming: {} of {} points are done", points.len(), points.len() + missing.len()));
    }
    let style = ProgressStyle::with_template("[{bar:24}] {human_pos}/{human_len} points, {eta} left");
    let bar =
        ProgressBar::new(missing.len() as u64).with_style(style.expect("the template is valid").progress_chars("=> "));
    let run = StoppableRun::begin();
    let keep = |point: Point| {
        if let Some(journal) = &mut journal {
            journal.add(&point)?;
        }
        points.insert(point.index, point);
        bar.inc(1);
        Ok(())
    };
    let ran = plan.run(&missing, threads, || run.is_interrupted(), keep);
    bar.finish_and_clear();
    ran
}

fn merge(arguments: &Arguments) -> Result<ExitCode, Error> {
    let paths = arguments.inputs.paths();
    let mut files = output::Plan::default();
    for path in paths {
        files.read(path);
    }
    arguments.check_outputs(files)?;
    let results = Results::merge(paths)?;
    if paths.iter().all(|path| Results::is_journal(path)) {
        tell("note", "a journal holds only the points that had finished, so the sweep may have more");
    }
    arguments.conclude(&results)
}

/// Opens the jobs of the sweep, and returns each with its name.
fn jobs(arguments: &Arguments, options: &Options) -> Result<Vec<(String, Job)>, Error> {
    let paths = arguments.inputs.paths();
    let kinds = paths.iter().map(|path| InputKind::of(path)).collect::<Result<Vec<_>, _>>()?;
    let go_together = [InputKind::Dump, InputKind::Source].iter().any(|kind| kinds.iter().all(|other| other == kind));
    let job = |paths: &[PathBuf]| {
        Export::check_order(paths)?;
        let name = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" ");
        Ok((name, arguments.inputs.job_of(paths, options)?))
    };
    paths.chunks(if go_together && !arguments.each { paths.len() } else { 1 }).map(job).collect()
}

/// Writes the results to the outputs, and gives the exit status. `is_whole` says that they are not one shard's.
pub fn conclude(results: &Results, outputs: Outputs, is_whole: bool) -> Result<ExitCode, Error> {
    let mut unsaved = Batch::default();
    if let Some(path) = outputs.csv {
        unsaved.write(path, |file| results.write_csv(file))?;
    }
    if let Some(path) = outputs.html {
        unsaved.write(path, |file| file.write_all(results.page().as_bytes()))?;
    }
    let table = results.table();
    let align = |column: usize| if column == 0 && table.has_inputs { Align::Left } else { Align::Right };
    let mut text = columns(&table.rows, align);
    text.extend([outputs.csv, outputs.html].into_iter().flatten().map(|path| format!("wrote {}\n", path.display())));
    outputs.json.deliver(|output| write_json(results, output), text.as_bytes(), unsaved)?;
    tell_notes(results);

    let worst = results.points.iter().find(|point| point.status == results.status());
    let (status, message) = match (results.status(), worst.and_then(Point::worst_finding)) {
        (Status::Fault, _) => (Verdict::Fault.exit_status(), "a kernel faulted or hung".to_owned()),
        (Status::Flagged | Status::Mismatch, finding) => {
            let message = match finding.and_then(|finding| finding["kind"].as_str()) {
                None | Some("mismatch") => "a result differs".to_owned(),
                Some(kind) => format!("--check found a fault ({kind})"),
            };
            (Verdict::Mismatch.exit_status(), message)
        }
        // A shard may well have only such points, and the merge judges the whole.
        (Status::Refused, _) if is_whole => (BAD_INPUT, "no point can run".to_owned()),
        (Status::Refused | Status::Ok, _) => return Ok(ExitCode::SUCCESS),
    };
    tell("error", &format!("{message}: {}", worst.and_then(Point::problem).unwrap_or_default()));
    Ok(ExitCode::from(status))
}

fn tell_notes(results: &Results) {
    let notes = results.notes();
    let mut has_more = false;
    for of_one_kind in notes.chunk_by(|first, second| first.kind == second.kind) {
        for note in of_one_kind.iter().take(MAX_NOTES_OF_A_KIND) {
            tell("note", &format!("at {} of {} points: {}", note.points, results.points.len(), note.first_line));
        }
        has_more |= of_one_kind.len() > MAX_NOTES_OF_A_KIND;
    }
    if has_more {
        tell("note", "more notes are in the report that --json writes");
    }
}
