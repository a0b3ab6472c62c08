//! The emulated GPU of this process, which all contexts share.

mod clock;
mod launch;
pub mod limits;
mod profiler;
mod reports;

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard};

use ventus_application::{Channel, Settings};
use ventus_base::Error;
use ventus_device::raw::{Choice, Config};
use ventus_device::{Device, environment};
use ventus_machine::{Machine, MachineSpec, Revision};

use clock::Clock;
pub use launch::Planned;
use profiler::Profiler;
use reports::Reports;

use crate::boundary::{locked, tell_error};

static GPU: LazyLock<Option<Gpu>> =
    LazyLock::new(|| Gpu::from_environment().inspect_err(|error| tell_error(&error.to_string())).ok());

pub struct Gpu {
    device: Mutex<Device>,
    config: Config,
    /// The launches to save as jobs, and the folder for those.
    capture: Option<(Choice, PathBuf)>,
    /// These follow the program's own options in every build.
    pub build_options: String,
    /// Each buffer is followed by this many bytes, which kernels may use.
    pub padding: usize,
    profiler: Profiler,
    pub clock: Clock,
    pub reports: Reports,
}

impl Gpu {
    fn from_environment() -> Result<Self, Error> {
        let channel = Channel::from_environment()?;
        let settings = channel.as_ref().map_or_else(Settings::default, |channel| channel.settings.clone());
        let options = settings.apply(environment::options()?)?;
        let config = Config::of(&options).clone();
        Ok(Self {
            device: Mutex::new(Device::new(&options)?),
            clock: Clock::new(config.mode, config.machine.base()),
            reports: Reports::new(channel, config.machine.base())?,
            capture: settings.capture.map(|(list, folder)| list.parse().map(|choice| (choice, folder))).transpose()?,
            profiler: Profiler::new(settings.profiling),
            build_options: settings.build_options,
            padding: settings.padding as usize,
            config,
        })
    }

    /// If it cannot, the user has been told why, and the platform is not listed.
    pub fn can_start() -> bool {
        GPU.is_some()
    }

    pub fn get() -> &'static Self {
        GPU.as_ref().expect("a program that has a handle has been given the platform")
    }

    /// No callback may be called and no object dropped while this is held, since either may need the device.
    pub fn device(&self) -> MutexGuard<'_, Device> {
        locked(&self.device)
    }

    pub fn spec(&self) -> &MachineSpec {
        &self.config.machine
    }

    pub fn machine(&self) -> &Machine {
        self.spec().base()
    }

    pub fn revision_name(&self) -> &'static str {
        match self.machine().revision {
            Revision::Ventus2025 => "ventus-2025",
            Revision::Ventus2026 => "ventus-2026",
        }
    }
}
