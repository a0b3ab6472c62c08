//! NumPy's `.npy` files. In guest memory an array is little-endian and in C order, however its file holds it.

use std::io::{self, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};

use super::array::{Array, Layout};
use super::element::{Element, Kind};
use super::item::{Item, Scalar};

/// NumPy itself refuses a longer header.
const MAX_HEADER_BYTES: usize = 10_000;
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

pub fn parse(mut file: Vec<u8>) -> Result<Array, String> {
    check_header(&file)?;
    let mut data = file.as_slice();
    let header = NpyHeader::from_reader(&mut data).map_err(|cause| {
        let cause = cause.to_string();
        format!(
            "its NumPy header cannot be read ({}); {RAW_ADVICE}",
            cause.split([':', '\n']).next().unwrap_or_default()
        )
    })?;
    let (dtype, shape) = (header.dtype(), header.shape());
    let mut item = Item { bytes: 0, scalars: Vec::new() };
    add_scalars(&dtype, "", &mut item)?;
    if shape.iter().try_fold(item.bytes as u64, |size, &extent| size.checked_mul(extent)) != Some(data.len() as u64) {
        return Err(format!(
            "holds {} bytes of data, which is not the shape {shape:?} of {}",
            data.len(),
            dtype.descr()
        ));
    }
    if data.is_empty() {
        return Ok(Array::untyped(Vec::new()));
    }

    let header_bytes = file.len() - data.len();
    let form = Form {
        item,
        header: file.drain(..header_bytes).collect(),
        fortran_shape: (header.order() == Order::Fortran)
            .then(|| shape.iter().map(|&extent| extent as usize).collect()),
    };
    if let Some(shape) = &form.fortran_shape {
        file = fortran_to_c_order(&file, shape, form.item.bytes);
    }
    swap_big_endian(&mut file, &form.item);
    Ok(Array { layout: Layout { element: form.item.uniform_element(), form: Some(form) }, bytes: file })
}

/// An array that came from no `.npy` file is written flat.
pub fn write(Array { layout, bytes }: &Array, file: &mut dyn Write) -> io::Result<()> {
    let Some(form) = &layout.form else {
        let element = layout.element.unwrap_or(Element::for_untyped(bytes.len()));
        let options = npyz::WriteOptions::new_header_only().dtype(dtype_of(element));
        return options
            .shape(&[(bytes.len() / element.bytes) as u64])
            .writer(file)
            .write_header_only()?
            .write_all(bytes);
    };
    let mut data = match &form.fortran_shape {
        // C order is the Fortran order of the reversed shape, so the same step leads back.
        Some(shape) => fortran_to_c_order(bytes, &Vec::from_iter(shape.iter().rev().copied()), form.item.bytes),
        None => bytes.clone(),
    };
    swap_big_endian(&mut data, &form.item);
    file.write_all(&form.header)?;
    file.write_all(&data)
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
    let header = String::from_utf8_lossy(rest.get(..length as usize).ok_or("ends within its NumPy header")?);

    let (mut nesting, mut deepest) = (0, 0);
    for character in header.chars() {
        nesting += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        deepest = deepest.max(nesting);
    }
    if header.len() > MAX_HEADER_BYTES || deepest > MAX_HEADER_NESTING {
        return Err(format!("its dtype has too many fields, or nests them too deeply; {RAW_ADVICE}"));
    }

    let shape = header.rsplit("shape").next().unwrap_or_default();
    let mut extents = shape.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product = extents.try_fold(1u64, |product, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)));
    product.map(drop).ok_or_else(|| "its shape is too large".to_owned())
}
