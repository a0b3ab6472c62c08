//! The kinds of file, and which existing file an output of each kind may replace.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, files};

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// An output has its mark within this many bytes of its start.
const START_BYTES: u64 = 32;

/// What a file holds. An output replaces only a file that could be an earlier output of its kind, so that a pattern
/// whose first match is taken for the output, as in `--json *.toml`, costs nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// A report in JSON.
    Report,
    /// An instruction log.
    Log,
    /// A table, a page or a trace. No command reads these.
    View,
    Buffer,
    Program,
    Dump,
    /// A job file or a machine file.
    Job,
    Source,
    /// The points that a sweep has finished.
    Journal,
}

impl Content {
    /// `place` is where `path` leads. Either name may tell what it holds, since a link may lead into a store of hashes.
    pub(super) fn check_may_replace(self, path: &Path, place: &Path) -> Result<(), Error> {
        if !place.metadata().is_ok_and(|found| found.len() > 0) {
            return Ok(());
        }
        let mut start = Vec::new();
        // A file that cannot be read is judged by its name alone.
        let _ = File::open(place).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
        // A command must be able to run twice, whatever name its user gave the output.
        if self.is_earlier_output(&start) {
            return Ok(());
        }
        for name in [path, place] {
            let held = Self::of_name(name).or(start.starts_with(ELF_MAGIC).then_some(Self::Program));
            if let Some(held) = held
                && held != self
            {
                let (held, own) = (held.description(), self.description());
                let why = format!("{own} would overwrite what looks like {held}; is the output's name missing?");
                return Err(Error::in_file(path, why));
            }
        }
        Ok(())
    }

    fn of_name(path: &Path) -> Option<Self> {
        Some(match files::extension(path).as_str() {
            "cl" | "h" | "inc" | "s" | "ll" | "bc" | "c" | "cpp" | "py" | "sh" => Self::Source,
            "toml" => Self::Job,
            "metadata" | "data" => Self::Dump,
            "npy" | "npz" | "bin" | "hex" | "expected" => Self::Buffer,
            "json" => Self::Report,
            "log" | "gz" => Self::Log,
            "journal" => Self::Journal,
            "riscv" => Self::Program,
            _ => return None,
        })
    }

    /// Whether a file that begins with these bytes begins as our own outputs of this kind do.
    fn is_earlier_output(self, start: &[u8]) -> bool {
        let starts_with = |marks: &[&[u8]]| marks.iter().any(|mark| start.starts_with(mark));
        // A Perfetto trace has no magic number, but ours first name their events, of which this is the first.
        let is_perfetto = || start.starts_with(b"\n") && start.windows(8).any(|bytes| bytes == b"\x12\x06issued");
        match self {
            Self::Report => starts_with(&[b"{\n  \"schema\": "]),
            Self::Log => starts_with(&[b"group (0, 0, 0)\n", b"sm "]),
            Self::View => starts_with(&[b"input,", b"<!doctype html>", b"$version"]) || is_perfetto(),
            Self::Program => starts_with(&[ELF_MAGIC]),
            Self::Buffer | Self::Dump | Self::Job | Self::Source | Self::Journal => false,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Report => "a JSON report",
            Self::Log => "a log",
            Self::View => "a table, page or trace",
            Self::Buffer => "a buffer file",
            Self::Program => "a program",
            Self::Dump => "a launch dump",
            Self::Job => "a job or machine file",
            Self::Source => "a source",
            Self::Journal => "a sweep's journal",
        }
    }
}
