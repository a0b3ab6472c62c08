//! The long launches in functional mode, against the same kernels as vectorised host code, and against Spike.
//! `VENTUS_BENCH_SPIKE` names a command that runs a dump on Spike, given its path without the extension.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use ventus_exec::{Jit, Simd};

use crate::support::*;
use crate::table::Table;

pub fn main() {
    let level = |name: &str| Simd::available().into_iter().find(|simd| simd.name() == name);
    let (best, native) = (Simd::default(), compile_native("native"));
    let avx2 = level("avx2").map(|simd| (simd, compile_native("x86-64-v3")));
    let over_native = format!("Over native, {}", best.name());
    let columns =
        ["M warp instructions/s", &over_native, "Over native, avx2", "Over native, without the JIT", "Spike over us"];
    let mut table = Table::new("Launch", columns);
    for LongLaunch { name, stem, job } in long_launches() {
        let ours = |simd| run(&job, &functional_with(simd)).host_seconds;
        let host = |binary: &Path| time_process(Command::new(binary).arg(&stem)).1.trim().parse().unwrap();
        let [compiled, interpreted, native, compiled_for_avx2, native_for_avx2] = best_of([
            &|| ours(best),
            &|| ours(best.with_jit(Jit::Never)),
            &|| host(&native),
            &|| avx2.as_ref().map_or(f64::NAN, |(simd, _)| ours(*simd)),
            &|| avx2.as_ref().map_or(f64::NAN, |(_, binary)| host(binary)),
        ]);
        let rate = run(&job, &functional()).warp_instructions as f64 / compiled / 1e6;
        let ratios = [compiled / native, compiled_for_avx2 / native_for_avx2, interpreted / native];
        table.row(&name, [rate, ratios[0], ratios[1], ratios[2], spike_over_us(&stem)]);
    }
    table.end_with_means();
}

fn compile_native(architecture: &str) -> PathBuf {
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join(architecture);
    let mut compile = Command::new("cc");
    compile.args(["-O3", &format!("-march={architecture}"), "-ffp-contract=off", "-fno-math-errno"]);
    time_process(compile.arg(Path::new(ROOT).join("benches/native.c")).arg("-o").arg(&binary).arg("-lm"));
    binary
}

/// Both as whole processes.
fn spike_over_us(stem: &Path) -> f64 {
    let Some(spike) = env::var_os("VENTUS_BENCH_SPIKE") else { return f64::NAN };
    let [ours] = best_of([&|| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ventus-emu"));
        command.arg("run").arg(stem.with_extension("metadata")).args(["--mode", "functional", "--threads", "1"]);
        time_process(&mut command).0
    }]);
    time_process(Command::new(spike).arg(stem)).0 / ours
}
