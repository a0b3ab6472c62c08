//! Buffer files: NumPy's `.npy`, raw `.bin`, and Verilog's `.hex` or `.expected`.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use ventus_base::{Error, files, output};
use ventus_program::{MAX_BUFFER_BYTES, hex};

use crate::array::{Array, Layout};
use crate::contents::{Contents, chunks};
use crate::npy;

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

    /// A stream such as `/dev/stdout` has no ending to go by, and gets text.
    pub fn of_output(path: &Path) -> Result<Self, Error> {
        match Self::of(path) {
            Err(_) if output::is_stream(path) => Ok(Self::Hex),
            format => format,
        }
    }
}

impl Array {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_as(path, Format::of(path)?)
    }

    pub(super) fn read_as(path: &Path, format: Format) -> Result<Self, Error> {
        let array = match format {
            Format::Npy => npy::read(path, Contents::of_file(path, MAX_BUFFER_BYTES)?)?,
            Format::Raw => Self { layout: Layout::default(), contents: Contents::of_file(path, MAX_BUFFER_BYTES)? },
            Format::Hex => Self::untyped(hex::read(path, MAX_HEX_BYTES)?),
        };
        if array.contents.size() == 0 { Err(Error::in_file(path, "holds no data")) } else { Ok(array) }
    }

    /// Fills `file` in the format that the ending of `path` names.
    pub fn write_as(&self, path: &Path, file: &mut dyn Write) -> io::Result<()> {
        write(path, &self.layout, self.contents.size(), |range| Ok(self.contents.read(range)?.into_owned()), file)
    }
}

/// `read` gives any part of the `size` bytes that are to be written.
pub(crate) fn write(
    path: &Path,
    layout: &Layout,
    size: u64,
    read: impl Fn(Range<u64>) -> Result<Vec<u8>, Error>,
    file: &mut dyn Write,
) -> io::Result<()> {
    let format = Format::of_output(path).map_err(io::Error::other)?;
    if let Format::Npy = format {
        npy::write_header(layout, size, file)?;
        if let Some(header) = layout.npy.as_ref().filter(|header| !header.is_as_in_memory()) {
            return file.write_all(&header.to_file_order(read(0..size).map_err(io::Error::other)?));
        }
    }
    for range in chunks(size, size_of::<u32>()) {
        let bytes = read(range).map_err(io::Error::other)?;
        match format {
            Format::Npy | Format::Raw => file.write_all(&bytes)?,
            Format::Hex => hex::write(&bytes, file)?,
        }
    }
    Ok(())
}
