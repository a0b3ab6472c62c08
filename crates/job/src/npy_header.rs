//! The header of an `.npy` file, which is a Python dictionary with the array's dtype, order and shape.
//!
//! The reader of `npyz` is not used because it refuses fields with titles, which PyOpenCL's vector types have.

use npyz::{Endianness, TypeChar, TypeStr};
use py_literal::Value;
use ventus_program::{Element, Kind};

use crate::item::{Item, Scalar};

/// NumPy itself refuses a longer dictionary.
const MAX_TEXT_BYTES: usize = 10_000;
/// The dictionary follows the magic string, the version and its own length.
pub const MAX_BYTES: usize = 12 + MAX_TEXT_BYTES;
/// The time that parsing takes can double with each level of brackets.
const MAX_NESTING: i32 = 10;
const MAX_SCALARS_IN_ITEM: usize = 1 << 16;
const DAMAGED: &str = "its NumPy header is damaged";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    /// Everything in the file before the data.
    pub bytes: Vec<u8>,
    pub item: Item,
    pub shape: Vec<usize>,
    pub is_fortran_order: bool,
}

impl Header {
    /// `start` is the beginning of a file: all of it, or at least [`MAX_BYTES`].
    pub fn parse(start: &[u8]) -> Result<Self, String> {
        let (length, rest, encoding) = match start.strip_prefix(b"\x93NUMPY") {
            Some(&[1, _, a, b, ref rest @ ..]) => ([a, b, 0, 0], rest, encoding_rs::WINDOWS_1252),
            Some(&[2, _, a, b, c, d, ref rest @ ..]) => ([a, b, c, d], rest, encoding_rs::WINDOWS_1252),
            Some(&[3, _, a, b, c, d, ref rest @ ..]) => ([a, b, c, d], rest, encoding_rs::UTF_8),
            _ => return Err("not a NumPy file as `numpy.save` writes it".to_owned()),
        };
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_TEXT_BYTES {
            return Err(format!("its NumPy header is over the limit of {MAX_TEXT_BYTES} bytes"));
        }
        let (text, data) = rest.split_at_checked(length).ok_or("ends within its NumPy header")?;
        let dictionary = parse_literal(&encoding.decode(text).0)?;
        let entry = |name: &str| {
            let found = dictionary.as_dict()?.iter().find(|(key, _)| key.as_string().is_some_and(|key| key == name));
            found.map(|(_, value)| value)
        };
        Ok(Self {
            bytes: start[..start.len() - data.len()].to_vec(),
            item: item_of(entry("descr").ok_or(DAMAGED)?)?,
            shape: entry("shape").and_then(shape_of).ok_or(DAMAGED)?,
            is_fortran_order: entry("fortran_order").and_then(Value::as_boolean).ok_or(DAMAGED)?,
        })
    }

    /// The size that the data must have.
    pub fn data_bytes(&self) -> usize {
        product(&self.shape).saturating_mul(self.item.bytes)
    }
}

fn parse_literal(text: &str) -> Result<Value, String> {
    let mut nesting = 0;
    for character in text.chars() {
        nesting += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        if nesting > MAX_NESTING {
            return Err("its dtype nests structs too deeply".to_owned());
        }
    }
    // Python 2 wrote a shape as `(2L, 3L)`.
    text.trim_end().replace("L,", ",").replace("L)", ")").parse().map_err(|_| DAMAGED.to_owned())
}

fn shape_of(value: &Value) -> Option<Vec<usize>> {
    value.as_tuple().or(value.as_list())?.iter().map(|extent| extent.as_integer()?.try_into().ok()).collect()
}

fn product(shape: &[usize]) -> usize {
    shape.iter().fold(1, |product, &extent| product.saturating_mul(extent))
}

/// A dtype is the name of a plain type, or a list of fields.
fn item_of(dtype: &Value) -> Result<Item, String> {
    let mut item = Item { bytes: 0, scalars: Vec::new() };
    if let Some(name) = dtype.as_string() {
        let (scalar, count) = plain_type(name)?;
        append(&mut item, "", &scalar, count)?;
        return Ok(item);
    }
    for field in dtype.as_list().ok_or(DAMAGED)? {
        let (name, dtype, count) = match field.as_tuple().or(field.as_list()).map(Vec::as_slice) {
            Some([name, dtype]) => (name, dtype, 1),
            Some([name, dtype, shape]) => (name, dtype, product(&shape_of(shape).ok_or(DAMAGED)?)),
            _ => return Err(DAMAGED.to_owned()),
        };
        // A field that has a title is named `(title, name)`.
        let name = name.as_tuple().and_then(|names| names.last()).unwrap_or(name).as_string().ok_or(DAMAGED)?;
        let mut inner = item_of(dtype)?;
        // Padding is a field without a name.
        if name.is_empty() {
            inner.scalars.clear();
        }
        append(&mut item, &format!(".{name}"), &inner, count)?;
    }
    Ok(item)
}

/// Adds `count` copies of `inner` to the end of `item`, as the field `name`.
fn append(item: &mut Item, name: &str, inner: &Item, count: usize) -> Result<(), String> {
    let end = inner.bytes.checked_mul(count).and_then(|bytes| bytes.checked_add(item.bytes)).ok_or(DAMAGED)?;
    if count.saturating_mul(inner.scalars.len().max(1)) > MAX_SCALARS_IN_ITEM - item.scalars.len() {
        return Err(format!("an item of its dtype is over the limit of {MAX_SCALARS_IN_ITEM} numbers"));
    }
    for index in 0..count {
        let subscript = if count > 1 { format!("[{index}]") } else { String::new() };
        for scalar in &inner.scalars {
            let offset = item.bytes + index * inner.bytes + scalar.offset;
            item.scalars.push(Scalar { name: format!("{name}{subscript}{}", scalar.name), offset, ..*scalar });
        }
    }
    item.bytes = end;
    Ok(())
}

/// The scalar that a plain type is made of, and how many: a complex number has two floats, and a string its characters.
fn plain_type(name: &str) -> Result<(Item, usize), String> {
    let unsupported = || format!("Ventus has no type like '{name}'; its types are {}", Element::NAMES);
    let plain: TypeStr = name.replace('=', Endianness::of_machine().to_str()).parse().map_err(|_| unsupported())?;
    let size = plain.num_bytes().ok_or("holds Python objects; save an array of numbers")?;
    let element = match plain.type_char() {
        TypeChar::Int | TypeChar::DateTime | TypeChar::TimeDelta => Element::new(Kind::Signed, size),
        TypeChar::Uint | TypeChar::Bool => Element::new(Kind::Unsigned, size),
        TypeChar::Float => Element::new(Kind::Float, size),
        TypeChar::Complex => Element::new(Kind::Float, size / 2),
        TypeChar::ByteStr | TypeChar::RawData => Some(Element::U8),
        TypeChar::UnicodeStr => Some(Element::U32),
        _ => None,
    };
    let element = element.ok_or_else(unsupported)?;
    let mut scalar = Item::from(element);
    scalar.scalars[0].is_big_endian = plain.endianness() == Endianness::Big;
    Ok((scalar, size / element.bytes))
}
