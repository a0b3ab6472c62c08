//! Running a job, or a function of the user's, on many machines.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use pyo3::exceptions::PyAssertionError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::{self, Config};
use ventus_report::{Finding, Kind};
use ventus_sweep::{Axis, Plan, Point, Results, Shard, Status};

use crate::device::Device;
use crate::engine::Shared;
use crate::errors::{InputError, KernelFault, OrRaise, OutOfMemoryError, warn};
use crate::interrupt::{TIME_BETWEEN_LOOKS, interruptible};
use crate::job;
use crate::options::{key_text, options_of};
use crate::recorder::Recorder;

type Points = BTreeMap<usize, Point>;

/// Runs the same work on many machines, and returns a `Sweep`.
///
/// The work is a job file, a chain of dumps, or a function that is called with a new `Device` for each machine. The
/// keywords are those of `Device`, and a key of the machine that is given a list, as in `sms=[1, 2, 4]`, takes each of
/// its values. A function may `assert` that its results are right, and a point at which that fails is a `mismatch`.
#[pyfunction]
#[pyo3(signature = (*work, elf=None, **options))]
pub fn sweep<'py>(
    work: &Bound<'py, PyTuple>,
    elf: Option<PathBuf>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = work.py();
    let (axes, options) = split_keywords(py, options)?;
    let (plan, points) = match work.get_item(0) {
        Ok(function) if work.len() == 1 && elf.is_none() && function.is_callable() => {
            let name = function.getattr("__name__").unwrap_or_else(|_| function.clone()).to_string();
            let plan = Plan::of_application(name, axes, options.clone()).or_raise()?;
            let points = points_of_function(&plan, &options, &function)?;
            (plan, points)
        }
        _ => {
            let inputs: Vec<PathBuf> = work.extract()?;
            let name = Vec::from_iter(inputs.iter().map(|path| path.display().to_string())).join(" ");
            let threads = Config::of(&options).thread_count().or_raise()?;
            let job = job::open(py, &inputs, elf, &options)?;
            let plan = Plan::new(vec![(name, job)], axes, options, Shard::WHOLE).or_raise()?;
            let points = points_of_job(py, &plan, threads)?;
            (plan, points)
        }
    };
    conclude(py, &Results::new(&plan, points))
}

fn split_keywords(py: Python, keywords: Option<&Bound<PyDict>>) -> PyResult<(Vec<Axis>, Options)> {
    let (mut axes, fixed) = (Vec::new(), PyDict::new(py));
    for (name, value) in keywords.into_iter().flatten() {
        match value.try_iter() {
            Ok(values) if !value.is_instance_of::<PyString>() => {
                let texts = values.map(|value| key_text(&value?)).collect::<PyResult<Vec<_>>>()?;
                let axis = Axis::parse(&name.to_string(), &texts.join(","));
                axes.push(axis.map_err(|error| error.within(name)).or_raise()?);
            }
            _ => fixed.set_item(name, value)?,
        }
    }
    Ok((axes, options_of(Some(&fixed))?))
}

/// The points run on other threads, and this one looks out for signals.
fn points_of_job(py: Python, plan: &Plan, threads: usize) -> PyResult<Points> {
    let (indices, must_stop) = (Vec::from_iter(plan.indices()), AtomicBool::new(false));
    let points = interruptible(py, |signals| {
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            let keep = move |point: Point| sender.send((point.index, point)).map_err(Error::new);
            let runner = scope.spawn(|| plan.run(&indices, threads, || must_stop.load(Ordering::Relaxed), keep));
            let mut points = Points::new();
            loop {
                match receiver.recv_timeout(TIME_BETWEEN_LOOKS) {
                    Err(RecvTimeoutError::Disconnected) => break,
                    point => points.extend(point),
                }
                must_stop.store(signals.look().is_break(), Ordering::Relaxed);
            }
            runner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| points)
        })
    });
    points?.or_raise()
}

fn points_of_function(plan: &Plan, options: &Options, function: &Bound<PyAny>) -> PyResult<Points> {
    let (py, mut points) = (function.py(), Points::new());
    for index in plan.indices() {
        let run = match run_function(function, options, &plan.settings_at(index)) {
            Err(error) if error.is_instance_of::<InputError>(py) || error.is_instance_of::<OutOfMemoryError>(py) => {
                Err(Error::new(error.value(py)))
            }
            run => Ok(run?),
        };
        let interrupted = || InputError::new_err("a launch was interrupted, so the sweep's figures would be wrong");
        points.insert(index, plan.point_from(index, run).ok_or_else(interrupted)?);
    }
    Ok(points)
}

fn run_function(
    function: &Bound<PyAny>,
    options: &Options,
    settings: &[String],
) -> PyResult<(ventus_report::Report, ventus_profile::ProfileSums)> {
    let (py, mut options) = (function.py(), options.clone());
    for (key, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        options = options.set(key, value).or_raise()?;
    }
    let shared = Arc::new(Shared::new(&options)?);
    shared.with(py, |engine| Ok(engine.recorder.replace(Recorder::default())))?;
    let returned = function.call1((Device(shared.clone()),));
    let (mut report, recorder, launches) = shared.with(py, |engine| {
        Ok((engine.take_report(), engine.recorder.take(), raw::reporter(&mut engine.device).launches()))
    })?;
    if report.launches.len() != launches {
        return Err(InputError::new_err("the function called `take_report`, which took launches from the sweep"));
    }
    match returned {
        Err(error) if error.is_instance_of::<PyAssertionError>(py) => {
            let why = error.value(py).to_string();
            report.findings.push(Finding::new(Kind::Mismatch, format!("an assertion failed: {}", why.trim())));
        }
        // The report has the fault.
        Err(error) if error.is_instance_of::<KernelFault>(py) && !report.findings.is_empty() => {}
        Ok(_) if report.launches.is_empty() => {
            return Err(InputError::new_err("the function launched nothing on the device that it was given"));
        }
        returned => drop(returned?),
    }
    if report.launches.iter().any(|launch| launch.cycles.is_some()) {
        report.launches.retain(|launch| launch.cycles.is_some());
    }
    Ok((report, recorder.unwrap_or_default().sums))
}

fn conclude<'py>(py: Python<'py>, results: &Results) -> PyResult<Bound<'py, PyAny>> {
    let problems = Vec::from_iter(results.points.iter().map(Point::problem));
    if let Some(first) = problems.iter().flatten().next() {
        if results.status() == Status::Refused {
            return Err(InputError::new_err(format!("no point can run: {first}")));
        }
        let (wrong, all) = (problems.iter().flatten().count(), problems.len());
        warn(py, &format!("{wrong} of {all} points have no figures. The first: {first}"))?;
    }
    for note in results.notes() {
        warn(py, &format!("at {} of {} points: {}", note.points, results.points.len(), note.first_line))?;
    }
    let json = py.import("json")?.call_method1("loads", (serde_json::json!(results).to_string(),))?;
    let speedups = Vec::from_iter(results.speedups());
    py.import("ventus_emu._sweep")?.call_method1("Sweep", (json, speedups, problems, results.page()))
}
