//! Holds a NumPy dtype against what a kernel's pointer points to.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use ventus_compiler::signature::{Parameter, Target};
use ventus_program::{Element, Kind, parameters};

/// The numbers that one item of an array is made of.
#[derive(Clone, Copy)]
pub struct Item {
    bytes: usize,
    /// Their type, if they all have one type and there is no padding.
    element: Option<Element>,
    /// The size of the widest, which C would align the item to.
    widest: usize,
    is_struct: bool,
    is_packed: bool,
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
        Ok(Self { bytes, element, widest, is_struct: false, is_packed: false })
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
        Ok(Self { bytes, element: first.filter(|_| is_uniform), widest, is_struct: true, is_packed })
    }

    /// The error says what to give instead of an array of these items with this shape.
    pub fn check_for_pointer(self, shape: &[usize], parameter: &Parameter) -> Result<(), String> {
        let Some(own) = parameters::element_of(parameter) else {
            return parameter.target.map_or(Ok(()), |target| self.check_for_struct(target));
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

    fn check_for_struct(self, Target { alignment, struct_bytes, .. }: Target) -> Result<(), String> {
        let Some(alignment) = alignment else { return Ok(()) };
        let is_packed_in_c = alignment == 1;
        if !self.is_struct {
            let is_too_wide = self.widest > alignment;
            return if is_too_wide { Err(format!("it holds no numbers of {} bytes", self.widest)) } else { Ok(()) };
        } else if self.is_packed && !is_packed_in_c {
            return Err("the fields lack C's padding, so make the dtype with `align=True`".to_owned());
        }
        match struct_bytes {
            Some(bytes) if bytes != self.bytes => Err(format!("its struct has {bytes} bytes, not {}", self.bytes)),
            None if !self.bytes.is_multiple_of(alignment) || self.widest > alignment && !is_packed_in_c => {
                Err(format!("its struct is aligned to {alignment} bytes"))
            }
            _ => Ok(()),
        }
    }
}

pub fn dtype_name(element: Element) -> String {
    let kind = match element.kind {
        Kind::Signed => "int",
        Kind::Unsigned => "uint",
        Kind::Float => "float",
    };
    format!("{kind}{}", 8 * element.bytes)
}
