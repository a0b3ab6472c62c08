//! The part of a launch's profile that is compared with another run's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cause::Cause;
use crate::launch::LaunchProfile;

/// The fields are named as in the JSON report. A report of `run` has only the first three.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub kernel: String,
    pub cycles: Option<u64>,
    warp_instructions: Option<f64>,
    ipc: Option<f64>,
    lane_use: Option<f64>,
    occupancy: OccupancyFigures,
    memory: MemoryFigures,
    pub stalls: BTreeMap<String, u64>,
    by_line: Option<Vec<LineCost>>,
}

#[derive(Default, Serialize, Deserialize)]
struct OccupancyFigures {
    achieved: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct MemoryFigures {
    requests_per_access: Option<f64>,
    l1_hit_rate: Option<f64>,
    local: LocalFigures,
    dram_read_bytes: Option<f64>,
    dram_written_bytes: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
struct LocalFigures {
    bank_conflicts: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct LineCost {
    file: Option<String>,
    line: Option<u32>,
    text: Option<String>,
    cost: BTreeMap<String, u64>,
}

pub struct NamedFigure {
    pub name: &'static str,
    pub value: Option<f64>,
    pub more_is_better: bool,
}

impl Measurement {
    pub fn of(launch: &LaunchProfile) -> Self {
        let by_key = |&(cause, cycles): &(Cause, u64)| (cause.key().to_owned(), cycles);
        let lines = launch.by_line.iter().map(|row| LineCost {
            file: row.file.clone(),
            line: row.line,
            text: row.text.clone(),
            cost: row.tally.cost.ranked().iter().map(by_key).collect(),
        });
        let memory = &launch.memory;
        Self {
            kernel: launch.report.kernel.clone(),
            cycles: Some(launch.cycles),
            warp_instructions: Some(launch.report.warp_instructions as f64),
            ipc: Some(launch.ipc),
            lane_use: Some(launch.lane_use),
            occupancy: OccupancyFigures { achieved: Some(launch.occupancy.achieved) },
            memory: MemoryFigures {
                requests_per_access: memory.global.requests_per_access(),
                l1_hit_rate: memory.global.l1_hit_rate(),
                local: LocalFigures { bank_conflicts: Some(memory.local.bank_conflicts() as f64) },
                dram_read_bytes: Some(memory.l2_and_dram.dram_read_bytes as f64),
                dram_written_bytes: Some(memory.l2_and_dram.dram_written_bytes as f64),
            },
            stalls: Cause::ALL.iter().map(|&cause| by_key(&(cause, launch.stalls[cause]))).collect(),
            by_line: Some(lines.collect()),
        }
    }

    pub fn figures(&self) -> [NamedFigure; 10] {
        let benefit = |name, value| NamedFigure { name, value, more_is_better: true };
        let cost = |name, value| NamedFigure { name, value, more_is_better: false };
        [
            cost("cycles", self.cycles.map(|cycles| cycles as f64)),
            cost("warp instructions", self.warp_instructions),
            benefit("IPC", self.ipc),
            benefit("lane use", self.lane_use),
            benefit("occupancy", self.occupancy.achieved),
            cost("requests per access", self.memory.requests_per_access),
            benefit("L1 hit rate", self.memory.l1_hit_rate),
            cost("bank conflicts", self.memory.local.bank_conflicts),
            cost("DRAM bytes read", self.memory.dram_read_bytes),
            cost("DRAM bytes written", self.memory.dram_written_bytes),
        ]
    }

    /// The warp cycles that each source line cost. A line goes by its text, because edits change its number.
    pub fn line_costs(&self) -> Option<BTreeMap<String, u64>> {
        let mut costs = BTreeMap::<String, u64>::new();
        for row in self.by_line.as_ref()? {
            let name = match (&row.text, &row.file, row.line) {
                (Some(text), ..) => text.clone(),
                (None, Some(file), Some(line)) => format!("{file}:{line}"),
                _ => continue,
            };
            let sum = costs.entry(name).or_default();
            for &cycles in row.cost.values() {
                *sum = sum.saturating_add(cycles);
            }
        }
        Some(costs)
    }
}
