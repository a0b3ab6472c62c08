//! NumPy's `.npy` files. In guest memory an array is little-endian and in C order, however its file holds it.

use std::io::{self, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};

use super::array::{Array, Layout};
use super::contents::Contents;
use super::element::{Element, Kind};
use super::item::{Item, Scalar};
use crate::Error;

/// NumPy itself refuses a longer header.
const MAX_HEADER_BYTES: usize = 10_000;
/// The magic string, the version and the length of the header.
const MAX_PREAMBLE_BYTES: usize = 12;
const MAX_HEADER_NESTING: i32 = 10;
const MAX_SCALARS_IN_ITEM: usize = 1 << 16;
const RAW_ADVICE: &str = "`tofile` saves any array's bytes, for a .bin file";

/// How an array lay in its file, so that it can be written back in the same way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Form {
    pub item: Item,
    /// Everything in the file before the data.
    header: Vec<u8>,
    /// The shape, if the file is in Fortran order.
    fortran_shape: Option<Vec<usize>>,
}

/// `file` is the contents of the file at `path`.
pub fn read(path: &Path, file: Contents) -> Result<Array, Error> {
    let size = file.size();
    let start = file.read(0..size.min((MAX_PREAMBLE_BYTES + MAX_HEADER_BYTES) as u64))?;
    let form = parse_header(&start, size).map_err(|why| Error::in_file(path, why))?;
    let mut contents = file.part(form.header.len() as u64..size);
    if !form.is_as_in_memory() && contents.size() > 0 {
        contents = form.to_memory_order(contents.to_vec()?).into();
    }
    Ok(Array { layout: Layout { element: form.item.uniform_element(), form: Some(form) }, contents })
}

/// An array of `size` bytes that came from no `.npy` file is described as flat.
pub fn write_header(layout: &Layout, size: u64, file: &mut dyn Write) -> io::Result<()> {
    if let Some(form) = &layout.form {
        return file.write_all(&form.header);
    }
    let element = layout.element.unwrap_or(Element::for_untyped(size));
    let options = npyz::WriteOptions::new_header_only().dtype(dtype_of(element));
    options.shape(&[size / element.bytes as u64]).writer(file).write_header_only().map(drop)
}

impl Form {
    /// Whether the file's data is the same, byte for byte, as the array in guest memory.
    pub fn is_as_in_memory(&self) -> bool {
        self.fortran_shape.is_none() && !self.item.scalars.iter().any(|scalar| scalar.is_big_endian)
    }

    fn to_memory_order(&self, mut data: Vec<u8>) -> Vec<u8> {
        if let Some(shape) = &self.fortran_shape {
            data = fortran_to_c_order(&data, shape, self.item.bytes);
        }
        swap_big_endian(&mut data, &self.item);
        data
    }

    pub fn to_file_order(&self, mut data: Vec<u8>) -> Vec<u8> {
        if let Some(shape) = &self.fortran_shape {
            // C order is the Fortran order of the reversed shape, so the same step leads back.
            data = fortran_to_c_order(&data, &Vec::from_iter(shape.iter().rev().copied()), self.item.bytes);
        }
        swap_big_endian(&mut data, &self.item);
        data
    }
}

/// `start` is the beginning of a file of `file_size` bytes.
fn parse_header(start: &[u8], file_size: u64) -> Result<Form, String> {
    check_header(start)?;
    let mut rest = start;
    let header = NpyHeader::from_reader(&mut rest).map_err(|cause| {
        let cause = cause.to_string();
        format!(
            "its NumPy header cannot be read ({}); {RAW_ADVICE}",
            cause.split([':', '\n']).next().unwrap_or_default()
        )
    })?;
    let (dtype, shape) = (header.dtype(), header.shape());
    let mut item = Item { bytes: 0, scalars: Vec::new() };
    add_scalars(&dtype, "", &mut item)?;
    let header_bytes = start.len() - rest.len();
    let data_bytes = file_size - header_bytes as u64;
    if shape.iter().try_fold(item.bytes as u64, |size, &extent| size.checked_mul(extent)) != Some(data_bytes) {
        return Err(format!("holds {data_bytes} bytes of data, which is not the shape {shape:?} of {}", dtype.descr()));
    }
    let is_fortran = header.order() == Order::Fortran;
    let fortran_shape = is_fortran.then(|| shape.iter().map(|&extent| extent as usize).collect());
    Ok(Form { item, header: start[..header_bytes].to_vec(), fortran_shape })
}

fn dtype_of(element: Element) -> DType {
    let byte_order = if element.bytes == 1 { '|' } else { '<' };
    let name = format!("{byte_order}{}{}", element.kind.letter(), element.bytes);
    DType::Plain(name.parse().expect("NumPy has every element type"))
}

