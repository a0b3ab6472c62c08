//! The `sweep` command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use indicatif::{ProgressBar, ProgressStyle};
use ventus_emu::sweep::{Axis, Journal, Plan, Results, Shard, Status};
use ventus_emu::{Error, Job, Options, files};

use super::columns::{Align, columns};
use super::inputs::{Engine, InputKind, Inputs, key_and_value};
use super::run::Json;
use super::{BAD_INPUT, progress, tell};

#[derive(clap::Args)]
#[command(mut_arg("set", |set| set.value_name("KEY=A,B,C").help("Values to try for one key. Every combination is run")))]
#[command(mut_arg("threads", |threads| threads.help("The points to run at once [default: one for each host core]")))]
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
    /// Run nothing: the inputs are the JSON reports of all of a sweep's shards
    #[arg(long, conflicts_with_all = ["shard", "each", "set", "machine"])]
    merge: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

pub fn sweep(arguments: &Arguments) -> Result<ExitCode, Error> {
    let outputs: Vec<_> =
        [arguments.json.file(), arguments.csv.as_deref(), arguments.html.as_deref()].into_iter().flatten().collect();
    files::check_all_writable(&outputs)?;
    if arguments.engine.log.is_wanted() {
        return Err(Error::new(
            "a sweep makes many runs, and --log holds one; give it to `run` with that point's --set",
        ));
    }
    if arguments.merge {
        return conclude(arguments, &Results::merge(arguments.inputs.paths())?);
    }
    let axis = |setting: &String| {
        let (key, list) = key_and_value(setting)?;
        Axis::parse(key, list).map_err(|error| error.within(format_args!("--set {setting}")))
    };
    let axes = arguments.engine.set.iter().map(axis).collect::<Result<_, _>>()?;
    let options = arguments.engine.options_with(&[])?;
    let threads = options.thread_count();
    let plan = Plan::new(jobs(arguments, &options)?, axes, options, arguments.shard.unwrap_or(Shard::WHOLE))?;

    let folder =
        outputs.iter().find(|path| !files::is_device(path)).map_or(Path::new("."), |path| files::folder_of(path));
    let (mut journal, mut points) = match Journal::open(folder, &plan) {
        Ok((journal, points)) => (Some(journal), points),
        Err(error) => {
            tell("note", &format!("{error}, so this sweep could not resume"));
            (None, BTreeMap::new())
        }
    };
    let (total, left) =
        (plan.indices().count(), Vec::from_iter(plan.indices().filter(|index| !points.contains_key(index))));
    if left.len() < total {
        tell("note", &format!("resuming: {} of {total} points are done", total - left.len()));
    }

    let style = ProgressStyle::with_template("[{bar:24}] {human_pos}/{human_len} points, {eta} left");
    let bar =
        ProgressBar::new(left.len() as u64).with_style(style.expect("the template is valid").progress_chars("=> "));
    let interrupted = progress::interruption()?;
    let ran = plan.run(&left, threads, &interrupted, |point| {
        journal.iter_mut().try_for_each(|journal| journal.add(&point))?;
        points.insert(point.index, point);
        bar.inc(1);
        Ok(())
    });
    bar.finish_and_clear();
    ran?;

    if interrupted.load(Ordering::Relaxed) && points.len() < total {
        let mut message = format!("interrupted after {} of {total} points", points.len());
        match journal {
            Some(journal) if points.is_empty() => journal.remove(),
            Some(journal) => {
                message += &format!(", which {} holds; the same command resumes", journal.path().display())
            }
            None => {}
        }
        tell("error", &message);
        return Ok(ExitCode::from(130));
    }
    let status = conclude(arguments, &Results::new(&plan, points))?;
    journal.into_iter().for_each(Journal::remove);
    Ok(status)
}

/// Each with its name.
fn jobs(arguments: &Arguments, options: &Options) -> Result<Vec<(String, Job)>, Error> {
    let paths = arguments.inputs.paths();
    let kinds = paths.iter().map(|path| InputKind::of(path)).collect::<Result<Vec<_>, _>>()?;
    let go_together = [InputKind::Dump, InputKind::Source].iter().any(|kind| kinds.iter().all(|other| other == kind));
    let job = |paths: &[PathBuf]| {
        let name = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" ");
        Ok((name, arguments.inputs.job_of(paths, options)?))
    };
    paths.chunks(if go_together && !arguments.each { paths.len() } else { 1 }).map(job).collect()
}

fn conclude(arguments: &Arguments, results: &Results) -> Result<ExitCode, Error> {
    if let Some(path) = &arguments.csv {
        files::write_whole(path, |file| results.write_csv(file))?;
    }
    if let Some(path) = &arguments.html {
        files::write_whole(path, |file| file.write_all(results.page().as_bytes()))?;
    }
    let table = results.table();
    let align = |column: usize| if column == 0 && table.has_inputs { Align::Left } else { Align::Right };
    let mut text = columns(&table.rows, align);
    text.extend(
        [&arguments.csv, &arguments.html].into_iter().flatten().map(|path| format!("wrote {}\n", path.display())),
    );
    arguments.json.deliver(|| results.to_json(), &text)?;

    let (status, message) = match results.status() {
        Status::Mismatch => (1, "a result differs"),
        Status::Fault => (3, "a kernel faulted or hung"),
        // A shard may well have only such points.
        Status::Refused if arguments.shard.is_none() => (BAD_INPUT, "no point can run"),
        _ => return Ok(ExitCode::SUCCESS),
    };
    let worst = results.points.iter().find(|point| point.status == results.status());
    tell("error", &format!("{message}: {}", worst.and_then(|point| point.problem()).unwrap_or_default()));
    Ok(ExitCode::from(status))
}
