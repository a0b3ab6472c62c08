//! The machine keys of the new instructions, and what reports and profiles say of their cycles.

use crate::support::kernel::Kernel;
use crate::support::sandbox::{Sandbox, assert_has};

const MMA: &str = "mma.m16n16k16.row.col.f32.f16.f16.f32";
const RUN: &str = "k.metadata --machine ventus-2026";
const TURNS: u64 = 50;

fn looped(body: &str) -> Kernel {
    Kernel::new(&format!("li x1, {TURNS}; again: {body}; addi x1, x1, -1; bne x1, x0, again"))
}

/// What the second setting adds to each turn of a loop.
fn added_cycles(body: &str, key: &str, values: [u32; 2]) -> u64 {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &looped(body));
    let [less, more] = values.map(|value| {
        sandbox.report(&format!("{RUN} --set {key}={value}"), 0)["launches"][0]["cycles"].as_u64().unwrap()
    });
    (more - less + TURNS / 2) / TURNS
}

#[test]
fn a_dependent_instruction_waits_for_each_keys_latency() {
    for (key, code) in [
        ("shuffle_latency", "shuffle.bfly v8, v0, 1"),
        ("convert_latency", "vcvt.fp16.fp32 v8, v0"),
        ("packed_latency", "vfma.bf16x2 v8, v0, v1"),
        ("approximate_latency", "vtanh.approx.f32 v8, v0"),
        ("mma_latency", &format!("{MMA} v8, v0, v4")),
    ] {
        assert_eq!(added_cycles(&format!("{code}; vadd.vv v20, v8, v8"), key, [30, 47]), 17, "{key}");
    }
    assert_eq!(added_cycles("vtanh.approx.f32 v8, v0; vadd.vv v20, v8, v8", "sfu_lanes", [8, 2]), 16 - 4);
    assert_eq!(
        added_cycles(
            &format!("{MMA} v8, v0, v4; {MMA} v16, v0, v4; vadd.vv v30, v16, v16"),
            "mma_multiply_adds",
            [128, 64]
        ),
        2 * (64 - 32)
    );
}

#[test]
fn the_scoreboard_knows_every_register_of_a_matrix() {
    // The slow result is needed within the turn only if its register is one of the matrices'.
    let turn = |register: u32| {
        let slow = format!("shuffle.up v{register}, v30, 1");
        let body = format!("{slow}; {MMA} v8, v0, v4; vadd.vv v20, v15, v15; vadd.vv v21, v{register}, v20");
        let sandbox = Sandbox::new();
        sandbox.write_dump("k", &looped(&body));
        let report = sandbox.report(&format!("{RUN} --set shuffle_latency=100 --set mma_latency=100"), 0);
        report["launches"][0]["cycles"].as_u64().unwrap() / TURNS
    };
    let apart = turn(16);
    assert!((140..200).contains(&apart), "{apart}");
    for register in [3, 7, 15] {
        assert!(turn(register) > apart + 90, "v{register}");
    }
}

#[test]
fn cycles_are_an_estimate_with_one_note_unless_the_rtl_has_the_instruction() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("csrr.v v0, CSR_GL_ID_X"));
    assert_eq!(sandbox.report(RUN, 0)["launches"][0]["cycles_are_estimate"], false);

    sandbox.write_dump("k", &Kernel::new(&format!("shuffle.up v1, v0, 1; vex2.approx.f32 v2, v1; {MMA} v8, v0, v4")));
    let report = sandbox.report(RUN, 0);
    assert_eq!(report["launches"][0]["cycles_are_estimate"], true);
    assert_eq!(report["notes"].as_array().unwrap().len(), 1);
    assert_has(&sandbox.succeeds(&format!("run {RUN}")).stdout, &["~ an estimate"]);
}

#[test]
fn a_profile_counts_their_operations_and_finds_a_busy_tensor_core() {
    let sandbox = Sandbox::new();
    let body = format!("{MMA} v8, v0, v4; vfma.f16x2 v20, v0, v1; vex2.approx.bf16x2 v21, v0; shuffle.up v22, v0, 1");
    sandbox.write_dump("k", &looped(&body).shape(32, 256));
    let launch = sandbox.json(&format!("profile {RUN} --set sms=1"), 0)["launches"][0].take();
    assert_eq!(launch["roofline"]["operations"], 8 * TURNS * (2 * 4096 + 4 * 32 + 2 * 32));
    let tensor = launch["units"].as_array().unwrap().iter().find(|unit| unit["unit"] == "tensor").unwrap();
    let busy_cycles = tensor["busy"].as_f64().unwrap() * launch["cycles"].as_f64().unwrap();
    assert!((busy_cycles / (8 * TURNS * 32) as f64 - 1.0).abs() < 0.01, "{busy_cycles}");
    assert_eq!(launch["advice"][0]["kind"], "tensor-bound", "{:#}", launch["advice"]);
}
