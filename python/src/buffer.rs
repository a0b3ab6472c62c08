//! Arrays that stay on the device.

use std::sync::Arc;

use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::{Array, Memory, Plain, little_endian};
use crate::dtype::Item;
use crate::engine::Shared;
use crate::errors::OrRaise;

/// An array in a device's memory, which launches use without any copy. `Device.buffer` and `Device.zeros` make one.
#[pyclass(frozen, module = "ventus_emu")]
pub struct Buffer {
    shared: Arc<Shared>,
    pub memory: Memory,
    pub item: Item,
    pub extents: Vec<usize>,
    /// The type of an element.
    #[pyo3(get)]
    pub dtype: Py<PyArrayDescr>,
}

impl Buffer {
    pub fn zeros(shared: &Arc<Shared>, mut extents: Vec<usize>, dtype: &Bound<PyArrayDescr>) -> PyResult<Self> {
        extents.extend(dtype.shape());
        let (py, dtype) = (dtype.py(), little_endian(&dtype.base())?);
        let item = Item::of(&dtype)?;
        let bytes = extents.iter().fold(dtype.itemsize(), |bytes, &extent| bytes.saturating_mul(extent));
        let memory = shared.with(py, |engine| engine.device.allocate(bytes).or_raise())?;
        Ok(Self { shared: shared.clone(), memory, item, extents, dtype: dtype.unbind() })
    }

    pub fn fill(&self, contents: &Plain) -> PyResult<()> {
        self.shared.with(contents.array().py(), |engine| contents.copy_to(&mut engine.device, self.memory))
    }
}

#[pymethods]
impl Buffer {
    /// The number of elements along each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.extents)
    }

    /// The size in bytes.
    #[getter]
    fn nbytes(&self) -> usize {
        self.memory.len()
    }

    /// The address at which kernels see it.
    #[getter]
    fn address(&self) -> u32 {
        self.memory.address()
    }

    /// Returns a copy as a NumPy array.
    fn read<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        let copy = Plain::zeros(&self.extents, self.dtype.bind(py))?;
        self.shared.with(py, |engine| copy.copy_from(&engine.device, self.memory))?;
        Ok(copy.array().clone())
    }

    /// Replaces the contents. The values are broadcast and converted as by `numpy.copyto`.
    fn write(&self, values: &Bound<PyAny>) -> PyResult<()> {
        let (py, dtype) = (values.py(), self.dtype.bind(values.py()));
        if let Ok(array) = values.cast::<numpy::PyUntypedArray>()
            && array.shape() == self.extents
            && array.dtype().is_equiv_to(dtype)
        {
            return self.fill(&Plain::of(array)?);
        }
        let contents = Plain::zeros(&self.extents, dtype)?;
        py.import("numpy")?.call_method1("copyto", (contents.array(), values))?;
        self.fill(&contents)
    }

    /// Frees the memory now. Otherwise it is freed when nothing refers to the buffer any more.
    fn free(&self, py: Python) -> PyResult<()> {
        self.shared.with(py, |engine| engine.device.free(self.memory).or_raise())
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err("a Buffer is on the device, so NumPy can only have a copy"));
        }
        py.import("numpy")?.call_method1("asarray", (self.read(py)?, dtype))
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("<Buffer of {} {} at {:#x}>", self.shape(py)?, self.dtype, self.address()))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.shared.free_soon(self.memory);
    }
}
