//! Timed mode: its cycles a second, and its cost beside the RTL, beside functional mode, and with more SMs.
//! `VENTUS_BENCH_RTL` names a command that prints the RTL's cycles a second, given a dump's path without the extension
//! and a number of cycles to run. The compiled kernels need clang.

mod support;

use std::env;
use std::path::Path;
use std::process::Command;

use support::*;
use ventus_emu::Options;

const ITEMS: u32 = 1 << 15;
const RTL_CYCLES: u32 = 20_000;

fn main() {
    let columns =
        ["M cycles/s", "M warp instructions/s", "Speed over the RTL's", "Time over functional", "16 SMs over 2"];
    let mut table = Table::new("Launch", columns);
    let dumps = long_launches().into_iter().map(|launch| (launch.name, launch.job, Some(launch.stem)));
    let compiled = workloads::workloads(ITEMS).into_iter().map(|(name, job)| (name.to_owned(), job, None));
    for (name, job, stem) in dumps.chain(compiled) {
        let [two, sixteen, untimed] =
            best_seconds(&job, [Options::default(), Options::default().set("sms", "16").unwrap(), functional()]);
        let launch = run(&job, &Options::default());
        let (cycles, instructions) = (launch.cycles.unwrap() as f64 / two, launch.warp_instructions as f64 / two);
        let rtl = stem.and_then(|stem| rtl_cycles_a_second(&stem)).unwrap_or(f64::NAN);
        table.row(&name, [cycles / 1e6, instructions / 1e6, cycles / rtl, two / untimed, sixteen / two]);
    }
    table.end_with_means();
}

fn rtl_cycles_a_second(stem: &Path) -> Option<f64> {
    let (_, printed) =
        time_process(Command::new(env::var_os("VENTUS_BENCH_RTL")?).arg(stem).arg(RTL_CYCLES.to_string()));
    Some(printed.trim().parse().unwrap())
}
