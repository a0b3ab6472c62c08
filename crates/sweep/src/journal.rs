//! The points that are done, a line each, so that a sweep that is killed loses only those that were running.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ventus_base::{Error, files, output};
use ventus_profile::open_report;

use crate::plan::Plan;
use crate::point::Point;
use crate::shard::Shard;

pub struct Journal {
    path: PathBuf,
    /// The file is opened for the first new point, so a sweep that finishes none leaves nothing behind.
    file: Option<File>,
    /// This is the length of the whole lines that an earlier run left. Its last line may have been cut off.
    whole_bytes: u64,
}

impl Journal {
    /// Opens the plan's journal, and returns it with the points that an earlier run finished, by index. The file's name
    /// has the plan's id, so a sweep whose inputs or options differ never takes it up.
    pub fn open(folder: &Path, plan: &Plan) -> Result<(Self, BTreeMap<usize, Point>), Error> {
        let Shard { number, of } = plan.shard;
        let shard = if of > 1 { format!("-{number}of{of}") } else { String::new() };
        let path = folder.join(format!("sweep-{}{shard}.journal", plan.id));
        let mut files = output::Plan::default();
        files.write(&path, output::Content::Journal);
        files.check()?;
        let contents = match File::open(&path) {
            Ok(file) => read(BufReader::new(file)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Contents::default()),
            Err(cause) => Err(cause),
        };
        let Contents { mut points, whole_bytes, has_cut_point, .. } =
            contents.map_err(|cause| Error::in_file(&path, cause))?;
        // The next point takes the place of a line that has no end, so that line's point must run again.
        if has_cut_point {
            points.pop();
        }
        let points = points.into_iter().filter(|point| plan.has(point)).map(|point| (point.index, point)).collect();
        Ok((Self { path, file: None, whole_bytes }, points))
    }

    /// Finds journals that have points with this plan's inputs and settings, but another id. They cannot be resumed.
    pub fn find_outdated(folder: &Path, plan: &Plan) -> Vec<PathBuf> {
        let first_point = |path: &Path| {
            let line = open_report(path).ok()?.lines().next()?.ok()?;
            serde_json::from_str::<Point>(&line).ok()
        };
        let is_outdated = |path: &PathBuf| {
            is_journal(path) && id_of(path) != plan.id && first_point(path).is_some_and(|point| plan.has(&point))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_outdated).collect();
        paths.sort();
        paths
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn add(&mut self, point: &Point) -> Result<(), Error> {
        let line = serde_json::to_string(point).map_err(Error::new)? + "\n";
        self.append(&line).map_err(|cause| output::unwritable(&self.path, &cause))
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let file = File::options().create(true).append(true).open(&self.path)?;
                file.set_len(self.whole_bytes)?;
                self.file.insert(file)
            }
        };
        file.write_all(line.as_bytes())
    }

    /// A failure is ignored, because a journal that stays behind does no harm.
    pub fn remove(self) {
        let _ = fs::remove_file(self.path);
    }
}

#[derive(Default)]
pub(crate) struct Contents {
    pub points: Vec<Point>,
    /// This is the number, from 1, of the first whole line that is neither blank nor a point.
    pub first_damaged_line: Option<usize>,
    whole_bytes: u64,
    /// The last point is whole, but its line has no end.
    has_cut_point: bool,
}

/// Reads the points of a journal, and skips any line that is damaged.
pub(crate) fn read(mut journal: impl BufRead) -> io::Result<Contents> {
    let (mut contents, mut line) = (Contents::default(), Vec::new());
    let mut number = 0;
    while journal.read_until(b'\n', &mut line)? > 0 {
        number += 1;
        let is_whole = line.ends_with(b"\n");
        if is_whole {
            contents.whole_bytes += line.len() as u64;
        }
        if let Ok(point) = serde_json::from_slice(&line) {
            contents.points.push(point);
            contents.has_cut_point = !is_whole;
        } else if is_whole && !line.trim_ascii().is_empty() {
            contents.first_damaged_line.get_or_insert(number);
        }
        line.clear();
    }
    Ok(contents)
}

pub(super) fn is_journal(path: &Path) -> bool {
    files::extension(path) == "journal"
}

/// Reads the id of a sweep from its journal's name. A journal that has been renamed belongs with no other file.
pub(super) fn id_of(path: &Path) -> String {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    name.strip_prefix("sweep-").and_then(|rest| rest.split('-').next()).unwrap_or(&name).to_owned()
}
