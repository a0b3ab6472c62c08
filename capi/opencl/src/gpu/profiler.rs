//! Profiles timed launches for `exec`, and chooses those that its page may explain.

use std::collections::HashMap;
use std::sync::Mutex;

use ventus_application::{Profiled, Profiling, Record};
use ventus_base::Error;
use ventus_device::Running;
use ventus_profile::RecordedLaunch;
use ventus_report::LaunchReport;

use crate::boundary::locked;

pub struct Profiler {
    profiling: Profiling,
    /// For each kernel, the cycles of the last launch that was recorded in full.
    shown_cycles: Mutex<HashMap<String, u64>>,
}

impl Profiler {
    pub fn new(profiling: Profiling) -> Self {
        Self { profiling, shown_cycles: Mutex::default() }
    }

    /// Runs the launch to its end, if it is to be profiled.
    pub fn run(&self, running: &mut Running) -> Result<Option<RecordedLaunch>, Error> {
        match self.profiling {
            Profiling::Nothing => Ok(None),
            wanted => RecordedLaunch::run(running, wanted == Profiling::Pages),
        }
    }

    /// A full record is large, so a launch gets one only if it is a tenth longer than its kernel's last that did.
    pub fn record(&self, recorded: RecordedLaunch, launch: LaunchReport) -> Record {
        let (number, kernel, cycles) = (launch.number, launch.kernel.clone(), launch.cycles.unwrap_or(0));
        let mut shown_cycles = locked(&self.shown_cycles);
        let is_longer = shown_cycles.get(&kernel).is_none_or(|shown| cycles > shown + shown / 10);
        if is_longer {
            shown_cycles.insert(kernel.clone(), cycles);
        }
        let (sums, detail) = recorded.explain(launch, is_longer && self.profiling == Profiling::Pages);
        Record::Profile(Box::new(Profiled { number, kernel, cycles, sums, detail }))
    }
}
