//! Gives Python's numbers, vectors and structs the types of a kernel's parameters.

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};
use ventus_compiler::signature::Parameter;
use ventus_isa::DefaultFloatMode;
use ventus_program::{Element, Kind, parameters};

use crate::array::{Plain, as_array};
use crate::dtype::{dtype_name, scalars};

/// The bytes of a parameter that is passed by value.
pub fn value_bytes(value: &Bound<PyAny>, parameter: &Parameter) -> PyResult<Vec<u8>> {
    let mut bytes = Vec::with_capacity(parameter.bytes);
    // An enum is laid out as one integer.
    let of_enum = || {
        let (_, element) = scalars(parameter.layout.as_ref()?).next()?;
        (element.bytes == parameter.bytes && value.is_instance_of::<PyInt>()).then_some(element)
    };
    let Some(element) = parameters::element_of(parameter).or_else(of_enum) else {
        return struct_bytes(value, parameter);
    };
    match parameter.components.unwrap_or(parameter.bytes / element.bytes) {
        1 => push_number(&mut bytes, value, element)?,
        components => push_vector(&mut bytes, value, element, components)?,
    }
    bytes.resize(parameter.bytes, 0);
    Ok(bytes)
}

fn struct_bytes(value: &Bound<PyAny>, parameter: &Parameter) -> PyResult<Vec<u8>> {
    let array = as_array(value).ok().filter(|array| array.len() == 1 && array.dtype().has_fields());
    let plain = array.as_ref().map(Plain::of).transpose()?;
    let bytes = match (&plain, value.cast::<PyBytes>()) {
        (Some(plain), _) => plain.with_bytes(<[u8]>::to_vec),
        (None, Ok(bytes)) => bytes.as_bytes().to_vec(),
        _ => return Err(wrong_type("one element of a structured array, or bytes", value)),
    };
    if bytes.len() != parameter.bytes {
        let (wanted, given) = (parameter.bytes, bytes.len());
        let why = format!("it takes {wanted} bytes, not {given}; a dtype needs `align=True` to have C's padding");
        return Err(PyTypeError::new_err(why));
    }
    if let Some((plain, layout)) = plain.zip(parameter.layout.as_ref()) {
        plain.item.check_layout(layout).map_err(PyTypeError::new_err)?;
    }
    Ok(bytes)
}

/// Appends the bytes of one number.
fn push_number(bytes: &mut Vec<u8>, value: &Bound<PyAny>, element: Element) -> PyResult<()> {
    let does_not_fit = || PyOverflowError::new_err(format!("{value} does not fit in {}", dtype_name(element)));
    let bits = match (number_of(value)?, element.kind) {
        (Some(Number::Integer(integer)), Kind::Signed | Kind::Unsigned) => {
            integer.extract().ok().and_then(|integer| element.of_integer(integer)).ok_or_else(does_not_fit)?
        }
        (Some(Number::Integer(real) | Number::Real(real)), Kind::Float) => {
            let real: f64 = real.extract().map_err(|_| does_not_fit())?;
            // A library in this process may have turned flush-to-zero on.
            let _float_mode = DefaultFloatMode::enter();
            let bits = element.of_float(std::hint::black_box(real));
            if real.is_finite() && element.float(bits).is_some_and(f64::is_infinite) {
                return Err(does_not_fit());
            }
            bits
        }
        (_, Kind::Float) => return Err(wrong_type("a real number", value)),
        _ => return Err(wrong_type("an integer", value)),
    };
    bytes.extend(&bits.to_le_bytes()[..element.bytes]);
    Ok(())
}

/// Appends the components of a vector, which may come in any sequence.
fn push_vector(bytes: &mut Vec<u8>, value: &Bound<PyAny>, element: Element, components: usize) -> PyResult<()> {
    // PyOpenCL's vectors are structs, whose items are tuples.
    let value = &if is_numpy_scalar(value) { value.call_method0("item")? } else { value.clone() };
    let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
    let Some(length) = value.len().ok().filter(|_| !is_text) else {
        return Err(wrong_type(&format!("a sequence of {components} numbers"), value));
    };
    // A vector of 3 has the room of 4, and hosts often give that.
    if length != components && length != components.next_power_of_two() {
        return Err(PyTypeError::new_err(format!("it takes {components} numbers, not {length}")));
    }
    (0..components).try_for_each(|index| push_number(bytes, &value.get_item(index)?, element))
}

enum Number<'py> {
    Integer(Bound<'py, PyAny>),
    Real(Bound<'py, PyAny>),
}

fn number_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Number<'py>>> {
    if value.is_instance_of::<PyInt>() {
        Ok(Some(Number::Integer(value.clone())))
    } else if value.is_instance_of::<PyFloat>() {
        Ok(Some(Number::Real(value.clone())))
    } else if is_numpy_scalar(value) && matches!(as_array(value)?.dtype().kind(), b'b' | b'i' | b'u' | b'f') {
        let item = value.call_method0("item")?;
        // A `longdouble` is its own item.
        if is_numpy_scalar(&item) { Ok(None) } else { number_of(&item) }
    } else {
        Ok(None)
    }
}

/// An array of no dimensions counts too.
pub fn is_numpy_scalar(value: &Bound<PyAny>) -> bool {
    value.getattr(pyo3::intern!(value.py(), "ndim")).is_ok_and(|ndim| ndim.extract::<usize>().is_ok_and(|it| it == 0))
}

pub fn wrong_type(wanted: &str, value: &Bound<PyAny>) -> PyErr {
    let given = value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("it takes {wanted}, not {given}"))
}
