//! Runs the long launches in both modes, and prints our time over that of the same kernels as vectorised host code.
//! `VENTUS_BENCH_SIMD=avx2` picks a lower level than the host's best.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use criterion::{Criterion, SamplingMode, Throughput};
use ventus_emu::exec::Simd;
use ventus_emu::launch::{Array, Tolerance};
use ventus_emu::{Job, Mode, Options, Verdict};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main() {
    let mut criterion = Criterion::default().sample_size(10).measurement_time(Duration::from_secs(1));
    criterion = criterion.warm_up_time(Duration::from_millis(200)).configure_from_args();
    let simd = env::var("VENTUS_BENCH_SIMD").map_or_else(
        |_| Simd::default(),
        |name| Simd::available().into_iter().find(|simd| simd.name() == name).expect("this host has no such level"),
    );
    let native = compile_native();
    let folder = Path::new(ROOT).join("tests/data/bench");
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();

    let mut tables = String::new();
    for (label, mode) in [("functional", Mode::Functional), ("timed", Mode::Timed)] {
        let mut ratios = Vec::new();
        for (name, instructions) in index.lines().skip(1).filter_map(|line| line.split_once('\t')) {
            let (stem, instructions) = (folder.join(name), instructions.parse().unwrap());
            let options = Options::default().mode(mode).simd(simd);
            let Some(ours) = best_seconds(&mut criterion, label, &stem, instructions, &options) else { continue };
            let (ratio, rate) = (ours / native_seconds(&native, &stem), instructions as f64 / ours / 1e6);
            tables += &format!("{label:10}  {name:24}  {rate:7.1} M warp instructions/s  {ratio:8.1} x native\n");
            ratios.push(ratio);
        }
        if !ratios.is_empty() {
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            tables += &format!("{label:10}  {:57}{mean:8.1} x native\n\n", format!("geometric mean, {}", simd.name()));
        }
    }
    print!("\n{tables}");
}

/// `None` if the command line's filter leaves the launch out.
fn best_seconds(
    criterion: &mut Criterion,
    label: &str,
    stem: &Path,
    instructions: u64,
    options: &Options,
) -> Option<f64> {
    let mut job = Job::from_dumps(&[stem.with_extension("metadata")], None).unwrap();
    job.expect("0x90400000", Array::read(&stem.with_extension("expected")).unwrap(), Tolerance::default()).unwrap();
    let mut times = Vec::new();
    let mut run_once = || {
        let outcome = job.run(options).unwrap();
        assert_eq!(outcome.report().verdict(), Verdict::Success);
        times.push(outcome.report().launches[0].host_seconds);
        Duration::from_secs_f64(outcome.report().launches[0].host_seconds)
    };
    let mut group = criterion.benchmark_group(label);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(instructions));
    group.bench_function(stem.file_name().unwrap().to_string_lossy(), |bencher| {
        bencher.iter_custom(|runs| (0..runs).map(|_| run_once()).sum());
    });
    group.finish();
    times.into_iter().reduce(f64::min)
}

fn compile_native() -> PathBuf {
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join("native");
    let mut compile = Command::new("cc");
    compile.args(["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno"]);
    compile.arg(Path::new(ROOT).join("benches/native.c")).arg("-o").arg(&binary).arg("-lm");
    assert!(compile.status().expect("the benchmark needs a C compiler").success());
    binary
}

fn native_seconds(binary: &Path, stem: &Path) -> f64 {
    let output = Command::new(binary).arg(stem).output().unwrap();
    assert!(output.status.success(), "the native kernel gave a wrong result");
    String::from_utf8_lossy(&output.stdout).trim().parse().unwrap()
}
