//! Running and profiling job files and launch dumps.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use numpy::PyArrayDescr;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ventus_application::placed;
use ventus_base::{Error, files};
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_job::{Job, Overrides};
use ventus_profile::{ProfileOptions, Profiler};
use ventus_program::Element;
use ventus_report::{Kind, Verdict};
use ventus_validate::Export;

use crate::array::{Array, Plain};
use crate::dtype::dtype_name;
use crate::errors::{self, Mismatch, OrRaise, finding_objects};
use crate::interrupt::interruptible;
use crate::options::options_of;
use crate::recorder::{empty_profile, fill_profile};
use crate::report::{Report, show_printed};

/// Runs a job file, or a chain of `.metadata` launch dumps, as `ventus-emu run` does, and returns its `Outcome`.
///
/// `elf` is loaded before the dumps, and the other keywords are those of `Device`. A result that differs from what the
/// job expects raises `Mismatch`, and a fault raises `KernelFault`.
#[pyfunction]
#[pyo3(signature = (*inputs, elf=None, **options))]
pub fn run(
    py: Python,
    inputs: Vec<PathBuf>,
    elf: Option<PathBuf>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Py<Outcome>> {
    let options = options_of(options)?;
    let job = open(py, &inputs, elf, &options)?;
    let outcome = interruptible(py, |signals| job.run_with_progress(&options, |_| signals.look()))?.or_raise()?;
    conclude(py, outcome.report(), &job)?;
    let buffers = job.buffers.into_iter().map(|it| (it.name, it.address, it.size as usize, it.array.layout.element));
    let report = PyClassInitializer::from(Report(outcome.report().clone()));
    Py::new(py, report.add_subclass(Outcome { buffers: buffers.collect(), outcome: Box::new(outcome).into() }))
}

/// As `run`, but returns the `Profile` of the timed launches.
#[pyfunction]
#[pyo3(signature = (*inputs, elf=None, **options))]
pub fn profile<'py>(
    py: Python<'py>,
    inputs: Vec<PathBuf>,
    elf: Option<PathBuf>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let options = options_of(options)?;
    let job = open(py, &inputs, elf, &options)?;
    let profiled = interruptible(py, |signals| {
        let mut profiler = Profiler::start(&job, &options, &ProfileOptions { timelines: true, ..Default::default() })?;
        let mut launches = Vec::new();
        while let Some(launch) = profiler.next_launch(|_| signals.look())? {
            launches.push(serde_json::to_string(&*launch).map_err(Error::new)?);
        }
        let profile = profiler.finish()?;
        let page = profile.page();
        profile.unsaved.commit()?;
        Ok((launches, page, profile.report))
    });
    let (launches, page, report) = profiled?.or_raise()?;
    conclude(py, &report, &job)?;
    if launches.is_empty() {
        return Err(Error::new("a profile needs the timing model, but every launch has `timed = false`")).or_raise();
    }
    let profile = empty_profile(py)?;
    fill_profile(&profile, &launches, &page)?;
    Ok(profile)
}

pub fn open(py: Python, inputs: &[PathBuf], elf: Option<PathBuf>, options: &Options) -> PyResult<Job> {
    let is_dump = |path: &PathBuf| files::extension(path) == "metadata";
    let open = || match inputs {
        [path] if files::extension(path) == "toml" && elf.is_none() => {
            let flags = Config::of(options).build_flags();
            Job::open_with(path, &Overrides { flags, options: options.clone(), ..Overrides::default() })
        }
        [_, ..] if inputs.iter().all(is_dump) => {
            Export::check_order(inputs).and_then(|()| Job::from_dumps(inputs, elf.as_deref()))
        }
        _ => Err(Error::new(
            "the inputs must be one .toml job file, or .metadata dumps with or without `elf`; `Device.load` takes a \
             source or an ELF file",
        )),
    };
    interruptible(py, |_| open())?.or_raise()
}

/// Shows what the job printed and met, and raises what makes it a failure.
pub fn conclude(py: Python, report: &ventus_report::Report, job: &Job) -> PyResult<()> {
    report.launches.iter().try_for_each(|record| show_printed(py, record))?;
    if let (Verdict::Fault, Some(fault)) = (report.verdict(), report.findings.last()) {
        let mut calls = job.steps.iter().filter_map(|(step, _)| step.call());
        let place = report.launches.last().and_then(|last| {
            let mut programs = calls.by_ref().filter(|call| call.kernel.name == last.kernel).map(|call| &call.program);
            // Two programs may have kernels of one name, and a line of the wrong one would mislead.
            let program = programs.next().filter(|first| programs.all(|other| Arc::ptr_eq(first, other)))?;
            Some(placed(fault.clone(), program, &last.kernel, last.number))
        });
        return Err(errors::fault(py, place.as_ref().unwrap_or(fault)));
    }
    let (wrong, checked): (Vec<_>, Vec<_>) = report.findings.iter().cloned().partition(|it| it.kind == Kind::Mismatch);
    checked.iter().chain(&report.notes).try_for_each(|remark| errors::warn(py, &remark.message))?;
    if wrong.is_empty() {
        return Ok(());
    }
    let message = wrong.iter().map(|finding| finding.message.as_str()).collect::<Vec<_>>().join("\n");
    Err(Mismatch::new_err((message, finding_objects(py, &wrong)?)))
}

/// A job's report, and the memory that it left.
///
/// `outcome[name]` is a job file's buffer as a flat array. A buffer that has no type comes as words, or else as bytes.
#[pyclass(frozen, mapping, extends = Report, module = "ventus_emu")]
pub struct Outcome {
    outcome: Mutex<Box<ventus_job::Outcome>>,
    /// Each has its name, address, size in bytes and type.
    buffers: Vec<(String, u32, usize, Option<Element>)>,
}

#[pymethods]
impl Outcome {
    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Array<'py>> {
        let Some(&(_, address, bytes, element)) = self.buffers.iter().find(|buffer| buffer.0 == name) else {
            let names = Vec::from_iter(self.buffers.iter().map(|buffer| buffer.0.as_str())).join(", ");
            return Err(PyKeyError::new_err(format!("the job has no buffer `{name}`; its buffers are: {names}")));
        };
        let element = element.unwrap_or_else(|| Element::for_untyped(bytes as u64));
        self.read(address, dtype_name(element).into_pyobject(py)?.as_any(), bytes / element.bytes)
    }

    /// Returns `count` elements from an address in global memory.
    fn read<'py>(&self, address: u32, dtype: &Bound<'py, PyAny>, count: usize) -> PyResult<Array<'py>> {
        let outcome = |bytes| self.outcome.lock().expect("reading cannot panic").read(address, bytes);
        read_array(dtype, count, outcome)
    }
}

/// Makes an array of the bytes that `read` gives when it is asked for their number.
pub fn read_array<'py>(
    dtype: &Bound<'py, PyAny>,
    count: usize,
    read: impl FnOnce(u32) -> Result<Vec<u8>, Error>,
) -> PyResult<Array<'py>> {
    let array = Plain::zeros(count, &PyArrayDescr::new(dtype.py(), dtype)?)?;
    let bytes = read(array.byte_count().try_into()?).or_raise()?;
    array.with_bytes_mut(|target| target.copy_from_slice(&bytes));
    Ok(array.array().clone())
}
