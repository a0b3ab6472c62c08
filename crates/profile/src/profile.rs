//! What is left of a profiled job: its report, and the profiles of its longest launches.

use std::cmp::Reverse;
use std::rc::Rc;

use ventus_base::output::Batch;
use ventus_report::Report;

use crate::cause::Stalls;
use crate::launch::LaunchProfile;
use crate::sources::Source;
use crate::trace::Timeline;

/// The page lists at most this many launches.
const LISTED_LAUNCHES: usize = 200;
/// The page shows the source and the timeline of at most this many launches.
const DETAILED_LAUNCHES: usize = 24;

pub struct Profile {
    /// The report has only the launches that were timed.
    pub report: Report,
    /// The traces and the job's own files take their names when this is committed.
    pub unsaved: Batch,
    pub(crate) longest: LongestLaunches,
}

impl Profile {
    /// The launch that the options chose, or else the first of those that took the most cycles. There is none if the
    /// job stopped before its first timed launch.
    pub fn main_launch(&self) -> Option<&LaunchProfile> {
        Some(&self.longest.ranked.first()?.detail.as_ref()?.profile)
    }
}

/// A bounded ranking of launches by their cycles, in which the launch that the user chose always comes first.
pub(crate) struct LongestLaunches {
    chosen: Option<usize>,
    pub ranked: Vec<RankedLaunch>,
}

pub(crate) struct RankedLaunch {
    /// This is the launch's index among the timed ones.
    pub index: usize,
    pub cycles: u64,
    pub stalls: Stalls,
    pub detail: Option<Detail>,
}

/// Everything that is needed to explain one launch.
pub(crate) struct Detail {
    pub profile: Rc<LaunchProfile>,
    pub timeline: Option<Timeline>,
    pub source: Rc<Source>,
}

impl LongestLaunches {
    pub fn new(chosen: Option<usize>) -> Self {
        Self { chosen, ranked: Vec::new() }
    }

    pub fn add(&mut self, index: usize, detail: Detail) {
        let (cycles, stalls) = (detail.profile.cycles, detail.profile.stalls);
        let launch = RankedLaunch { index, cycles, stalls, detail: Some(detail) };
        let rank = |launch: &RankedLaunch| (Some(launch.index) != self.chosen, Reverse(launch.cycles), launch.index);
        let place = self.ranked.partition_point(|other| rank(other) < rank(&launch));
        self.ranked.insert(place, launch);
        // Only one launch can have a detail too many: the new one, or the one that it has pushed down.
        if let Some(too_low) = self.ranked.get_mut(place.max(DETAILED_LAUNCHES)) {
            too_low.detail = None;
        }
        self.ranked.truncate(LISTED_LAUNCHES);
    }
}
