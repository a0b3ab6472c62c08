//! The `Device` class, and the `with` block that profiles one.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use ventus_base::Error;
use ventus_device::Module;
use ventus_report::Mode;

use crate::array::Plain;
use crate::buffer::Buffer;
use crate::engine::Shared;
use crate::errors::{InputError, OrRaise, warn};
use crate::interrupt::interruptible;
use crate::kernel::{extents, start_recording};
use crate::options::options_of;
use crate::program::Program;
use crate::recorder::empty_profile;
use crate::report::Report;

/// One Ventus GPU, with its memory and its programs.
///
/// `machine` is a preset or a machine file. Without one it is `ventus-2025`, adapted to hold each launch. `mode` is
/// `timed`, which counts cycles, or `functional`, which is far faster. The keywords `check`, `threads`, `shuffle`,
/// `timed` and `max_instructions` are the command line's options. Any other is a key of the machine, as in `sms=4`.
///
/// Threads may share a device, and their launches then take turns. Several devices work side by side.
#[pyclass(frozen, module = "ventus_emu")]
pub struct Device(pub Arc<Shared>);

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (machine=None, mode="timed", **options))]
    fn new(py: Python, machine: Option<PathBuf>, mode: &str, options: Option<Bound<PyDict>>) -> PyResult<Self> {
        let options = options.map_or_else(|| Ok(PyDict::new(py)), |given| given.copy())?;
        options.set_item("machine", machine.map(PathBuf::into_os_string))?;
        options.set_item("mode", mode)?;
        Ok(Self(Arc::new(Shared::new(&options_of(Some(&options))?)?)))
    }

    /// Builds OpenCL C. `options` are those of `clBuildProgram`, as in `-D TILE=16 -cl-std=CL3.0`.
    #[pyo3(signature = (source, options=""))]
    fn build(&self, py: Python, source: &str, options: &str) -> PyResult<Program> {
        self.program(py, |device| device.build_with(source, options))
    }

    /// Reads an ELF file, or builds a file of OpenCL C, LLVM IR or assembly.
    #[pyo3(signature = (path, options=""))]
    fn load(&self, py: Python, path: PathBuf, options: &str) -> PyResult<Program> {
        self.program(py, |device| device.load_with(path, options))
    }

    /// Returns a copy of an array that stays on the device.
    fn buffer(&self, array: &Bound<PyUntypedArray>) -> PyResult<Buffer> {
        let contents = Plain::of(array)?;
        let buffer = Buffer::zeros(&self.0, array.shape().to_vec(), &array.dtype())?;
        buffer.fill(&contents)?;
        Ok(buffer)
    }

    /// Returns zeros that stay on the device.
    fn zeros(&self, shape: &Bound<PyAny>, dtype: &Bound<PyAny>) -> PyResult<Buffer> {
        Buffer::zeros(&self.0, extents("shape", shape)?, &PyArrayDescr::new(dtype.py(), dtype)?)
    }

    /// Profiles the launches of a `with` block. The `Profile` that it gives is filled when the block ends.
    fn profile(&self, py: Python) -> PyResult<Profiling> {
        Ok(Profiling { shared: self.0.clone(), profile: empty_profile(py)?.unbind() })
    }

    /// Every key of the machine, as it was in the latest launch.
    #[getter]
    fn machine<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.with(py, |engine| Ok(pythonize::pythonize(py, &engine.device.report().machine)?))
    }

    /// The launches so far, with their findings and notes.
    #[getter]
    fn report(&self, py: Python) -> PyResult<Report> {
        self.0.with(py, |engine| Ok(Report(engine.report())))
    }

    /// Returns the report and starts an empty one, so that a device can run for ever in constant memory.
    fn take_report(&self, py: Python) -> PyResult<Report> {
        self.0.with(py, |engine| Ok(Report(engine.take_report())))
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let report = self.0.with(py, |engine| Ok(engine.device.report().clone()))?;
        let (revision, sms) = (report.machine["revision"].as_str().unwrap_or_default(), &report.machine["sms"]);
        Ok(format!("<Device {revision} with {sms} SMs, {}>", format!("{:?}", report.mode).to_lowercase()))
    }
}

impl Device {
    fn program(
        &self,
        py: Python,
        make: impl FnOnce(&ventus_device::Device) -> Result<Module, Error> + Send,
    ) -> PyResult<Program> {
        let module = self.0.with(py, |engine| interruptible(py, move |_| make(&engine.device))?.or_raise())?;
        module.warnings().try_for_each(|text| warn(py, text))?;
        Ok(Program { shared: self.0.clone(), module })
    }
}

#[pyclass(frozen, module = "ventus_emu")]
struct Profiling {
    shared: Arc<Shared>,
    profile: Py<PyAny>,
}

#[pymethods]
impl Profiling {
    fn __enter__(&self, py: Python) -> PyResult<&Py<PyAny>> {
        self.shared.with(py, |engine| match engine.device.report().mode {
            Mode::Timed => start_recording(engine),
            _ => Err(InputError::new_err("a profile needs the timing model, so make the device with mode=\"timed\"")),
        })?;
        Ok(&self.profile)
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python, _exception: &Bound<PyTuple>) -> PyResult<()> {
        let (recorder, report) =
            self.shared.with(py, |engine| Ok((engine.recorder.take(), engine.report_without_launches())))?;
        recorder.unwrap_or_default().fill(self.profile.bind(py), &report)
    }
}
