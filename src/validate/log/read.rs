//! Reads a log of either format a line at a time, plain or gzipped, and passes over its noise.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::{Body, Fact, Line, Words, rtl, spike};
use crate::Error;
use crate::isa::{Meaning, Row};

const MAX_LINE_BYTES: u64 = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct LogReader {
    path: PathBuf,
    input: Box<dyn BufRead>,
    buffer: Vec<u8>,
    previous: Vec<u8>,
    lines_read: u64,
}

impl LogReader {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || -> io::Result<Box<dyn BufRead>> {
            let file: Box<dyn Read> =
                if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let mut input = BufReader::with_capacity(1 << 16, file);
            Ok(match input.fill_buf()?.starts_with(&GZIP_MAGIC) {
                true => Box::new(BufReader::new(MultiGzDecoder::new(input))),
                false => Box::new(input),
            })
        };
        let input = open().map_err(|cause| Error::in_file(path, cause))?;
        Ok(Self { path: path.to_owned(), input, buffer: Vec::new(), previous: Vec::new(), lines_read: 0 })
    }

    pub fn lines_read(&self) -> u64 {
        self.lines_read
    }

    /// The next line: `Some(None)` for one that is about no instruction, and `None` at the end.
    pub fn next_line(&mut self) -> Result<Option<Option<Line>>, Error> {
        std::mem::swap(&mut self.buffer, &mut self.previous);
        self.buffer.clear();
        match self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.buffer) {
            Ok(0) => return Ok(None),
            // A simulation that is killed leaves its compressed log without an end.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            Err(cause) => return Err(Error::in_file(&self.path, cause)),
            Ok(_) => self.lines_read += 1,
        }
        let refuse = |why: &str| Error::at_line(&self.path, self.lines_read as usize, why);
        if self.buffer.len() as u64 == MAX_LINE_BYTES {
            return Err(refuse("this line is over the limit of 1 MiB, so the file is no instruction log"));
        }
        self.buffer.make_ascii_lowercase();
        let text = encoding_rs::UTF_8.decode_with_bom_removal(&self.buffer).0;
        let mut words = Words(text.split_ascii_whitespace());
        let parsed = match words.next() {
            Some("core") => spike::parse(self.lines_read, words),
            Some("sm") => rtl::parse(self.lines_read, words),
            _ => Some(None),
        };
        let parsed = parsed.map(|line| line.map(|line| Line { repeats: self.buffer == self.previous, ..line }));
        match parsed {
            _ if !text.ends_with('\n') => Ok(Some(parsed.flatten().filter(is_surely_whole))),
            Some(line) => Ok(Some(line)),
            None => Err(refuse("this starts like an instruction's line, but the rest is cut short or garbled")),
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
