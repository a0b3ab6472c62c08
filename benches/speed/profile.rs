//! The CPU time of a profile of each long launch over that of a plain timed run. A profile's time includes making its
//! JSON report or its page.

use std::hint::black_box;
use std::io;
use std::ops::ControlFlow;

use cpu_time::ProcessTime;
use ventus_emu::Options;
use ventus_profile::{JsonEncoder, ProfileOptions, Profiler};

use crate::support::*;
use crate::table::Table;

pub fn main() {
    let mut table = Table::new("Launch", ["`profile`", "With `--html`"]);
    for LongLaunch { name, job, .. } in long_launches() {
        let cycles = run(&job, &Options::default()).cycles;
        let cpu_seconds = |way: &dyn Fn() -> Option<u64>| {
            let started = ProcessTime::now();
            assert_eq!(way(), cycles, "profiling changed the cycles");
            started.elapsed().as_secs_f64()
        };
        let profile = |timelines: bool| {
            let options = ProfileOptions { timelines, ..ProfileOptions::default() };
            let mut profiler = Profiler::start(&job, &Options::default(), &options).unwrap();
            let mut json = JsonEncoder::begin(profiler.report(), &mut io::sink()).unwrap();
            while let Some(launch) = profiler.next_launch(|_| ControlFlow::Continue(())).unwrap() {
                if !timelines {
                    json.add_launch(&launch, &mut io::sink()).unwrap();
                }
            }
            let profile = profiler.finish().unwrap();
            if timelines {
                black_box(profile.page());
            }
            profile.report.launches[0].cycles
        };
        let [plain, report, page] = best_of([
            &|| cpu_seconds(&|| run(&job, &Options::default()).cycles),
            &|| cpu_seconds(&|| profile(false)),
            &|| cpu_seconds(&|| profile(true)),
        ]);
        table.row(&name, [report / plain, page / plain]);
    }
    table.end_with_means();
}
