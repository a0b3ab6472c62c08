//! Holds the launches of an earlier report until each is compared. Those of a long job go to a temporary file.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde::{Deserialize, Deserializer};
use tempfile::SpooledTempFile;

use super::measurement::Measurement;
use crate::json::for_each_element;

const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

pub struct LaunchStore {
    file: SpooledTempFile,
    /// Each launch's measurement takes this range of bytes in the file.
    ranges: Vec<Range<u64>>,
    /// For each kernel, these are the indices of its launches that have not yet been taken.
    untaken: HashMap<String, VecDeque<usize>>,
    lacks_cycles: bool,
    /// A failure to write the file is kept apart from the errors of the report that is being read.
    pub written: io::Result<()>,
}

impl LaunchStore {
    pub fn has_cycles(&self) -> bool {
        !self.ranges.is_empty() && !self.lacks_cycles
    }

    /// Returns the next launch of `kernel`. If no launch has that name, as after a renaming, it returns the launch at
    /// `index`.
    pub fn take(&mut self, kernel: &str, index: usize) -> io::Result<Option<Measurement>> {
        let index = match self.untaken.get_mut(kernel) {
            Some(indices) => indices.pop_front(),
            None => Some(index),
        };
        let Some(range) = index.and_then(|index| self.ranges.get(index)) else { return Ok(None) };
        let mut json = vec![0; (range.end - range.start) as usize];
        self.file.seek(SeekFrom::Start(range.start))?;
        self.file.read_exact(&mut json)?;
        Ok(Some(serde_json::from_slice(&json)?))
    }

    fn add(&mut self, launch: Measurement) -> io::Result<()> {
        let json = serde_json::to_vec(&launch)?;
        let start = self.ranges.last().map_or(0, |last| last.end);
        self.lacks_cycles |= launch.cycles.is_none();
        self.untaken.entry(launch.kernel).or_default().push_back(self.ranges.len());
        self.ranges.push(start..start + json.len() as u64);
        if self.written.is_ok() {
            self.written = self.file.write_all(&json);
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for LaunchStore {
    fn deserialize<D: Deserializer<'de>>(launches: D) -> Result<Self, D::Error> {
        let mut store = Self {
            file: SpooledTempFile::new(MAX_BYTES_IN_MEMORY),
            ranges: Vec::new(),
            untaken: HashMap::new(),
            lacks_cycles: false,
            written: Ok(()),
        };
        for_each_element(launches, |launch| store.add(launch))?;
        Ok(store)
    }
}
