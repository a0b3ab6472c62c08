//! The points of a sweep, in their order, and each shard's share of them.

use serde_json::{Map, Value};
use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_job::Job;

use crate::axis::Axis;
use crate::fingerprint::id_of;
use crate::point::Point;
use crate::shard::Shard;

const MAX_POINTS: usize = 100_000;

pub struct Plan {
    pub(super) inputs: Vec<(String, Job)>,
    pub(super) axes: Vec<Axis>,
    pub(super) options: Options,
    pub(super) shard: Shard,
    pub(super) points: usize,
    /// The id is the same for the same inputs, options and version, on any host.
    pub(super) id: String,
}

impl Plan {
    /// The jobs write no files, as every point would write the same ones.
    pub fn new(mut inputs: Vec<(String, Job)>, axes: Vec<Axis>, options: Options, shard: Shard) -> Result<Self, Error> {
        for (index, Axis { key, .. }) in axes.iter().enumerate() {
            if axes[..index].iter().any(|earlier| earlier.key == *key) {
                return Err(Error::new(format!("--set {key} is given twice; list its values in one, with commas")));
            }
        }
        let points = axes.iter().fold(inputs.len(), |points, axis| points.saturating_mul(axis.values.len()));
        if points > MAX_POINTS {
            return Err(Error::new(format!("the sweep has {points} points; the limit is {MAX_POINTS}")));
        }
        for (name, job) in &inputs {
            job.timed_launches(&options).map_err(|error| error.within(name))?;
        }
        // The results name the machine that all inputs start from.
        let uses: Option<Vec<_>> = inputs.iter().map(|(_, job)| job.use_of_2026()).collect();
        let options = Job::on_shared_machine(inputs.iter().map(|(_, job)| job), &options)?;
        let first_use = uses.as_ref().and_then(|uses| uses.first()).map(String::as_str);
        let options = Options::from(Config::of(&options).suited_to(first_use)?.0);
        for (_, job) in &mut inputs {
            job.outputs.clear();
        }
        let id = id_of(&inputs, &axes, &options);
        Ok(Self { inputs, axes, options, shard, points, id })
    }

    /// Whether a point of a journal is one of this shard's.
    pub(super) fn has(&self, point: &Point) -> bool {
        if point.index >= self.points || point.index % self.shard.of != self.shard.number - 1 {
            return false;
        }
        let (input, _, set) = self.point(point.index);
        point.input == input && point.set == set
    }

    /// The indices of this shard's points.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        (self.shard.number - 1..self.points).step_by(self.shard.of)
    }

    /// Returns the name of a point's input, its job, and its value on each axis. From one point to the next, the last
    /// axis changes fastest and the input slowest.
    pub(super) fn point(&self, index: usize) -> (&str, &Job, Map<String, Value>) {
        let mut stride = self.points / self.inputs.len();
        let (name, job) = &self.inputs[index / stride];
        let mut set = Map::new();
        for axis in &self.axes {
            stride /= axis.values.len();
            set.insert(axis.key.clone(), axis.values[index / stride % axis.values.len()].clone());
        }
        (name, job, set)
    }
}
