//! The kernels of `tests/data/opencl/pocl` give the words that PoCL gave for them.

use std::fs;

use crate::support::sandbox::Sandbox;
use crate::support::{MODES, has_compiler, project_file};

#[test]
fn each_feature_gives_what_pocl_gave() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.copy_folder(&project_file("tests/data/opencl/pocl"), "");
    let source = fs::read_to_string(sandbox.path("features.cl")).unwrap();
    let kernels: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split(')').next()).collect();
    assert!(!kernels.is_empty());
    for (level, machine) in [("-O0", ""), ("-O2", ""), ("-O2", super::BEYOND_RTL)] {
        sandbox.succeeds(&format!("build features.cl -cl-std=CL3.0 {level} {machine}"));
        for kernel in &kernels {
            for mode in MODES {
                let launch = format!("--kernel {kernel} --global 128 --local 64 --arg zero:4096 --mode {mode}");
                let report = sandbox.report(&format!("features.riscv {machine} {launch} --expect out={kernel}.npy"), 0);
                assert_eq!(report["expectations_met"], 1);
            }
        }
    }
}
