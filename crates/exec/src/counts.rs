//! What is counted as a launch runs.

use std::ops::{AddAssign, ControlFlow};

use crate::launch::Launch;

/// The guest's work, which is the same however the host does it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub warp_instructions: u64,
    /// Each warp instruction, scalar or not, adds the number of lanes that are active.
    pub thread_instructions: u64,
    pub groups_finished: u32,
}

impl Counts {
    pub fn progress_of(self, launch: &Launch) -> Progress<'_> {
        let Self { warp_instructions, groups_finished, .. } = self;
        Progress { kernel: &launch.kernel, groups: launch.group_count(), groups_finished, warp_instructions }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.warp_instructions += more.warp_instructions;
        self.thread_instructions += more.thread_instructions;
        self.groups_finished += more.groups_finished;
    }
}

/// How the host did its work. It explains speed, and never changes a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostWork {
    /// The instruction words that had to be decoded, because no earlier launch had done so.
    pub words_decoded: u64,
    /// How often guest code was compiled to host code.
    pub compilations: u64,
    /// The warp instructions that ran as host code.
    pub native_instructions: u64,
    /// The batches of groups that ran beside others on several threads, and whose results were kept.
    pub parallel_batches: u64,
}

impl AddAssign for HostWork {
    fn add_assign(&mut self, more: Self) {
        self.words_decoded += more.words_decoded;
        self.compilations += more.compilations;
        self.native_instructions += more.native_instructions;
        self.parallel_batches += more.parallel_batches;
    }
}

/// How far a launch has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// The number of work-groups in the launch.
    pub groups: u32,
    /// The number of them that have ended.
    pub groups_finished: u32,
    /// The instructions that all warps together have executed so far.
    pub warp_instructions: u64,
}

/// A callback that is called many times a second while a launch runs. It can interrupt the launch by breaking.
pub type Monitor<'a> = dyn FnMut(Progress) -> ControlFlow<()> + 'a;
