//! The points of a sweep, in their order, and each shard's share of them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_job::Job;
use ventus_machine::find_key;

use crate::Point;
use crate::fingerprint::id_of;

const MAX_POINTS: usize = 100_000;

/// A key of the machine, and the values to try.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub key: String,
    pub values: Vec<Value>,
}

impl Axis {
    /// A value that the key cannot take is kept, since its points then say why they cannot run.
    pub fn parse(key: &str, list: &str) -> Result<Self, Error> {
        let key = find_key(key)?;
        let mut values = Vec::new();
        for text in list.split(',').map(|text| text.trim().to_ascii_lowercase()) {
            let value = match key.domain.parse(&text) {
                _ if text.is_empty() => return Err(Error::new("expected KEY=A,B,C with no empty value")),
                Ok(code) => serde_json::to_value(key.domain.show(code)).map_err(Error::new)?,
                Err(_) => text.parse::<i64>().map_or(Value::String(text), Value::from),
            };
            if !values.contains(&value) {
                values.push(value);
            }
        }
        Ok(Self { key: key.name.to_owned(), values })
    }
}

/// `I/N`: every Nth point, from the Ith. Neighbouring points take about as long, so the shares are even.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub of: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, of): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, of: of.trim().parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.of).contains(&shard.number));
        shard.ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

pub struct Plan {
    pub(super) inputs: Vec<(String, Job)>,
    pub(super) axes: Vec<Axis>,
    pub(super) options: Options,
    pub(super) shard: Shard,
    pub(super) points: usize,
    /// The same for the same inputs, options and version, on any host.
    pub(super) id: String,
}

impl Plan {
    /// The jobs write no files, as every point would write the same ones.
    pub fn new(mut inputs: Vec<(String, Job)>, axes: Vec<Axis>, options: Options, shard: Shard) -> Result<Self, Error> {
        if let Some(axis) =
            axes.iter().enumerate().find_map(|(at, axis)| axes[..at].iter().find(|it| it.key == axis.key))
        {
            return Err(Error::new(format!("--set {} is given twice; list its values in one, with commas", axis.key)));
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
        inputs.iter_mut().for_each(|(_, job)| job.outputs.clear());
        let id = id_of(&inputs, &axes, &options);
        Ok(Self { inputs, axes, options, shard, points, id })
    }

    /// Whether a point of a journal is one of this shard's.
    pub(super) fn has(&self, point: &Point) -> bool {
        if point.index >= self.points || point.index % self.shard.of != self.shard.number - 1 {
            return false;
        }
        let (input, _, values) = self.point(point.index);
        point.input == input && point.set.values().eq(values)
    }

    /// Those of this shard.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        (self.shard.number - 1..self.points).step_by(self.shard.of)
    }

    /// Its input's name, its job, and its value on each axis. The last axis changes fastest, and the input slowest.
    pub(super) fn point(&self, index: usize) -> (&str, &Job, Vec<&Value>) {
        let mut stride = self.points / self.inputs.len();
        let (name, job) = &self.inputs[index / stride];
        let mut values = Vec::new();
        for axis in &self.axes {
            stride /= axis.values.len();
            values.push(&axis.values[index / stride % axis.values.len()]);
        }
        (name, job, values)
    }
}
