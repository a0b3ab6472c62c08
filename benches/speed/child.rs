//! Measures one task in a process of its own, whose memory is then that of the task alone.

use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::lasting::ManyLaunches;
use crate::scaling::Sum;
use crate::support::time_process;

const VARIABLE: &str = "VENTUS_BENCH_CHILD";

#[derive(Serialize, Deserialize)]
pub enum Task {
    Sum(Sum),
    ManyLaunches(ManyLaunches),
}

impl Task {
    pub fn measure<const N: usize>(&self) -> [f64; N] {
        let mut child = Command::new(env::current_exe().unwrap());
        let (_, answer) = time_process(child.env(VARIABLE, serde_json::to_string(self).unwrap()));
        serde_json::from_str::<Vec<f64>>(&answer).unwrap().try_into().unwrap()
    }

    /// The task of this process, if it is a child.
    pub fn own() -> Option<Self> {
        serde_json::from_str(&env::var(VARIABLE).ok()?).ok()
    }

    pub fn answer(&self) {
        match self {
            Self::Sum(sum) => println!("{:?}", sum.seconds_and_peak_bytes()),
            Self::ManyLaunches(launches) => println!("{:?}", launches.figures()),
        }
    }
}

/// The most memory that this process has held, as Linux counts it.
pub fn peak_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    1024.0 * status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap()
}
