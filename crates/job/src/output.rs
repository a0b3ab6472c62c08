//! A part of memory that is saved to a buffer file at the end of a job.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use ventus_exec::Memory;

use crate::array::Layout;
use crate::array_file;

#[derive(Debug, Clone)]
pub struct Output {
    pub address: u32,
    pub size: u64,
    pub layout: Layout,
    pub path: PathBuf,
    /// It is all of one of the job's buffers, and not just a range of memory.
    pub is_buffer: bool,
}

impl Output {
    /// Fills `file` with this part of `memory`.
    pub fn write(&self, memory: &Memory, file: &mut dyn Write) -> io::Result<()> {
        let read = |range: Range<u64>| memory.read(self.address + range.start as u32, range.end - range.start);
        array_file::write(&self.path, &self.layout, self.size, read, file)
    }
}
