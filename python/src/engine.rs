//! The device behind a `Device`, its programs and its buffers, and the lock by which Python's threads share it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use ventus_application::placed;
use ventus_base::Error;
use ventus_device::{Call, Device, Options, raw};
use ventus_program::Program;
use ventus_report::{Finding, LaunchReport, Report, Reporter};

use crate::array::Memory;
use crate::errors::OrRaise;
use crate::interrupt::Signals;
use crate::recorder::Recorder;
use crate::report::Launch;

pub struct Shared {
    engine: Mutex<Engine>,
    holder: Mutex<Option<ThreadId>>,
    /// The garbage collector may drop a buffer while the engine is in use, so it is then freed later.
    dropped: Mutex<Vec<Memory>>,
}

pub struct Engine {
    pub device: Device,
    pub recorder: Option<Recorder>,
    /// The device's own report is emptied after each launch, so that it tells what that launch met.
    launches: Vec<LaunchReport>,
    remarks: Reporter,
}

/// A launch that has ended, well or not.
pub struct Ended {
    pub launch: Launch,
    pub fault: Option<Finding>,
    /// The findings and notes that the device had not met before.
    pub new_remarks: Vec<String>,
}

impl Shared {
    pub fn new(options: &Options) -> PyResult<Self> {
        let mut device = Device::new(options).or_raise()?;
        let remarks = raw::reporter(&mut device).clone();
        let engine = Engine { device, recorder: None, launches: Vec::new(), remarks };
        Ok(Self { engine: Mutex::new(engine), holder: Mutex::default(), dropped: Mutex::default() })
    }

    /// Waits for the engine without holding up other Python threads.
    pub fn with<T>(&self, py: Python, act: impl FnOnce(&mut Engine) -> PyResult<T>) -> PyResult<T> {
        let this_thread = Some(thread::current().id());
        if *locked(&self.holder) == this_thread {
            return Err(PyRuntimeError::new_err("the device is in use by the code that a signal has interrupted"));
        }
        let broken = |_| PyRuntimeError::new_err("the device cannot be used after an internal error");
        let mut engine = self.engine.lock_py_attached(py).map_err(broken)?;
        self.free_dropped(&mut engine);
        *locked(&self.holder) = this_thread;
        let _release = Release(&self.holder);
        act(&mut engine)
    }

    pub fn free_soon(&self, memory: Memory) {
        locked(&self.dropped).push(memory);
        if let Ok(mut engine) = self.engine.try_lock() {
            self.free_dropped(&mut engine);
        }
    }

    fn free_dropped(&self, engine: &mut Engine) {
        for memory in locked(&self.dropped).drain(..) {
            // This fails only if the user has already freed it.
            let _ = engine.device.free(memory);
        }
    }
}

struct Release<'a>(&'a Mutex<Option<ThreadId>>);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        *locked(self.0) = None;
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    /// The error is that of a launch that could not start.
    pub fn launch(&mut self, call: &Call, program: &Program, signals: &mut Signals) -> Result<Ended, Error> {
        let mut running = self.device.start(call)?.monitor(|_| signals.look());
        let recorded = self.recorder.as_ref().map(|recorder| recorder.run(&mut running)).transpose();
        let has_stopped = running.finish().is_err();

        let report = self.device.report();
        let record = report.launches.last().expect("a launch has just ended").clone();
        let place = |finding: &Finding| placed(finding.clone(), program, &record.kernel, record.number);
        let mut findings = Vec::from_iter(report.findings.iter().map(place));
        let mut notes = report.notes.clone();
        raw::reporter(&mut self.device).clear();
        for note in &mut notes {
            note.launch = Some(record.number);
        }
        let new_remarks = self.remember(&record, &findings, &notes);
        if let (Some(recorder), Some(Some(recorded))) = (&mut self.recorder, recorded?) {
            recorder.add(recorded, record.clone());
        }
        let fault = findings.pop_if(|_| has_stopped);
        let new_remarks = new_remarks.into_iter().filter(|text| fault.as_ref().is_none_or(|it| it.message != *text));
        Ok(Ended { new_remarks: new_remarks.collect(), launch: Launch { record, findings, notes }, fault })
    }

    /// Returns the messages of those findings and notes that are new.
    fn remember(&mut self, record: &LaunchReport, findings: &[Finding], notes: &[Finding]) -> Vec<String> {
        self.launches.push(record.clone());
        let (known_findings, known_notes) = (self.remarks.report().findings.len(), self.remarks.report().notes.len());
        for finding in findings {
            self.remarks.add_fault(finding.clone());
        }
        for note in notes {
            self.remarks.note(note.clone());
        }
        let Report { findings, notes, .. } = self.remarks.report();
        findings[known_findings..].iter().chain(&notes[known_notes..]).map(|it| it.message.clone()).collect()
    }

    pub fn report(&self) -> Report {
        let mut report = self.report_without_launches();
        report.launches.clone_from(&self.launches);
        report
    }

    pub fn report_without_launches(&self) -> Report {
        let mut report = self.remarks.report().clone();
        report.machine.clone_from(&self.device.report().machine);
        report
    }

    pub fn take_report(&mut self) -> Report {
        let mut report = self.report_without_launches();
        report.launches = std::mem::take(&mut self.launches);
        self.remarks.clear();
        report
    }
}
