//! Adds up the profiles of a program's launches by kernel.

use std::collections::HashMap;

use ventus_profile::{KernelRow, ProfileSums, page_of_kernels};
use ventus_report::Report;

use crate::record::Profiled;
use crate::totals::KernelTotals;

/// The page explains at most this many kernels, so that a browser can open it.
const EXPLAINED_KERNELS: usize = 24;

#[derive(Default)]
pub struct Profiles(HashMap<String, KernelProfile>);

#[derive(Default)]
struct KernelProfile {
    sums: ProfileSums,
    /// The longest of its launches that have a detail.
    shown: Option<Profiled>,
}

impl Profiles {
    pub fn add(&mut self, launch: Profiled) {
        let kernel = self.0.entry(launch.kernel.clone()).or_default();
        kernel.sums += launch.sums;
        if launch.detail.is_some() && kernel.shown.as_ref().is_none_or(|shown| shown.cycles < launch.cycles) {
            kernel.shown = Some(launch);
        }
    }

    /// The sums over the whole program. `kernels` gives them an order, since some are floats.
    pub fn sums(&self, kernels: &[KernelTotals]) -> ProfileSums {
        let mut sums = ProfileSums::default();
        for kernel in kernels.iter().filter_map(|totals| self.0.get(&totals.kernel)) {
            sums += kernel.sums;
        }
        sums
    }

    /// There is no page unless a launch was timed. `kernels` has the one with the most cycles first.
    pub fn page(&self, report: &Report, kernels: &[KernelTotals]) -> Option<String> {
        let rows = kernels.iter().enumerate().filter_map(|(rank, totals)| {
            let KernelProfile { sums, shown } = self.0.get(&totals.kernel)?;
            let shown = shown.as_ref()?;
            Some(KernelRow {
                kernel: &totals.kernel,
                launches: totals.timed_launches,
                cycles: totals.cycles?,
                stalls: sums.stalls,
                number: shown.number,
                detail: shown.detail.as_ref().filter(|_| rank < EXPLAINED_KERNELS),
            })
        });
        let rows = Vec::from_iter(rows);
        (!rows.is_empty()).then(|| page_of_kernels(report, &rows))
    }
}
