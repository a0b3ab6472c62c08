//! What a sweep found. It is also the JSON report, which a merge reads back, so fields are only ever added.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Axis, Plan, Shard};
use crate::page::{self, Script};
use crate::profile::{self, Backing, Global, LaunchProfile, Stalls, ratio};
use crate::{Error, Report, Verdict, files};

const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    schema: u32,
    version: String,
    /// Before the points' settings.
    machine: Value,
    pub sweep: Outline,
    pub points: Vec<Point>,
    /// Those of all the points.
    findings: Vec<Value>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Outline {
    id: String,
    pub inputs: Vec<String>,
    pub axes: Vec<Axis>,
    /// In all the shards together.
    points: usize,
    shard: Shard,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Point {
    pub index: usize,
    pub input: String,
    pub set: Map<String, Value>,
    pub status: Status,
    /// It has either this, or totals and launches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launches: Option<Value>,
    pub findings: Vec<Value>,
    pub notes: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The machine cannot be built, or cannot hold the launch.
    Refused,
    Ok,
    Mismatch,
    Fault,
}

/// Over a point's launches. In functional mode only the instructions are known.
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
    pub(super) fn new(report: &Report, profiles: &[LaunchProfile]) -> Self {
        let cycles = report.launches.iter().map(|launch| launch.cycles).sum::<Option<u64>>();
        let warp_instructions = report.launches.iter().map(|launch| launch.warp_instructions).sum();
        let (mut global, mut backing, mut stalls) = (Global::default(), Backing::default(), Stalls::default());
        let mut occupied_cycles = 0.0;
        for profile in profiles {
            global += profile.memory.global;
            backing += profile.memory.backing;
            stalls += profile.stalls;
            occupied_cycles += profile.occupancy.achieved * profile.cycles as f64;
        }
        Self {
            cycles,
            warp_instructions,
            ipc: cycles.and_then(|cycles| ratio(warp_instructions, cycles)),
            occupancy: cycles.map(|cycles| occupied_cycles / cycles.max(1) as f64),
            l1_hit_rate: global.l1_hit_rate(),
            l2_hit_rate: backing.l2_hit_rate(),
            dram_bytes: cycles.map(|_| backing.dram_bytes()),
            stalls: cycles.map(|_| json!(stalls)),
        }
    }
}

impl Point {
    /// `None` if it was interrupted.
    pub(super) fn new(
        index: usize,
        input: &str,
        set: Map<String, Value>,
        ran: Result<(Report, Totals), Error>,
    ) -> Option<Self> {
        let (input, status, findings, notes) = (input.to_owned(), Status::Refused, Vec::new(), Vec::new());
        let mut point = Self { index, input, set, status, error: None, totals: None, launches: None, findings, notes };
        let (report, totals) = match ran {
            Ok(ran) => ran,
            Err(error) => return Some(Self { error: Some(error.to_string()), ..point }),
        };
        point.findings = report.findings.iter().map(|finding| json!(finding)).collect();
        point.notes = report.notes.iter().map(|note| json!(note)).collect();
        point.status = match report.verdict() {
            Verdict::Interrupted => return None,
            Verdict::Fault => return Some(Self { status: Status::Fault, error: point.problem(), ..point }),
            Verdict::Mismatch => Status::Mismatch,
            _ => Status::Ok,
        };
        Some(Self { totals: Some(totals), launches: Some(json!(report.launches)), ..point })
    }

    /// What went wrong, in one line.
    pub fn problem(&self) -> Option<String> {
        let message = self.error.as_deref().or_else(|| self.findings.first()?["message"].as_str())?;
        message.lines().next().map(str::to_owned)
    }
}

impl Results {
    pub fn new(plan: &Plan, points: BTreeMap<usize, Point>) -> Self {
        let inputs = plan.inputs.iter().map(|(name, _)| name.clone()).collect();
        let sweep =
            Outline { id: plan.id.clone(), inputs, axes: plan.axes.clone(), points: plan.points, shard: plan.shard };
        let (version, machine) = (env!("CARGO_PKG_VERSION").to_owned(), json!(plan.options.machine.base()));
        Self { schema: 1, version, machine, sweep, points: Vec::new(), findings: Vec::new() }.with(points)
    }

    fn with(self, points: BTreeMap<usize, Point>) -> Self {
        let findings = points.values().flat_map(|point| point.findings.clone()).collect();
        Self { points: points.into_values().collect(), findings, ..self }
    }

    /// Joins the reports of a sweep's shards, which must all be there.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, Error> {
        let (first, others) = paths.split_first().ok_or_else(|| Error::new("no report is named"))?;
        let read = |path: &PathBuf| {
            let refuse = |cause| Error::in_file(path, format!("not a report that `sweep --json` wrote: {cause}"));
            serde_json::from_str::<Self>(&files::read_text_within(path, MAX_BYTES)?).map_err(refuse)
        };
        let mut whole = read(first)?;
        let mut points = std::mem::take(&mut whole.points);
        for path in others {
            let shard = read(path)?;
            if shard.sweep.id != whole.sweep.id {
                let why = "their inputs, settings or versions differ";
                return Err(Error::in_file(path, format!("is not of the same sweep as {}: {why}", first.display())));
            }
            points.extend(shard.points);
        }
        let points: BTreeMap<_, _> = points.into_iter().map(|point| (point.index, point)).collect();
        if let Some(missing) = (0..whole.sweep.points).find(|index| !points.contains_key(index)) {
            let (of, total) = (whole.sweep.shard.of.max(1), whole.sweep.points);
            let (number, held) = (missing % of + 1, points.len());
            return Err(Error::new(format!(
                "shard {number}/{of} is missing: the reports have {held} of {total} points"
            )));
        }
        whole.sweep.shard = Shard::WHOLE;
        Ok(whole.with(points))
    }

    /// The worst of the points'. It is `Refused` only if none could run.
    pub fn status(&self) -> Status {
        self.points.iter().map(|point| point.status).max().unwrap_or(Status::Ok)
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", json!(self))
    }

    /// Its data is as `web/types.d.ts` declares it.
    pub fn page(&self) -> String {
        let point = |(point, speedup): (&Point, Option<f64>)| {
            let Point { input, set, totals, .. } = point;
            json!({ "input": input, "set": set, "totals": totals, "speedup": speedup, "problem": point.problem() })
        };
        let data = json!({
            "version": self.version,
            "legend": profile::legend(),
            "inputs": self.sweep.inputs,
            "axes": self.sweep.axes,
            "points": self.points.iter().zip(self.speedups()).map(point).collect::<Vec<_>>(),
        });
        page::render(Script::Sweep, &data)
    }

    /// For each point, over the first of its input that ran.
    pub(super) fn speedups(&self) -> impl Iterator<Item = Option<f64>> {
        let mut firsts = BTreeMap::new();
        self.points.iter().map(move |point| {
            let cycles = point.totals.as_ref()?.cycles?;
            ratio(*firsts.entry(&point.input).or_insert(cycles), cycles)
        })
    }
}
