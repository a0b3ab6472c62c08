//! Kernel arguments as they are written after `--arg`.

use std::path::{Path, PathBuf};

use super::array::{Array, Layout};
use super::element::{Element, parse_size};
use crate::exec::LOCAL_WINDOW;
use crate::{Error, files};

pub const MAX_ARGUMENT_BYTES: u64 = 65535;

/// What a kernel parameter receives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Argument {
    /// A struct has no element type.
    Value(Vec<u8>, Option<Element>),
    Pointer(u32),
    Local(u32),
}

/// A global buffer that has no address yet.
#[derive(Debug, Clone)]
pub struct NewBuffer {
    pub size: u64,
    /// Its bytes are empty if the buffer starts as zeros.
    pub contents: Array,
    pub save_to: Option<PathBuf>,
}

impl NewBuffer {
    pub fn holding(contents: Array) -> Self {
        Self { size: contents.bytes.len() as u64, contents, save_to: None }
    }

    pub fn zeroed(element: Option<Element>, count: u64) -> Self {
        let size = count.saturating_mul(element.map_or(1, |element| element.bytes as u64));
        Self { size, contents: Array { layout: Layout { element, shape: None }, bytes: Vec::new() }, save_to: None }
    }
}

pub enum Parsed {
    Ready(Argument),
    Buffer(NewBuffer),
}

/// Files are relative to `folder`.
pub fn parse(text: &str, folder: &Path) -> Result<Parsed, Error> {
    let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
    let malformed = |form: &str| Error::new(format!("expected {form}"));
    let file = |name: &str| if name.is_empty() { Err(malformed("a file's name")) } else { Ok(folder.join(name)) };
    Ok(match kind.trim().to_ascii_lowercase().as_str() {
        "null" if rest.is_empty() => Parsed::Ready(Argument::Pointer(0)),
        "bytes" => match files::read_bytes(&file(rest)?, files::MAX_TEXT_BYTES)? {
            bytes if bytes.is_empty() => return Err(Error::in_file(file(rest)?, "holds no data")),
            bytes => Parsed::Ready(Argument::Value(bytes, None)),
        },
        "local" => {
            let (size, limit) = (parse_size(rest)?, LOCAL_WINDOW.len() as u64 / 2);
            if size > limit {
                return Err(Error::new(format!("a local buffer is limited to {} MiB", limit >> 20)));
            }
            Parsed::Ready(Argument::Local(size as u32))
        }
        "zero" => Parsed::Buffer(NewBuffer::zeroed(None, parse_size(rest)?)),
        "in" => Parsed::Buffer(NewBuffer::holding(Array::read(&file(rest)?)?)),
        "inout" => {
            let (input, output) = rest.split_once(':').ok_or_else(|| malformed("inout:FILE:FILE"))?;
            Parsed::Buffer(NewBuffer {
                save_to: Some(file(output)?),
                ..NewBuffer::holding(Array::read(&file(input)?)?)
            })
        }
        "out" => {
            let [count, element, output] = rest.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
                return Err(malformed("out:FILE:TYPE:COUNT"));
            };
            let zeroed = NewBuffer::zeroed(Some(element.parse()?), parse_size(count)?);
            Parsed::Buffer(NewBuffer { save_to: Some(file(output)?), ..zeroed })
        }
        other => {
            let forms = "TYPE:VALUE, in:FILE, out:FILE:TYPE:COUNT, inout:FILE:FILE, zero:BYTES, local:BYTES, bytes:FILE or null";
            let element =
                other.parse().map_err(|_| malformed(&format!("{forms}; the types are {}", Element::NAMES)))?;
            Parsed::Ready(Argument::Value(value(element, rest)?, Some(element)))
        }
    })
}

/// A scalar, or one of OpenCL's vectors.
fn value(element: Element, text: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Array::collect(element, text.split(',').map(|part| element.parse(part)))?.bytes;
    match bytes.len() / element.bytes {
        1 | 2 | 4 | 8 | 16 => {}
        // A vector of three takes the room of four.
        3 => bytes.resize(4 * element.bytes, 0),
        count => return Err(Error::new(format!("a vector has 2, 3, 4, 8 or 16 components, not {count}"))),
    }
    Ok(bytes)
}
