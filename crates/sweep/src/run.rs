//! Runs the points of a sweep, several at a time.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use serde_json::{Map, Value};
use ventus_base::Error;
use ventus_exec::Progress;
use ventus_job::Job;
use ventus_profile::{ProfileOptions, ProfileSums, Profiler};
use ventus_report::Report;

use crate::axis::value_text;
use crate::plan::Plan;
use crate::point::Point;
use crate::totals::Totals;

impl Plan {
    /// Runs the points with these indices, and gives each to `done` as it ends. Once `is_interrupted` says so, or
    /// `done` fails, or an input file has changed, the points that are running are dropped.
    pub fn run(
        &self,
        indices: &[usize],
        threads: usize,
        is_interrupted: impl Fn() -> bool + Sync,
        mut done: impl FnMut(Point) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (next, has_failed) = (&AtomicUsize::new(0), AtomicBool::new(false));
        let must_stop = &|| has_failed.load(Ordering::Relaxed) || is_interrupted();
        let (sender, points) = mpsc::channel();
        thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads.min(indices.len())) {
                scope.spawn(move || {
                    while let Some(&index) = indices.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let Some(point) = self.run_point(index, must_stop) else { break };
                        if sender.send(point).is_err() {
                            break;
                        }
                    }
                });
            }
            let ran = points.into_iter().try_for_each(|point| done(point?));
            ran.inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        })
    }

    /// Returns `None` if the point was stopped before its end.
    fn run_point(&self, index: usize, must_stop: &impl Fn() -> bool) -> Option<Result<Point, Error>> {
        if must_stop() {
            return None;
        }
        let (input, job, set) = self.point(index);
        let outcome = self.run_job(job, &set, must_stop);
        // Any other error belongs to the point's machine, and is only that point's.
        if outcome.is_err()
            && let Err(error) = job.check_files_unchanged()
        {
            return Some(Err(error));
        }
        Point::new(index, input, set, outcome).map(Ok)
    }

    fn run_job(
        &self,
        job: &Job,
        set: &Map<String, Value>,
        must_stop: &impl Fn() -> bool,
    ) -> Result<(Report, Totals), Error> {
        let mut options = self.options.clone().threads(1);
        for (key, value) in set {
            options = options.set(key, &value_text(value))?;
        }
        let monitor = |_: Progress| if must_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let mut sums = ProfileSums::default();
        let report = if job.timed_launches(&options)?.concat().contains(&true) {
            let mut profiler = Profiler::start(job, &options, &ProfileOptions::default())?;
            while let Some(launch) = profiler.next_launch(monitor)? {
                sums += ProfileSums::of(&launch);
            }
            profiler.finish()?.report
        } else {
            job.run_with_progress(&options, monitor)?.into_report()
        };
        let totals = Totals::new(&report, &sums);
        Ok((report, totals))
    }
}
