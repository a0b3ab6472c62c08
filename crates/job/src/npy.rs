//! NumPy's `.npy` files. In guest memory an array is little-endian and in C order, however its file holds it.

use std::io::{self, Write};
use std::path::Path;

use npyz::{DType, WriterBuilder};
use ventus_base::Error;
use ventus_program::Element;

use crate::array::{Array, Layout};
use crate::contents::Contents;
use crate::item::Item;
use crate::npy_header::{self, Header};

/// `file` is the contents of the file at `path`.
pub fn read(path: &Path, file: Contents) -> Result<Array, Error> {
    let size = file.size();
    let start = file.read(0..size.min(npy_header::MAX_BYTES as u64))?;
    let header = Header::parse(&start).map_err(|why| Error::in_file(path, why))?;
    let mut contents = file.part(header.bytes.len() as u64..size);
    if contents.size() != header.data_bytes() as u64 {
        let Header { shape, item, .. } = &header;
        let why = format!("holds {} bytes of data, which is not the shape {shape:?} of {item}", contents.size());
        return Err(Error::in_file(path, why));
    }
    if !header.is_as_in_memory() && contents.size() > 0 {
        contents = header.to_memory_order(contents.to_vec()?).into();
    }
    Ok(Array { layout: Layout { element: header.item.uniform_element(), npy: Some(header) }, contents })
}

/// An array of `size` bytes that came from no `.npy` file is described as flat.
pub fn write_header(layout: &Layout, size: u64, file: &mut dyn Write) -> io::Result<()> {
    if let Some(header) = &layout.npy {
        return file.write_all(&header.bytes);
    }
    let element = layout.element.unwrap_or(Element::for_untyped(size));
    let options = npyz::WriteOptions::new_header_only().dtype(dtype_of(element));
    options.shape(&[size / element.bytes as u64]).writer(file).write_header_only().map(drop)
}

impl Header {
    /// Whether the file's data is the same, byte for byte, as the array in guest memory.
    pub fn is_as_in_memory(&self) -> bool {
        !self.is_fortran_order && !self.item.scalars.iter().any(|scalar| scalar.is_big_endian)
    }

    fn to_memory_order(&self, mut data: Vec<u8>) -> Vec<u8> {
        if self.is_fortran_order {
            data = fortran_to_c_order(&data, &self.shape, self.item.bytes);
        }
        swap_big_endian(&mut data, &self.item);
        data
    }

    pub fn to_file_order(&self, mut data: Vec<u8>) -> Vec<u8> {
        if self.is_fortran_order {
            // C order is the Fortran order of the reversed shape, so the same step leads back.
            data = fortran_to_c_order(&data, &Vec::from_iter(self.shape.iter().rev().copied()), self.item.bytes);
        }
        swap_big_endian(&mut data, &self.item);
        data
    }
}

fn dtype_of(element: Element) -> DType {
    let byte_order = if element.bytes == 1 { '|' } else { '<' };
    let name = format!("{byte_order}{}{}", element.kind.letter(), element.bytes);
    DType::Plain(name.parse().expect("NumPy has every element type"))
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
