//! Timed mode: its cycles a second, and its cost beside functional mode and with more SMs.
//! The compiled kernels need clang.

use ventus_emu::Options;

use crate::is_chosen;
use crate::support::*;
use crate::table::Table;
use crate::workloads::workloads;

const ITEMS: u32 = 1 << 15;

pub fn main() {
    let columns = ["M cycles/s", "M warp instructions/s", "Time over functional", "16 SMs over 2"];
    let mut table = Table::new("Launch", columns);
    let dumps = long_launches().into_iter().map(|launch| (launch.name, launch.job));
    let compiled = workloads(ITEMS).into_iter().map(|(name, job)| (name.to_owned(), job));
    let sum = is_chosen("vecadd").then(|| ("vecadd".to_owned(), vector_sum(32 * ITEMS)));
    for (name, job) in dumps.chain(compiled).chain(sum) {
        let [two, sixteen, untimed] =
            best_seconds(&job, [Options::default(), Options::default().set("sms", "16").unwrap(), functional()]);
        let launch = run(&job, &Options::default());
        let (cycles, instructions) = (launch.cycles.unwrap() as f64 / two, launch.warp_instructions as f64 / two);
        table.row(&name, [cycles / 1e6, instructions / 1e6, two / untimed, sixteen / two]);
    }
    table.end_with_means();
}
