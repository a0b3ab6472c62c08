//! The `profile` command.

use std::path::PathBuf;
use std::process::ExitCode;

use ventus_base::Error;
use ventus_base::output::Content;
use ventus_device::Options;
use ventus_job::Job;
use ventus_profile::{Baseline, CycleRange, ProfileOptions, Profiler, Selection, Window};
use ventus_report::Mode;

use super::inputs::{Engine, Inputs};
use super::profile_json::JsonReport;
use super::progress::Terminal;
use super::run::{Json, open_job, status_of};
use super::{print, profile_text, summary};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write a page with the source, a timeline, the memory traffic and a roofline. It works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show what changed since the run that wrote this JSON report
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Show and trace this launch of a job, from 1 [default: the text shows the longest, and the files show all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    launch: Option<u32>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    traces: Traces,
    #[command(flatten, next_help_heading = None)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Traces")]
struct Traces {
    /// Write a trace for ui.perfetto.dev, in which a nanosecond is a cycle
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// Write waves for GTKWave, in which a cycle is 10 ps, as in upstream's harness
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
    /// The time at which the waves begin, such as that of the first "dispatched" in the RTL's log
    #[arg(long, value_name = "TIME", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..1 << 62))]
    vcd_start: u64,
    /// Keep only these cycles of each launch in the traces and the page's timeline
    #[arg(long, value_name = "FROM:TO")]
    cycles: Option<CycleRange>,
    /// Keep only these SMs, such as 0,2-3
    #[arg(long, value_name = "LIST")]
    sm: Option<Selection>,
    /// Keep only these warp slots
    #[arg(long, value_name = "LIST")]
    warp: Option<Selection>,
}

pub fn profile(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { html, json, traces, .. } = arguments;
    let options = arguments.engine.options()?;
    let job = open_job(&arguments.inputs, &options)?;
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    let written: Vec<_> =
        [html, &traces.perfetto, &traces.vcd].into_iter().filter_map(|path| path.as_deref()).collect();
    let mut files = json.file_plan(&job, &options);
    if let Some(path) = &arguments.baseline {
        files.read(path);
    }
    for path in &written {
        files.write(path, Content::View);
    }
    files.check()?;
    let profile_options = ProfileOptions {
        timelines: html.is_some(),
        perfetto: traces.perfetto.clone(),
        vcd: traces.vcd.clone(),
        vcd_start_time: traces.vcd_start,
        launch: index_among_timed(arguments, &job, &options)?,
        window: Window { cycles: traces.cycles.clone(), sms: traces.sm, slots: traces.warp },
    };

    let mut profiler = Profiler::start(&job, &options, &profile_options)?;
    if let Some(baseline) = baseline {
        profiler.compare_with(baseline);
    }
    let mut json_report = json.is_wanted().then(|| JsonReport::begin(json, profiler.report())).transpose()?;
    let mut terminal = Terminal::new();
    while let Some(launch) = profiler.next_launch(|progress| terminal.update(progress))? {
        if let Some(json_report) = &mut json_report {
            json_report.add_launch(&launch)?;
        }
    }
    let mut profile = profiler.finish()?;
    drop(terminal);

    let mut unsaved = std::mem::take(&mut profile.unsaved);
    let mut results = summary::results(&profile.report, &job);
    // A fault may come before the first timed launch, and there is then no page and no trace.
    if profile.main_launch().is_some() {
        if let Some(path) = html {
            unsaved.write(path, |file| file.write_all(profile.page().as_bytes()))?;
        }
        results.extend(written.iter().map(|path| format!("wrote {}\n", path.display())));
    }
    let mut text = summary::printed(&profile.report);
    text.extend(profile_text::text(&profile).bytes());
    if !results.is_empty() {
        text.extend(format!("\n{results}").bytes());
    }
    if let Some(json_report) = json_report {
        json_report.deliver(&mut profile.report, &text, unsaved)?;
    } else {
        unsaved.commit()?;
        print(text)?;
    }
    summary::tell_findings(&profile.report);
    Ok(status_of(&profile.report))
}

/// Turns the number of `--launch` into an index among the timed launches, which are all that a profile has.
fn index_among_timed(arguments: &Arguments, job: &Job, options: &Options) -> Result<Option<usize>, Error> {
    let timed = job.timed_launches(&options.clone().mode(Mode::Timed))?.concat();
    if !timed.contains(&true) {
        return Err(Error::new("a profile needs the timing model, but every launch has `timed = false`"));
    }
    let index = |number: u32| match timed.get(number as usize - 1) {
        Some(true) => Ok(timed[..number as usize - 1].iter().filter(|&&is_timed| is_timed).count()),
        Some(false) => Err(Error::new(format!("--launch {number}: that launch is not among the timed ones"))),
        None => Err(Error::new(format!("--launch {number}: the last launch is number {}", timed.len()))),
    };
    arguments.launch.map(index).transpose()
}
