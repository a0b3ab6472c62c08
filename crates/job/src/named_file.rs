//! The files that a run reads and writes.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NamedFile {
    pub path: PathBuf,
    pub role: FileUse,
    /// The address of the buffer that the file fills or is saved from. An input and an output that share one update
    /// the buffer in place.
    pub buffer: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileUse {
    Input,
    Output,
}

impl NamedFile {
    pub fn new(path: impl Into<PathBuf>, role: FileUse) -> Self {
        Self { path: path.into(), role, buffer: None }
    }
}
