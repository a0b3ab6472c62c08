//! The points that are done, a line each, so that a sweep that is killed loses only those that were running.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ventus_base::{Error, output};

use crate::{Plan, Point, Shard};

pub struct Journal {
    path: PathBuf,
    /// The file is opened for the first new point, so a sweep that finishes none leaves nothing behind.
    file: Option<File>,
    /// The length of the whole lines that an earlier run left. Its last line may have been cut off.
    whole_bytes: u64,
}

impl Journal {
    /// Its name has the plan's id, so it is never taken up by a sweep whose inputs or options differ.
    /// Returns the points that an earlier run finished, by index.
    pub fn open(folder: &Path, plan: &Plan) -> Result<(Self, BTreeMap<usize, Point>), Error> {
        let Shard { number, of } = plan.shard;
        let shard = if of > 1 { format!("-{number}of{of}") } else { String::new() };
        let path = folder.join(format!("sweep-{}{shard}.journal", plan.id));
        output::check_writable(&path)?;
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            Err(cause) => return Err(Error::in_file(path, cause)),
        };
        let whole_bytes = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let points = points_in(&bytes[..whole_bytes]).filter(|point| plan.has(point));
        let points = points.map(|point| (point.index, point)).collect();
        Ok((Self { path, file: None, whole_bytes: whole_bytes as u64 }, points))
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

    /// One that stays behind does no harm.
    pub fn remove(self) {
        let _ = fs::remove_file(self.path);
    }
}

/// The points of a journal's text, without any line that is damaged.
pub(super) fn points_in(bytes: &[u8]) -> impl Iterator<Item = Point> {
    bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}

/// The id of the sweep, from the name of its journal. One that has been renamed belongs with no other file.
pub(super) fn id_of(path: &Path) -> String {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    name.strip_prefix("sweep-").and_then(|rest| rest.split('-').next()).unwrap_or(&name).to_owned()
}
