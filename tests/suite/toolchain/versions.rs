//! Every version of clang that is accepted gives the same results, and the others are refused.

use std::process::Command;

use crate::support::has_compiler;
use crate::support::sandbox::{Ran, Sandbox, assert_has};

/// Kernels that call kernels are what the versions write most differently.
const NESTED_KERNELS: &str = "#pragma OPENCL EXTENSION cl_khr_subgroup_ballot : enable
    typedef struct { uint scale, bias; } Line;
    __attribute__((reqd_work_group_size(4, 1, 1)))
    kernel void inner(global uint *out, Line line) { out[get_global_id(0)] = line.scale * get_global_id(0) + line.bias; }
    kernel void k(global uint *out) {
        local float shared[4];
        uint id = get_local_id(0);
        shared[id] = fmax(convert_float_rtz(id), 1.0f);
        barrier(CLK_LOCAL_MEM_FENCE);
        inner(out, (Line){10, convert_uint_sat(shared[3 - id] * (double)popcount(3 | id))});
    }";
/// The versions also differ in what makes them declare the functions for images.
const BESIDE_IMAGES: &str = "kernel void other(write_only image3d_t v) { write_imagei(v, (int4)0, (int4)0); }
    kernel void k(global uint *out) { *out = 1; }";

#[test]
fn each_installed_version_builds_the_examples_to_their_expected_results() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", NESTED_KERNELS).write("images.cl", BESIDE_IMAGES);
    let versions = (18..=22).map(|version| format!("clang-{version}"));
    for clang in versions.filter(|clang| Command::new(clang).arg("--version").output().is_ok()) {
        let run = |arguments: &str| {
            let mut command = sandbox.command(&format!("run {arguments} --mode functional"));
            let ran = Ran::from(command.env("VENTUS_EMU_CLANG", &clang).output().unwrap());
            assert!(ran.status == 0 && !ran.stderr.contains("warning"), "{clang}, {arguments}: {ran:?}");
            ran.stdout
        };
        for job in ["conv", "gemm", "softmax", "sum4"] {
            assert_has(&run(&format!("{job}.toml")), &["as expected"]);
        }
        run("images.cl --kernel k --global 1 --arg zero:4");
        for level in ["-O0", "-O2"] {
            run(&format!("k.cl {level} -Werror --kernel k --global 4 --arg out:out.bin:u32:4"));
            assert_eq!(sandbox.words("out.bin"), [6, 14, 22, 32], "{clang} {level}");
        }
    }
}

#[cfg(unix)]
#[test]
fn an_untested_version_is_refused_with_the_command_that_installs_a_good_one() {
    use std::os::unix::fs::PermissionsExt;

    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    for (index, (variable, banner, source, fragment)) in [
        ("VENTUS_EMU_CLANG", "Debian clang version 17.0.6", "saxpy.cl", "is version 17"),
        ("VENTUS_EMU_CLANG", "clang version 23.0.0git", "saxpy.cl", "is version 23"),
        ("VENTUS_EMU_CLANG", "Apple clang version 21.0.0", "saxpy.cl", "lacks RISC-V"),
        ("VENTUS_EMU_CLANG", "gcc (GCC) 14.2.0", "saxpy.cl", "does not say which version"),
        ("VENTUS_EMU_CLANG", "clang version 13.0.1", "vecadd.s", "is version 13"),
        ("VENTUS_EMU_LLD", "LLD 13.0.1 (compatible with GNU linkers)", "saxpy.cl", "is version 13"),
    ]
    .into_iter()
    .enumerate()
    {
        let tool = format!("tool{index}");
        sandbox.write(&tool, format!("#!/bin/sh\necho '{banner}'"));
        std::fs::set_permissions(sandbox.path(&tool), std::fs::Permissions::from_mode(0o755)).unwrap();
        let ran =
            Ran::from(sandbox.command(&format!("build {source}")).env(variable, sandbox.path(&tool)).output().unwrap());
        assert_eq!((ran.status, ran.stderr.lines().count()), (2, 1), "{ran:?}");
        assert_has(&ran.stderr, &[fragment, "sudo apt install", "conda-forge"]);
    }
}
