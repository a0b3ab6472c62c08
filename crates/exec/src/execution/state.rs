//! What lasts between two calls of one launch, and from one launch to the next.

use std::ops::Range;

use ventus_machine::Revision;

use super::group::Group;
use super::hang::Watchdog;
use super::shuffle::Shuffle;
use crate::code::Code;
use crate::counts::{Counts, HostWork};
use crate::fast::Simd;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::rtl_faults::{Caveat, Caveats};
use crate::warp::{GroupId, Warp};

/// More slots than this are not worth keeping for the next launch.
const KEPT_GROUPS: usize = 32;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub simd: Simd,
    pub revision: Revision,
    pub max_instructions: u64,
    /// With a seed, groups start in another order than they are asked for, and functional mode varies the warps' turns.
    pub shuffle: Option<u64>,
}

/// A program's decoded code, which lasts from launch to launch. Each launch compares it with memory first, so it is
/// safe to offer it to any launch at all.
pub struct Decoded {
    pub(crate) code: Code,
    /// The groups' slots are kept with the code, which knows the registers that their warps can have written.
    pub(crate) groups: Vec<Group>,
}

impl Decoded {
    /// Gets ready for a launch, with what is still valid of `kept`.
    pub(crate) fn for_launch(kept: Option<Self>, launch: &Launch, memory: &Memory, settings: &Settings) -> Self {
        let Settings { simd, revision, .. } = *settings;
        let kept = kept.filter(|kept| kept.code.suits(memory, launch.start_pc, simd, revision));
        let mut decoded =
            kept.unwrap_or_else(|| Self { code: Code::new(launch.start_pc, simd, revision), groups: Vec::new() });
        decoded.code.follow_caveats(&Caveats::new(revision));
        if settings.shuffle.is_some() {
            // A shuffled turn ends with a run of ops, and where runs end depends on what was translated before.
            decoded.code.forget_runs();
        }
        decoded.groups.truncate(KEPT_GROUPS);
        for group in &mut decoded.groups {
            group.vacate(launch.warps_per_group);
        }
        decoded
    }
}

/// A launch in progress that borrows nothing, so that it can be kept between calls.
pub struct ExecutionState {
    pub(crate) settings: Settings,
    pub(crate) decoded: Decoded,
    pub(crate) caveats: Caveats,
    pub(crate) counts: Counts,
    pub(crate) work: HostWork,
    pub(super) shuffle: Option<Shuffle>,
    pub(super) watchdog: Watchdog,
}

impl ExecutionState {
    /// Begins a launch whose memory has been loaded. `kept` is the decoded code that an earlier launch left.
    pub fn begin(launch: &Launch, memory: &Memory, settings: Settings, kept: Option<Decoded>) -> Self {
        let mut decoded = Decoded::for_launch(kept, launch, memory, &settings);
        decoded.code.look_for_flags(memory, launch.start_pc);
        let shuffle = settings.shuffle.map(|seed| Shuffle::new(seed, launch.group_count()));
        Self { shuffle, ..Self::new(settings, decoded) }
    }

    pub(crate) fn new(settings: Settings, decoded: Decoded) -> Self {
        let caveats = Caveats::new(settings.revision);
        let (counts, work) = Default::default();
        Self { settings, decoded, caveats, counts, work, shuffle: None, watchdog: Watchdog::for_timed() }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The warps in a slot.
    pub fn warps(&self, group: GroupId) -> &[Warp] {
        &self.decoded.groups[group.0 as usize].warps
    }

    /// Returns the faults of the RTL that the launch has met so far, in the order of their pcs.
    pub fn caveats(&self) -> Vec<Caveat> {
        self.caveats.reported()
    }

    /// Drops any decoded code that the host has overwritten in this range.
    pub fn memory_changed(&mut self, range: Range<u64>, memory: &Memory) {
        let code = &mut self.decoded.code;
        for address in (range.start.max(code.span.start) & !3..range.end.min(code.span.end)).step_by(4) {
            code.revalidate(address as u32, memory);
        }
    }

    /// Returns what is worth keeping for the next launch, and how the host did this one.
    pub fn end(mut self) -> (Decoded, HostWork) {
        self.work.words_decoded += self.decoded.code.take_words_decoded();
        (self.decoded, self.work)
    }
}
