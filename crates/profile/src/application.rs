//! Profiles the launches of an application, whose own code decides what runs next, and makes a page of its kernels.

use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};
use ventus_base::Error;
use ventus_device::{Running, raw};
use ventus_exec::Launch;
use ventus_machine::Machine;
use ventus_report::{LaunchReport, Report};

use crate::cause::Stalls;
use crate::html::{self, Script};
use crate::launch::LaunchProfile;
use crate::page::{detail_json, legend};
use crate::profile::Detail;
use crate::record::{Recorder, Recording};
use crate::rules;
use crate::sources::{Source, Sources};
use crate::sums::ProfileSums;
use crate::trace::{Timeline, Traces, Window};

/// A timeline is made as small as it would be on a page with this many.
const USUAL_KERNELS: usize = 8;

/// The events of a timed launch that has run to its end.
pub struct RecordedLaunch {
    recording: Recording,
    timeline: Option<Timeline>,
    launch: Launch,
    machine: Machine,
    source: Rc<Source>,
}

/// A kernel on the page: the sums of its timed launches, and one of those in full.
#[derive(Serialize)]
pub struct KernelRow<'a> {
    pub kernel: &'a str,
    pub launches: u64,
    pub cycles: u64,
    pub stalls: Stalls,
    /// The number of the launch that is shown.
    pub number: usize,
    /// It is what [`RecordedLaunch::explain`] gave.
    pub detail: Option<&'a Value>,
}

impl RecordedLaunch {
    /// Runs a launch that has just started, and leaves it for the caller to finish. There is none if it is not timed.
    pub fn run(running: &mut Running, draws_timeline: bool) -> Result<Option<Self>, Error> {
        let Some(first_cycle) = raw::now(running) else { return Ok(None) };
        let (machine, launch) = (raw::machine(raw::device(running)).clone(), raw::launch(running).clone());
        let source = Sources::default().of(raw::program(running));
        let view = Window::default().view(&machine, first_cycle)?;
        let mut timeline = draws_timeline.then(|| Timeline::new(&view, USUAL_KERNELS));
        let traces = Traces { view, timeline: timeline.as_mut(), perfetto: None, vcd: None };
        let traces = traces.begin_launch(&launch, &machine, &source);
        let recording = Recorder::record(running, traces)?;
        Ok(Some(Self { recording, timeline, launch, machine, source }))
    }

    /// Returns the launch's counts, and if it `is_shown` and has a timeline, all that a page needs to explain it.
    pub fn explain(self, report: LaunchReport, is_shown: bool) -> (ProfileSums, Option<Value>) {
        let Self { recording, timeline, launch, machine, source } = self;
        let mut profile = LaunchProfile::new(report, &recording, &launch, &machine, &source);
        let sums = ProfileSums::of(&profile);
        if !is_shown {
            return (sums, None);
        }
        profile.advice = rules::advise(&profile, &launch, &machine, &source);
        (sums, detail_json(&Detail { profile: Rc::new(profile), timeline, source }))
    }
}

/// The data is that of a job's page, with a kernel in the place of each launch.
pub fn page_of_kernels(report: &Report, kernels: &[KernelRow]) -> String {
    let data = json!({
        "version": report.version,
        "machine": report.machine,
        "findings": report.findings,
        "notes": report.notes,
        "legend": legend(),
        "lists_kernels": true,
        "launch_count": kernels.iter().map(|row| row.launches).sum::<u64>(),
        "total_cycles": kernels.iter().map(|row| row.cycles).sum::<u64>(),
        "launches": kernels,
    });
    html::render(Script::Profile, &data)
}
