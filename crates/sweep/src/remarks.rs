//! What a reader must know before comparing points: launches that differ, and the points' notes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::point::Point;

/// A point has a note of this kind if the points of its input do not all have the same local sizes.
const LAUNCH_DIFFERS: &str = "launch-differs";

/// A launch that names no local size gets the largest that each machine holds, so points may run different launches.
pub(crate) fn note_launches_that_differ(points: &mut [Point]) {
    let mut first_sizes = BTreeMap::new();
    let mut differing_inputs = BTreeSet::new();
    for point in points.iter() {
        if let Some(launches) = &point.launches
            && *first_sizes.entry(&point.input).or_insert(&launches.local_sizes) != &launches.local_sizes
        {
            differing_inputs.insert(point.input.clone());
        }
    }
    for point in points {
        point.notes.retain(|note| note["kind"] != LAUNCH_DIFFERS);
        if point.launches.is_some() && differing_inputs.contains(&point.input) {
            let message = format!(
                "{}: the local size follows the machine, so the points run different launches; \
                 to compare one launch, give its local size, as with --local or a job's `local`",
                point.input
            );
            point.notes.insert(0, json!({ "kind": LAUNCH_DIFFERS, "message": message, "count": 1 }));
        }
    }
}

/// Whether the points of some input differ in their local sizes.
pub(crate) fn launches_differ(points: &[Point]) -> bool {
    points.iter().flat_map(|point| &point.notes).any(|note| note["kind"] == LAUNCH_DIFFERS)
}

/// A note, and the number of points that have it.
pub struct SharedNote<'a> {
    pub kind: &'a str,
    pub first_line: &'a str,
    pub points: usize,
}

pub(crate) fn count_notes(points: &[Point]) -> Vec<SharedNote<'_>> {
    let mut counts = BTreeMap::new();
    for point in points {
        let own: BTreeSet<_> = point.notes.iter().filter_map(kind_and_first_line).collect();
        for note in own {
            *counts.entry(note).or_insert(0) += 1;
        }
    }
    let mut notes: Vec<_> =
        counts.into_iter().map(|((kind, first_line), points)| SharedNote { kind, first_line, points }).collect();
    notes.sort_by_key(|note| (note.kind != LAUNCH_DIFFERS, note.kind != "machine-adapted"));
    notes
}

fn kind_and_first_line(note: &Value) -> Option<(&str, &str)> {
    Some((note["kind"].as_str()?, note["message"].as_str()?.lines().next()?))
}
