//! Compiled OpenCL kernels in functional mode: what the JIT brings, and what a second thread does. It needs clang.

use std::thread;

use ventus_exec::{Jit, Simd};
use ventus_job::Job;

use crate::is_chosen;
use crate::support::*;
use crate::table::Table;
use crate::workloads::workloads;

const ITEMS: u32 = 1 << 22;

pub fn main() {
    let columns =
        ["M warp instructions/s", "Speed-up from the JIT", "From a second thread", "From running two at once"];
    let mut table = Table::new("Kernel", columns);
    let sum = is_chosen("vecadd").then(|| ("vecadd", vector_sum(4 * ITEMS)));
    for (name, job) in workloads(ITEMS).into_iter().chain(sum) {
        let seconds = |options| run(&job, &options).host_seconds;
        let [one, interpreted, two, apart] = best_of([
            &|| seconds(functional()),
            &|| seconds(functional_with(Simd::default().with_jit(Jit::Never))),
            &|| seconds(functional().threads(2)),
            &|| two_at_once(&job),
        ]);
        let rate = run(&job, &functional()).warp_instructions as f64 / one / 1e6;
        table.row(name, [rate, interpreted / one, one / two, 2.0 * one / apart]);
    }
    table.end_with_means();
}

/// Two whole runs that share nothing show the most that this host can give.
fn two_at_once(job: &Job) -> f64 {
    let seconds = || run(job, &functional()).host_seconds;
    thread::scope(|scope| {
        let other = scope.spawn(seconds);
        seconds().max(other.join().unwrap())
    })
}
