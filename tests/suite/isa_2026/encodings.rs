//! The words of the new rows, and what is said of those that cannot run.

use ventus_exec::Trap;
use ventus_isa::{Instruction, ROWS, Row};

use crate::support::MODES;
use crate::support::kernel::Kernel;
use crate::support::sandbox::{Sandbox, assert_has};

#[test]
fn words_are_laid_out_as_upstreams() {
    for (word, text) in [
        (0x80d0_2072, "csrr.v v0, CSR_GL_ID_X"),
        (0x8130_21f2, "csrr.v v3, CSR_LC_ID_Z"),
        (0x2221_90c2, "shuffle.bfly v1, v2, 3"),
        (0x2621_90c2, "shuffle.idx v1, v2, 3"),
        (0x2a21_90c2, "shuffle.up v1, v2, 3"),
        (0x2e21_90c2, "shuffle.down v1, v2, 3"),
        (0x0220_00fa, "vcvt.fp32.fp16 v1, v2"),
        (0x0e20_00fa, "vcvt.bf16.fp32 v1, v2"),
        (0x0231_00da, "vadd.f16x2 v1, v2, v3"),
        (0x0a31_10da, "vfma.bf16x2 v1, v2, v3"),
        (0x0220_00aa, "vex2.approx.f32 v1, v2"),
        (0x1a20_00aa, "vcos.approx.f32 v1, v2"),
        (0x2220_10aa, "vgelu.approx.f16x2 v1, v2"),
        (0x2620_20aa, "vsilu.approx.bf16x2 v1, v2"),
    ] {
        assert_eq!(Instruction::decode(word).unwrap().disassemble(0), text);
    }
    // Bit 25 clear, a packed lg2, a packed sin, and a conversion with rs1 set.
    assert_eq!([0x2021_90c2, 0x0620_10aa, 0x1620_20aa, 0x0220_80fa].map(Instruction::decode), [None; 4]);
    assert_eq!(Row::named("mma.m8n8k16.row.col.f16.f16.f16.f16").unwrap().encode(&[0, 0, 0]), Some(0x1000_000a));
}

#[test]
fn ventus_2025_faults_on_each_and_names_the_machine_to_use() {
    for row in ROWS.iter().filter(|row| row.needs_2026) {
        let kernel = Kernel { machine: "ventus-2025", ..Kernel::new(&format!("vid.v v1; .word {}", row.bits)) };
        assert_eq!(kernel.trap(), (Trap::Needs2026, 4), "{}", row.name);
    }
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("shuffle.up v1, v2, 1"));
    for mode in MODES {
        let report = sandbox.report(&format!("k.metadata --machine ventus-2025 --mode {mode}"), 3);
        assert_has(crate::diff::message(&report), &["shuffle.up", "--machine ventus-2026"]);
    }
}

#[test]
fn a_fault_names_what_is_wrong_with_a_word() {
    let sandbox = Sandbox::new();
    for (word, cause) in [
        (0xe200_000a_u32, "ray-tracing instruction (traverse)"),
        (0x0200_305f, "ray-tracing instruction (vlrt.w)"),
        (0x0000_3041, "DMA instruction (tensor copy)"),
        (0x0000_100a, "tf32 goes only with the k8 shapes"),
        (0x2000_000a, "bf16 goes only with an f32 result"),
        (0x3000_100a, "none of tf32, f16 and bf16"),
    ] {
        let ran =
            sandbox.write_dump("k", &Kernel::new(&format!(".word {word}"))).run("run k.metadata --machine ventus-2026");
        assert!(ran.status >= 2, "{ran:?}");
        assert_has(&ran.stderr, &[cause]);
    }
}
