//! Runs a job: fits the machine, loads and executes each launch, then checks and saves the results.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Instant;

use crate::check::Checker;
use crate::exec::{CaveatKind, Execution, Launch, Memory, Monitor, Observer, Progress, Settings, Stop};
use crate::launch::{Call, Job, Program, Step, prepare_private_memory, printed};
use crate::machine::{Machine, Needs, Revision};
use crate::output::Batch;
use crate::report::explain::Explainer;
use crate::report::{Finding, Kind, LaunchReport, Report, Verdict};
use crate::timing::Gpu;
use crate::validate::LogWriter;
use crate::{Error, Mode, Options};

type Timer<'a> = dyn FnMut(&mut Gpu, &mut Execution) -> (u64, Result<(), Stop>) + 'a;
/// Runs a launch in place of an engine, and itself shows each instruction to the checker.
pub(crate) type Driver<'a> = dyn FnMut(&mut Execution, Option<&Program>, Option<&mut Checker>) -> Result<(), Stop> + 'a;

/// A job's report, and the memory that it left.
#[derive(Debug)]
pub struct Outcome {
    report: Report,
    memory: Memory,
    /// The output files, until they take their names.
    unsaved: Batch,
}

impl Outcome {
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Bytes of global memory, all of which must be within buffers.
    pub fn read(&self, address: u32, bytes: u32) -> Result<Vec<u8>, Error> {
        self.memory.read(address, bytes.into())
    }

    /// The bytes of a job file's buffer by its name, or of a kernel's by `argN`.
    pub fn buffer(&self, name: &str) -> Result<Vec<u8>, Error> {
        let buffer = self.memory.buffers().iter().find(|buffer| buffer.name == name);
        buffer
            .ok_or_else(|| Error::new(format!("there is no buffer `{name}`")))
            .and_then(|buffer| self.read(buffer.base, buffer.size))
    }

    /// The files that the run has written, for a command to commit together with its own.
    #[doc(hidden)]
    pub fn take_unsaved(&mut self) -> Batch {
        std::mem::take(&mut self.unsaved)
    }

    /// The size of the largest buffer that starts at `address`.
    pub(crate) fn size_at(&self, address: u32) -> Option<u32> {
        self.memory.buffers().iter().filter(|buffer| buffer.base == address).map(|buffer| buffer.size).max()
    }
}

