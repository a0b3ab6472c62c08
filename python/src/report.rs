//! Launches and reports as Python sees them.

use pyo3::prelude::*;
use ventus_report::{Finding, LaunchReport};

use crate::errors::finding_objects;

/// The shape, the counts and the output of one launch. The names are those of the JSON report.
#[pyclass(frozen, module = "ventus_emu")]
pub struct Launch {
    pub record: LaunchReport,
    pub findings: Vec<Finding>,
    pub notes: Vec<Finding>,
}

#[pymethods]
impl Launch {
    /// The launch's place among those of its device or job, counted from 1.
    #[getter]
    fn number(&self) -> usize {
        self.record.number
    }

    /// The kernel's name.
    #[getter]
    fn kernel(&self) -> &str {
        &self.record.kernel
    }

    /// The cycles that the launch took, or None in functional mode.
    #[getter]
    fn cycles(&self) -> Option<u64> {
        self.record.cycles
    }

    /// Whether the launch does something that the RTL cannot, so that no run of the RTL would confirm its cycles.
    #[getter]
    fn cycles_are_estimate(&self) -> bool {
        self.record.cycles_are_estimate
    }

    /// The number of instructions that all warps executed, prefixes included.
    #[getter]
    fn warp_instructions(&self) -> u64 {
        self.record.warp_instructions
    }

    /// The sum, over those instructions, of the lanes that were active.
    #[getter]
    fn thread_instructions(&self) -> u64 {
        self.record.thread_instructions
    }

    /// The number of work-groups along each axis.
    #[getter]
    fn groups(&self) -> (u32, u32, u32) {
        self.record.groups.into()
    }

    /// The number of work-items in a group along each axis.
    #[getter]
    fn local_size(&self) -> (u32, u32, u32) {
        self.record.local_size.into()
    }

    /// The time that the host took to run the launch.
    #[getter]
    fn host_seconds(&self) -> f64 {
        self.record.host_seconds
    }

    /// What `printf` wrote.
    #[getter]
    fn printed(&self) -> &str {
        self.record.printed.as_deref().unwrap_or_default()
    }

    /// What `check=True` found in this launch. Among a report's launches, a finding is only at the first that met it.
    #[getter]
    fn findings(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        finding_objects(py, &self.findings)
    }

    /// What is worth knowing about this launch, such as a fault of the RTL that it would meet.
    #[getter]
    fn notes(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        finding_objects(py, &self.notes)
    }

    fn __repr__(&self) -> String {
        let LaunchReport { number, kernel, warp_instructions, cycles, cycles_are_estimate, .. } = &self.record;
        let about = if *cycles_are_estimate { "about " } else { "" };
        let cycles = cycles.map(|cycles| format!(", {about}{cycles} cycles")).unwrap_or_default();
        format!("<Launch {number} of {kernel}: {warp_instructions} warp instructions{cycles}>")
    }
}

/// The launches of a device or a job, with what went wrong and what is worth knowing.
#[pyclass(frozen, subclass, module = "ventus_emu")]
pub struct Report(pub ventus_report::Report);

#[pymethods]
impl Report {
    /// The launches, in order.
    #[getter]
    fn launches(&self) -> Vec<Launch> {
        let launch = |record: &LaunchReport| {
            let own = |all: &[Finding]| all.iter().filter(|it| it.launch == Some(record.number)).cloned().collect();
            Launch { record: record.clone(), findings: own(&self.0.findings), notes: own(&self.0.notes) }
        };
        self.0.launches.iter().map(launch).collect()
    }

    /// The launches as rows.
    #[getter]
    fn table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let row = |record: &LaunchReport| {
            let mut record = record.clone();
            record.printed = None;
            pythonize::pythonize(py, &record)
        };
        let rows = self.0.launches.iter().map(row).collect::<Result<Vec<_>, _>>()?;
        py.import("ventus_emu._table")?.call_method1("Table", (rows,))
    }

    /// The cycles of the timed launches together, or None if there is none.
    #[getter]
    fn cycles(&self) -> Option<u64> {
        self.0.launches.iter().filter_map(|launch| launch.cycles).reduce(|sum, more| sum + more)
    }

    /// The faults, and what `check=True` found. Repeats are folded.
    #[getter]
    fn findings(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        finding_objects(py, &self.0.findings)
    }

    /// What is worth knowing, and is no fault of the kernels.
    #[getter]
    fn notes(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        finding_objects(py, &self.0.notes)
    }

    /// Every key of the machine.
    #[getter]
    fn machine<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.0.machine)?)
    }

    /// The text that `--json` writes.
    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn __repr__(&self) -> String {
        let cycles = self.cycles().map(|cycles| format!(", {cycles} cycles")).unwrap_or_default();
        format!("<Report: {} launches{cycles}, {} findings>", self.0.launches.len(), self.0.findings.len())
    }
}

/// Sends a launch's `printf` through `sys.stdout`, so that a notebook shows it.
pub fn show_printed(py: Python, record: &LaunchReport) -> PyResult<()> {
    let Some(text) = &record.printed else { return Ok(()) };
    let stdout = py.import("sys")?.getattr("stdout")?;
    if !stdout.is_none() {
        stdout.call_method1("write", (text,))?;
    }
    Ok(())
}
