//! A launch that has started: running it, pausing it, stepping it and ending it.

use std::ops::ControlFlow;
use std::time::Instant;

use ventus_base::Error;
use ventus_exec::{
    self as exec, Compiled, Execution, GroupId, HostThreads, Monitor, Observer, Pause, Progress, Stop, WarpId,
};
use ventus_report::{LaunchReport, Mode};
use ventus_timing::{Gpu, Timed};

use crate::conclusion::error_of;
use crate::device::Device;
use crate::in_progress::{Engine, InProgress};
use crate::step::{EachStep, Step, Stepped};

/// How many groups a caller that steps warps may leave unfinished at once.
const MAX_RESIDENT_GROUPS: usize = 1024;

/// [`Gpu::run`], or the same with an observer.
type RunCycles<'a> = dyn FnMut(&mut Gpu, &mut Timed, u64, &mut Execution) -> Result<(), Stop> + 'a;

/// How far [`Running::run`] goes. Pausing changes no result, count or cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Until {
    /// To the end of the launch. Only this uses more than one host thread.
    End,
    /// For at least this many more warp instructions. Functional mode finishes a warp's turn, which may take a few
    /// thousand more.
    Instructions(u64),
    /// Until at least this many more work-groups have ended.
    Groups(u32),
    /// For exactly this many more cycles. It needs timed mode.
    Cycles(u64),
}

/// Where [`Running::run`] left the launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// There is more to run.
    Paused,
    /// It has run to its end, faulted, hung or been interrupted. [`Running::finish`] tells which.
    Ended,
}

/// The launch that is in progress on a [`Device`].
///
/// [`Self::finish`] or [`Self::cancel`] ends it and adds it to the device's report. Dropping this handle only detaches
/// its observers: the launch stays paused, the device's buffers can be read and written, and [`Device::running`] gives
/// another handle.
#[must_use = "a launch stays in progress until it is finished or cancelled"]
pub struct Running<'a> {
    pub(crate) device: &'a mut Device,
    observers: Vec<Box<dyn Observer + 'a>>,
    monitor: Option<Box<Monitor<'a>>>,
}

/// What an engine needs besides the execution.
pub(crate) struct Engines<'a> {
    pub engine: &'a mut Engine,
    pub compiled: &'a mut Compiled,
    threads: &'a mut HostThreads,
    gpu: &'a mut Option<Gpu>,
}

/// Why a step failed.
pub enum StepFailure {
    /// The instruction faulted. The warp is still at it, and the launch can go on.
    Stop(Stop),
    Refused(Error),
}

impl<'a> Running<'a> {
    /// The device must have a launch in progress.
    pub(crate) fn new(device: &'a mut Device) -> Self {
        Self { device, observers: Vec::new(), monitor: None }
    }

    /// Shows `observer` every instruction from now on, in either mode. If it breaks, the launch is interrupted.
    /// Functional mode then runs on one thread, and is much slower.
    pub fn observe(self, observer: impl FnMut(&Step) -> ControlFlow<()> + 'a) -> Self {
        self.attach(EachStep(observer))
    }

    pub(crate) fn attach(mut self, mut observer: impl Observer + 'a) -> Self {
        if !self.in_progress().has_begun {
            observer.launch_started(&self.in_progress().launch, &self.device.heap.memory);
        }
        self.observers.push(Box::new(observer));
        self
    }

    /// Calls `monitor` many times a second while the launch runs, which costs nearly nothing. If it breaks, the launch
    /// is interrupted. That is the way to stop a launch from another thread, or on Ctrl-C.
    pub fn monitor(self, monitor: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Self { monitor: Some(Box::new(monitor)), ..self }
    }

    /// Whether the launch goes through the timing model.
    pub fn mode(&self) -> Mode {
        match self.in_progress().engine {
            Engine::Functional(_) => Mode::Functional,
            Engine::Timed(_) => Mode::Timed,
        }
    }

