//! Prints the CPU time of a profile of each long launch over that of a plain timed run. A profile's time includes making
//! its JSON report or its page. The three take turns, so that a busy host slows them alike.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::Path;
use std::{env, fs};

use cpu_time::ProcessTime;
use ventus_emu::profile::{Profile, Wishes};
use ventus_emu::{Job, Options};

const ROUNDS: usize = 3;

fn main() {
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/bench");
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();
    for (name, _) in index.lines().skip(1).filter_map(|line| line.split_once('\t')) {
        if !name.contains(&filter) {
            continue;
        }
        let job = Job::from_dumps(&[folder.join(name).with_extension("metadata")], None).unwrap();
        let profile = |timelines: bool| {
            let wishes = Wishes { timelines, ..Wishes::default() };
            let profile = Profile::run(&job, &Options::default(), &wishes, |_| ControlFlow::Continue(())).unwrap();
            black_box(if timelines { profile.page() } else { profile.to_json() });
            profile.report.launches[0].cycles
        };
        let plain = || job.run(&Options::default()).unwrap().report().launches[0].cycles;
        let ways: [&dyn Fn() -> Option<u64>; 3] = [&plain, &|| profile(false), &|| profile(true)];

        let (mut best, mut cycles) = ([f64::MAX; 3], Vec::new());
        for way in (0..ways.len()).cycle().take(ROUNDS * ways.len()) {
            let started = ProcessTime::now();
            cycles.push(ways[way]());
            best[way] = best[way].min(started.elapsed().as_secs_f64());
        }
        assert!(cycles.iter().all(|&count| count == cycles[0]), "profiling changed the cycles");
        let [plain, profile, page] = best;
        println!("{name:24}  run {plain:5.2} s   profile {:.2} x   with --html {:.2} x", profile / plain, page / plain);
    }
}