impl Job {
    /// Runs every launch, checks the expectations and writes the output files. A kernel that faults is no error: it
    /// ends the job with a finding in the report, and no file but the log is written.
    ///
    /// An output that would overwrite an input or another output is an error before anything runs. After any error,
    /// every file is as it was.
    pub fn run(&self, options: &Options) -> Result<Outcome, Error> {
        self.run_with_progress(options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::run`], calling `monitor` many times a second. If that breaks, the job ends as interrupted.
    pub fn run_with_progress(
        &self,
        options: &Options,
        monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Outcome, Error> {
        let mut outcome = self.run_with_timer(options, monitor, &mut Gpu::run)?;
        outcome.take_unsaved().commit()?;
        Ok(outcome)
    }

    /// As [`Self::run_with_progress`], with `timer` in place of [`Gpu::run`], so that it can attach an observer.
    /// The output files are left to [`Outcome::take_unsaved`].
    #[doc(hidden)]
    pub fn run_with_timer(
        &self,
        options: &Options,
        mut monitor: impl FnMut(Progress) -> ControlFlow<()>,
        timer: &mut Timer,
    ) -> Result<Outcome, Error> {
        self.run_observed(options, &mut monitor, timer, None)
    }

    /// As [`Self::run_with_timer`], showing each instruction to `observer` in either mode.
    #[doc(hidden)]
    pub fn run_observed(
        &self,
        options: &Options,
        monitor: &mut Monitor,
        timer: &mut Timer,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Outcome, Error> {
        self.run_driven(options, monitor, timer, observer, None)
    }

    pub(crate) fn run_driven(
        &self,
        options: &Options,
        monitor: &mut Monitor,
        timer: &mut Timer,
        observer: Option<&mut dyn Observer>,
        driver: Option<&mut Driver>,
    ) -> Result<Outcome, Error> {
        self.file_plan(options).check()?;
        let options = &options.for_job(self)?;
        let timed = self.timed_launches(options)?;
        let plans: Vec<Launch> = self.steps.iter().map(|(step, _)| step.plan(&options.machine)).collect();
        let (mut run, mut memory) = (Run::fitted(options, &plans)?, self.initial_memory()?);
        let mut log = options.log.as_ref().map(|(path, format)| LogWriter::create(path, *format)).transpose()?;
        let mut hooks = Hooks {
            monitor: &mut |progress| monitor(progress),
            timer: &mut |gpu, execution| timer(gpu, execution),
            observers: Vec::new(),
            driver: driver.map(|driver| driver as &mut Driver),
        };
        hooks.observers.extend(observer.map(|observer| observer as &mut dyn Observer));
        hooks.observers.extend(log.as_mut().map(|log| log as &mut dyn Observer));
        let warnings: BTreeSet<_> = self.warnings().cloned().collect();
        run.report.notes.extend(warnings.into_iter().map(|text| Finding::new(Kind::BuildWarning, text)));

        'launches: for (((step, _), mut launch), repeats) in self.steps.iter().zip(plans).zip(timed) {
            for is_timed in repeats {
                run.mode = if is_timed { Mode::Timed } else { Mode::Functional };
                let program = self.load(step, &mut launch, &run.machine, &mut memory)?;
                run.launch(&mut launch, step.has_local_arguments(), (program, step.call()), &mut memory, &mut hooks)?;
                if run.report.verdict() > Verdict::Mismatch {
                    break 'launches;
                }
            }
        }
        let mut outcome = Outcome { report: run.report, memory, unsaved: Batch::default() };
        // A log that leads up to a fault is worth the most.
        log.map(|log| log.finish_into(&mut outcome.unsaved)).transpose()?;
        if outcome.report.verdict() <= Verdict::Mismatch { self.check_and_save(outcome) } else { Ok(outcome) }
    }

    pub(crate) fn initial_memory(&self) -> Result<Memory, Error> {
        let mut memory = Memory::default();
        for buffer in &self.buffers {
            memory.allocate(&buffer.name, buffer.address, buffer.size)?;
            buffer.array.contents.load(buffer.address, &mut memory)?;
        }
        self.dump_program.iter().try_for_each(|program| program.load(&mut memory))?;
        Ok(memory)
    }

    /// Returns the program whose symbols apply.
    pub(crate) fn load<'a>(
        &'a self,
        step: &'a Step,
        launch: &mut Launch,
        machine: &Machine,
        memory: &mut Memory,
    ) -> Result<Option<&'a Program>, Error> {
        match step {
            Step::Call(call) => call.load(launch, self.heap, machine, memory).map(|()| Some(&*call.program)),
            Step::Dump(dump) => {
                launch.kernel = self.kernel_of(step).to_owned();
                dump.load(memory).map(|()| self.dump_program.as_deref())
            }
        }
    }

    fn check_and_save(&self, mut outcome: Outcome) -> Result<Outcome, Error> {
        for expectation in &self.expectations {
            let (comparison, mismatch) = expectation.check(&outcome.memory)?;
            outcome.report.expectations_met += usize::from(comparison.is_met);
            outcome.report.comparisons.push(comparison);
            outcome.report.findings.extend(mismatch);
        }
        for output in &self.outputs {
            outcome.unsaved.write(&output.path, |file| output.write(&outcome.memory, file))?;
        }
        Ok(outcome)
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

/// A machine from its reset on, with the report of what it has run.
pub(crate) struct Run {
    options: Options,
    pub machine: Machine,
    /// That of the next launch.
    mode: Mode,
    threads: usize,
    /// From the first timed launch on.
    gpu: Option<Gpu>,
    pub report: Report,
}

/// What watches a launch.
pub(crate) struct Hooks<'a> {
    pub monitor: &'a mut Monitor<'a>,
    pub timer: &'a mut Timer<'a>,
    pub observers: Vec<&'a mut dyn Observer>,
    pub driver: Option<&'a mut Driver<'a>>,
}

impl Run {
    /// On a machine that is fitted to `launches`.
    fn fitted(options: &Options, launches: &[Launch]) -> Result<Self, Error> {
        let (machine, adaptations) = options.machine.resolve(&greatest_needs(launches))?;
        let mut run = Self::on(options, machine);
        let adaptations = options.machine_note.iter().cloned().chain(adaptations);
        run.report.notes.extend(adaptations.map(|text| Finding::new(Kind::MachineAdapted, text)));
        Ok(run)
    }

    pub fn on(options: &Options, machine: Machine) -> Self {
        let (mode, threads) = (options.mode, options.thread_count());
        Self { options: options.clone(), report: Report::new(mode, &machine), machine, mode, threads, gpu: None }
    }

    pub fn launch(
        &mut self,
        launch: &mut Launch,
        has_local_arguments: bool,
        (program, call): (Option<&Program>, Option<&Call>),
        memory: &mut Memory,
        hooks: &mut Hooks,
    ) -> Result<(), Error> {
        let (report, Hooks { monitor, timer, observers, driver }) = (&mut self.report, hooks);
        let Machine { sms, warps_per_sm, groups_per_sm, revision, .. } = self.machine;
        // A group keeps its slot until its end is collected, when another may already have its warps' places.
        let slots = sms * groups_per_sm.min(2 * (warps_per_sm / launch.warps_per_group));
        prepare_private_memory(launch, slots, memory)?;

        let gpu = (self.mode == Mode::Timed).then(|| self.gpu.get_or_insert_with(|| Gpu::new(&self.machine)));

        let started = Instant::now();
        let max_instructions = self.options.instruction_limit_in(self.mode);
        let settings = Settings { simd: self.options.simd, revision, max_instructions, threads: self.threads };
        let mut monitor = |progress: Progress| monitor(progress);
        let mut checker = self.options.checks.then(|| Checker::new(launch, program, call, memory, revision));
        let mut execution = Execution::new(launch, memory, settings, &mut monitor);
        observers.iter_mut().for_each(|observer| execution.observe(&mut **observer));
        self.options.shuffle.into_iter().for_each(|seed| execution.shuffle(seed));
        let (cycles, result) = if let Some(driver) = driver {
            (None, driver(&mut execution, program, checker.as_mut()))
        } else {
            checker.iter_mut().for_each(|checker| execution.inspect_with(checker));
            match gpu.map(|gpu| timer(gpu, &mut execution)) {
                Some((cycles, result)) => (Some(cycles), result),
                None => (None, execution.run_functional()),
            }
        };
        let host_seconds = started.elapsed().as_secs_f64();
        let (counts, caveats) = (execution.counts(), execution.caveats().collect::<Vec<_>>());

        let printed = printed::read(launch, memory);
        if printed.as_ref().is_some_and(|printed| printed.is_cut_short) {
            let text = format!(
                "`{}` filled the printf buffer of {} MiB, and the rest is lost",
                launch.kernel,
                printed::BUFFER_BYTES >> 20
            );
            report.note(Finding::new(Kind::PrintCutShort, text));
        }
        report.launches.push(LaunchReport {
            number: report.launches.len() + 1,
            printed: printed.as_ref().map(|printed| String::from_utf8_lossy(&printed.text).into_owned()),
            printed_bytes: printed.map(|printed| printed.text).unwrap_or_default(),
            kernel: launch.kernel.clone(),
            groups: launch.groups,
            local_size: launch.local_size,
            lanes: launch.lanes,
            warps_per_group: launch.warps_per_group,
            groups_finished: counts.groups_finished,
            warp_instructions: counts.warp_instructions,
            thread_instructions: counts.thread_instructions,
            cycles,
            cycles_are_estimate: cycles.is_some()
                && caveats.iter().any(|(_, _, caveat)| caveat.kind == CaveatKind::RtlLacks),
            host_seconds,
        });
        let explainer = Explainer { launch, program, memory };
        shape_caveats(launch, has_local_arguments, program, revision)
            .for_each(|text| report.note(explainer.launch_caveat(text)));
        caveats.iter().for_each(|(pc, instruction, caveat)| report.note(explainer.caveat(*pc, instruction, *caveat)));
        let mut fault = result.err().map(|stop| explainer.stop(&stop));
        if let Some(mut checker) = checker {
            fault.iter_mut().for_each(|fault| checker.annotate(fault));
            checker.finish().into_iter().for_each(|finding| report.add_checked(finding));
        }
        report.findings.extend(fault);
        Ok(())
    }
}

/// Where the RTL would go wrong with a launch, whatever its code does.
fn shape_caveats(
    launch: &Launch,
    has_local_arguments: bool,
    program: Option<&Program>,
    revision: Revision,
) -> impl Iterator<Item = &'static str> {
    const UNALIASED_LOCAL_BYTES: u32 = 32 << 10;
    let is_2025 = revision == Revision::Ventus2025;
    let partial = !launch.items_per_group().is_multiple_of(launch.lanes);
    let caveats = [
        (
            is_2025 && partial && !program.is_some_and(|program| program.has_our_start_up),
            "the last warp is partial, and the RTL runs its surplus lanes too",
        ),
        (is_2025 && launch.local_bytes > UNALIASED_LOCAL_BYTES, "the RTL's local memory repeats every 32 KiB"),
        (
            has_local_arguments && launch.group_count() > 1,
            "local buffers lie outside the RTL's local memory, so there all groups share them",
        ),
    ];
    caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text))
}
