//! The points that are done, a line each, so that a sweep that is killed loses only those that were running.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::{Plan, Point, Shard};
use crate::{Error, files};

pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Its name has the plan's id, so it is never taken up by a sweep whose inputs have changed.
    /// Returns the points that an earlier run finished, by index.
    pub fn open(folder: &Path, plan: &Plan) -> Result<(Self, BTreeMap<usize, Point>), Error> {
        let Shard { number, of } = plan.shard;
        let shard = if of > 1 { format!("-{number}of{of}") } else { String::new() };
        let path = folder.join(format!("sweep-{}{shard}.journal", plan.id));
        let mut bytes = Vec::new();
        let opened = File::options().create(true).read(true).append(true).open(&path).and_then(|mut file| {
            file.read_to_end(&mut bytes)?;
            // The last line may have been cut off.
            file.set_len(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end as u64 + 1))?;
            Ok(file)
        });
        let file = opened.map_err(|cause| files::unwritable(&path, &cause))?;
        let points = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Point>(line).ok());
        let points = points.filter(|point| point.index < plan.points).map(|point| (point.index, point)).collect();
        Ok((Self { path, file }, points))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn add(&mut self, point: &Point) -> Result<(), Error> {
        let line = serde_json::to_string(point).map_err(Error::new)? + "\n";
        self.file.write_all(line.as_bytes()).map_err(|cause| files::unwritable(&self.path, &cause))
    }

    /// One that stays behind does no harm.
    pub fn remove(self) {
        let _ = fs::remove_file(self.path);
    }
}
