//! Runs a job's launches one at a time, and makes a profile of each.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;

use ventus_base::Error;
use ventus_device::raw::{self, Config};
use ventus_device::{Options, Until};
use ventus_exec::Progress;
use ventus_job::{Job, JobRun};
use ventus_report::{Mode, Report};

use crate::baseline::Baseline;
use crate::launch::LaunchProfile;
use crate::profile::{Detail, LongestLaunches, Profile};
use crate::record::Recorder;
use crate::rules;
use crate::sources::Sources;
use crate::trace::{Perfetto, Timeline, Traces, Vcd, Window};

/// What a profiler makes besides the counts. By default it makes nothing more.
#[derive(Debug, Clone, Default)]
pub struct ProfileOptions {
    /// Whether to record the timelines that [`Profile::page`] shows.
    pub timelines: bool,
    pub perfetto: Option<PathBuf>,
    pub vcd: Option<PathBuf>,
    pub vcd_start_time: u64,
    /// The index, among the timed launches, of the only one to trace and the one to explain first.
    pub launch: Option<usize>,
    pub window: Window,
}

/// A job that is being profiled. It keeps only the longest launches' profiles, so that a job of any length takes little
/// memory. A caller that needs them all uses each as [`Self::next_launch`] returns it.
pub struct Profiler<'a> {
    run: JobRun<'a>,
    options: ProfileOptions,
    baseline: Option<Baseline>,
    sources: Sources,
    perfetto: Option<Perfetto>,
    vcd: Option<Vcd>,
    traced_launches: usize,
    /// The index of the next launch among the timed ones.
    next_index: usize,
    longest: LongestLaunches,
}

impl<'a> Profiler<'a> {
    pub fn start(job: &'a Job, run_options: &Options, options: &ProfileOptions) -> Result<Self, Error> {
        if Config::of(run_options).mode != Mode::Timed {
            return Err(Error::new("a profile needs the timing model, so it takes no --mode functional"));
        }
        let timed_launches = job.timed_launches(run_options)?.iter().flatten().filter(|&&is_timed| is_timed).count();
        if let Some(index) = options.launch
            && index >= timed_launches
        {
            return Err(Error::new(format!("--launch {}: the last launch is number {timed_launches}", index + 1)));
        }
        Ok(Self {
            perfetto: options.perfetto.as_deref().map(Perfetto::create).transpose()?,
            vcd: options.vcd.as_deref().map(|path| Vcd::create(path, options.vcd_start_time)).transpose()?,
            run: job.start(run_options)?,
            options: options.clone(),
            baseline: None,
            sources: Sources::default(),
            traced_launches: if options.launch.is_some() { 1 } else { timed_launches },
            next_index: 0,
            longest: LongestLaunches::new(options.launch),
        })
    }

    /// Compares each of the launches that follow with its counterpart in an earlier report.
    pub fn compare_with(&mut self, mut baseline: Baseline) {
        baseline.compare_machine(&self.report().machine);
        self.baseline = Some(baseline);
    }

    /// The report of the launches so far.
    pub fn report(&mut self) -> &Report {
        self.run.device().report()
    }

    /// Runs the job up to the end of its next timed launch, and returns that launch's profile. A launch that faults,
    /// hangs or is stopped by `monitor` has a profile too, and is the last.
    pub fn next_launch(
        &mut self,
        mut monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Option<Rc<LaunchProfile>>, Error> {
        let (mut running, first_cycle) = loop {
            let Some(running) = self.run.next_launch()? else { return Ok(None) };
            let mut running = running.monitor(&mut monitor);
            if let Some(first_cycle) = raw::now(&running) {
                break (running, first_cycle);
            }
            running.run(Until::End)?;
        };
        let index = self.next_index;
        self.next_index += 1;
        let machine = raw::machine(raw::device(&running)).clone();
        let launch = raw::launch(&running).clone();
        let source = self.sources.of(raw::program(&running));

        let view = self.options.window.view(&machine, first_cycle)?;
        let is_traced = self.options.launch.is_none_or(|only| only == index);
        let mut timeline = (is_traced && self.options.timelines).then(|| Timeline::new(&view, self.traced_launches));
        let mut traces = None;
        if is_traced {
            let (perfetto, vcd) = (self.perfetto.as_mut(), self.vcd.as_mut());
            traces =
                Traces { view, timeline: timeline.as_mut(), perfetto, vcd }.begin_launch(&launch, &machine, &source);
        }

        let recording = Recorder::record(&mut running, traces)?;
        // A fault is in the device's report too, which is where a job gives it.
        let _ = running.finish();
        let report = self.report().launches.last().expect("a launch has just ended").clone();

        let mut profile = LaunchProfile::new(report, &recording, &launch, &machine, &source);
        profile.advice = rules::advise(&profile, &launch, &machine, &source);
        if let Some(baseline) = &mut self.baseline {
            profile.baseline = baseline.compare(index, &profile)?;
        }
        let profile = Rc::new(profile);
        self.longest.add(index, Detail { profile: profile.clone(), timeline, source });
        Ok(Some(profile))
    }

    /// Profiles the launches that are left, and checks the job's expectations. The traces hold whatever ran, even if a
    /// kernel faulted.
    pub fn finish(mut self) -> Result<Profile, Error> {
        while self.next_launch(|_| ControlFlow::Continue(()))?.is_some() {}
        let (outcome, mut unsaved) = self.run.finish()?;
        // A fault may come before the first timed launch, and there is then nothing to trace.
        if self.next_index > 0 {
            if let Some(perfetto) = self.perfetto {
                perfetto.finish(&mut unsaved)?;
            }
            if let Some(vcd) = self.vcd {
                vcd.finish(&mut unsaved)?;
            }
        }
        let mut report = outcome.into_report();
        report.launches.retain(|launch| launch.cycles.is_some());
        Ok(Profile { report, unsaved, longest: self.longest })
    }
}
