//! Reads a log of either format a line at a time, plain or gzipped, and passes over its noise.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_isa::{Meaning, Row};

use crate::line::{Body, Fact, Line};
use crate::source::Source;
use crate::text::Tokens;
use crate::{rtl, spike};

const MAX_LINE_BYTES: u64 = 1 << 20;
const ESCAPE: u8 = 0x1b;

pub struct LogReader {
    path: PathBuf,
    input: BufReader<Source>,
    /// The part of the next line that has been read so far.
    buffer: Vec<u8>,
    previous: Vec<u8>,
    lines_read: u64,
}

/// What a log has next.
pub enum Next {
    Instruction(Line),
    /// A line that is about no instruction.
    Noise,
    /// Whatever writes the log has been silent for a moment.
    Pause,
    End,
}

impl LogReader {
    /// Opens a log. The path `-` means standard input.
    pub fn open(path: &Path) -> Self {
        let input = BufReader::new(Source::open(path.to_owned()));
        Self { path: path.to_owned(), input, buffer: Vec::new(), previous: Vec::new(), lines_read: 0 }
    }

    pub fn lines_read(&self) -> u64 {
        self.lines_read
    }

    pub fn next_line(&mut self) -> Result<Next, Error> {
        let room = MAX_LINE_BYTES - self.buffer.len() as u64;
        match self.input.by_ref().take(room).read_until(b'\n', &mut self.buffer) {
            Ok(_) if self.buffer.is_empty() => return Ok(Next::End),
            Ok(_) => self.lines_read += 1,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => return Ok(Next::Pause),
            // A simulation that is killed leaves its compressed log without an end.
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(Next::End),
            Err(cause) => return Err(Error::in_file(&self.path, cause)),
        }
        if self.buffer.len() as u64 == MAX_LINE_BYTES {
            return Err(self.refusal("this line is over the limit of 1 MiB, so the file is no instruction log"));
        }
        // A log that was captured from a terminal may have colour codes.
        if self.buffer.contains(&ESCAPE) {
            self.buffer = anstream::adapter::strip_bytes(&self.buffer).into_vec();
        }
        self.buffer.make_ascii_lowercase();
        let line = self.parse()?;
        std::mem::swap(&mut self.buffer, &mut self.previous);
        self.buffer.clear();
        Ok(line.map_or(Next::Noise, Next::Instruction))
    }

    fn refusal(&self, why: &str) -> Error {
        Error::at_line(&self.path, self.lines_read as usize, why)
    }

    fn parse(&self) -> Result<Option<Line>, Error> {
        let text = encoding_rs::UTF_8.decode_with_bom_removal(&self.buffer).0;
        // The lines after the first would be passed over, and a comparison with `--partial` would then prove little.
        if text.split('\r').skip(1).any(|rest| rest.starts_with("core ") || rest.starts_with("sm ")) {
            return Err(self.refusal("lines end in a carriage return alone; convert them, as `tr '\\r' '\\n'` does"));
        }
        let mut tokens = Tokens(text.split_ascii_whitespace());
        let parsed = match tokens.next() {
            Some("core") => spike::parse(self.lines_read, tokens),
            Some("sm") => rtl::parse(self.lines_read, tokens),
            _ => Some(None),
        };
        let parsed = parsed.map(|line| line.map(|line| Line { repeats: self.buffer == self.previous, ..line }));
        match parsed {
            _ if !text.ends_with('\n') => Ok(parsed.flatten().filter(is_surely_whole)),
            Some(line) => Ok(line),
            None => Err(self.refusal("this starts like an instruction's line, but the rest is cut short or garbled")),
        }
    }
}

/// A last line with no line end may have lost more than that, and lists of lanes would not show it.
fn is_surely_whole(line: &Line) -> bool {
    match &line.body {
        Body::Rtl { fact, .. } => !matches!(fact, Fact::Request { .. }),
        _ => Row::matching(line.word).is_some_and(|row| row.meaning == Meaning::End),
    }
}
