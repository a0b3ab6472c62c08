//! Where the cycles went. `docs/profiling.md` says what each figure means.
//!
//! `record` counts while a launch runs, `trace` draws it over time, and the rest work from the counts.

mod advice;
mod baseline;
mod cause;
mod counts;
pub mod html;
mod launch;
mod occupancy;
mod page;
mod record;
mod sources;
mod throughput;
mod trace;
pub mod words;

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};
use ventus_base::Error;
use ventus_base::output::Batch;
use ventus_device::raw::{self, Config};
use ventus_device::{Options, Running, Until};
use ventus_exec::Progress;
use ventus_job::Job;
use ventus_report::{LaunchReport, Mode, Report};

use self::record::Recorder;
use self::sources::Sources;
use self::trace::{Perfetto, Timeline, Traces, Vcd};

pub use self::advice::{Advice, Problem};
pub use self::baseline::{Baseline, Comparison};
pub use self::cause::{Cause, Family, Stalls};
pub use self::counts::{Backing, Global, Tally, ratio, share};
pub use self::launch::{LaunchProfile, LineRow, PcRow};
pub use self::page::legend;
pub use self::trace::{CycleRange, Selection, Window};

/// No more launches than this are shown in detail: the one that was asked for, and the longest.
const DETAILED_LAUNCHES: usize = 24;

/// What to make besides the counts. The default is nothing.
#[derive(Debug, Clone, Default)]
pub struct Wishes {
    /// For [`Profile::page`].
    pub timelines: bool,
    pub perfetto: Option<PathBuf>,
    pub vcd: Option<PathBuf>,
    pub vcd_start_time: u64,
    /// The one launch to draw, from 0.
    pub launch: Option<usize>,
    pub window: Window,
    /// Keep rows only for the launches that are shown in detail, so that a long job takes little memory.
    pub brief: bool,
}

struct Detailed {
    launch: usize,
    timeline: Option<Timeline>,
}

pub struct Profile {
    pub report: Report,
    /// One for each of the report's.
    pub launches: Vec<LaunchProfile>,
    /// The traces and the files of the job, which take their names when this is committed.
    pub unsaved: Batch,
    detailed: Vec<Detailed>,
    sources: Sources,
}

impl Profile {
    /// Runs the job as [`Job::run_unsaved`] does. Traces hold whatever ran, even if a kernel faults.
    pub fn run(
        job: &Job,
        options: &Options,
        wishes: &Wishes,
        mut monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self, Error> {
        if Config::of(options).mode != Mode::Timed {
            return Err(Error::new("a profile needs the timing model, so it takes no --mode functional"));
        }
        let sources = Sources::new(job, &job.timed_launches(options)?);
        if let Some(index) = wishes.launch.filter(|&index| index >= sources.launches()) {
            return Err(Error::new(format!(
                "--launch {}: the last launch is number {}",
                index + 1,
                sources.launches()
            )));
        }
        let mut session = Session {
            wishes,
            sources,
            perfetto: wishes.perfetto.as_deref().map(Perfetto::create).transpose()?,
            vcd: wishes.vcd.as_deref().map(|path| Vcd::create(path, wishes.vcd_start_time)).transpose()?,
            launches: Vec::new(),
            detailed: Vec::new(),
        };
        let mut run = job.start(options)?;
        while let Some(running) = run.next_launch()? {
            let mut running = running.monitor(&mut monitor);
            match raw::now(&running) {
                Some(first_cycle) => session.launch(&mut running, first_cycle)?,
                None => _ = running.run(Until::End)?,
            }
        }
        let (outcome, mut unsaved) = run.finish()?;
        let Session { sources, perfetto, vcd, launches, detailed, .. } = session;
        // A fault may come before the first timed launch, and there is then nothing to draw.
        if !launches.is_empty() {
            perfetto.map(|trace| trace.finish(&mut unsaved)).transpose()?;
            vcd.map(|trace| trace.finish(&mut unsaved)).transpose()?;
        }
        let mut report = outcome.into_report();
        report.launches.retain(|launch| launch.cycles.is_some());
        Ok(Self { report, launches, unsaved, detailed, sources })
    }

    /// The index of the launch that took the most cycles. Of equals it is the first.
    pub fn longest(&self) -> usize {
        (0..self.launches.len()).rev().max_by_key(|&index| self.launches[index].cycles).unwrap_or(0)
    }

    /// The report, with each launch's profile among its fields.
    pub fn to_json(&self) -> String {
        // The launches are many times larger as `Value`s, so they go straight to text.
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            rest: Value,
            launches: Vec<Launch<'a>>,
        }
        let mut rest = json!(self.report);
        rest.as_object_mut().map(|fields| fields.shift_remove("launches"));
        let launches = (0..self.launches.len()).map(|index| self.launch(index)).collect();
        serde_json::to_string_pretty(&Whole { rest, launches }).expect("a profile has only plain data") + "\n"
    }

