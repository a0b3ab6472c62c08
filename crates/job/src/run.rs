//! Runs a job: makes a device that holds all its launches, starts them one by one, then checks and saves the results.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use ventus_base::Error;
use ventus_base::output::Batch;
use ventus_device::raw::{self, Config, Loaded, Placement};
use ventus_device::{Device, Options, Running, Until};
use ventus_exec::{Launch, Progress};
use ventus_isa::DefaultFloatMode;
use ventus_log::LogWriter;
use ventus_machine::{MachineSpec, Needs};
use ventus_report::{Finding, Kind, Mode, Report, Verdict};

use crate::float_tracer::trace_origins;
use crate::job::{Job, Step};
use crate::outcome::Outcome;

/// A job on its device. The caller takes each launch from [`Self::next_launch`], and runs it as it likes.
pub struct JobRun<'a> {
    job: &'a Job,
    options: Options,
    device: Device,
    /// For each step, its launch before that has addresses.
    plans: Vec<Launch>,
    /// For each step, whether each of its repeats is timed.
    timed: Vec<Vec<bool>>,
    next_step: usize,
    next_repeat: usize,
    log: Option<LogWriter>,
}

impl Job {
    /// Runs every launch, checks the expectations and writes the output files.
    pub fn run(&self, options: &Options) -> Result<Outcome, Error> {
        self.run_with_progress(options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::run`], calling `monitor` many times a second. If that breaks, the job ends as interrupted.
    pub fn run_with_progress(
        &self,
        options: &Options,
        monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Outcome, Error> {
        let (outcome, files) = self.run_unsaved(options, monitor)?;
        files.commit()?;
        Ok(outcome)
    }

    /// As [`Self::run_with_progress`], but the output files are left for a command to commit together with its own.
    pub fn run_unsaved(
        &self,
        options: &Options,
        mut monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(Outcome, Batch), Error> {
        let mut run = self.start(options)?;
        while let Some(running) = run.next_launch()? {
            running.monitor(&mut monitor).run(Until::End)?;
        }
        run.finish()
    }

    /// Refuses outputs that would cost the user a file, and fills a device with the job's buffers.
    pub fn start(&self, options: &Options) -> Result<JobRun<'_>, Error> {
        self.file_plan(options).check()?;
        let timed = self.timed_launches(options)?;
        let (device, plans) = self.load_device(options)?;
        let log =
            Config::of(options).log.as_ref().map(|(path, format)| LogWriter::create(path, *format)).transpose()?;
        Ok(JobRun { job: self, options: options.clone(), device, plans, timed, next_step: 0, next_repeat: 0, log })
    }

    /// A device with the job's buffers, and each step's launch on it. The machine is fitted once to all of them, so
    /// that it stays the same from launch to launch.
    pub fn load_device(&self, options: &Options) -> Result<(Device, Vec<Launch>), Error> {
        let _float_mode = DefaultFloatMode::enter();
        let (mut config, machine_note) = self.configure(options)?;
        let plans: Vec<Launch> = self.steps.iter().map(|(step, _)| step.plan(&config.machine)).collect();
        let (machine, adaptations) = config.machine.resolve(&greatest_needs(&plans))?;
        (config.machine, config.log) = (MachineSpec::fixed(machine), None);

        let mut device = Device::new(&config.into())?;
        let reporter = raw::reporter(&mut device);
        for text in machine_note.into_iter().chain(adaptations) {
            reporter.note(Finding::new(Kind::MachineAdapted, text));
        }
        for text in self.warnings().collect::<BTreeSet<_>>() {
            reporter.note(Finding::new(Kind::BuildWarning, text.clone()));
        }
        for buffer in &self.buffers {
            let address = raw::allocate(&mut device, &buffer.name, buffer.size, Placement::Guarded)?;
            assert_eq!(address, buffer.address, "the job placed its buffers with the same allocator");
            buffer.array.contents.load(address, &mut device)?;
        }
        if let Some(program) = &self.dump_program {
            raw::load_afresh(&mut device, program)?;
        }
        Ok((device, plans))
    }

    /// Starts one launch of a step. `device` and `plan` come from [`Self::load_device`].
    pub fn start_step<'d>(
        &self,
        device: &'d mut Device,
        step: &Step,
        plan: &Launch,
        mode: Mode,
    ) -> Result<Running<'d>, Error> {
        match step {
            Step::Call(invocation) => raw::start_invocation(device, invocation, plan.clone(), Some(mode)),
            Step::Dump(dump) => {
                raw::load_dump(device, dump)?;
                let launch = Launch { kernel: self.kernel_of(step).to_owned(), ..plan.clone() };
                let loaded = Loaded { launch, program: self.dump_program.clone(), use_of_2026: None };
                raw::start_loaded(device, loaded, Some(mode))
            }
        }
    }

    fn check_and_save(
        &self,
        device: &Device,
        options: &Options,
        report: &mut Report,
        files: &mut Batch,
    ) -> Result<(), Error> {
        let _float_mode = DefaultFloatMode::enter();
        let mut origins = None;
        for expectation in &self.expectations {
            if origins.is_none() && expectation.needs_origins(raw::memory(device))? {
                origins = Some(trace_origins(self, options)?);
            }
            let (comparison, mismatch) = expectation.check(raw::memory(device), origins.as_ref())?;
            report.expectations_met += usize::from(comparison.is_met);
            report.comparisons.push(comparison);
            report.findings.extend(mismatch);
        }
        for output in &self.outputs {
            files.write(&output.path, |file| output.write(raw::memory(device), file))?;
        }
        Ok(())
    }
}

impl JobRun<'_> {
    /// The device, for a caller that sets it up further before the first launch.
    pub fn device(&mut self) -> &mut Device {
        &mut self.device
    }

    /// Finishes the launch before, and starts the next with the job's log attached. There is none after the last, or
    /// after one that faulted, hung or was interrupted.
    pub fn next_launch(&mut self) -> Result<Option<Running<'_>>, Error> {
        self.finish_launch();
        let Some((step, repeats)) = self.job.steps.get(self.next_step) else { return Ok(None) };
        if self.has_stopped() {
            return Ok(None);
        }
        let mode = if self.timed[self.next_step][self.next_repeat] { Mode::Timed } else { Mode::Functional };
        let running = self.job.start_step(&mut self.device, step, &self.plans[self.next_step], mode)?;
        self.next_repeat += 1;
        if self.next_repeat == *repeats as usize {
            (self.next_step, self.next_repeat) = (self.next_step + 1, 0);
        }
        Ok(Some(with_log(running, &mut self.log)))
    }

    /// Runs the launches that are left and checks the expectations. Returns the output files, which have yet to be
    /// committed. After a fault, only the log is among them.
    pub fn finish(mut self) -> Result<(Outcome, Batch), Error> {
        while self.next_launch()?.is_some() {}
        let (has_stopped, mut report, mut files) = (self.has_stopped(), self.device.take_report(), Batch::default());
        if let Some(log) = self.log {
            log.finish_into(&mut files)?;
        }
        if !has_stopped {
            self.job.check_and_save(&self.device, &self.options, &mut report, &mut files)?;
        }
        Ok((Outcome::new(report, raw::into_memory(self.device)), files))
    }

    fn finish_launch(&mut self) {
        if let Some(running) = self.device.running() {
            // A fault is in the device's report too, which is where a job gives it.
            let _ = with_log(running, &mut self.log).finish();
        }
    }

    fn has_stopped(&self) -> bool {
        self.device.report().verdict() > Verdict::Mismatch
    }
}

fn with_log<'a>(running: Running<'a>, log: &'a mut Option<LogWriter>) -> Running<'a> {
    match log {
        Some(log) => raw::observe(running, log),
        None => running,
    }
}

fn greatest_needs(launches: &[Launch]) -> Needs {
    let most = |of: fn(Needs) -> u32| launches.iter().map(Needs::from).map(of).max().unwrap_or(0);
    Needs {
        lanes: most(|needs| needs.lanes),
        warps: most(|needs| needs.warps),
        vector_registers: most(|needs| needs.vector_registers),
        scalar_registers: most(|needs| needs.scalar_registers),
        local_bytes: most(|needs| needs.local_bytes),
    }
}
