//! What a sweep found. It is also the JSON report, which a merge reads back, so fields are only ever added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ventus_device::raw::Config;
use ventus_profile::{html, ratio};

use crate::axis::Axis;
use crate::plan::Plan;
use crate::point::{Point, Status};
use crate::remarks::{self, SharedNote};
use crate::shard::Shard;

pub(super) const SCHEMA: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    pub(super) schema: u32,
    version: String,
    /// This is the machine before each point's settings are applied.
    machine: Value,
    pub sweep: Definition,
    pub points: Vec<Point>,
    /// These are the findings of all the points.
    findings: Vec<Value>,
}

/// Which points a sweep has.
#[derive(Debug, Serialize, Deserialize)]
pub struct Definition {
    pub(super) id: String,
    pub inputs: Vec<String>,
    pub axes: Vec<Axis>,
    /// This counts the points of all the shards together.
    pub(super) points: usize,
    pub(super) shard: Shard,
}

impl Results {
    pub fn new(plan: &Plan, points: BTreeMap<usize, Point>) -> Self {
        let inputs = plan.inputs.iter().map(|(name, _)| name.clone()).collect();
        let sweep =
            Definition { id: plan.id.clone(), inputs, axes: plan.axes.clone(), points: plan.points, shard: plan.shard };
        Self::empty(json!(Config::of(&plan.options).machine.base()), sweep).with_points(points)
    }

    pub(super) fn empty(machine: Value, sweep: Definition) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { schema: SCHEMA, version, machine, sweep, points: Vec::new(), findings: Vec::new() }
    }

    pub(super) fn with_points(self, points: BTreeMap<usize, Point>) -> Self {
        let mut points: Vec<Point> = points.into_values().collect();
        remarks::note_launches_that_differ(&mut points);
        let findings = points.iter().flat_map(|point| point.findings.clone()).collect();
        Self { points, findings, ..self }
    }

    /// Returns the worst status of any point. It is `Refused` only if none could run.
    pub fn status(&self) -> Status {
        self.points.iter().map(|point| point.status).max().unwrap_or(Status::Ok)
    }

    /// The points' notes, folded by their first lines and sorted by kind. Those that bear on comparing the points come
    /// first.
    pub fn notes(&self) -> Vec<SharedNote<'_>> {
        remarks::count_notes(&self.points)
    }

    /// The page's data has the type that `web/types.d.ts` declares.
    pub fn page(&self) -> String {
        let point = |(point, speedup): (&Point, Option<f64>)| {
            json!({
                "input": point.input,
                "set": point.set,
                "local_size": point.local_sizes(),
                "totals": point.comparable_totals(),
                "speedup": speedup,
                "problem": point.problem(),
            })
        };
        let data = json!({
            "version": self.version,
            "legend": ventus_profile::legend(),
            "inputs": self.sweep.inputs,
            "axes": self.sweep.axes,
            "launches_differ": remarks::launches_differ(&self.points),
            "points": self.points.iter().zip(self.speedups()).map(point).collect::<Vec<_>>(),
        });
        html::render(html::Script::Sweep, &data)
    }

    /// Each point's speed-up over the first point of its input that went right. A point that went wrong has none.
    pub fn speedups(&self) -> impl Iterator<Item = Option<f64>> {
        let mut firsts = BTreeMap::new();
        self.points.iter().map(move |point| {
            let cycles = point.comparable_totals()?.cycles?;
            ratio(*firsts.entry(&point.input).or_insert(cycles), cycles)
        })
    }
}
