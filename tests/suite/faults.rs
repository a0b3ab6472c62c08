//! How faults and hangs are found and told.

use serde_json::json;
use ventus_exec::{Hang, Simd, Stop};

use crate::support::kernel::{Kernel, OUTPUT};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, has_toolchain};

#[test]
fn an_overrun_names_everything_and_writes_no_result() {
    let sandbox = Sandbox::new();
    sandbox.write("sum.bin", "earlier");
    for mode in MODES {
        let arguments = format!(
            "vecadd.riscv --mode {mode} --global 128 --local 64 --arg zero:512 --arg zero:512 --arg out:sum.bin:f32:101"
        );
        let report = sandbox.report(&arguments, 3);
        let mut finding = report["findings"][0].clone();
        let (pc, message) = (finding["pc"].take(), finding["message"].take());
        let expected = json!({
            "kind": "out-of-bounds", "pc": null, "message": null, "kernel": "vecadd", "group": [1, 0, 0], "warp": 1, "lane": 5,
            "symbol": "vecadd+0x34", "instruction": "vsw12.v v1, 0(v3)", "address": "0x90004194", "count": 1,
        });
        assert_eq!(finding, expected);
        let told = [
            "4-byte store",
            "just past the end of arg2 (404 bytes",
            "<vecadd+0x34>: vsw12.v",
            "kernel vecadd, group (1, 0, 0), warp 1, lane 5",
        ];
        assert_has(message.as_str().unwrap(), &told);
        assert_has(
            &sandbox.run(&format!("run {arguments}")).stderr,
            &[message.as_str().unwrap(), pc.as_str().unwrap()],
        );
        assert_eq!(sandbox.text("sum.bin"), "earlier");
    }
}

#[test]
fn each_kind_of_fault_has_its_words() {
    let sandbox = Sandbox::new();
    for (source, kind, pc, fragments) in [
        ("vid.v v1; .word 0xffffffff", "illegal-instruction", 4, &["0xffffffff", "lanes 0-31"][..]),
        ("ebreak", "illegal-instruction", 0, &["ebreak", "no traps"]),
        ("lw x1, 8(x0)", "out-of-bounds", 0, &["load from 0x00000008", "null pointer", "lw ra, 8(zero)"]),
        (
            "lui x1, 0x90400; sb x1, -3(x1)",
            "out-of-bounds",
            4,
            &["1-byte store", "3 bytes before the start of buffer 1"],
        ),
        ("lui x1, 0x90405; lw x1, 0(x1)", "out-of-bounds", 4, &["4096 bytes past the end of buffer 1"]),
        ("lui x1, 0x90400; lw x1, 2(x1)", "misaligned", 4, &["0x90400002", "not aligned"]),
        ("lui x1, 0x12345; jalr x0, 0(x1)", "out-of-bounds", 4, &["the pc went to 0x12345000", "jalr"]),
        ("auipc x1, 0; jalr x0, 10(x1)", "misaligned", 4, &["the pc went to 0x8000000a"]),
        (
            "vid.v v1; reconverge_at met; vbne v1, v0, met; endprg; met: join",
            "divergent-end",
            16,
            &["lanes 1-31", "0x80000014", "lane 0"],
        ),
    ] {
        sandbox.write_dump("bad_0", &Kernel::new(source));
        for mode in MODES {
            let finding = &sandbox.report(&format!("bad_0.metadata --mode {mode}"), 3)["findings"][0];
            assert_eq!(
                [&finding["kind"], &finding["pc"]],
                [kind, &format!("{:#010x}", 0x8000_0000u32 + pc)],
                "{source}"
            );
            assert_has(
                finding["message"].as_str().unwrap(),
                &[fragments, &["kernel bad, group (0, 0, 0), warp 0"]].concat(),
            );
        }
    }
}

