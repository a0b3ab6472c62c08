//! What `--check` makes of the new instructions.

use super::{in_first_lanes, store_rows};
use crate::support::kernel::{Kernel, load_rows};
use crate::support::sandbox::Sandbox;

fn findings(code: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    let ran = sandbox.write_dump("k", &Kernel::new(code)).run("run k.metadata --machine ventus-2026 --check --json -");
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    report["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap().to_owned()).collect()
}

/// v1 to v8 are defined, v9 only in lanes 0 to 15, and v10 only in its low halves. Row `stored` is then stored.
#[track_caller]
fn assert_defined(code: &str, stored: u32, is_defined: bool) {
    let garbage = format!("{} li x1, 0xffff0000; vand.vx v10, v10, x1;", in_first_lanes(16, "vid.v v9"));
    let found = findings(&format!("{} {garbage} {code}; {}", load_rows(8), store_rows([stored])));
    assert_eq!(found, if is_defined { &[][..] } else { &["uninitialised"][..] }, "{code}");
}

#[test]
fn undefined_values_follow_their_lanes_and_halves() {
    for (code, is_defined) in [
        ("shuffle.idx v20, v9, 15", true),
        ("shuffle.idx v20, v9, 16", false),
        ("shuffle.up v20, v9, 16", true),
        ("shuffle.up v20, v9, 15", false),
        ("vcvt.fp32.fp16 v20, v10", true),
        ("vcvt.fp16.fp32 v20, v10", false),
        ("vcvt.fp16.fp32 v20, v10; vsrl.vi v20, v20, 16", true),
        ("vadd.f16x2 v20, v1, v10", false),
        ("vadd.f16x2 v20, v1, v10; vsll.vi v20, v20, 16", true),
        ("vfma.f16x2 v20, v1, v2", false),
        ("vex2.approx.f32 v20, v10; vsll.vi v20, v20, 16", false),
    ] {
        assert_defined(code, 20, is_defined);
    }
    assert!(findings(&(in_first_lanes(1, "csrr.v v0, CSR_LC_ID_X") + &store_rows([0]))).is_empty());
}

#[test]
fn an_undefined_element_spoils_only_the_sums_that_it_enters() {
    // A is v8 and v9, so its rows 6 and 7 are undefined. They give the second register of D.
    let product = |b: u32| format!("mma.m8n8k16.row.col.f32.f16.f16.f32 v1, v8, v{b}");
    assert_defined(&product(3), 1, true);
    assert_defined(&product(3), 2, false);
    assert_defined(&product(8), 1, false);
    assert_defined("mma.m8n8k16.row.col.f32.f16.f16.f32 v8, v1, v3", 9, false);
    // With k = 8, it does not read the second register of A or B.
    assert_defined("mma.m8n8k8.row.col.f32.f16.f16.f32 v1, v8, v8", 2, true);
}

#[test]
fn a_matrix_must_end_within_the_declared_registers() {
    let product = |c: u32| findings(&format!("mma.m16n16k16.row.col.f32.f16.f16.f32 v{c}, v0, v4"));
    assert_eq!((product(24), product(25)), (vec![], vec!["undeclared-resource".to_owned()]));
}
