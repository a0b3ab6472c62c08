//! What a job leaves.

use ventus_base::Error;
use ventus_exec::Memory;
use ventus_report::Report;

/// A job's report, and the memory that it left.
#[derive(Debug)]
pub struct Outcome {
    report: Report,
    memory: Memory,
}

impl Outcome {
    pub(crate) fn new(report: Report, memory: Memory) -> Self {
        Self { report, memory }
    }

    /// The launches, the findings and the notes.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The report, without the memory.
    pub fn into_report(self) -> Report {
        self.report
    }

    /// Bytes of global memory, all of which must be within buffers.
    pub fn read(&self, address: u32, bytes: u32) -> Result<Vec<u8>, Error> {
        self.memory.read(address, bytes.into())
    }

    /// The bytes of a job file's buffer by its name, or of a kernel's by `argN`.
    pub fn buffer(&self, name: &str) -> Result<Vec<u8>, Error> {
        match self.memory.buffers().all().into_iter().find(|buffer| buffer.name == name) {
            Some(buffer) => self.read(buffer.base, buffer.size),
            None => Err(Error::new(format!("there is no buffer `{name}`"))),
        }
    }

    /// The size in bytes of the largest buffer that starts at `address`.
    pub fn size_at(&self, address: u32) -> Option<u32> {
        self.memory.buffers().starting_at(address).map(|buffer| buffer.size)
    }
}