    /// How far the launch has come.
    pub fn progress(&self) -> Progress<'_> {
        self.in_progress().state.counts().progress_of(&self.in_progress().launch)
    }

    /// The number of warps in each work-group.
    pub fn warps_per_group(&self) -> u32 {
        self.in_progress().launch.warps_per_group
    }

    /// The cycles that the launch has taken so far. There are none in functional mode.
    pub fn cycles(&self) -> Option<u64> {
        match &self.in_progress().engine {
            Engine::Timed(timed) => Some(self.device.hardware.gpu.as_ref()?.cycles(timed)),
            Engine::Functional(_) => None,
        }
    }

    /// Runs the launch for a while, or to its end. A kernel's fault is no error here: it ends the launch.
    pub fn run(&mut self, until: Until) -> Result<Status, Error> {
        self.run_with(until, &mut Gpu::run)
    }

    pub(crate) fn run_with(&mut self, until: Until, run_cycles: &mut RunCycles) -> Result<Status, Error> {
        if matches!(until, Until::Cycles(_)) && self.mode() == Mode::Functional {
            return Err(Error::new(
                "a functional launch has no cycles; run it for some instructions or groups instead",
            ));
        }
        if self.in_progress().ending.is_none() {
            let ended = self.with_engines(|execution, Engines { engine, compiled, threads, gpu }| match engine {
                Engine::Functional(functional) => {
                    functional.run(execution, compiled, threads, pause_of(until, execution))?;
                    Ok(execution.counts().groups_finished == execution.launch().group_count())
                }
                Engine::Timed(timed) => {
                    let gpu = gpu.as_mut().expect("a timed launch has a timing model");
                    run_timed(gpu, timed, until, execution, run_cycles)?;
                    Ok(gpu.is_finished())
                }
            });
            self.in_progress_mut().ending = match ended {
                Ok(has_ended) => has_ended.then_some(Ok(())),
                Err(stop) => Some(Err(stop)),
            };
        }
        Ok(if self.in_progress().ending.is_some() { Status::Ended } else { Status::Paused })
    }

    /// Runs the next instruction of one warp. It needs functional mode, since in timed mode the hardware chooses.
    ///
    /// Groups are numbered from 0 with x fastest, or in their shuffled order under [`Options::shuffle`](crate::Options::shuffle).
    /// A group starts when it is first named, and up to 1,024 can be unfinished at once. If the instruction faults, the
    /// warp stays at it, and the error's kind is [`ErrorKind::KernelFault`](ventus_base::ErrorKind::KernelFault).
    pub fn step(&mut self, group: u32, warp: u32) -> Result<Stepped, Error> {
        self.try_step(group, warp).map_err(|failure| self.error_of(failure))
    }

    pub(crate) fn try_step(&mut self, group: u32, warp: u32) -> Result<Stepped, StepFailure> {
        let Some(id) = self.find_warp(group, warp).map_err(StepFailure::Refused)? else { return Ok(Stepped::Ended) };
        let InProgress { state, inspected, .. } = self.in_progress_mut();
        match state.warps(id.group)[warp as usize].status {
            exec::Status::AtBarrier => return Ok(Stepped::AtBarrier),
            exec::Status::Ended => return Ok(Stepped::Ended),
            exec::Status::Running => {}
        }
        let is_inspected = inspected.extract_if(.., |other| *other == id).count() > 0;
        self.with_engines(|execution, engines| {
            let executed = if is_inspected { execution.step_inspected_word(id) } else { execution.step_word(id) };
            let step = Step::new(executed.map_err(StepFailure::Stop)?, execution.warp(id));
            if let Engine::Functional(functional) = engines.engine {
                functional.retire_if_ended(execution, group);
            }
            Ok(Stepped::Ran(Box::new(step)))
        })
    }

    /// Runs what is left of the launch, and adds it to the device's report.
    ///
    /// If the kernel faults or hangs, the error's kind is [`ErrorKind::KernelFault`](ventus_base::ErrorKind::KernelFault),
    /// and the report's findings have the place. What [`Options::check`](crate::Options::check) finds is no error,
    /// since the kernel runs on: it is among those findings too.
    pub fn finish(mut self) -> Result<LaunchReport, Error> {
        self.run(Until::End)?;
        let device = self.conclude()?;
        Ok(device.report().launches.last().expect("the launch has just been added").clone())
    }

    /// Ends the launch where it is. Memory keeps what has been stored so far, and the report says that the launch was
    /// interrupted, unless it had already ended.
    pub fn cancel(self) {
        // The error says only what the caller has asked for, or what the report also has.
        let _ = self.conclude();
    }

    fn conclude(self) -> Result<&'a mut Device, Error> {
        let ended = self.device.in_progress.take().expect("a launch is in progress");
        self.device.conclude(ended)?;
        Ok(self.device)
    }

    pub(crate) fn in_progress(&self) -> &InProgress {
        self.device.in_progress.as_deref().expect("a launch is in progress")
    }

    pub(crate) fn in_progress_mut(&mut self) -> &mut InProgress {
        self.device.in_progress.as_deref_mut().expect("a launch is in progress")
    }

    pub(crate) fn error_of(&mut self, failure: StepFailure) -> Error {
        match failure {
            StepFailure::Stop(stop) => error_of(&self.explain(&stop)),
            StepFailure::Refused(error) => error,
        }
    }

    pub(crate) fn explain(&mut self, stop: &Stop) -> ventus_report::Finding {
        let Device { in_progress, heap, .. } = &mut *self.device;
        in_progress.as_deref_mut().expect("a launch is in progress").explain(stop, &heap.memory)
    }

    /// A warp of a functional launch. Its group starts if it has not yet, and there is none once the group has ended.
    pub(crate) fn find_warp(&mut self, group: u32, warp: u32) -> Result<Option<WarpId>, Error> {
        let Device { in_progress, heap, .. } = &mut *self.device;
        let InProgress { launch, engine, ending, .. } = in_progress.as_deref().expect("a launch is in progress");
        let Engine::Functional(functional) = engine else {
            return Err(Error::new("in timed mode the hardware chooses the warp; run the launch for a cycle instead"));
        };
        let (groups, warps) = (launch.group_count(), launch.warps_per_group);
        if group >= groups || warp >= warps {
            let why =
                format!("there is no warp {warp} of group {group}: the launch has {groups} groups of {warps} warps");
            return Err(Error::new(why));
        }
        let id = |slot: Option<GroupId>| slot.map(|slot| WarpId { group: slot, index: warp });
        if ending.is_some() {
            return Ok(None);
        } else if functional.has_started(group) {
            return Ok(id(functional.slot_of(group)));
        } else if functional.resident_groups() >= MAX_RESIDENT_GROUPS {
            let why = format!("group {group} cannot start: the limit is {MAX_RESIDENT_GROUPS} unfinished groups");
            return Err(Error::new(why));
        }
        heap.provide_private_slots(launch, functional.resident_groups() as u32 + 1)?;
        Ok(id(self.with_engines(|execution, engines| match engines.engine {
            Engine::Functional(functional) => functional.start(execution, group),
            Engine::Timed(_) => None,
        })))
    }

    /// Joins the launch with the device's memory and with whatever watches, for the length of one call.
    pub(crate) fn with_engines<T>(&mut self, act: impl FnOnce(&mut Execution, Engines) -> T) -> T {
        let Device { in_progress, heap, images, threads, hardware, .. } = &mut *self.device;
        let InProgress { launch, state, engine, checker, has_begun, host_time, span, .. } =
            in_progress.as_deref_mut().expect("a launch is in progress");
        let (_span, started) = (span.enter(), Instant::now());
        let mut execution = Execution::resume(launch, &mut heap.memory, state);
        for observer in &mut self.observers {
            execution.observe(&mut **observer);
        }
        if let Some(monitor) = &mut self.monitor {
            execution.monitor_with(&mut **monitor);
        }
        if let Some(checker) = checker {
            execution.inspect_with(checker);
        }
        let engines = Engines { engine, compiled: &mut images.code.compiled, threads, gpu: &mut hardware.gpu };
        let result = act(&mut execution, engines);
        *has_begun = true;
        *host_time += started.elapsed();
        result
    }
}

fn pause_of(until: Until, execution: &Execution) -> Pause {
    let counts = execution.counts();
    match until {
        Until::Instructions(more) => Pause::AtInstructions(counts.warp_instructions.saturating_add(more)),
        Until::Groups(more) => Pause::AtGroups(counts.groups_finished.saturating_add(more)),
        Until::End | Until::Cycles(_) => Pause::Never,
    }
}

fn run_timed(
    gpu: &mut Gpu,
    timed: &mut Timed,
    until: Until,
    execution: &mut Execution,
    run_cycles: &mut RunCycles,
) -> Result<(), Stop> {
    if let Until::Cycles(cycles) = until {
        return run_cycles(gpu, timed, cycles, execution);
    }
    let pause = pause_of(until, execution);
    // A count of instructions or groups is looked at after every cycle.
    let stride = if pause == Pause::Never { u64::MAX } else { 1 };
    while !gpu.is_finished() && !pause.is_due(execution.counts()) {
        run_cycles(gpu, timed, stride, execution)?;
    }
    Ok(())
}
