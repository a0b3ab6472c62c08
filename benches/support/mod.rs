//! What the benchmarks share. Each prints ratios of times that it took in turns, so that a busy host slows both alike.
#![allow(dead_code)]

pub mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use ventus_emu::launch::{Array, Tolerance};
use ventus_emu::{Job, LaunchReport, Mode, Options, Verdict};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const FEWEST_ROUNDS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(2);

/// Whether the command line names it, or names nothing.
pub fn is_chosen(name: &str) -> bool {
    let filters: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}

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

/// Of this process, as Linux counts it.
pub fn peak_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    1024.0 * status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap()
}

/// Runs `measure` in a process of its own, whose peak memory is then its own. `main` must come here again, and do
/// nothing slow on the way while [`is_child`].
pub fn in_child<const N: usize>(name: &str, measure: impl FnOnce() -> [f64; N]) -> [f64; N] {
    match env::var(CHILD) {
        Ok(wanted) if wanted == name => {
            println!("{}", measure().map(|figure| figure.to_string()).join(" "));
            std::process::exit(0)
        }
        Ok(_) => [f64::NAN; N],
        Err(_) => {
            let (_, printed) = time_process(Command::new(env::current_exe().unwrap()).env(CHILD, name));
            let mut figures = printed.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap());
            [(); N].map(|()| figures.next().unwrap())
        }
    }
}

pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

const CHILD: &str = "VENTUS_BENCH_CHILD";

/// `examples/vecadd.riscv` on two ramps.
pub fn vector_sum(items: u32) -> Job {
    let buffer = |name, fill| format!("[[buffer]]\nname = '{name}'\ntype = 'f32'\ncount = {items}\n{fill}\n");
    let buffers = [buffer("a", "step = 1"), buffer("b", "step = 2"), buffer("sum", "")].concat();
    let launch = format!("[[launch]]\nglobal = [{items}]\nlocal = [256]\nargs = ['a', 'b', 'sum']");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("vector_sum.toml");
    fs::write(&path, format!("format = 1\nprogram = '{ROOT}/examples/vecadd.riscv'\n{buffers}{launch}")).unwrap();
    Job::open(path).unwrap()
}

/// Prints rows as they come, in Markdown. A figure that was not measured is NaN, and shows as a dash.
pub struct Table<const N: usize> {
    rows: Vec<[f64; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(title: &str, columns: [&str; N]) -> Self {
        println!("\n| {title} | {} |\n|{}", columns.join(" | "), "---|".repeat(N + 1));
        Self { rows: Vec::new() }
    }

    pub fn row(&mut self, name: &str, figures: [f64; N]) {
        let three_digits = |figure: f64| match figure {
            _ if figure.is_nan() => "-".to_owned(),
            _ => format!("{figure:.*}", 2usize.saturating_sub(figure.log10().max(0.0) as usize)),
        };
        println!("| {name} | {} |", figures.map(three_digits).join(" | "));
        self.rows.push(figures);
    }

    pub fn end_with_means(mut self) {
        let mean =
            |column: usize| (self.rows.iter().map(|row| row[column].ln()).sum::<f64>() / self.rows.len() as f64).exp();
        self.row("Geometric mean", std::array::from_fn(mean));
    }
}
