//! Joins the reports and journals of a sweep's shards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use ventus_base::Error;
use ventus_profile::open_report;

use crate::axis::Axis;
use crate::journal;
use crate::point::Point;
use crate::results::{Definition, Results, SCHEMA};
use crate::shard::Shard;

/// One file's share of a sweep.
struct Part {
    id: String,
    points: Vec<Point>,
    /// A report has more than its points, but a journal does not.
    report: Option<Results>,
}

impl Results {
    /// With a report among the files, every point must be there. Journals alone give the points that they hold, since
    /// they do not say how many the sweep has.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, Error> {
        let (first, others) = paths.split_first().ok_or_else(|| Error::new("no report is named"))?;
        let Part { id, mut points, mut report } = Part::read(first)?;
        for path in others {
            let part = Part::read(path)?;
            if part.id != id {
                let why = "their inputs, options or versions differ";
                return Err(Error::in_file(path, format!("is not of the same sweep as {}: {why}", first.display())));
            }
            points.extend(part.points);
            report = report.or(part.report);
        }
        let points = by_index(points)?;
        let Some(mut whole) = report else { return Ok(Self::of_journals(id, points)) };
        let total = whole.sweep.points;
        if let Some(missing) = (0..total).find(|index| !points.contains_key(index)) {
            let (shards, held) = (whole.sweep.shard.of.max(1), points.len());
            let number = missing % shards + 1;
            return Err(Error::new(format!(
                "shard {number}/{shards} is missing: the reports have {held} of {total} points"
            )));
        }
        if total == 0 || points.len() > total {
            return Err(Error::new(format!("the reports have {} points, but their sweep has {total}", points.len())));
        }
        whole.sweep.shard = Shard::WHOLE;
        Ok(whole.with_points(points))
    }

    /// Whether the file is one that [`Self::merge`] reads as a journal.
    pub fn is_journal(path: &Path) -> bool {
        journal::is_journal(path)
    }

    /// Works out the sweep's inputs and axes from its points, since journals do not state them.
    fn of_journals(id: String, points: BTreeMap<usize, Point>) -> Self {
        let (mut inputs, mut axes) = (Vec::new(), Vec::<Axis>::new());
        for point in points.values() {
            if !inputs.contains(&point.input) {
                inputs.push(point.input.clone());
            }
            for (key, value) in &point.set {
                match axes.iter_mut().find(|axis| axis.key == *key) {
                    Some(axis) if axis.values.contains(value) => {}
                    Some(axis) => axis.values.push(value.clone()),
                    None => axes.push(Axis { key: key.clone(), values: vec![value.clone()] }),
                }
            }
        }
        let count = points.keys().last().map_or(0, |last| last.saturating_add(1));
        Self::empty(Value::Null, Definition { id, inputs, axes, points: count, shard: Shard::WHOLE })
            .with_points(points)
    }
}

/// A point may be there twice, but then it must have gone the same way.
fn by_index(points: Vec<Point>) -> Result<BTreeMap<usize, Point>, Error> {
    let mut by_index = BTreeMap::<usize, Point>::new();
    for point in points {
        let cycles = |point: &Point| point.totals.as_ref().and_then(|totals| totals.cycles);
        if let Some(twin) = by_index.get(&point.index)
            && (twin.status != point.status || cycles(twin) != cycles(&point))
        {
            let index = point.index;
            return Err(Error::new(format!("the reports disagree on point {index}, so their options differed")));
        }
        by_index.insert(point.index, point);
    }
    Ok(by_index)
}

impl Part {
    fn read(path: &Path) -> Result<Self, Error> {
        let file = open_report(path)?;
        if Results::is_journal(path) {
            let contents = journal::read(file).map_err(|cause| Error::in_file(path, cause))?;
            // A sweep that resumes runs such a point again, but a merge would leave it out.
            if let Some(line) = contents.first_damaged_line {
                return Err(Error::at_line(path, line, "this line is damaged; delete it to merge the other points"));
            }
            let points = contents.points;
            if points.is_empty() {
                return Err(Error::in_file(path, "this journal holds no point"));
            }
            return Ok(Self { id: journal::id_of(path), points, report: None });
        }
        let refuse = |why: String| Error::in_file(path, format!("not a report that `sweep --json` wrote: {why}"));
        let mut report: Results = serde_json::from_reader(file).map_err(|cause| refuse(cause.to_string()))?;
        if report.schema != SCHEMA {
            return Err(refuse(format!("its schema is {}, not {SCHEMA}", report.schema)));
        }
        Ok(Self { id: report.sweep.id.clone(), points: std::mem::take(&mut report.points), report: Some(report) })
    }
}
