//! The smallest launch as a whole process, and large ones in time and memory.

mod support;

use std::process::Command;

use support::*;
use ventus_emu::{Mode, Options};

const MIB: f64 = (1 << 20) as f64;
/// The third is ten times the second, and the last has 1 GiB in its three buffers.
const SIZES: [u32; 4] = [167_936, 1_679_360, 16_793_600, 89_478_656];

fn main() {
    if !is_child() && is_chosen("start") {
        start_up();
    }
    let columns = ["MiB of buffers", "Seconds", "Time an item, over the row before", "Peak MiB"];
    let mut table = Table::new("Vector sum", columns);
    let modes = [("functional", Mode::Functional, &SIZES[1..]), ("timed", Mode::Timed, &SIZES[..3])];
    for (label, mode, sizes) in modes.into_iter().filter(|(label, ..)| is_chosen(label)) {
        let mut before = f64::NAN;
        for &items in sizes {
            let name = format!("{items} work-items, {label}");
            let [seconds, peak] = in_child(&name, || {
                let [seconds] = best_seconds(&vector_sum(items), [Options::default().mode(mode).threads(1)]);
                [seconds, peak_bytes()]
            });
            let each = seconds / f64::from(items);
            table.row(&name, [12.0 * f64::from(items) / MIB, seconds, each / before, peak / MIB]);
            before = each;
        }
    }
}

fn start_up() {
    let kernel = format!("{ROOT}/examples/vecadd.riscv");
    let launch = |mode| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ventus-emu"));
        command.args(["run", &kernel, "--global", "96", "--local", "96", "--mode", mode]);
        time_process(command.args(["--arg", "zero:384"].repeat(3))).0
    };
    let [nothing, functional, timed] =
        best_of([&|| time_process(&mut Command::new("/bin/true")).0, &|| launch("functional"), &|| launch("timed")]);
    let mut table = Table::new("Whole process", ["Milliseconds", "Over /bin/true"]);
    table.row("functional", [1e3 * functional, functional / nothing]);
    table.row("timed", [1e3 * timed, timed / nothing]);
}
