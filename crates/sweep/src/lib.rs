//! Runs jobs on many shapes of machine. `docs/sweeps.md` has the overview.

mod fingerprint;
mod journal;
mod merge;
mod plan;
mod remarks;
mod results;
mod table;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use ventus_base::Error;
use ventus_profile::{Profile, Wishes};
use ventus_report::Report;

use self::results::Totals;

pub use self::journal::Journal;
pub use self::plan::{Axis, Plan, Shard};
pub use self::results::{Point, Results, Status};
pub use self::table::Table;

impl Plan {
    /// Runs the points with these indices, and gives each to `done` as it ends. Once `is_interrupted` says so, or
    /// `done` fails, the points that are running are dropped.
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
                    while let Some(&index) = indices.get(next.fetch_add(1, Ordering::Relaxed))
                        && let Some(point) = self.run_point(index, must_stop)
                        && sender.send(point).is_ok()
                    {}
                });
            }
            points.into_iter().try_for_each(&mut done).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        })
    }

    /// `None` if it was stopped.
    fn run_point(&self, index: usize, must_stop: &impl Fn() -> bool) -> Option<Point> {
        if must_stop() {
            return None;
        }
        let (input, job, values) = self.point(index);
        let run = || -> Result<(Report, Totals), Error> {
            let mut settings = self.axes.iter().zip(&values);
            let options = settings.try_fold(self.options.clone().threads(1), |options, (axis, value)| {
                options.set(&axis.key, &table::plain(value))
            })?;
            let goes_on = || if must_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            let (report, profiles) = if job.timed_launches(&options)?.concat().contains(&true) {
                let profile = Profile::run(job, &options, &Wishes { brief: true, ..Wishes::default() }, |_| goes_on())?;
                (profile.report, profile.launches)
            } else {
                (job.run_with_progress(&options, |_| goes_on())?.report().clone(), Vec::new())
            };
            let totals = Totals::new(&report, &profiles);
            Ok((report, totals))
        };
        let set =
            self.axes.iter().map(|axis| axis.key.clone()).zip(values.iter().map(|&value| value.clone())).collect();
        Point::new(index, input, set, run())
    }
}
