//! Prints what `--check` costs over a plain functional run: in time on the long launches, and in time and memory on a
//! vector sum at two sizes.

use std::process::Command;
use std::{env, fs};

use ventus_emu::{Job, Mode, Options, Verdict};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const RUNS: usize = 3;
const SIZES: [u32; 2] = [1 << 20, 10 << 20];
/// Names the work-items, and whether to check, in a process that runs only that.
const CHILD: &str = "VENTUS_BENCH_CHILD";

fn main() {
    if let Some((items, checks)) = env::var(CHILD).ok().as_deref().and_then(|text| text.split_once(' ')) {
        return run_vector_sum(items.parse().unwrap(), checks.parse().unwrap());
    }
    let index = fs::read_to_string(format!("{ROOT}/tests/data/bench/index.tsv")).unwrap();
    let ratios = index.lines().skip(1).filter_map(|line| line.split('\t').next()).map(|name| {
        let job = Job::from_dumps(&[format!("{ROOT}/tests/data/bench/{name}.metadata")], None).unwrap();
        let ratio = best_seconds(&job, true) / best_seconds(&job, false);
        println!("{name:26} {ratio:5.1} x the time");
        ratio.ln()
    });
    let logarithms: Vec<_> = ratios.collect();
    println!(
        "{:26} {:5.1} x the time",
        "geometric mean",
        (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
    );
    for items in SIZES {
        let [plain, checked] = [false, true].map(|checks| {
            let output =
                Command::new(env::current_exe().unwrap()).env(CHILD, format!("{items} {checks}")).output().unwrap();
            let figures = String::from_utf8(output.stdout).unwrap();
            figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect::<Vec<f64>>()
        });
        let per_byte = (checked[1] - plain[1]) * 1024.0 / f64::from(3 * 4 * items);
        let name = format!("vecadd of {items}");
        println!(
            "{name:26} {:5.1} x the time, and {per_byte:.1} more bytes for each byte touched",
            checked[0] / plain[0]
        );
    }
}

fn best_seconds(job: &Job, checks: bool) -> f64 {
    let seconds = (0..RUNS).map(|_| {
        let outcome = job.run(&Options::default().mode(Mode::Functional).check(checks)).unwrap();
        assert_eq!(outcome.report().verdict(), Verdict::Success);
        outcome.report().launches[0].host_seconds
    });
    seconds.fold(f64::INFINITY, f64::min)
}

/// Prints its seconds, and its peak memory in KiB as Linux counts it.
fn run_vector_sum(items: u32, checks: bool) {
    let buffers = [(); 3].map(|()| format!("zero:{}", 4 * items));
    let job = Job::from_kernel(format!("{ROOT}/examples/vecadd.riscv"), None, &[items], &[256], &buffers).unwrap();
    let seconds = best_seconds(&job, checks);
    let status = fs::read_to_string("/proc/self/status").unwrap();
    println!("{seconds} {}", status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap());
}
