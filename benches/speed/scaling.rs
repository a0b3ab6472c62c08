//! The smallest launch as a whole process, and large ones in time and memory.

use std::process::Command;

use ventus_emu::{Mode, Options};

use crate::child::{Task, peak_bytes};
use crate::support::*;
use crate::table::Table;

const MIB: f64 = (1 << 20) as f64;
/// Each is ten times the one before, but the last, which has 1 GiB in its three buffers.
const SIZES: [u32; 4] = [167_936, 1_679_360, 16_793_600, 89_478_656];

pub fn main() {
    let columns = ["MiB of buffers", "Seconds", "Time an item, over the row before", "Peak MiB"];
    let mut table = Table::new("Vector sum", columns);
    for (label, is_timed, sizes) in [("functional", false, &SIZES[1..]), ("timed", true, &SIZES[..3])] {
        let mut before = f64::NAN;
        for &items in sizes {
            let [seconds, peak] = Task::Sum(Sum { items, is_timed, is_checked: false }).measure();
            let (name, each) = (format!("{items} work-items, {label}"), seconds / f64::from(items));
            table.row(&name, [12.0 * f64::from(items) / MIB, seconds, each / before, peak / MIB]);
            before = each;
        }
    }
}

pub fn start_up() {
    let kernel = format!("{ROOT}/examples/vecadd.riscv");
    let launch = |mode| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ventus-emu"));
        command.args(["run", &kernel, "--global", "64", "--local", "64", "--mode", mode]);
        time_process(command.args(["--arg", "zero:256"].repeat(3))).0
    };
    let [nothing, functional, timed] =
        best_of([&|| time_process(&mut Command::new("/bin/true")).0, &|| launch("functional"), &|| launch("timed")]);
    let mut table = Table::new("Whole process", ["Milliseconds", "Over /bin/true"]);
    table.row("functional", [1e3 * functional, functional / nothing]);
    table.row("timed", [1e3 * timed, timed / nothing]);
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Sum {
    pub items: u32,
    pub is_timed: bool,
    pub is_checked: bool,
}

impl Sum {
    pub fn seconds_and_peak_bytes(&self) -> [f64; 2] {
        let mode = if self.is_timed { Mode::Timed } else { Mode::Functional };
        let options = Options::default().mode(mode).threads(1).check(self.is_checked);
        let [seconds] = best_seconds(&vector_sum(self.items), [options]);
        [seconds, peak_bytes()]
    }
}
