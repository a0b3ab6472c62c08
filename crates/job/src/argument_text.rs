//! Kernel arguments as they are written after `--arg`.

use std::path::{Path, PathBuf};

use ventus_base::{Error, files};
use ventus_exec::LOCAL_WINDOW;
use ventus_program::{Argument, Element, parse_size, split_list};

use crate::array::Array;
use crate::array_file::Format;

/// A global buffer that has no address yet.
#[derive(Debug, Clone)]
pub struct NewBuffer {
    pub array: Array,
    pub read_from: Option<PathBuf>,
    pub save_to: Option<PathBuf>,
}

impl NewBuffer {
    pub fn holding(array: Array) -> Self {
        Self { array, read_from: None, save_to: None }
    }

    pub fn read(path: PathBuf) -> Result<Self, Error> {
        Ok(Self { array: Array::read(&path)?, read_from: Some(path), save_to: None })
    }
}

/// An argument whose file, if it has one, has not yet been read.
pub enum Parsed {
    Ready(Argument),
    Struct(PathBuf),
    Zeroed(NewBuffer),
    Filled { read_from: PathBuf, save_to: Option<PathBuf> },
}

/// Files are relative to `folder`.
pub fn parse(text: &str, folder: &Path) -> Result<Parsed, Error> {
    let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
    let malformed = |form: &str| Error::new(format!("expected {form}"));
    let file = |name: &str| if name.is_empty() { Err(malformed("a file's name")) } else { Ok(folder.join(name)) };
    Ok(match kind.trim().to_ascii_lowercase().as_str() {
        "null" if rest.is_empty() => Parsed::Ready(Argument::Pointer(0)),
        "bytes" => Parsed::Struct(file(rest)?),
        "local" => {
            let (size, limit) = (parse_size(rest)?, LOCAL_WINDOW.len() as u64 / 2);
            if size > limit {
                return Err(Error::new(format!("a local buffer is limited to {} MiB", limit >> 20)));
            }
            Parsed::Ready(Argument::Local(size as u32))
        }
        "zero" => Parsed::Zeroed(NewBuffer::holding(Array::zeros(None, parse_size(rest)?))),
        "in" => Parsed::Filled { read_from: file(rest)?, save_to: None },
        "inout" => {
            let (input, output) = split_files(rest).ok_or_else(|| malformed("inout:FILE:FILE"))?;
            Parsed::Filled { read_from: file(input)?, save_to: Some(file(output)?) }
        }
        "out" => {
            let [count, element, output] = rest.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
                return Err(malformed("out:FILE:TYPE:COUNT"));
            };
            let zeroed = NewBuffer::holding(Array::zeros(Some(element.parse()?), parse_size(count)?));
            Parsed::Zeroed(NewBuffer { save_to: Some(file(output)?), ..zeroed })
        }
        other => {
            let forms = "TYPE:VALUE, in:FILE, out:FILE:TYPE:COUNT, inout:FILE:FILE, zero:BYTES, local:BYTES, bytes:FILE or null";
            let element =
                other.parse().map_err(|_| malformed(&format!("{forms}; the types are {}", Element::NAMES)))?;
            Parsed::Ready(Argument::Value(value(element, rest)?, Some(element)))
        }
    })
}

/// Either name may hold colons, so the first is taken to end where a buffer file's name can end.
fn split_files(text: &str) -> Option<(&str, &str)> {
    let mut splits = text.match_indices(':').map(|(colon, _)| (&text[..colon], &text[colon + 1..]));
    splits.find(|(input, _)| Format::of(Path::new(input)).is_ok()).or(text.split_once(':'))
}

/// The struct in a buffer file. A file with any other ending is raw bytes.
pub fn read_struct(path: &Path) -> Result<Argument, Error> {
    files::checked_size(path, files::MAX_TEXT_BYTES)?;
    let array = Array::read_as(path, Format::of(path).unwrap_or(Format::Raw))?;
    Ok(Argument::Value(array.contents.to_vec()?, None))
}

/// A scalar, or one of OpenCL's vectors.
fn value(element: Element, text: &str) -> Result<Vec<u8>, Error> {
    let mut bytes =
        Array::collect(element, split_list(text)?.into_iter().map(|part| element.parse(part)))?.contents.to_vec()?;
    match bytes.len() / element.bytes {
        1 | 2 | 4 | 8 | 16 => {}
        // A vector of three takes the room of four.
        3 => bytes.resize(4 * element.bytes, 0),
        count => return Err(Error::new(format!("a vector has 2, 3, 4, 8 or 16 components, not {count}"))),
    }
    Ok(bytes)
}
