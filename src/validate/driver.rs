//! Runs the launches that a driver sends one by one, on a machine that keeps its state between them.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::device::Device;
use super::log::LogWriter;
use crate::exec::{Launch, Observer};
use crate::launch::{DESCRIPTOR_VALUES, Dump, Program};
use crate::machine::{Machine, Needs};
use crate::output::Batch;
use crate::run::{Hooks, Run};
use crate::timing::Gpu;
use crate::{Error, Kind, LogFormat, Options, Report};

/// Folders for a file of each launch, named `KERNEL_N` as PoCL names them.
#[derive(Debug, Clone, Default)]
pub struct Records {
    pub logs: Option<(PathBuf, LogFormat)>,
    pub dumps: Option<PathBuf>,
}

pub struct Driver {
    pub device: Device,
    options: Options,
    records: Records,
    run: Run,
    /// A launch that stops half-way leaves the timing model of no further use.
    needs_reset: bool,
}

impl Driver {
    pub fn new(options: Options, records: Records) -> Result<Self, Error> {
        let folders = records.logs.iter().map(|(folder, _)| folder).chain(&records.dumps);
        for folder in folders {
            std::fs::create_dir_all(folder).map_err(|cause| Error::in_file(folder, cause))?;
        }
        let run = Run::on(&options, options.machine.base().clone());
        Ok(Self { device: Device::default(), options, records, run, needs_reset: false })
    }

    /// Before it adapts to any launch.
    pub fn machine(options: &Options) -> &Machine {
        options.machine.base()
    }

    /// Of every launch so far.
    pub fn report(&self) -> &Report {
        &self.run.report
    }

    /// Runs a launch to its end. A fault is in the report, and is also the error.
    pub fn launch(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<(), Error> {
        let mut launch = self.device.prepare(descriptor)?;
        let options = self.options.suited_to(self.device.program.as_ref().and_then(Program::use_of_2026))?;
        let (machine, mut adaptations) = options.machine.resolve(&Needs::from(&launch))?;
        adaptations.extend(options.machine_note);
        if machine != self.run.machine || self.needs_reset {
            let earlier = std::mem::replace(&mut self.run, Run::on(&self.options, machine)).report;
            self.run.report = Report { machine: std::mem::take(&mut self.run.report.machine), ..earlier };
        }
        adaptations.into_iter().for_each(|text| self.run.report.note(crate::Finding::new(Kind::MachineAdapted, text)));

        let number = self.report().launches.iter().filter(|earlier| earlier.kernel == launch.kernel).count();
        let name = format!("{}_{number}", launch.kernel.replace(|c: char| !c.is_alphanumeric(), "_"));
        if let Some(folder) = &self.records.dumps {
            self.write_dump(&launch, &folder.join(&name))?;
        }
        let create = |(folder, format): &(PathBuf, _)| LogWriter::create(&folder.join(format!("{name}.log")), *format);
        let mut log = self.records.logs.as_ref().map(create).transpose()?;
        let observers = log.iter_mut().map(|log| log as &mut dyn Observer).collect();
        let hooks =
            &mut Hooks { monitor: &mut |_| ControlFlow::Continue(()), timer: &mut Gpu::run, observers, driver: None };

        let (findings, has_local_arguments) = (self.report().findings.len(), !launch.local_contents.is_empty());
        let Device { memory, program, .. } = &mut self.device;
        self.run.launch(&mut launch, has_local_arguments, (program.as_ref(), None), memory, hooks)?;
        self.needs_reset = self.report().findings.len() > findings;
        log.map(LogWriter::finish).transpose()?;
        self.report().findings.get(findings).map_or(Ok(()), |fault| Err(Error::new(&fault.message)))
    }

    /// It holds every buffer, so it runs by itself.
    fn write_dump(&self, launch: &Launch, stem: &Path) -> Result<(), Error> {
        let (mut dump, memory) = (Dump::new(launch.clone()), &self.device.memory);
        for buffer in memory.buffers().iter().filter(|buffer| buffer.name != crate::launch::PRIVATE_NAME) {
            let held = if buffer.base == launch.private_base { 0 } else { buffer.size };
            dump.push(&buffer.name, buffer.base, buffer.size.into(), &memory.read(buffer.base, held.into())?)?;
        }
        launch.local_contents.iter().try_for_each(|(base, bytes)| dump.push("a local buffer", *base, 0, bytes))?;
        let mut files = Batch::default();
        files.write(&stem.with_extension("metadata"), |file| dump.write_metadata(file))?;
        files.write(&stem.with_extension("data"), |file| dump.write_data(file))?;
        files.commit()
    }
}
