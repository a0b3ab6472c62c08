//! The bytes of NumPy arrays, as a kernel sees them: little-endian, with the last index changing fastest.
#![allow(unsafe_code)]

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use ventus_device::{Data, Device};

use crate::dtype::Item;
use crate::errors::OrRaise;

pub type Array<'py> = Bound<'py, PyUntypedArray>;
/// The types of buffers are checked here, so the device takes them as having none.
pub type Memory = ventus_device::Buffer<Byte>;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Byte(u8);

impl Data for Byte {}

/// An array whose memory is laid out as on the device, and holds only numbers.
pub struct Plain<'py> {
    array: Array<'py>,
    pub item: Item,
}

impl<'py> Plain<'py> {
    pub fn zeros(shape: impl IntoPyObject<'py>, dtype: &Bound<'py, PyArrayDescr>) -> PyResult<Self> {
        let item = Item::of(dtype)?;
        let zeros = dtype.py().import("numpy")?.call_method1("zeros", (shape, little_endian(dtype)?))?;
        Ok(Self { array: zeros.cast_into()?, item })
    }

    /// The array itself if it is laid out so, and otherwise a copy.
    pub fn of(array: &Array<'py>) -> PyResult<Self> {
        let dtype = array.dtype();
        let is_little_endian = match dtype.is_native_byteorder() {
            _ if dtype.has_fields() => dtype.is_equiv_to(&little_endian(&dtype)?),
            is_native => is_native.unwrap_or(true),
        };
        if array.is_c_contiguous() && is_little_endian {
            return Ok(Self { array: array.clone(), item: Item::of(&dtype)? });
        }
        // A copy that NumPy made by itself would have whatever the host's heap held in its padding.
        let copy = Self::zeros(array.shape(), &dtype)?;
        array.py().import("numpy")?.call_method1("copyto", (&copy.array, array))?;
        Ok(copy)
    }

    pub fn array(&self) -> &Array<'py> {
        &self.array
    }

    pub fn byte_count(&self) -> usize {
        self.array.len() * self.array.dtype().itemsize()
    }

    /// `act` must not call Python, which could move the array's memory.
    pub fn with_bytes<T>(&self, act: impl FnOnce(&[u8]) -> T) -> T {
        match self.memory() {
            // SAFETY: the array has that many bytes there, and cannot be resized while this thread holds the GIL.
            Some((start, count)) => act(unsafe { std::slice::from_raw_parts(start, count) }),
            None => act(&[]),
        }
    }

    /// As [`Self::with_bytes`]. An array that is read-only has no bytes to give.
    pub fn with_bytes_mut<T>(&self, act: impl FnOnce(&mut [u8]) -> T) -> T {
        match self.memory().filter(|_| is_writable(&self.array)) {
            // SAFETY: as above. Any bytes are valid numbers, and no other slice of an array exists during `act`.
            Some((start, count)) => act(unsafe { std::slice::from_raw_parts_mut(start, count) }),
            None => act(&mut []),
        }
    }

    /// Another thread may have changed the array since it was checked, so this checks it again.
    fn memory(&self) -> Option<(*mut u8, usize)> {
        let is_plain = self.array.is_c_contiguous() && !self.array.dtype().has_object();
        (is_plain && self.byte_count() > 0).then(|| (address(&self.array) as *mut u8, self.byte_count()))
    }

    pub fn copy_to(&self, device: &mut Device, memory: Memory) -> PyResult<()> {
        self.with_bytes(|bytes| device.write(memory, 0, bytemuck::cast_slice(bytes))).or_raise()
    }

    pub fn copy_from(&self, device: &Device, memory: Memory) -> PyResult<()> {
        self.with_bytes_mut(|bytes| device.read_into(memory, 0, bytemuck::cast_slice_mut(bytes))).or_raise()
    }
}

pub fn little_endian<'py>(dtype: &Bound<'py, PyArrayDescr>) -> PyResult<Bound<'py, PyArrayDescr>> {
    Ok(dtype.call_method1("newbyteorder", ("<",))?.cast_into()?)
}

pub fn as_array<'py>(value: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    Ok(value.py().import("numpy")?.call_method1("asarray", (value,))?.cast_into()?)
}

pub fn is_writable(array: &Array) -> bool {
    // SAFETY: the pointer is that of a live array.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags & NPY_ARRAY_WRITEABLE != 0 }
}

/// The address of the first element.
fn address(array: &Array) -> usize {
    // SAFETY: the pointer is that of a live array.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data as usize }
}

/// Whether the two give a kernel the same bytes from the same memory.
pub fn is_same_view(first: &Array, second: &Array) -> bool {
    let is_same_order = (first.shape(), first.strides()) == (second.shape(), second.strides())
        || first.is_c_contiguous() && second.is_c_contiguous() && first.len() == second.len();
    address(first) == address(second) && is_same_order && first.dtype().is_equiv_to(&second.dtype())
}

pub fn shares_memory(first: &Array, second: &Array) -> PyResult<bool> {
    let ((first_start, first_end), (second_start, second_end)) = (bounds(first), bounds(second));
    if first_end <= second_start || second_end <= first_start {
        return Ok(false);
    }
    first.py().import("numpy")?.call_method1("shares_memory", (first, second))?.extract()
}

/// The lowest address of an element, and the end of the highest.
fn bounds(array: &Array) -> (usize, usize) {
    let (mut start, mut end) = (address(array), address(array) + array.dtype().itemsize());
    for (&extent, &stride) in array.shape().iter().zip(array.strides()) {
        let reach = extent.saturating_sub(1).saturating_mul(stride.unsigned_abs());
        if stride < 0 { start = start.saturating_sub(reach) } else { end = end.saturating_add(reach) }
    }
    (start, end)
}

/// Whether several of its elements are one place in memory, as after broadcasting.
pub fn repeats_elements(array: &Array) -> bool {
    !array.is_empty() && array.shape().iter().zip(array.strides()).any(|(&extent, &stride)| extent > 1 && stride == 0)
}
