//! Holds a NumPy dtype against what a kernel's pointer points to.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use ventus_compiler::signature::{Parameter, Target};
use ventus_compiler::struct_layout::StructLayout;
use ventus_program::{Element, Kind, parameters};

/// The numbers that one item of an array is made of.
#[derive(Clone)]
pub struct Item {
    bytes: usize,
    /// Their type, if they all have one type and there is no padding.
    element: Option<Element>,
    /// The size of the widest, which C would align the item to.
    widest: usize,
    is_struct: bool,
    is_packed: bool,
    /// The numbers of a struct, each with its offset. Of an array among its fields, only the first is here.
    fields: Vec<(usize, Element)>,
}

impl Item {
    pub fn of(dtype: &Bound<PyArrayDescr>) -> PyResult<Self> {
        let bytes = dtype.itemsize();
        if dtype.has_subarray() {
            return Ok(Self { bytes, ..Self::of(&dtype.base())? });
        } else if dtype.has_fields() {
            return Self::of_struct(dtype);
        }
        let element = match dtype.kind() {
            b'i' => Element::new(Kind::Signed, bytes),
            b'u' | b'b' => Element::new(Kind::Unsigned, bytes),
            b'f' => Element::new(Kind::Float, bytes),
            b'c' => Element::new(Kind::Float, bytes / 2),
            b'S' | b'V' => Some(Element::U8),
            _ => None,
        };
        let widest = element.ok_or_else(|| PyTypeError::new_err(format!("OpenCL has no type like {dtype}")))?.bytes;
        Ok(Self { bytes, element, widest, is_struct: false, is_packed: false, fields: Vec::new() })
    }

    fn of_struct(dtype: &Bound<PyArrayDescr>) -> PyResult<Self> {
        let mut fields = Vec::new();
        for name in dtype.names().unwrap_or_default() {
            let (field, offset) = dtype.get_field(&name)?;
            fields.push((Self::of(&field)?, offset));
        }
        let (bytes, widest) = (dtype.itemsize(), fields.iter().map(|(field, _)| field.widest).max().unwrap_or(1));
        let first = fields.first().and_then(|(field, _)| field.element);
        let is_uniform = fields.iter().all(|(field, _)| field.element == first)
            && fields.iter().map(|(field, _)| field.bytes).sum::<usize>() == bytes;
        let is_packed = !bytes.is_multiple_of(widest)
            || fields.iter().any(|(field, offset)| field.is_packed || !offset.is_multiple_of(field.widest));
        let mut numbers = Vec::new();
        for (field, offset) in fields {
            numbers.extend(field.element.filter(|_| !field.is_struct).map(|element| (offset, element)));
            numbers.extend(field.fields.iter().map(|&(inner, element)| (offset + inner, element)));
        }
        Ok(Self { bytes, element: first.filter(|_| is_uniform), widest, is_struct: true, is_packed, fields: numbers })
    }

    /// The error says what to give instead of an array of these items with this shape.
    pub fn check_for_pointer(&self, shape: &[usize], parameter: &Parameter) -> Result<(), String> {
        let Some(own) = parameters::element_of(parameter) else {
            return parameter.target.map_or(Ok(()), |target| self.check_for_struct(target, parameter.layout.as_ref()));
        };
        if !self.element.is_some_and(|given| own.takes(given)) {
            return Err(format!("it takes {}", dtype_name(own)));
        }
        let is_three = self.bytes == 3 * own.bytes || self.bytes == own.bytes && matches!(shape, [_, .., 3]);
        if parameter.components == Some(3) && is_three {
            return Err("a vector of 3 takes the room of 4, so add a component".to_owned());
        }
        Ok(())
    }

    fn check_for_struct(&self, target: Target, layout: Option<&StructLayout>) -> Result<(), String> {
        let Some(alignment) = target.alignment else { return Ok(()) };
        let is_packed_in_c = alignment == 1;
        if !self.is_struct {
            return self.check_as_raw_data(alignment, layout);
        } else if self.is_packed && !is_packed_in_c {
            return Err("the fields lack C's padding, so make the dtype with `align=True`".to_owned());
        }
        match layout {
            Some(layout) => self.check_layout(layout),
            None if !self.bytes.is_multiple_of(alignment) || self.widest > alignment && !is_packed_in_c => {
                Err(format!("its struct is aligned to {alignment} bytes"))
            }
            None => Ok(()),
        }
    }

    /// Plain numbers may stand for structs if they are bytes, or of a type that the structs hold.
    fn check_as_raw_data(&self, alignment: usize, layout: Option<&StructLayout>) -> Result<(), String> {
        let Some(given) = self.element.filter(|element| element.bytes > 1) else { return Ok(()) };
        let is_held = match layout.filter(|layout| !layout.scalars.is_empty()) {
            Some(layout) => scalars(layout).any(|(_, own)| own.takes(given)),
            None => given.bytes <= alignment,
        };
        if is_held { Ok(()) } else { Err(format!("it holds no {}", dtype_name(given))) }
    }

    pub fn check_layout(&self, layout: &StructLayout) -> Result<(), String> {
        if layout.bytes != self.bytes {
            return Err(format!("its struct has {} bytes, not {}", layout.bytes, self.bytes));
        }
        // Bytes may be padding, or stand for anything.
        for &(start, given) in self.fields.iter().filter(|(_, given)| given.bytes > 1) {
            let overlapping = scalars(layout).find(|(at, own)| *at < start + given.bytes && start < at + own.bytes);
            if let Some((at, own)) = overlapping.filter(|&(at, own)| at != start || !own.takes(given)) {
                let (own, given) = (dtype_name(own), dtype_name(given));
                return Err(format!("its struct has {own} at byte {at}, and the dtype has {given} at byte {start}"));
            }
        }
        Ok(())
    }
}

pub fn scalars(layout: &StructLayout) -> impl Iterator<Item = (usize, Element)> {
    layout.scalars.iter().filter_map(|(offset, name)| Some((*offset, name.parse().ok()?)))
}

pub fn dtype_name(element: Element) -> String {
    let kind = match element.kind {
        Kind::Signed => "int",
        Kind::Unsigned => "uint",
        Kind::Float => "float",
    };
    format!("{kind}{}", 8 * element.bytes)
}
