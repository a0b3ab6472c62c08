//! The lock-step model, for test benches.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use ventus_base::{Error, ErrorKind};
use ventus_device::Stepped;
use ventus_exec::{Status, Warp};
use ventus_isa::Operand;

use crate::array::{Array, Plain};
use crate::errors::{self, InputError, OrRaise};
use crate::interrupt::interruptible;
use crate::job::read_array;
use crate::step::Step;

/// A reference model whose warps a test bench steps in any order that it likes.
///
/// It starts a `.metadata` dump, or the first launch of a `.toml` job. Groups are numbered from 0, with x fastest.
/// A `for` loop over it gives every `Step` that is left of the launch, with the warps of a group taking turns.
#[pyclass(module = "ventus_emu")]
pub struct Lockstep {
    /// Python needs a class to be `Sync`. Its own check of borrows keeps threads apart, so this is never locked.
    model: Mutex<Box<ventus_validate::Lockstep>>,
    /// The group and the warp whose turn it is in a loop.
    turn: (u32, u32),
}

#[pymethods]
impl Lockstep {
    #[new]
    #[pyo3(signature = (path, machine=None))]
    fn new(py: Python, path: PathBuf, machine: Option<PathBuf>) -> PyResult<Self> {
        let mut model = ventus_validate::Lockstep::new().or_raise()?;
        if let Some(name) = machine {
            model.use_machine(&name.to_string_lossy()).or_raise()?;
        }
        interruptible(py, |_| model.load(&path))?.or_raise()?;
        Ok(Self { model: Mutex::new(Box::new(model)), turn: (0, 0) })
    }

    /// The number of work-groups in the launch.
    #[getter]
    fn groups(&mut self) -> PyResult<u32> {
        Ok(self.model().launch().or_raise()?.group_count())
    }

    /// The number of warps in each group.
    #[getter]
    fn warps_per_group(&mut self) -> PyResult<u32> {
        Ok(self.model().launch().or_raise()?.warps_per_group)
    }

    /// The number of lanes in a warp.
    #[getter]
    fn lanes(&mut self) -> PyResult<u32> {
        Ok(self.model().launch().or_raise()?.lanes)
    }

    /// Runs a warp's next instruction, which may be a prefix. It returns None if the warp is at a barrier or has ended.
    /// An instruction that faults raises `KernelFault`, and the warp stays at it.
    fn step(&mut self, py: Python, group: u32, warp: u32) -> PyResult<Option<Step>> {
        let stepped = self.model().step(group, warp);
        Ok(if let Stepped::Ran(step) = self.or_fault(py, stepped)? { Some(Step(step)) } else { None })
    }

    /// Returns `running`, `at-barrier` or `ended`.
    fn state(&mut self, group: u32, warp: u32) -> PyResult<&'static str> {
        Ok(match self.model().with_warp(group, warp, |warp| warp.status).or_raise()? {
            Some(Status::Running) => "running",
            Some(Status::AtBarrier) => "at-barrier",
            Some(Status::Ended) | None => "ended",
        })
    }

    /// Returns each lane of a register such as `v3`, `x10` or `a0`. A scalar is the same in all.
    fn read_register(&mut self, group: u32, warp: u32, name: &str) -> PyResult<Vec<u32>> {
        let (register, lanes) = (register(name)?, self.lanes()? as usize);
        self.on_warp(group, warp, |warp| (0..lanes).map(|lane| warp.read(register, lane)).collect())
    }

    /// Gives the model a value that only the hardware knows, such as the result of a racy load.
    fn write_register(&mut self, group: u32, warp: u32, name: &str, lane: u32, value: u32) -> PyResult<()> {
        let (register, lanes) = (register(name)?, self.lanes()?);
        if lane >= lanes {
            return Err(InputError::new_err(format!("there is no lane {lane}: a warp has {lanes}")));
        }
        self.on_warp(group, warp, |warp| warp.write(register, lane as usize, value))
    }

    /// Sets a warp's `CSR_LDS` and `CSR_PDS` to what the hardware's dispatcher chose.
    #[pyo3(signature = (group, warp, *, local_base=None, private_base=None))]
    fn place_warp(
        &mut self,
        group: u32,
        warp: u32,
        local_base: Option<u32>,
        private_base: Option<u32>,
    ) -> PyResult<()> {
        self.on_warp(group, warp, |Warp { place, .. }| {
            place.local_base = local_base.unwrap_or(place.local_base);
            place.private_base = private_base.unwrap_or(place.private_base);
        })
    }

    /// Returns `count` elements from an address in global memory.
    fn read<'py>(&mut self, address: u32, dtype: &Bound<'py, PyAny>, count: usize) -> PyResult<Array<'py>> {
        read_array(dtype, count, |bytes| self.model().port.read(address.into(), bytes.into()))
    }

    /// Copies an array into global memory.
    fn write(&mut self, address: u32, array: &Bound<PyUntypedArray>) -> PyResult<()> {
        Plain::of(array)?.with_bytes(|bytes| self.model().port.write(address.into(), bytes)).or_raise()
    }

    /// Runs what is left of the launch, and starts the job's next. Returns whether there was one.
    fn next_launch(&mut self, py: Python) -> PyResult<bool> {
        self.turn = (0, 0);
        let model = self.model();
        let next = interruptible(py, |signals| {
            model.finish_with_progress(|_| signals.look())?;
            model.next_launch()
        })?;
        self.or_fault(py, next)
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<Step>> {
        let launch = self.model().launch().or_raise()?;
        while self.turn.0 < launch.group_count() {
            for _ in 0..launch.warps_per_group {
                let (group, warp) = self.turn;
                self.turn.1 = (warp + 1) % launch.warps_per_group;
                if let Some(step) = self.step(py, group, warp)? {
                    return Ok(Some(step));
                }
            }
            self.turn = (self.turn.0 + 1, 0);
        }
        Ok(None)
    }
}

impl Lockstep {
    fn model(&mut self) -> &mut ventus_validate::Lockstep {
        self.model.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn on_warp<T>(&mut self, group: u32, warp: u32, act: impl FnOnce(&mut Warp) -> T) -> PyResult<T> {
        let result = self.model().with_warp(group, warp, act).or_raise()?;
        result.ok_or_else(|| InputError::new_err(format!("group {group} has ended")))
    }

    fn or_fault<T>(&mut self, py: Python, result: Result<T, Error>) -> PyResult<T> {
        match (&result, self.model().last_fault()) {
            (Err(error), Some(fault)) if *error.kind() == ErrorKind::KernelFault => Err(errors::fault(py, fault)),
            _ => result.or_raise(),
        }
    }
}

fn register(name: &str) -> PyResult<Operand> {
    Operand::register_named(&name.to_ascii_lowercase())
        .ok_or_else(|| InputError::new_err(format!("`{name}` is no register, as v3, x10 and a0 are")))
}
