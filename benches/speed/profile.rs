//! The CPU time of a profile of each long launch over that of a plain timed run. A profile's time includes making its
//! JSON report or its page.

use std::hint::black_box;
use std::ops::ControlFlow;

use cpu_time::ProcessTime;
use ventus_emu::Options;
use ventus_profile::{Profile, Wishes};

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
            let wishes = Wishes { timelines, ..Wishes::default() };
            let profile = Profile::run(&job, &Options::default(), &wishes, |_| ControlFlow::Continue(())).unwrap();
            black_box(if timelines { profile.page() } else { profile.to_json() });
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
