//! A program that has been built or read.

use std::sync::Arc;

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use ventus_device::{Module, raw};

use crate::engine::Shared;
use crate::errors::OrRaise;
use crate::kernel::Kernel;

/// A program on a device. `program[name]` is one of its kernels, and its variables last from launch to launch.
#[pyclass(frozen, mapping, module = "ventus_emu")]
pub struct Program {
    pub shared: Arc<Shared>,
    pub module: Module,
}

#[pymethods]
impl Program {
    fn __getitem__(&self, name: &str) -> PyResult<Kernel> {
        let kernel = match raw::program_of(&self.module).kernel(Some(name)) {
            Err(error) if !self.kernels().contains(&name) => return Err(PyKeyError::new_err(error.to_string())),
            kernel => kernel.or_raise()?,
        };
        Ok(Kernel { shared: self.shared.clone(), module: self.module.clone(), kernel })
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyIterator>> {
        PyList::new(py, self.kernels())?.try_iter()
    }

    /// The names of its kernels.
    #[getter]
    fn kernels(&self) -> Vec<&str> {
        self.module.kernels().collect()
    }

    /// The program as an ELF file, which `ventus-emu` and `Device.load` read.
    #[getter]
    fn binary(&self) -> &[u8] {
        raw::program_of(&self.module).file()
    }

    fn __repr__(&self) -> String {
        format!("<Program with {}>", self.kernels().join(", "))
    }
}
