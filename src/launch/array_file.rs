//! Buffer files: NumPy's `.npy`, raw `.bin`, and Verilog's `.hex` or `.expected`.

use std::io::{self, Write};
use std::path::Path;

use super::array::Array;
use super::layout::MAX_BUFFER_BYTES;
use super::{hex, npy};
use crate::{Error, files};

const MAX_HEX_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone, Copy)]
pub enum Format {
    Npy,
    Raw,
    Hex,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, Error> {
        match files::extension(path).as_str() {
            "npy" => Ok(Self::Npy),
            "bin" => Ok(Self::Raw),
            "hex" | "expected" => Ok(Self::Hex),
            _ => Err(Error::in_file(path, "a buffer file's name must end in .npy, .bin, .hex or .expected")),
        }
    }
}

impl Array {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_as(path, Format::of(path)?)
    }

    pub(super) fn read_as(path: &Path, format: Format) -> Result<Self, Error> {
        let array = match format {
            Format::Npy => {
                npy::parse(files::read_bytes(path, MAX_BUFFER_BYTES)?).map_err(|why| Error::in_file(path, why))?
            }
            Format::Raw => Self::untyped(files::read_bytes(path, MAX_BUFFER_BYTES)?),
            Format::Hex => Self::untyped(hex::read(path, MAX_HEX_BYTES)?),
        };
        if array.bytes.is_empty() { Err(Error::in_file(path, "holds no data")) } else { Ok(array) }
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        Format::of(path)?;
        files::write_whole(path, |file| self.write_as(path, file))
    }

    /// Fills `file` in the format that the ending of `path` names.
    pub fn write_as(&self, path: &Path, file: &mut dyn Write) -> io::Result<()> {
        match Format::of(path).map_err(io::Error::other)? {
            Format::Npy => npy::write(self, file),
            Format::Raw => file.write_all(&self.bytes),
            Format::Hex => hex::write(&self.bytes, file),
        }
    }
}
