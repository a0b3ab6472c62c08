//! Compares launches with those in the JSON report of an earlier run.

mod measurement;
mod store;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use ventus_base::Error;

use self::measurement::Measurement;
use self::store::LaunchStore;
use crate::cause::Cause;
use crate::comparison::{Change, Comparison, Figure};
use crate::counts::share;
use crate::json::open_report;
use crate::launch::LaunchProfile;

const MAX_LINES: usize = 12;

/// An earlier report of `profile` or of `run`. That of `run` has only cycles and instructions to compare.
#[derive(Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    path: PathBuf,
    schema: u32,
    machine: Map<String, Value>,
    launches: LaunchStore,
    #[serde(skip)]
    machine_changes: Vec<Change<Value>>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |why: String| Error::in_file(path, format!("not a report that `profile --json` wrote: {why}"));
        let baseline: Self = serde_json::from_reader(open_report(path)?).map_err(|cause| refuse(cause.to_string()))?;
        if baseline.schema != 1 {
            return Err(refuse(format!("its schema is {}, not 1", baseline.schema)));
        }
        if !baseline.launches.has_cycles() {
            return Err(refuse("it has no cycles to compare with".to_owned()));
        }
        baseline.launches.written.as_ref().map_err(|cause| store_failure(path, cause))?;
        Ok(Self { path: path.to_owned(), ..baseline })
    }

    /// Finds the keys in which the present machine differs, which every comparison then lists.
    pub(crate) fn compare_machine(&mut self, machine: &Map<String, Value>) {
        for (key, after) in machine {
            if let Some(before) = self.machine.get(key)
                && before != after
            {
                self.machine_changes.push(Change { name: key.clone(), before: before.clone(), after: after.clone() });
            }
        }
    }

    /// Compares the nth launch of a kernel with the baseline's nth launch of that kernel, if it has one. `index` is
    /// the launch's place among the timed launches.
    pub(crate) fn compare(&mut self, index: usize, launch: &LaunchProfile) -> Result<Option<Comparison>, Error> {
        let before = self.launches.take(&launch.report.kernel, index);
        let Some(before) = before.map_err(|cause| store_failure(&self.path, &cause))? else { return Ok(None) };
        let after = Measurement::of(launch);
        Ok(Some(Comparison {
            file: self.path.display().to_string(),
            speedup: share(before.cycles.unwrap_or(0), launch.cycles),
            machine: self.machine_changes.clone(),
            figures: compare_figures(&before, &after),
            stalls: compare_stalls(&before, &after),
            lines: compare_lines(&before, &after),
            kernel: before.kernel,
        }))
    }
}

fn store_failure(path: &Path, cause: &io::Error) -> Error {
    Error::in_file(path, format!("its launches cannot be kept in a temporary file: {cause}"))
}

fn compare_figures(before: &Measurement, after: &Measurement) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (old, new) in before.figures().into_iter().zip(after.figures()) {
        if let (Some(before), Some(after)) = (old.value, new.value) {
            let change = Change { name: new.name.to_owned(), before, after };
            figures.push(Figure { change, more_is_better: new.more_is_better });
        }
    }
    figures
}

fn compare_stalls(before: &Measurement, after: &Measurement) -> Vec<Change<u64>> {
    let mut changes = Vec::new();
    for cause in Cause::ALL {
        if let (Some(&before), Some(&after)) = (before.stalls.get(cause.key()), after.stalls.get(cause.key())) {
            changes.push(Change { name: cause.label().to_owned(), before, after });
        }
    }
    largest_first(changes)
}

fn compare_lines(before: &Measurement, after: &Measurement) -> Vec<Change<u64>> {
    let (Some(before), Some(after)) = (before.line_costs(), after.line_costs()) else { return Vec::new() };
    let mut changes = Vec::new();
    for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let [before, after] = [&before, &after].map(|costs| costs.get(name).copied().unwrap_or(0));
        changes.push(Change { name: name.clone(), before, after });
    }
    let mut changes = largest_first(changes);
    changes.truncate(MAX_LINES);
    changes
}

fn largest_first(mut changes: Vec<Change<u64>>) -> Vec<Change<u64>> {
    changes.retain(|change| change.before != change.after);
    changes.sort_by_key(|change| Reverse(change.before.abs_diff(change.after)));
    changes
}
