//! What a reader must know before comparing points: launches that differ, and the points' notes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::results::{Point, Results};

/// The kind of the note on a point whose work-groups are not those of all the other points of its input.
const LAUNCH_DIFFERS: &str = "launch-differs";

impl Point {
    /// The local size of each launch, with a run of equal ones given once. It is empty if the point did not run.
    pub(super) fn local_sizes(&self) -> String {
        let launches = self.launches.iter().filter_map(Value::as_array).flatten();
        let mut sizes: Vec<String> = launches.map(|launch| size_text(&launch["local_size"])).collect();
        sizes.dedup();
        sizes.join(" ")
    }

    pub(super) fn has_own_launch(&self) -> bool {
        self.notes.iter().any(|note| note["kind"] == LAUNCH_DIFFERS)
    }
}

/// Such as `64` or `16x4`.
fn size_text(size: &Value) -> String {
    let mut extents: Vec<String> = size.as_array().into_iter().flatten().map(Value::to_string).collect();
    while extents.len() > 1 && extents.last().is_some_and(|last| last == "1") {
        extents.pop();
    }
    extents.join("x")
}

/// A launch that names no local size gets the largest that each machine holds, so points may run different launches.
pub(super) fn note_launches_that_differ(points: &mut [Point]) {
    let mut shapes = BTreeMap::<String, BTreeSet<Vec<String>>>::new();
    for point in points.iter() {
        if let Some(Value::Array(launches)) = &point.launches {
            let shape = launches.iter().map(|launch| size_text(&launch["local_size"])).collect();
            shapes.entry(point.input.clone()).or_default().insert(shape);
        }
    }
    for point in points {
        point.notes.retain(|note| note["kind"] != LAUNCH_DIFFERS);
        if point.launches.is_some() && shapes.get(&point.input).is_some_and(|shapes| shapes.len() > 1) {
            let message = format!(
                "{}: the local size follows the machine, so the points run different launches; \
                 to compare one launch, give --local, or `local` in a job file",
                point.input
            );
            point.notes.insert(0, json!({ "kind": LAUNCH_DIFFERS, "message": message, "count": 1 }));
        }
    }
}

impl Results {
    /// Whether the points of some input differ in their local sizes.
    pub(super) fn launches_differ(&self) -> bool {
        self.points.iter().any(Point::has_own_launch)
    }

    /// The first line of each of the points' notes, with the number of points that have it. Those that bear on
    /// comparing the points come first.
    pub fn notes(&self) -> Vec<(&str, usize)> {
        let mut counts = BTreeMap::new();
        for point in &self.points {
            let mut own = BTreeSet::new();
            for note in &point.notes {
                let rank = [LAUNCH_DIFFERS, "machine-adapted"].map(|kind| note["kind"] != kind);
                own.extend(note["message"].as_str().and_then(|text| text.lines().next()).map(|line| (rank, line)));
            }
            for note in own {
                *counts.entry(note).or_insert(0) += 1;
            }
        }
        counts.into_iter().map(|((_, line), points)| (line, points)).collect()
    }
}
