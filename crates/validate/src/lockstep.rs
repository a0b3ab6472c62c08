//! A reference model whose warps a test bench steps in any order that it likes.

use std::ops::ControlFlow;
use std::path::Path;

use ventus_base::{Error, ErrorKind, files};
use ventus_device::raw::{self, Config, Loaded, StepFailure};
use ventus_device::{Options, Running, Stepped};
use ventus_exec::{Launch, Progress, Warp};
use ventus_job::Job;
use ventus_machine::{MachineSpec, RtlFault};
use ventus_program::{DESCRIPTOR_VALUES, Dump};
use ventus_report::{Finding, Mode};

use crate::chain::chain_of;
use crate::driver_port::DriverPort;

pub struct Lockstep {
    pub port: DriverPort,
    /// The options name the machine for which a job's launches are laid out.
    options: Options,
    /// The launches of a job that are still to come, the last first, each with its repeats.
    queue: Vec<(Dump, u32)>,
    last_fault: Option<Finding>,
}

impl Lockstep {
    pub fn new() -> Result<Self, Error> {
        let options = Options::default();
        // A test bench has its own cores to use, and its hardware is no faster than timed mode.
        let limit = Config::of(&options).instruction_limit_in(Mode::Timed);
        let port = DriverPort::new(&options.clone().mode(Mode::Functional).threads(1).max_instructions(limit))?;
        Ok(Self { port, options, queue: Vec::new(), last_fault: None })
    }

    /// Chooses a preset or a machine file for the launches that follow.
    pub fn use_machine(&mut self, name: &str) -> Result<(), Error> {
        self.options = self.options.clone().machine(name)?;
        // The bench has the hardware, so only the instruction set matters here, and any launch may start.
        raw::set_machine(&mut self.port.device, MachineSpec::of_revision(Config::of(&self.options).revision()));
        Ok(())
    }

    /// Starts a dump, or the first launch of a job file. Memory keeps what it holds.
    pub fn load(&mut self, path: &Path) -> Result<(), Error> {
        let job = if files::extension(path) == "toml" { Job::open(path) } else { Job::from_dumps(&[path], None) };
        self.queue = chain_of(&job?, &self.options)?;
        self.queue.reverse();
        self.next_launch().map(drop)
    }

    /// Finishes this launch, and starts the job's next. Returns whether there was one.
    pub fn next_launch(&mut self) -> Result<bool, Error> {
        self.finish()?;
        let Some((dump, repeats)) = self.queue.last_mut() else { return Ok(false) };
        raw::load_dump(&mut self.port.device, dump)?;
        // The bench may keep more groups resident than a pool that was sized for a machine's slots would hold.
        let launch = Launch { private_slots: None, ..dump.launch.clone() };
        *repeats -= 1;
        self.queue.pop_if(|(_, repeats)| *repeats == 0);
        let program = self.port.program.clone();
        let use_of_2026 = program.as_ref().and_then(|program| program.use_of_2026());
        self.begin(Loaded { launch, program, use_of_2026 })?;
        Ok(true)
    }

    /// Finishes this launch, and starts the one that a driver describes.
    pub fn start(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<(), Error> {
        self.finish()?;
        let loaded = self.port.prepare(descriptor)?;
        self.begin(loaded)
    }

    fn begin(&mut self, mut loaded: Loaded) -> Result<(), Error> {
        let (config, _) = Config::of(&self.options).suited_to(loaded.use_of_2026.as_deref())?;
        if RtlFault::SurplusLanes.affects(config.revision()) {
            // The hardware runs the surplus lanes of a partial warp, so the model must too.
            loaded.launch.local_size = [loaded.launch.lanes * loaded.launch.warps_per_group, 1, 1];
        }
        raw::start_loaded(&mut self.port.device, loaded, None).map(drop)
    }

    fn running(&mut self) -> Result<Running<'_>, Error> {
        self.port.device.running().ok_or_else(|| Error::new("no launch is in progress"))
    }

    pub fn launch(&mut self) -> Result<Launch, Error> {
        Ok(raw::launch(&self.running()?).clone())
    }

    /// Runs one instruction, which may be a prefix.
    pub fn step(&mut self, group: u32, warp: u32) -> Result<Stepped, Error> {
        let mut running = self.running()?;
        let fault = match raw::step(&mut running, group, warp) {
            Ok(stepped) => return Ok(stepped),
            Err(StepFailure::Refused(error)) => return Err(error),
            Err(StepFailure::Stop(stop)) => raw::explain(&mut running, &stop),
        };
        drop(running);
        Err(Error::new(&self.last_fault.insert(fault).message).of_kind(ErrorKind::KernelFault))
    }

    /// The place of the latest fault that [`Self::step`] or [`Self::finish`] has met.
    pub fn last_fault(&self) -> Option<&Finding> {
        self.last_fault.as_ref()
    }

    /// Gives `act` a warp. It returns `None` once the warp's whole group has ended.
    pub fn with_warp<T>(
        &mut self,
        group: u32,
        warp: u32,
        act: impl FnOnce(&mut Warp) -> T,
    ) -> Result<Option<T>, Error> {
        let mut running = self.running()?;
        let id = raw::find_warp(&mut running, group, warp)?;
        Ok(id.map(|id| raw::with_execution(&mut running, |execution| act(execution.warp_mut(id)))))
    }

    /// Runs what is left of a group.
    pub fn finish_group(&mut self, group: u32) -> Result<(), Error> {
        raw::finish_group(&mut self.running()?, group)
    }

    /// Runs what is left of the launch, if there is one. It is over then, even if that fails.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.finish_with_progress(|_| ControlFlow::Continue(()))
    }

    /// As [`Self::finish`], calling `monitor` many times a second. If that breaks, the launch is interrupted.
    pub fn finish_with_progress(&mut self, monitor: impl FnMut(Progress) -> ControlFlow<()>) -> Result<(), Error> {
        let Some(running) = self.port.device.running() else { return Ok(()) };
        let finished = running.monitor(monitor).finish();
        // Nobody reads the rest of the report, so it should not grow.
        self.last_fault = self.port.device.take_report().findings.pop();
        finished.map(drop)
    }
}
