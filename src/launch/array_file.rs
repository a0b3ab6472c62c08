//! Buffer files: NumPy's `.npy`, raw `.bin`, and `.hex` or `.expected` with a word on each line.

use std::io::{self, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};

use super::array::{Array, Layout, elements};
use super::element::{Element, Kind};
use super::layout::MAX_BUFFER_BYTES;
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
        let array = match Format::of(path)? {
            Format::Npy => {
                parse_npy(files::read_bytes(path, MAX_BUFFER_BYTES)?).map_err(|why| Error::in_file(path, why))?
            }
            Format::Raw => Self::untyped(files::read_bytes(path, MAX_BUFFER_BYTES)?),
            Format::Hex => Self::untyped(read_hex(path, MAX_HEX_BYTES)?),
        };
        if array.bytes.is_empty() { Err(Error::in_file(path, "holds no data")) } else { Ok(array) }
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let format = Format::of(path)?;
        files::write_whole(path, |file| match format {
            Format::Npy => self.write_npy(file),
            Format::Raw => file.write_all(&self.bytes),
            Format::Hex => elements(&self.bytes, Element::U32).try_for_each(|word| writeln!(file, "{word:08x}")),
        })
    }

    fn write_npy(&self, file: &mut dyn Write) -> io::Result<()> {
        let element = self.layout.element_for(self.bytes.len());
        let shape = self.layout.shape.clone().unwrap_or_else(|| vec![(self.bytes.len() / element.bytes) as u64]);
        macro_rules! write_as {
            ($type:ty) => {{
                let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
                writer.extend(self.bytes.as_chunks().0.iter().map(|bytes| <$type>::from_le_bytes(*bytes)))?;
                writer.finish()
            }};
        }
        match (element.kind, element.bytes) {
            (Kind::Signed, 1) => write_as!(i8),
            (Kind::Signed, 2) => write_as!(i16),
            (Kind::Signed, 4) => write_as!(i32),
            (Kind::Signed, _) => write_as!(i64),
            (Kind::Unsigned, 1) => write_as!(u8),
            (Kind::Unsigned, 2) => write_as!(u16),
            (Kind::Unsigned, 4) => write_as!(u32),
            (Kind::Unsigned, _) => write_as!(u64),
            (Kind::Float, 2) => write_as!(half::f16),
            (Kind::Float, 4) => write_as!(f32),
            (Kind::Float, _) => write_as!(f64),
        }
    }
}

/// The little-endian bytes of a file with one hexadecimal word on each line.
pub fn read_hex(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let text = files::read_text_within(path, limit)?;
    let mut bytes = Vec::with_capacity(text.len() / 2);
    for (index, line) in text.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty()) {
        let digits = line.strip_prefix("0x").or(line.strip_prefix("0X")).unwrap_or(line);
        let word = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 8 && !digits.starts_with('+'));
        let word = word.ok_or_else(|| {
            let start: String = line.chars().take(24).collect();
            Error::at_line(path, index + 1, format!("{start:?} is not a word of up to 8 hexadecimal digits"))
        })?;
        bytes.extend_from_slice(&word.to_le_bytes());
    }
    Ok(bytes)
}

fn parse_npy(mut bytes: Vec<u8>) -> Result<Array, String> {
    check_npy_header(&bytes)?;
    let mut data = bytes.as_slice();
    let header = NpyHeader::from_reader(&mut data).map_err(|_| "not a NumPy file, or its header is damaged")?;
    let unsupported =
        || format!("the dtype {} is not supported; the types are {}", header.dtype().descr(), Element::NAMES);
    let DType::Plain(dtype) = header.dtype() else { return Err(unsupported()) };
    let kind = match dtype.type_char() {
        TypeChar::Int => Kind::Signed,
        TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
        TypeChar::Float => Kind::Float,
        _ => return Err(unsupported()),
    };
    let element = Element::new(kind, dtype.size_field() as usize).ok_or_else(unsupported)?;
    let shape = header.shape().to_vec();
    if header.order() == Order::Fortran && shape.iter().filter(|&&extent| extent > 1).count() > 1 {
        return Err("the array is in Fortran order; save numpy.ascontiguousarray of it".to_owned());
    }
    if shape.iter().try_fold(element.bytes as u64, |size, &extent| size.checked_mul(extent)) != Some(data.len() as u64)
    {
        return Err(format!("holds {} bytes of data, which is not the shape {shape:?} of {element}", data.len()));
    }
    bytes.drain(..bytes.len() - data.len());
    if dtype.endianness() == Endianness::Big {
        bytes.chunks_mut(element.bytes).for_each(<[u8]>::reverse);
    }
    Ok(Array { layout: Layout { element: Some(element), shape: Some(shape) }, bytes })
}

/// The library trusts the header: it would allocate any stated length, recurse into any nesting and multiply any shape.
fn check_npy_header(bytes: &[u8]) -> Result<(), String> {
    let header = match *bytes {
        [_, _, _, _, _, _, 1, _, low, high, ref rest @ ..]
        | [_, _, _, _, _, _, 2 | 3, _, low, high, 0, 0, ref rest @ ..] => {
            rest.get(..usize::from(u16::from_le_bytes([low, high])))
        }
        _ => None,
    };
    let header = String::from_utf8_lossy(header.ok_or("not a NumPy file, or its header is damaged")?);
    let mut numbers = header.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product = numbers.try_fold(1u64, |product, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)));
    if header.matches(['(', '[', '{']).count() > 2 || product.is_none() {
        return Err(format!("not a plain array of a usable size; the types are {}", Element::NAMES));
    }
    Ok(())
}
