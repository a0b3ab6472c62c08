//! Starting a launch: fitting the machine to it, loading its program, and laying out its memory.

use std::sync::Arc;
use std::time::Instant;

use ventus_base::Error;
use ventus_check::Checker;
use ventus_exec::{Execution, ExecutionState, Functional, Launch, Settings};
use ventus_machine::Needs;
use ventus_program::{Invocation, Program};
use ventus_report::{Finding, Kind, LaunchReport, Mode};
use ventus_timing::Gpu;

use crate::call::Call;
use crate::device::Device;
use crate::in_progress::{Engine, InProgress};
use crate::running::Running;

/// A launch whose code, arguments and metadata block are already in memory, as those of a dump or a driver are.
pub struct Loaded {
    pub launch: Launch,
    /// The program whose symbols apply.
    pub program: Option<Arc<Program>>,
    /// What the code has that only `ventus-2026` runs.
    pub use_of_2026: Option<String>,
}

impl Device {
    /// Runs a launch to its end. It is [`Self::start`] and then [`Running::finish`], which describes the errors.
    pub fn run(&mut self, call: &Call) -> Result<LaunchReport, Error> {
        self.start(call)?.finish()
    }

    /// Checks a call and gets it ready to run. Only one launch can be in progress at a time.
    pub fn start(&mut self, call: &Call) -> Result<Running<'_>, Error> {
        for (index, handle) in call.buffers() {
            self.check_handle(handle).map_err(|error| error.within(format_args!("argument {index}")))?;
        }
        let invocation = call.to_invocation()?;
        let launch = invocation.plan(self.hardware.spec(&self.config, invocation.program.use_of_2026().as_deref())?);
        self.start_invocation(&invocation, launch, call.mode)
    }

    /// The launch that has been started, and has not yet been finished or cancelled.
    pub fn running(&mut self) -> Option<Running<'_>> {
        self.in_progress.is_some().then(|| Running::new(self))
    }

    /// `launch` is what [`Invocation::plan`] gave.
    pub(crate) fn start_invocation(
        &mut self,
        invocation: &Invocation,
        mut launch: Launch,
        mode: Option<Mode>,
    ) -> Result<Running<'_>, Error> {
        let program = &invocation.program;
        invocation.check_launch(&launch)?;
        self.fit_machine(&launch, program.use_of_2026().as_deref())?;
        for text in invocation.warnings() {
            self.reporter.note(Finding::new(Kind::BuildWarning, text.clone()));
        }
        self.images.activate(program, !program.keeps_variables(), &mut self.heap.memory)?;
        self.heap.stage(invocation, &mut launch, &self.hardware.machine).inspect_err(|_| self.heap.unstage())?;
        self.begin(launch, Some(program.clone()), Some(invocation), mode)
    }

    pub(crate) fn start_loaded(&mut self, loaded: Loaded, mode: Option<Mode>) -> Result<Running<'_>, Error> {
        self.fit_machine(&loaded.launch, loaded.use_of_2026.as_deref())?;
        self.begin(loaded.launch, loaded.program, None, mode)
    }

    pub(crate) fn check_idle(&self) -> Result<(), Error> {
        match &self.in_progress {
            Some(earlier) => {
                let kernel = &earlier.launch.kernel;
                Err(Error::new(format!("a launch of `{kernel}` is still in progress; finish it or cancel it first")))
            }
            None => Ok(()),
        }
    }

    fn fit_machine(&mut self, launch: &Launch, use_of_2026: Option<&str>) -> Result<(), Error> {
        self.check_idle()?;
        let (has_changed, adaptations) = self.hardware.fit(&self.config, &Needs::from(launch), use_of_2026)?;
        if has_changed {
            self.reporter.set_machine(&self.hardware.machine);
        }
        for text in adaptations {
            self.reporter.note(Finding::new(Kind::MachineAdapted, text));
        }
        Ok(())
    }

    fn begin(
        &mut self,
        mut launch: Launch,
        program: Option<Arc<Program>>,
        invocation: Option<&Invocation>,
        mode: Option<Mode>,
    ) -> Result<Running<'_>, Error> {
        let machine = &self.hardware.machine;
        self.heap.stage_private_slots(&mut launch, machine).inspect_err(|_| self.heap.unstage())?;
        let number = self.reporter.launches() + 1;
        let mode = mode.unwrap_or_else(|| self.config.mode_of(number, &launch.kernel));
        let span = tracing::info_span!("launch", number, kernel = launch.kernel, ?mode);
        let gpu = (mode == Mode::Timed).then(|| self.hardware.gpu.get_or_insert_with(|| Gpu::new(machine)));

        let started = Instant::now();
        let (memory, revision) = (&mut self.heap.memory, machine.revision);
        let max_instructions = self.config.instruction_limit_in(mode);
        let settings = Settings { simd: self.config.simd, revision, max_instructions, shuffle: self.config.shuffle };
        let mut state = ExecutionState::begin(&launch, memory, settings, self.images.code.decoded.take());
        let engine = match gpu {
            Some(gpu) => Engine::Timed(gpu.begin(&mut Execution::resume(&launch, memory, &mut state))),
            None => Engine::Functional(Functional::default()),
        };
        let checker = (self.config.checks)
            .then(|| Checker::new(&launch, program.clone(), invocation, memory, revision, &mut self.shadows));
        self.in_progress = Some(Box::new(InProgress {
            shares_local_buffers: invocation
                .map_or(!launch.local_contents.is_empty(), Invocation::shares_local_buffers),
            launch,
            program,
            state,
            engine,
            checker,
            inspected: Vec::new(),
            has_begun: false,
            ending: None,
            host_time: started.elapsed(),
            span,
        }));
        Ok(Running::new(self))
    }
}
