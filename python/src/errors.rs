//! Turns errors into the package's exceptions, and notes into warnings.

use std::ffi::CString;

use pyo3::import_exception;
use pyo3::prelude::*;
use ventus_base::{Error, ErrorKind};
use ventus_report::{Finding, Kind};

import_exception!(ventus_emu._errors, BuildError);
import_exception!(ventus_emu._errors, InputError);
import_exception!(ventus_emu._errors, KernelFault);
import_exception!(ventus_emu._errors, Mismatch);
import_exception!(ventus_emu._errors, Note);
import_exception!(ventus_emu._errors, OutOfMemoryError);

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error.kind() {
            ErrorKind::Build { log } => BuildError::new_err((error.to_string(), log.clone())),
            ErrorKind::OutOfMemory => OutOfMemoryError::new_err(error.to_string()),
            _ => InputError::new_err(error.to_string()),
        })
    }
}

pub fn finding_object(py: Python, finding: &Finding) -> PyResult<Py<PyAny>> {
    let json = pythonize::pythonize(py, finding)?;
    Ok(py.import("ventus_emu._finding")?.call_method1("finding_from_json", (json,))?.unbind())
}

pub fn finding_objects(py: Python, findings: &[Finding]) -> PyResult<Vec<Py<PyAny>>> {
    findings.iter().map(|finding| finding_object(py, finding)).collect()
}

/// The exception for what ended a launch.
pub fn fault(py: Python, finding: &Finding) -> PyErr {
    if finding.kind == Kind::OutOfMemory {
        return OutOfMemoryError::new_err(finding.message.clone());
    }
    finding_object(py, finding).map_or_else(|error| error, |it| KernelFault::new_err((finding.message.clone(), it)))
}

pub fn warn(py: Python, message: &str) -> PyResult<()> {
    PyErr::warn(py, &py.get_type::<Note>(), &CString::new(message.replace('\0', "\u{fffd}"))?, 1)
}
