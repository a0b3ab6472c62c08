//! A sweep whose input is an application. Its caller runs that once for each point.

use ventus_base::Error;
use ventus_device::Options;
use ventus_job::Job;
use ventus_profile::ProfileSums;
use ventus_report::Report;

use crate::axis::{Axis, value_text};
use crate::plan::Plan;
use crate::point::Point;
use crate::shard::Shard;
use crate::totals::Totals;

impl Plan {
    /// Nothing tells what an application will do, so such a sweep neither resumes nor has shards.
    pub fn of_application(command: String, axes: Vec<Axis>, options: Options) -> Result<Self, Error> {
        Self::new(vec![(command, Job::default())], axes, options, Shard::WHOLE)
    }

    /// What a point changes, with each setting as `KEY=VALUE`.
    pub fn settings_at(&self, index: usize) -> Vec<String> {
        self.point(index).2.iter().map(|(key, value)| format!("{key}={}", value_text(value))).collect()
    }

    /// Makes the point from the application's run. There is none if that was interrupted.
    pub fn point_from(&self, index: usize, run: Result<(Report, ProfileSums), Error>) -> Option<Point> {
        let (input, _, set) = self.point(index);
        let with_totals = |(report, sums)| {
            let totals = Totals::new(&report, &sums);
            (report, totals)
        };
        Point::new(index, input, set, run.map(with_totals))
    }
}