#[test]
fn reading_past_the_arguments_suggests_that_one_is_missing() {
    let ran = Sandbox::new().run("run vecadd.riscv --global 4 --arg zero:16 --arg zero:16");
    assert_has(&ran.stderr, &["past the end of the arguments (8 bytes", "is an argument missing?"]);
}

#[test]
fn a_fault_ends_the_chain() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("good", &Kernel::new("")).write_dump("bad", &Kernel::new("ecall"));
    assert_eq!(sandbox.report("good.metadata bad.metadata good.metadata", 3)["launches"].as_array().unwrap().len(), 2);
}

#[test]
fn a_kernel_that_does_not_return_is_blamed_at_its_last_instruction() {
    if has_toolchain() {
        let report = Sandbox::new().write("k.s", "kernel k\nnop\nli t0, 1").report("k.s --global 1", 3);
        assert_eq!(report["findings"][0]["symbol"], "k+0x4");
    }
}

fn hang_of(kernel: &Kernel) -> [Option<Hang>; 2] {
    [false, true].map(|timed| match kernel.run_with(Simd::default(), timed).stop {
        Some(Stop::Hang { why, .. }) => Some(why),
        other => other.map(|stop| panic!("{stop:?}")),
    })
}

#[test]
fn a_launch_whose_state_repeats_is_hung_long_before_the_limit() {
    for source in [
        "spin: j spin".to_owned(),
        format!("li x1, {OUTPUT}; wait: lw x2, 0(x1); beq x2, x0, wait"),
        "again: barrier 1; j again".to_owned(),
        format!(
            "li x1, {OUTPUT}; csrr x2, CSR_LDS; flip: sw x1, 0(x1); sw x1, 0(x2); sw x0, 0(x1); sw x0, 0(x2); j flip"
        ),
        "count: addi x1, x1, 1; andi x1, x1, 7; j count".to_owned(),
        "vid.v v1; reconverge_at met; spin: vbne v1, v0, spin; met: join".to_owned(),
    ] {
        assert_eq!(
            hang_of(&Kernel::new(&source).shape(32, 96).groups([3, 1, 1])),
            [Some(Hang::StateRepeats); 2],
            "{source}"
        );
    }
}

#[test]
fn a_long_loop_whose_only_progress_is_in_memory_is_not_hung() {
    for counter in [format!("li x1, {OUTPUT}"), "csrr x1, CSR_LDS".to_owned()] {
        let source = |turns| {
            format!(
                "{counter}; li x3, {turns}; turn: lw x2, 0(x1); addi x2, x2, 1; sw x2, 0(x1); sltu x2, x2, x3; beq x2, x0, out; j turn; out:"
            )
        };
        assert_eq!(Kernel::new(&source(3_000_000)).run_with(Simd::default(), false).stop, None);
        assert_eq!(Kernel::new(&source(30_000)).run_with(Simd::default(), true).stop, None);
    }
}

#[test]
fn the_instruction_limit_is_exact() {
    let kernel = Kernel::new("li x1, 1000; turn: addi x1, x1, -1; bne x1, x0, turn").shape(32, 64);
    assert_eq!(hang_of(&Kernel { max_instructions: 4006, ..kernel.clone() }), [None; 2]);
    assert_eq!(hang_of(&Kernel { max_instructions: 4005, ..kernel }), [Some(Hang::InstructionLimit(4005)); 2]);
}

#[test]
fn a_runaway_is_stopped_at_the_limit_and_located() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("away", &Kernel::new("count: addi x1, x1, 1; j count"));
    for mode in MODES {
        let report = sandbox.report(&format!("away.metadata --mode {mode} --max-instructions 5001"), 3);
        assert_eq!(
            [&report["launches"][0]["warp_instructions"], &report["findings"][0]["kind"]],
            [&json!(5001), &json!("hang")]
        );
        assert_has(
            report["findings"][0]["message"].as_str().unwrap(),
            &["5001", "--max-instructions", "warp 0", "0x80000004: jal"],
        );
    }
    sandbox.succeeds("run vecadd.toml --max-instructions 0");
}
