//! Adds up a program's launches by kernel.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use ventus_report::LaunchReport;

#[derive(Default)]
pub struct Kernels(BTreeMap<String, KernelTotals>);

impl Kernels {
    pub fn add(&mut self, launch: LaunchReport) {
        let totals = KernelTotals::of(launch);
        self.0.entry(totals.kernel.clone()).or_insert_with_key(|name| KernelTotals::named(name)).add(&totals);
    }

    /// The kernel with the most cycles comes first, and of those without any, the one with the most instructions.
    pub fn ranked(self) -> Vec<KernelTotals> {
        let mut kernels = Vec::from_iter(self.0.into_values());
        kernels.sort_by_key(|totals| Reverse((totals.cycles, totals.warp_instructions)));
        kernels
    }
}

/// The sums over all launches of the kernels that have one name.
#[derive(Debug, Clone, Default, Serialize)]
pub struct KernelTotals {
    pub kernel: String,
    pub launches: u64,
    pub timed_launches: u64,
    pub warp_instructions: u64,
    pub thread_instructions: u64,
    /// The cycles are those of the timed launches, if there are any.
    pub cycles: Option<u64>,
    pub cycles_are_estimate: bool,
    pub host_seconds: f64,
}

impl KernelTotals {
    fn of(launch: LaunchReport) -> Self {
        Self {
            kernel: launch.kernel,
            launches: 1,
            timed_launches: launch.cycles.is_some().into(),
            warp_instructions: launch.warp_instructions,
            thread_instructions: launch.thread_instructions,
            cycles: launch.cycles,
            cycles_are_estimate: launch.cycles_are_estimate,
            host_seconds: launch.host_seconds,
        }
    }

    pub fn named(kernel: &str) -> Self {
        Self { kernel: kernel.to_owned(), ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.launches += other.launches;
        self.timed_launches += other.timed_launches;
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
        self.cycles = self.cycles.into_iter().chain(other.cycles).reduce(|sum, more| sum + more);
        self.cycles_are_estimate |= other.cycles_are_estimate;
        self.host_seconds += other.host_seconds;
    }
}
