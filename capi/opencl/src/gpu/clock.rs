//! The time that event profiling shows, in nanoseconds.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use ventus_machine::Machine;
use ventus_report::Mode;

/// Some programs take a time of 0 to mean that there is none.
const FIRST_TIME: u64 = 1000;

pub enum Clock {
    /// It stands still except while a command runs.
    Simulated { now: AtomicU64, megahertz: u64 },
    /// Functional mode has no cycles, so it shows the host's time.
    Host(Instant),
}

impl Clock {
    pub fn new(mode: Mode, machine: &Machine) -> Self {
        match mode {
            Mode::Functional => Self::Host(Instant::now()),
            _ => Self::Simulated { now: AtomicU64::new(FIRST_TIME), megahertz: machine.clock_mhz.into() },
        }
    }

    pub fn now(&self) -> u64 {
        match self {
            Self::Simulated { now, .. } => now.load(Ordering::SeqCst),
            Self::Host(start) => FIRST_TIME + start.elapsed().as_nanos() as u64,
        }
    }

    /// At least a nanosecond passes, since programs divide by the time that a command took.
    pub fn pass(&self, cycles: u64) {
        if let Self::Simulated { now, megahertz } = self {
            now.fetch_add(((cycles * 1000 + megahertz / 2) / megahertz).max(1), Ordering::SeqCst);
        }
    }
}
