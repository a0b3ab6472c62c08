//! The figures of one point of a sweep.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ventus_profile::{ProfileSums, ratio};
use ventus_report::Report;

/// The figures of all of a point's launches together. In functional mode only the instructions are known.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Totals {
    pub cycles: Option<u64>,
    pub warp_instructions: u64,
    pub ipc: Option<f64>,
    pub occupancy: Option<f64>,
    pub l1_hit_rate: Option<f64>,
    pub l2_hit_rate: Option<f64>,
    pub dram_bytes: Option<u64>,
    pub stalls: Option<Value>,
}

impl Totals {
    pub(crate) fn new(report: &Report, sums: &ProfileSums) -> Self {
        let cycles = report.launches.iter().map(|launch| launch.cycles).sum::<Option<u64>>();
        let warp_instructions = report.launches.iter().map(|launch| launch.warp_instructions).sum();
        Self {
            cycles,
            warp_instructions,
            ipc: cycles.and_then(|cycles| ratio(warp_instructions, cycles)),
            occupancy: cycles.map(|cycles| sums.occupied_cycles / cycles.max(1) as f64),
            l1_hit_rate: sums.global.l1_hit_rate(),
            l2_hit_rate: sums.l2_and_dram.l2_hit_rate(),
            dram_bytes: cycles.map(|_| sums.l2_and_dram.dram_bytes()),
            stalls: cycles.map(|_| json!(sums.stalls)),
        }
    }
}