/// Appends the numbers in a value of `dtype` to `item`. `name` is the path of fields that leads to the value.
fn add_scalars(dtype: &DType, name: &str, item: &mut Item) -> Result<(), String> {
    let size = dtype.num_bytes().ok_or("holds Python objects; save an array of numbers")?;
    if size == 0 {
        return Ok(());
    }
    match dtype {
        DType::Record(fields) => {
            for field in fields {
                // NumPy describes padding as a field without a name.
                if field.name.is_empty() {
                    item.bytes += field.dtype.num_bytes().unwrap_or(0);
                } else {
                    add_scalars(&field.dtype, &format!("{name}.{}", field.name), item)?;
                }
            }
        }
        DType::Array(count, inner) => {
            check_scalar_count(usize::try_from(*count).unwrap_or(usize::MAX))?;
            for index in 0..*count {
                add_scalars(inner, &format!("{name}[{index}]"), item)?;
            }
        }
        DType::Plain(plain) => {
            let element = element_of(plain)
                .ok_or_else(|| format!("Ventus has no type like '{plain}'; its types are {}", Element::NAMES))?;
            check_scalar_count(item.scalars.len().saturating_add(size / element.bytes))?;
            let is_big_endian = plain.endianness() == Endianness::Big;
            for _ in 0..size / element.bytes {
                item.scalars.push(Scalar { name: name.to_owned(), offset: item.bytes, element, is_big_endian });
                item.bytes += element.bytes;
            }
        }
    }
    Ok(())
}

fn check_scalar_count(count: usize) -> Result<(), String> {
    if count > MAX_SCALARS_IN_ITEM {
        return Err(format!("an item of its dtype is over the limit of {MAX_SCALARS_IN_ITEM} numbers; {RAW_ADVICE}"));
    }
    Ok(())
}

/// A complex number is two floats, and a string is its characters.
fn element_of(plain: &TypeStr) -> Option<Element> {
    let size = plain.size_field() as usize;
    match plain.type_char() {
        TypeChar::Int | TypeChar::DateTime | TypeChar::TimeDelta => Element::new(Kind::Signed, size),
        TypeChar::Uint | TypeChar::Bool => Element::new(Kind::Unsigned, size),
        TypeChar::Float => Element::new(Kind::Float, size),
        TypeChar::Complex => Element::new(Kind::Float, size / 2),
        TypeChar::ByteStr | TypeChar::RawData => Some(Element::U8),
        TypeChar::UnicodeStr => Some(Element::U32),
        _ => None,
    }
}

fn swap_big_endian(data: &mut [u8], item: &Item) {
    for scalar in item.scalars.iter().filter(|scalar| scalar.is_big_endian) {
        for bytes in data.chunks_mut(item.bytes) {
            bytes[scalar.range()].reverse();
        }
    }
}

fn fortran_to_c_order(data: &[u8], shape: &[usize], item_bytes: usize) -> Vec<u8> {
    let mut reordered = Vec::with_capacity(data.len());
    for index in 0..data.len() / item_bytes {
        // The last axis changes fastest in `index`, and slowest in `source`.
        let (mut rest, mut source) = (index, 0);
        for extent in shape.iter().rev() {
            source = source * extent + rest % extent;
            rest /= extent;
        }
        reordered.extend_from_slice(&data[source * item_bytes..][..item_bytes]);
    }
    reordered
}

/// The library trusts the header: it would allocate any stated length, recurse into any nesting and multiply any shape.
fn check_header(file: &[u8]) -> Result<(), String> {
    let (length, rest) = match file.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, ref rest @ ..]) => (u32::from_le_bytes([low, high, 0, 0]), rest),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err("not a NumPy file as `numpy.save` writes it".to_owned()),
    };
    if length as usize > MAX_HEADER_BYTES {
        return Err(format!("its header is over the limit of {MAX_HEADER_BYTES} bytes; {RAW_ADVICE}"));
    }
    let header = String::from_utf8_lossy(rest.get(..length as usize).ok_or("ends within its NumPy header")?);

    let (mut nesting, mut deepest) = (0, 0);
    for character in header.chars() {
        nesting += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        deepest = deepest.max(nesting);
    }
    if deepest > MAX_HEADER_NESTING {
        return Err(format!("its dtype nests structs too deeply; {RAW_ADVICE}"));
    }

    let shape = header.rsplit("shape").next().unwrap_or_default();
    let mut extents = shape.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product = extents.try_fold(1u64, |product, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)));
    product.map(drop).ok_or_else(|| "its shape is too large".to_owned())
}
