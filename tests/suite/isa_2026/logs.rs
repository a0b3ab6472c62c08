//! Logs of the new instructions, and `diff` on them.

use crate::diff::{agrees_in_full, diff, message};
use crate::support::kernel::{Kernel, load_rows};
use crate::support::sandbox::{Sandbox, assert_has};

const MACHINE: &str = "--machine ventus-2026";
const FORMATS: [&str; 2] = ["spike", "rtl"];

#[test]
fn random_launches_of_them_all_are_clean_and_agree_with_their_logs() {
    let sandbox = Sandbox::new();
    for (seed, options) in [(1, "--warps 2"), (2, "--instructions 200"), (3, "--instructions 200 --set lanes=8")] {
        sandbox.succeeds(&format!("testgen --seed {seed} -o t {MACHINE} --with 2026 --mode functional {options}"));
        for format in FORMATS {
            sandbox.succeeds(&format!("run t.toml {MACHINE} --log t.log --log-format {format}"));
            agrees_in_full(&sandbox, &format!("t.toml {MACHINE} --against t.log"));
        }
        let report = sandbox.run(&format!("run t.toml {MACHINE} --check")).stderr;
        assert!(!report.contains("never written") && !report.contains("declares"), "{report}");
    }
}

/// Runs `code` on these words in v1 to v4, and changes the last value `ours` in the log to `theirs`.
fn altered(code: &str, input: u32, [ours, theirs]: [u32; 2], format: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new(&(load_rows(4) + code)).input(&[input; 128]));
    sandbox.succeeds(&format!("run k.metadata {MACHINE} --log k.log --log-format {format}"));
    let log = sandbox.text("k.log");
    let (before, after) = log.rsplit_once(&format!("{ours:08x}")).unwrap();
    sandbox.write("k.log", format!("{before}{theirs:08x}{after}"));
    sandbox
}

const AGAINST: &str = "k.metadata --machine ventus-2026 --against k.log";

#[test]
fn a_wrong_element_in_the_last_register_of_a_matrix_is_found() {
    let sum = (1f32 + 8.0).to_bits();
    for format in FORMATS {
        let code = "mma.m16n8k8.row.col.f32.tf32.tf32.f32 v1, v1, v1";
        let sandbox = altered(code, 1f32.to_bits(), [sum, sum + 1], format);
        assert_has(
            message(&diff(&sandbox, AGAINST, 1)),
            &["v4 differs in lane 0", "1 ulps away", "no known difference"],
        );
        diff(&sandbox, &format!("{AGAINST} --ulps 1"), 0);
    }
}

#[test]
fn only_approximate_results_have_a_tolerance_of_their_own() {
    let [one, two] = [1f32, 2.0].map(f32::to_bits);
    for format in FORMATS {
        for (code, input, values, options, status) in [
            ("vex2.approx.f32 v5, v1", one, [two, two + 8], "", 0),
            ("vex2.approx.f32 v5, v1", one, [two, two + 9], "", 1),
            ("vex2.approx.f16x2 v5, v1", 0x3c00_3c00, [0x4000_4000, 0x4001_3fff], "", 0),
            ("vex2.approx.f16x2 v5, v1", 0x3c00_3c00, [0x4000_4000, 0x4002_4000], "", 1),
            ("vadd.f16x2 v5, v1, v1", 0x3c00_bc00, [0x4000_c000, 0x4001_c001], "", 1),
            ("vadd.f16x2 v5, v1, v1", 0x3c00_bc00, [0x4000_c000, 0x4001_c001], "--ulps 1", 0),
            ("vadd.f16x2 v5, v1, v1", 0x3c00_bc00, [0x4000_c000, 0x4000_4000], "--ulps 1", 1),
            // Spike's NaNs are its host's.
            ("vsqrt.approx.f32 v5, v1", one | 1 << 31, [0x7fc0_0000, 0xffc0_0000], "", 0),
        ] {
            diff(&altered(code, input, values, format), &format!("{AGAINST} {options}"), status);
        }
    }
}

#[test]
fn the_nan_that_spike_loses_is_a_known_difference() {
    let sandbox = altered("vcvt.bf16.fp32 v5, v1", 0x7fff_ffff, [0x7fc0, 0x8000], "spike");
    assert_has(message(&diff(&sandbox, AGAINST, 1)), &["Spike rounds a NaN"]);
}

#[test]
fn a_wrong_id_is_found_though_the_rtls_log_names_no_warp() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("csrr.v v0, CSR_GL_ID_X").shape(32, 64).groups([3, 1, 1]));
    sandbox.succeeds(&format!("run k.metadata {MACHINE} --log k.log --log-format rtl"));
    agrees_in_full(&sandbox, AGAINST);
    sandbox.write("k.log", sandbox.text("k.log").replace(" 00000065 ", " 00000066 "));
    assert_has(message(&diff(&sandbox, AGAINST, 1)), &["v0 differs", "group (1, 0, 0)"]);
}
