//! What a sweep found. It is also the JSON report, which a merge reads back, so fields are only ever added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ventus_base::Error;
use ventus_device::raw::Config;
use ventus_profile;
use ventus_profile::{Backing, Global, LaunchProfile, Stalls, html, ratio};
use ventus_report::{Kind, Report, Verdict};

use crate::{Axis, Plan, Shard, remarks};

pub(super) const SCHEMA: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    pub(super) schema: u32,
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
    pub(super) id: String,
    pub inputs: Vec<String>,
    pub axes: Vec<Axis>,
    /// In all the shards together.
    pub(super) points: usize,
    pub(super) shard: Shard,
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
    pub(super) launches: Option<Value>,
    pub findings: Vec<Value>,
    pub notes: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The machine cannot be built, or cannot hold the launch.
    Refused,
    Ok,
    /// Checking found something, and no expected result differs.
    Flagged,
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
            Verdict::Success => Status::Ok,
            Verdict::Mismatch if report.findings.iter().any(|finding| finding.kind == Kind::Mismatch) => {
                Status::Mismatch
            }
            Verdict::Mismatch => Status::Flagged,
            _ => Status::Fault,
        };
        if point.status == Status::Fault {
            return Some(Self { error: point.problem(), ..point });
        }
        Some(Self { totals: Some(totals), launches: Some(json!(report.launches)), ..point })
    }

    /// The finding that gave it its status.
    pub fn worst_finding(&self) -> Option<&Value> {
        // A fault ends the run, so it is the last.
        if self.status == Status::Fault {
            return self.findings.last();
        }
        self.findings.iter().find(|finding| finding["kind"] == "mismatch").or(self.findings.first())
    }

    /// What went wrong, in one line.
    pub fn problem(&self) -> Option<String> {
        let message = self.error.as_deref().or_else(|| self.worst_finding()?["message"].as_str())?;
        message.lines().next().map(str::to_owned)
    }

    /// Its totals, if they may be held against those of other points. A run that went wrong may be fast because of that.
    pub(super) fn sound_totals(&self) -> Option<&Totals> {
        self.totals.as_ref().filter(|_| self.status == Status::Ok)
    }
}

impl Results {
    pub fn new(plan: &Plan, points: BTreeMap<usize, Point>) -> Self {
        let inputs = plan.inputs.iter().map(|(name, _)| name.clone()).collect();
        let sweep =
            Outline { id: plan.id.clone(), inputs, axes: plan.axes.clone(), points: plan.points, shard: plan.shard };
        Self::empty(json!(Config::of(&plan.options).machine.base()), sweep).with(points)
    }

    pub(super) fn empty(machine: Value, sweep: Outline) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { schema: SCHEMA, version, machine, sweep, points: Vec::new(), findings: Vec::new() }
    }

    pub(super) fn with(self, points: BTreeMap<usize, Point>) -> Self {
        let mut points: Vec<Point> = points.into_values().collect();
        remarks::note_launches_that_differ(&mut points);
        let findings = points.iter().flat_map(|point| point.findings.clone()).collect();
        Self { points, findings, ..self }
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
            json!({
                "input": point.input,
                "set": point.set,
                "local_size": point.local_sizes(),
                "totals": point.sound_totals(),
                "speedup": speedup,
                "problem": point.problem(),
            })
        };
        let data = json!({
            "version": self.version,
            "legend": ventus_profile::legend(),
            "inputs": self.sweep.inputs,
            "axes": self.sweep.axes,
            "launches_differ": self.launches_differ(),
            "points": self.points.iter().zip(self.speedups()).map(point).collect::<Vec<_>>(),
        });
        html::render(html::Script::Sweep, &data)
    }

    /// For each point, over the first of its input that ran rightly. A point that went wrong has none.
    pub(super) fn speedups(&self) -> impl Iterator<Item = Option<f64>> {
        let mut firsts = BTreeMap::new();
        self.points.iter().map(move |point| {
            let cycles = point.sound_totals()?.cycles?;
            ratio(*firsts.entry(&point.input).or_insert(cycles), cycles)
        })
    }
}
