//! The probes and benchmark launches: NumPy computed their results, and upstream's Spike counted their instructions.

use std::fs;

use ventus_emu::{Mode, Options, Verdict};
use ventus_exec::Simd;
use ventus_job::{Array, Job, Tolerance};

use crate::support::{project_file, with_simd};

fn check_all(folder: &str, options: &Options, launches: usize) {
    let folder = project_file(folder);
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();
    let rows: Vec<_> = index.lines().skip(1).map(|line| line.split_once('\t').unwrap()).collect();
    assert_eq!(rows.len(), launches);
    for (name, instructions) in rows {
        let mut job = Job::from_dumps(&[folder.join(format!("{name}.metadata"))], None).unwrap();
        job.expect("0x90400000", Array::read(&folder.join(format!("{name}.expected"))).unwrap(), Tolerance::default())
            .unwrap();
        let outcome = job.run(options).unwrap();
        let report = outcome.report();
        assert_eq!((report.verdict(), report.expectations_met), (Verdict::Success, 1), "{name}: {:?}", report.findings);
        assert_eq!(report.launches[0].warp_instructions.to_string(), instructions, "{name}");
    }
}

#[test]
fn probes_in_functional_mode_at_every_level_of_simd() {
    for simd in Simd::available() {
        check_all("tests/data/probes", &with_simd(&Options::default().mode(Mode::Functional), simd), 45);
    }
}

#[test]
fn probes_in_timed_mode() {
    check_all("tests/data/probes", &Options::default(), 45);
}

#[test]
fn benchmarks_in_functional_mode() {
    check_all("tests/data/bench", &Options::default().mode(Mode::Functional), 6);
}

#[test]
fn benchmarks_in_timed_mode() {
    check_all("tests/data/bench", &Options::default(), 6);
}
