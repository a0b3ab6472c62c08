//! Runs the launches that a driver sends one by one, and writes a log and a dump of each if it is asked to.

use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_base::output::{Batch, Content, Plan};
use ventus_device::{Options, raw};
use ventus_exec::{Launch, Memory};
use ventus_log::LogWriter;
use ventus_program::{DESCRIPTOR_VALUES, Dump};
use ventus_report::{LogFormat, Report};

use crate::driver_port::DriverPort;

/// Folders for a file of each launch, named `KERNEL_N` as PoCL names them.
#[derive(Debug, Clone, Default)]
pub struct Records {
    pub logs: Option<(PathBuf, LogFormat)>,
    pub dumps: Option<PathBuf>,
}

impl Records {
    /// Refuses a launch whose files could not all be written.
    fn check(&self, name: &str) -> Result<(), Error> {
        let mut plan = Plan::default();
        if let Some((folder, _)) = &self.logs {
            plan.write(&folder.join(name).with_extension("log"), Content::Log);
        }
        if let Some(folder) = &self.dumps {
            for ending in ["metadata", "data"] {
                plan.write(&folder.join(name).with_extension(ending), Content::Dump);
            }
        }
        plan.check()
    }
}

pub struct Driver {
    pub port: DriverPort,
    records: Records,
}

impl Driver {
    pub fn new(options: &Options, records: Records) -> Result<Self, Error> {
        for folder in records.logs.iter().map(|(folder, _)| folder).chain(&records.dumps) {
            std::fs::create_dir_all(folder).map_err(|cause| Error::in_file(folder, cause))?;
        }
        Ok(Self { port: DriverPort::new(options)?, records })
    }

    /// The report of the launches since this was last asked.
    pub fn take_report(&mut self) -> Report {
        self.port.device.take_report()
    }

    /// Runs a launch to its end. A fault is in the report, and is also the error. `number_of` gives the N for the files
    /// of a kernel's next launch.
    pub fn launch(
        &mut self,
        descriptor: &[u64; DESCRIPTOR_VALUES],
        number_of: impl FnOnce(&str) -> usize,
    ) -> Result<(), Error> {
        let loaded = self.port.prepare(descriptor)?;
        let kernel = loaded.launch.kernel.replace(|c: char| !c.is_alphanumeric(), "_");
        let name = format!("{kernel}_{}", number_of(&kernel));
        self.records.check(&name)?;
        if let Some(folder) = &self.records.dumps {
            write_dump(&loaded.launch, raw::memory(&self.port.device), &folder.join(&name))?;
        }
        let Some((folder, format)) = &self.records.logs else {
            return raw::start_loaded(&mut self.port.device, loaded, None)?.finish().map(drop);
        };
        let mut log = LogWriter::create(&folder.join(format!("{name}.log")), *format)?;
        let ended = raw::observe(raw::start_loaded(&mut self.port.device, loaded, None)?, &mut log).finish();
        // A log that leads up to a fault is worth the most.
        log.finish()?;
        ended.map(drop)
    }
}

/// The dump holds every buffer, so it runs by itself.
fn write_dump(launch: &Launch, memory: &Memory, stem: &Path) -> Result<(), Error> {
    let mut dump = Dump::new(launch.clone());
    for buffer in memory.buffers().all() {
        let held = if buffer.base == launch.private_base { 0 } else { buffer.size };
        dump.push(buffer.role, &buffer.name, buffer.base, buffer.size.into(), &memory.read(buffer.base, held.into())?)?;
    }
    for (base, bytes) in &launch.local_contents {
        dump.push(ventus_exec::Role::Data, "a local buffer", *base, 0, bytes)?;
    }
    let mut files = Batch::default();
    files.write(&stem.with_extension("metadata"), |file| dump.write_metadata(file))?;
    files.write(&stem.with_extension("data"), |file| dump.write_data(file))?;
    files.commit()
}
