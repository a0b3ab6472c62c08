//! What changed since an earlier run, given that run's JSON report.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ventus_base::{Error, files};

use crate::Profile;
use crate::cause::Cause;
use crate::launch::LaunchProfile;

const MAX_BYTES: u64 = 1 << 30;
const MAX_LINES: usize = 12;

/// The figures that are compared, each with where a launch's JSON has it and whether more is better.
const FIGURES: [(&str, &str, bool); 10] = [
    ("cycles", "/cycles", false),
    ("warp instructions", "/warp_instructions", false),
    ("IPC", "/ipc", true),
    ("lane use", "/lane_use", true),
    ("occupancy", "/occupancy/achieved", true),
    ("requests per access", "/memory/requests_per_access", false),
    ("L1 hit rate", "/memory/l1_hit_rate", true),
    ("bank conflicts", "/memory/local/bank_conflicts", false),
    ("DRAM bytes read", "/memory/dram_read_bytes", false),
    ("DRAM bytes written", "/memory/dram_written_bytes", false),
];

/// A report of `profile`, or of `run`, which has only cycles and instructions to compare.
#[derive(Debug, Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    name: String,
    schema: u32,
    machine: Map<String, Value>,
    launches: Vec<Value>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    pub file: String,
    pub kernel: String,
    /// Its cycles over ours.
    pub speedup: f64,
    pub machine: Vec<Change<Value>>,
    pub figures: Vec<Figure>,
    /// These two are in warp cycles, with the largest change first. A line is known by its text, since edits move it.
    pub stalls: Vec<Change<u64>>,
    pub lines: Vec<Change<u64>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change<T> {
    pub name: String,
    pub before: T,
    pub after: T,
}

#[derive(Debug, Clone, Serialize)]
pub struct Figure {
    #[serde(flatten)]
    pub change: Change<f64>,
    pub more_is_better: bool,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |why: String| Error::in_file(path, format!("not a report that `profile --json` wrote: {why}"));
        let text = files::read_text_within(path, MAX_BYTES)?;
        let baseline: Self = serde_json::from_str(&text).map_err(|cause| refuse(cause.to_string()))?;
        if baseline.schema != 1 {
            return Err(refuse(format!("its schema is {}, not 1", baseline.schema)));
        }
        if baseline.launches.is_empty() || baseline.launches.iter().any(|launch| !launch["cycles"].is_u64()) {
            return Err(refuse("it has no cycles to compare with".to_owned()));
        }
        Ok(Self { name: path.display().to_string(), ..baseline })
    }

    /// The nth launch of a kernel goes with the baseline's nth of that name. If it has no such name, as after a
    /// renaming, launches go by their places.
    pub fn compare(&self, profile: &mut Profile) {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        self.launches
            .iter()
            .rev()
            .for_each(|launch| by_name.entry(launch["kernel"].as_str()).or_default().push(launch));
        let changed = |(key, after): (&String, &Value)| {
            let before = self.machine.get(key).filter(|&before| before != after)?;
            Some(Change { name: key.clone(), before: before.clone(), after: after.clone() })
        };
        let machine: Vec<_> = profile.report.machine.iter().filter_map(changed).collect();
        for index in 0..profile.launches.len() {
            let namesakes = by_name.get_mut(&Some(profile.report.launches[index].kernel.as_str()));
            let Some(before) = namesakes.map_or(self.launches.get(index), Vec::pop) else { continue };
            let after = json!(profile.launch(index));
            profile.launches[index].baseline = Some(Comparison {
                file: self.name.clone(),
                kernel: before["kernel"].as_str().unwrap_or_default().to_owned(),
                speedup: super::share(before["cycles"].as_u64().unwrap_or(0), profile.launches[index].cycles),
                machine: machine.clone(),
                figures: FIGURES.iter().filter_map(|figure| compare_figure(figure, before, &after)).collect(),
                stalls: compare_stalls(before, &profile.launches[index]),
                lines: compare_lines(before, &after["by_line"]),
            });
        }
    }
}

fn compare_figure(
    &(name, place, more_is_better): &(&str, &str, bool),
    before: &Value,
    after: &Value,
) -> Option<Figure> {
    let [before, after] = [before, after].map(|launch| launch.pointer(place).and_then(Value::as_f64));
    Some(Figure { change: Change { name: name.to_owned(), before: before?, after: after? }, more_is_better })
}

fn compare_stalls(before: &Value, after: &LaunchProfile) -> Vec<Change<u64>> {
    let change = |cause: Cause| {
        let before = before["stalls"][cause.key()].as_u64()?;
        Some(Change { name: cause.label().to_owned(), before, after: after.stalls[cause] })
    };
    largest_first(Cause::ALL.into_iter().filter_map(change).collect())
}

fn compare_lines(before: &Value, after: &Value) -> Vec<Change<u64>> {
    let Some(before) = before.get("by_line") else { return Vec::new() };
    let mut costs = BTreeMap::<String, [u64; 2]>::new();
    for (side, rows) in [before, after].into_iter().enumerate() {
        for row in rows.as_array().into_iter().flatten() {
            let name = match (row["text"].as_str(), row["file"].as_str()) {
                (Some(text), _) => text.to_owned(),
                (None, Some(file)) => format!("{file}:{}", row["line"]),
                (None, None) => continue,
            };
            let cycles = row["cost"].as_object().into_iter().flat_map(Map::values).filter_map(Value::as_u64);
            let cost = &mut costs.entry(name).or_default()[side];
            *cost = cycles.fold(*cost, u64::saturating_add);
        }
    }
    let mut changes =
        largest_first(costs.into_iter().map(|(name, [before, after])| Change { name, before, after }).collect());
    changes.truncate(MAX_LINES);
    changes
}

fn largest_first(mut changes: Vec<Change<u64>>) -> Vec<Change<u64>> {
    changes.retain(|change| change.before != change.after);
    changes.sort_by_key(|change| std::cmp::Reverse(change.before.abs_diff(change.after)));
    changes
}
