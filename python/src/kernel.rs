//! Launching a kernel.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use ventus_device::{Call, Module, raw};

use crate::arguments::Arguments;
use crate::engine::{Ended, Engine, Shared};
use crate::errors::{self, InputError, OrRaise};
use crate::interrupt::interruptible;
use crate::options::taken;
use crate::recorder::{Recorder, empty_profile};
use crate::report::{Launch, show_printed};

/// A kernel of a program. `kernel(global_size, local_size, *arguments)` launches it, and returns a `Launch`.
///
/// The sizes are tuples of one to three extents, and `local_size` may be None. A pointer takes a NumPy array, which is
/// updated in place, a `Buffer` or None. A `local` pointer takes a `Local`. Numbers take their parameter's type.
/// `offset` is the global id of the first work-item.
///
/// A launch that faults raises `KernelFault`, and leaves the arrays as they were. So does Ctrl-C.
#[pyclass(frozen, module = "ventus_emu")]
pub struct Kernel {
    pub shared: Arc<Shared>,
    pub module: Module,
    pub kernel: ventus_program::Kernel,
}

#[pymethods]
impl Kernel {
    #[pyo3(signature = (global_size, local_size, *arguments, offset=None))]
    fn __call__(
        &self,
        global_size: &Bound<PyAny>,
        local_size: Option<&Bound<PyAny>>,
        arguments: &Bound<PyTuple>,
        offset: Option<&Bound<PyAny>>,
    ) -> PyResult<Launch> {
        let (py, call) = (arguments.py(), self.call(global_size, local_size, offset)?);
        let mut arguments = Arguments::new(&self.kernel, arguments)?;
        conclude(py, self.shared.with(py, |engine| self.launch(py, engine, call, &mut arguments))?)
    }

    /// Launches the kernel as a call does, and returns the launch's `Profile`.
    #[pyo3(signature = (global_size, local_size, *arguments, offset=None))]
    fn profile<'py>(
        &self,
        global_size: &Bound<PyAny>,
        local_size: Option<&Bound<PyAny>>,
        arguments: &Bound<'py, PyTuple>,
        offset: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, call) = (arguments.py(), self.call(global_size, local_size, offset)?.mode(ventus_report::Mode::Timed));
        let mut arguments = Arguments::new(&self.kernel, arguments)?;
        let (ended, recorder, mut report) = self.shared.with(py, |engine| {
            start_recording(engine)?;
            let ended = self.launch(py, engine, call, &mut arguments);
            let recorder = engine.recorder.take().unwrap_or_default();
            Ok((ended?, recorder, engine.report_without_launches()))
        })?;
        let launch = conclude(py, ended)?;
        (report.findings, report.notes) = (launch.findings, launch.notes);
        let profile = empty_profile(py)?;
        recorder.fill(&profile, &report)?;
        Ok(profile)
    }

    /// The kernel's name.
    #[getter]
    fn name(&self) -> &str {
        &self.kernel.name
    }

    fn __repr__(&self) -> String {
        let parameters = self.kernel.signature.as_ref().map(ToString::to_string).unwrap_or_default();
        format!("<Kernel {}{parameters}>", self.kernel.name)
    }
}

impl Kernel {
    fn call(
        &self,
        global_size: &Bound<PyAny>,
        local_size: Option<&Bound<PyAny>>,
        offset: Option<&Bound<PyAny>>,
    ) -> PyResult<Call> {
        let mut call = self.module.call(&self.kernel.name, &extents("global_size", global_size)?);
        if let Some(size) = local_size {
            call = call.local(&extents("local_size", size)?);
        }
        if let Some(first_id) = offset {
            call = call.offset(&extents("offset", first_id)?);
        }
        Ok(call)
    }

    fn launch(&self, py: Python, engine: &mut Engine, call: Call, arguments: &mut Arguments) -> PyResult<Ended> {
        let program = raw::program_of(&self.module);
        let ended = arguments.upload(py, &mut engine.device, call).and_then(|call| {
            let ended = interruptible(py, |signals| engine.launch(&call, program, signals))?.or_raise()?;
            if ended.fault.is_none() {
                arguments.download(&engine.device)?;
            }
            Ok(ended)
        });
        arguments.free(&mut engine.device)?;
        ended
    }
}

pub fn start_recording(engine: &mut Engine) -> PyResult<()> {
    if engine.recorder.is_some() {
        return Err(InputError::new_err("the device is already being profiled"));
    }
    engine.recorder = Some(Recorder::with_details());
    Ok(())
}

/// Tells the user what the launch printed and met. That may run any Python code, so the engine must be free.
fn conclude(py: Python, ended: Ended) -> PyResult<Launch> {
    show_printed(py, &ended.launch.record)?;
    if let Some(fault) = &ended.fault {
        return Err(errors::fault(py, fault));
    }
    ended.new_remarks.iter().try_for_each(|message| errors::warn(py, message))?;
    Ok(ended.launch)
}

/// One number stands for a tuple of one.
pub fn extents<T: for<'py> FromPyObjectOwned<'py>>(name: &str, sizes: &Bound<PyAny>) -> PyResult<Vec<T>> {
    match sizes.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().map(|size| taken(name, &size)).collect(),
        Err(_) if sizes.len().is_ok() => sizes.try_iter()?.map(|size| taken(name, &size?)).collect(),
        Err(_) => Ok(vec![taken(name, sizes)?]),
    }
}
