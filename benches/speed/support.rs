//! What the benchmarks share. The things that a row compares take turns, so that a busy host slows them alike.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use ventus_device::raw::Config;
use ventus_emu::{LaunchReport, Mode, Options, Verdict};
use ventus_exec::Simd;
use ventus_job::{Array, Job, Tolerance};

use crate::is_chosen;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const FEWEST_ROUNDS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(3);

/// One of the long launches in `tests/data/bench`.
pub struct LongLaunch {
    pub name: String,
    pub stem: PathBuf,
    /// It checks its result.
    pub job: Job,
}

pub fn long_launches() -> Vec<LongLaunch> {
    let folder = Path::new(ROOT).join("tests/data/bench");
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();
    let open = |file: &str| {
        let stem = folder.join(file);
        let mut job = Job::from_dumps(&[stem.with_extension("metadata")], None).unwrap();
        job.expect("0x90400000", Array::read(&stem.with_extension("expected")).unwrap(), Tolerance::default()).unwrap();
        LongLaunch { name: file.split('_').next().unwrap().to_owned(), stem, job }
    };
    index.lines().skip(1).filter_map(|line| line.split('\t').next()).filter(|file| is_chosen(file)).map(open).collect()
}

pub fn functional() -> Options {
    Options::default().mode(Mode::Functional).threads(1)
}

pub fn functional_with(simd: Simd) -> Options {
    Config { simd, ..Config::of(&functional()).clone() }.into()
}

pub fn run(job: &Job, options: &Options) -> LaunchReport {
    let outcome = job.run(options).unwrap();
    assert_eq!(outcome.report().verdict(), Verdict::Success);
    outcome.report().launches[0].clone()
}

/// The least that each way returns.
pub fn best_of<const N: usize>(ways: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let (mut best, started) = ([f64::INFINITY; N], Instant::now());
    for _ in (0..).take_while(|&round| round < FEWEST_ROUNDS || started.elapsed() < PATIENCE) {
        best.iter_mut().zip(ways).for_each(|(best, way)| *best = best.min(way()));
    }
    best
}

pub fn best_seconds<const N: usize>(job: &Job, options: [Options; N]) -> [f64; N] {
    let ways = options.map(|options| move || run(job, &options).host_seconds);
    best_of(ways.each_ref().map(|way| way as _))
}

/// The time from starting a process to its end, and what it printed.
pub fn time_process(command: &mut Command) -> (f64, String) {
    let started = Instant::now();
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let seconds = started.elapsed().as_secs_f64();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    (seconds, String::from_utf8(output.stdout).unwrap())
}

/// `examples/vecadd.riscv` on two ramps.
pub fn vector_sum(items: u32) -> Job {
    let buffer = |name, fill| format!("[[buffer]]\nname = '{name}'\ntype = 'f32'\ncount = {items}\n{fill}\n");
    let buffers = [buffer("a", "step = 1"), buffer("b", "step = 2"), buffer("sum", "")].concat();
    let launch = format!("[[launch]]\nglobal = [{items}]\nlocal = [256]\nargs = ['a', 'b', 'sum']");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("vector_sum.toml");
    fs::write(&path, format!("format = 1\nprogram = '{ROOT}/examples/vecadd.riscv'\n{buffers}{launch}")).unwrap();
    Job::open(path).unwrap()
}