    fn launch(&self, index: usize) -> Launch<'_> {
        Launch { report: &self.report.launches[index], profile: &self.launches[index] }
    }
}

#[derive(Serialize)]
struct Launch<'a> {
    #[serde(flatten)]
    report: &'a LaunchReport,
    #[serde(flatten)]
    profile: &'a LaunchProfile,
}

/// What lasts from one launch of a job to the next.
struct Session<'a> {
    wishes: &'a Wishes,
    sources: Sources,
    perfetto: Option<Perfetto>,
    vcd: Option<Vcd>,
    launches: Vec<LaunchProfile>,
    detailed: Vec<Detailed>,
}

impl Session<'_> {
    /// Runs a timed launch to its end, and records it.
    fn launch(&mut self, running: &mut Running, first_cycle: u64) -> Result<(), Error> {
        let (machine, launch) = (raw::machine(raw::device(running)).clone(), &raw::launch(running).clone());
        let index = self.launches.len();
        let source = self.sources.open(index);
        let view = self.wishes.window.view(&machine, first_cycle)?;
        let is_drawn = self.wishes.launch.is_none_or(|only| only == index);
        let drawn_launches = if self.wishes.launch.is_some() { 1 } else { self.sources.launches() };

        let mut timeline = (is_drawn && self.wishes.timelines).then(|| Timeline::new(&view, drawn_launches));
        let mut perfetto = self.perfetto.as_mut().filter(|_| is_drawn);
        let mut vcd = self.vcd.as_mut().filter(|_| is_drawn);
        perfetto.iter_mut().for_each(|trace| trace.begin_launch(launch, &machine, source.clone(), &view));
        vcd.iter_mut().for_each(|trace| trace.begin_launch(&machine, &view));
        let draws = timeline.is_some() || perfetto.is_some() || vcd.is_some();
        let traces = draws.then_some(Traces { view, timeline: timeline.as_mut(), perfetto, vcd });

        let mut recorder = Recorder::new(&machine, launch, raw::memory(raw::device(running)).buffers(), traces);
        raw::run_observed(running, Until::End, &mut recorder)?;
        let (end, cycles) = raw::now(running).zip(running.cycles()).expect("the launch is timed");
        let recording = raw::with_execution(running, |execution| recorder.finish(end, execution));
        self.launches.push(LaunchProfile::new(&recording, cycles, launch, &machine, &source));

        self.detailed.push(Detailed { launch: index, timeline });
        self.detailed
            .sort_by_key(|it| (Some(it.launch) != self.wishes.launch, Reverse(self.launches[it.launch].cycles)));
        for Detailed { launch, .. } in self.detailed.split_off(self.detailed.len().min(DETAILED_LAUNCHES)) {
            if self.wishes.brief {
                self.launches[launch].drop_rows();
            }
        }
        Ok(())
    }
}
