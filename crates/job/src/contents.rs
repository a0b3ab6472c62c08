//! The bytes of a buffer or of an expected result. Large ones are made or read piece by piece when they are needed, so
//! that they never lie in host memory beside the guest's copy.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use ventus_base::{Error, files};
use ventus_device::{Device, raw};

use crate::ramp::Ramp;

const CHUNK_BYTES: u64 = 256 << 10;
/// Smaller files are read at once. This keeps the files that a job holds open to a few hundred.
const MIN_STREAMED_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct Contents {
    source: Source,
    /// The part of the source that counts.
    range: Range<u64>,
}

#[derive(Clone)]
enum Source {
    Zeros,
    Bytes(Arc<Vec<u8>>),
    Ramp(Ramp),
    File(Arc<OpenFile>),
}

/// Holding a file open keeps its contents even when a result takes its name.
struct OpenFile {
    path: PathBuf,
    file: Mutex<File>,
    stamp: Stamp,
}

/// A file's size and the time of its last change.
type Stamp = (u64, Option<SystemTime>);

/// Splits `0..size` into pieces of a handy size, each a whole number of `unit` bytes.
pub fn chunks(size: u64, unit: usize) -> impl DoubleEndedIterator<Item = Range<u64>> {
    let step = CHUNK_BYTES.next_multiple_of(unit as u64);
    (0..size.div_ceil(step)).map(move |index| index * step..size.min((index + 1) * step))
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len() as u64, source: Source::Bytes(Arc::new(bytes)) }
    }
}

impl Contents {
    pub fn zeros(size: u64) -> Self {
        Self { source: Source::Zeros, range: 0..size }
    }

    pub fn ramp(ramp: Ramp, size: u64) -> Self {
        Self { source: Source::Ramp(ramp), range: 0..size }
    }

    /// All the bytes of a file of at most `limit` bytes.
    pub fn of_file(path: &Path, limit: u64) -> Result<Self, Error> {
        if files::checked_size(path, limit)? < MIN_STREAMED_BYTES {
            return files::read_bytes(path, limit).map(Self::from);
        }
        let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
        let stamp @ (size, _) = stamp_of(&file).map_err(|cause| Error::in_file(path, cause))?;
        let file = OpenFile { path: path.to_owned(), file: Mutex::new(file), stamp };
        Ok(Self { source: Source::File(Arc::new(file)), range: 0..size })
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Whether it was made by [`Self::zeros`], and not from data.
    pub fn is_blank(&self) -> bool {
        matches!(self.source, Source::Zeros)
    }

    #[must_use]
    pub fn part(self, range: Range<u64>) -> Self {
        Self { range: self.in_source(range), ..self }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Cow<'_, [u8]>, Error> {
        let range = self.in_source(range);
        Ok(match &self.source {
            Source::Zeros => vec![0; (range.end - range.start) as usize].into(),
            Source::Bytes(bytes) => bytes[range.start as usize..range.end as usize].into(),
            Source::Ramp(ramp) => ramp.bytes(range).into(),
            Source::File(file) => file.read(range).map_err(|cause| Error::in_file(&file.path, cause))?.into(),
        })
    }

    pub fn to_vec(&self) -> Result<Vec<u8>, Error> {
        self.read(0..self.size()).map(Cow::into_owned)
    }

    /// Fails if the bytes come from a file that has changed since it was opened.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        self.read(0..0).map(drop)
    }

    /// Fills a buffer that has just been allocated, and so is still zero.
    pub fn load(&self, address: u32, device: &mut Device) -> Result<(), Error> {
        if self.is_blank() {
            return Ok(());
        }
        for range in chunks(self.size(), 1) {
            raw::write(device, address + range.start as u32, &self.read(range)?)?;
        }
        Ok(())
    }

    fn in_source(&self, range: Range<u64>) -> Range<u64> {
        assert!(range.end <= self.size(), "{range:?} is outside the contents");
        self.range.start + range.start..self.range.start + range.end
    }

    fn digest(&self) -> Result<blake3::Hash, Error> {
        let mut hasher = blake3::Hasher::new();
        for range in chunks(self.size(), 1) {
            hasher.update(&self.read(range)?);
        }
        Ok(hasher.finalize())
    }
}

/// A sweep tells jobs apart by this text, so it must differ whenever the bytes do.
impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Zeros => write!(f, "{} zeros", self.size()),
            Source::Ramp(ramp) => write!(f, "bytes {:?} of {ramp:?}", self.range),
            Source::Bytes(_) | Source::File(_) => {
                write!(f, "{} bytes with the digest {:?}", self.size(), self.digest())
            }
        }
    }
}

impl OpenFile {
    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        let result = file.read_exact(&mut bytes);
        if stamp_of(&file)? != self.stamp {
            return Err(io::Error::other("has changed since the job was opened"));
        }
        result.map(|()| bytes)
    }
}

fn stamp_of(file: &File) -> io::Result<Stamp> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified().ok()))
}
