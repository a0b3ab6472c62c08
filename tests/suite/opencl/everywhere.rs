//! Runs a small kernel unoptimised and optimised, in both modes and under the checker.

use crate::support::has_compiler;
use crate::support::sandbox::Sandbox;

/// A kernel in which `l` is the local id and `n` is 3. Its body starts on the second line after `head`.
pub fn kernel_with(head: &str, body: &str) -> String {
    format!("{head}\nkernel void k(global uint *out, uint n) {{ uint l = get_local_id(0);\n{body}\n}}\n")
}

/// One group of 64 work-items must leave these words in `out`.
#[track_caller]
pub fn check_everywhere(source: &str, expected: &[u32]) {
    check_launch(source, "--global 64 --local 64", expected);
}

#[track_caller]
pub fn check_launch(source: &str, flags: &str, expected: &[u32]) {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source);
    for level in ["-O0", "-O2"] {
        sandbox.succeeds(&format!("build k.cl {level}"));
        for mode in ["--mode functional --check", "--mode timed"] {
            let arguments = format!("--arg out:out.bin:u32:{} --arg u32:3", expected.len());
            sandbox.succeeds(&format!("run k.riscv {flags} {mode} {arguments}"));
            assert_eq!(sandbox.words("out.bin"), expected, "{level} {mode}:\n{source}");
        }
    }
}
