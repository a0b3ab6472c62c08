//! `build`: the macros, the linker script, diagnostics, and finding the tools.

mod cache;
mod dialect;
mod versions;

use std::fs;

use ventus_isa::{Field, Instruction, ROWS};
use ventus_program::Program;

use crate::support::sandbox::{Ran, Sandbox, assert_has};
use crate::support::{MODES, has_toolchain};

/// The words of the file's only kernel, and of whatever follows it.
fn kernel_words(sandbox: &Sandbox, name: &str) -> Vec<u32> {
    let program = Program::open(&[sandbox.path(name)], &Default::default()).unwrap();
    let start = program.kernel(None).unwrap().address;
    program.words_in(&program.sections[0]).filter(|&(pc, _)| pc >= start).map(|(_, word)| word).collect()
}

/// Words of every row with random operands, and their disassembly.
fn samples() -> Vec<(u32, String)> {
    let mut random = fastrand::Rng::with_seed(8);
    let count = 6 * ROWS.len() as i32;
    let sample = |(row, index): (&'static ventus_isa::Row, i32)| {
        let values = row.fields().map(|field| match field {
            Field::Rm => [0, 1, 2, 3, 4, 7][random.usize(..6)],
            Field::Vtype10 | Field::Vtype11 => 0x10 | random.u32(..4) << 6,
            Field::Predecessors | Field::Successors => random.u32(1..16),
            Field::Branch | Field::Jump => (4 * random.i32((-1000).max(-index)..1000.min(count - index))) as u32,
            // LLVM refuses v0 as the destination of a masked instruction.
            Field::Vd => random.u32(1..32),
            _ => field.extract(random.u32(..)),
        });
        let instruction = Instruction::decode(row.encode(&values.collect::<Vec<_>>()).unwrap()).unwrap();
        let pc = 4 * index as u32;
        (instruction.word, format!(".L{pc:#010x}: {}", instruction.disassemble(pc)))
    };
    let samples = ROWS.iter().flat_map(|row| [row; 6]).zip(0..).map(sample);
    // A target is the only operand with eight digits.
    samples.map(|(word, text)| (word, text.replace(", 0x0000", ", .L0x0000"))).collect()
}

#[test]
fn every_row_assembles_from_its_own_disassembly() {
    if !has_toolchain() {
        return;
    }
    let (sandbox, samples) = (Sandbox::new(), samples());
    sandbox.write("all.s", samples.iter().fold("kernel all\n".to_owned(), |source, (_, text)| source + text + "\n"));
    sandbox.succeeds("build all.s");
    for ((word, text), built) in samples.iter().zip(kernel_words(&sandbox, "all.riscv")) {
        assert_eq!(built, *word, "{text}");
    }
}

/// Our macros come from our own tables, so LLVM's encodings of the standard float rows are a second opinion.
#[test]
fn llvm_encodes_the_standard_float_rows_as_we_do() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    let rows: Vec<_> =
        ROWS.iter().filter(|row| row.needs_macro && row.bits & 0x7f == 0x57 && !row.name.ends_with(".vi")).collect();
    let (mut source, mut expected) = (".attribute arch, \"rv32imafv\"\nkernel all\n".to_owned(), Vec::new());
    for row in rows {
        let values: Vec<_> =
            row.fields().zip(10..).map(|(field, register)| if field == Field::Vm { 1 } else { register }).collect();
        let word = row.encode(&values).unwrap();
        let text = Instruction::decode(word).unwrap().disassemble(0).replace(" a", " fa");
        // In capitals it is LLVM's instruction, not our macro.
        source += &format!("{}{}\n", row.name.to_uppercase(), &text[row.name.len()..]);
        expected.push(word);
    }
    sandbox.write("all.s", source).succeeds("build all.s");
    assert_eq!(kernel_words(&sandbox, "all.riscv"), expected);
    assert!(expected.len() > 50);
}

#[test]
fn upstreams_spellings_and_other_forms_are_taken() {
    if !has_toolchain() {
        return;
    }
    let forms = [
        ("endprg x0, x0, x0", 0x0000_400b),
        ("join zero, zero, 0", 0x0000_205b),
        ("barrier x0, x0, 1", 0x0400_c00b),
        ("regext zero, zero, 1", 0x0010_200b),
        ("amoadd.w x1, x2, (x3)", 0x0021_a0af),
        ("amoadd.w.aq v1, v2, (v3)", 0x0421_a0af),
        ("vlw12.v v3, (v3)", 0x0001_a1fb),
        ("vlw.v v1, -0x4(v0)", 0x7fc0_20ab),
        ("vsb.v v0, 7 * FOUR (v1)", 0x8000_8e2b),
        ("vnot.v v1, v1", 0x2e1f_b0d7),
        ("vfneg.v v6, v6", 0x2663_1357),
        ("csrr t1, CSR_WID", 0x8050_2373),
        ("csrr t1, 2053", 0x8050_2373),
        ("frflags a0", 0x0010_2573),
        ("fsrmi 1", 0x0020_d073),
        (".insn i 0x7b, 2, x3, 0(x3)", 0x0001_a1fb),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("k.s", forms.iter().fold("kernel k\n".to_owned(), |source, (text, _)| source + text + "\n"));
    sandbox.succeeds("build k.s -O0 -D FOUR=4");
    assert_eq!(kernel_words(&sandbox, "k.riscv"), forms.map(|(_, word)| word));
}

#[test]
fn rebuilt_examples_have_the_same_code_and_results() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    for example in ["vecadd", "collatz", "reduce", "distance"] {
        let listing = || sandbox.succeeds(&format!("inspect {example}.riscv --disassemble")).stdout;
        let committed = listing();
        fs::remove_file(sandbox.path(&format!("{example}.riscv"))).unwrap();
        sandbox.succeeds(&format!("build {example}.s"));
        assert_eq!(listing(), committed, "rebuild examples/{example}.riscv");
        for mode in MODES {
            assert_eq!(sandbox.report(&format!("{example}.toml --mode {mode}"), 0)["expectations_met"], 1);
        }
    }
}

#[test]
fn several_sources_link_with_data_includes_and_the_preprocessor() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    let main = "\u{feff}.include \"beside.inc\"\r\n.globl main\r\nmain: mv s1, ra; call sum; lw t0, 0(a0); sw t1, 0(t0); jr s1\r\n";
    let sum = "#include \"far.h\"\n.globl sum\nsum: lw t1, constant; lw t2, variable; lw t3, zeroed; add t1, t1, t2; add t1, t1, t3; ret
               .section .rodata; constant: .word FAR + GIVEN\n.bss; zeroed: .zero 4\n";
    sandbox
        .write("a folder/main.s", main)
        .write("a folder/beside.inc", ".data; .globl variable; variable: .word 20; .text");
    sandbox.write("sum.S", sum).write("headers/far.h", "#define FAR 300");
    sandbox.succeeds("run 'a folder/main.s' sum.S -I headers -DGIVEN --global 1 --arg out:out.bin:u32:1");
    assert_eq!(sandbox.words("out.bin"), [321]);
}

#[test]
fn included_files_may_have_a_byte_order_mark_and_data_keeps_its_bytes() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    let inner: Vec<_> = "\u{feff}.set N, 0x300\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("inner.inc", inner).write("outer.inc", "  .INCLUDE \"inner.inc\"\r\n.set M, N\r\n");
    sandbox.write("0.inc", "\u{feff}.include \"outer.inc\"\r\n");
    let code = b".include \"0.inc\"\nkernel k\nlw t0, 0(a0)\nlbu t1, text\naddi t1, t1, M\nsw t1, 0(t0)\nret\n";
    for name in ["k.s", "k.S"] {
        sandbox.write(name, [&code[..], b".data\ntext: .ascii \"\xe9\""].concat());
        sandbox.succeeds(&format!("run {name} --global 1 --arg out:out.bin:u32:1"));
        assert_eq!(sandbox.words("out.bin"), [0x3e9]);
    }
    sandbox.write("0.inc", "\u{feff}\n.set M, 1\nvfoo v1\n").refuses("build k.s", &["0.inc:3", "unrecognized"]);
}

#[test]
fn a_source_may_bring_its_own_start_and_macros() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("mine.inc", ".macro join\n.word 0x205b\n.endm");
    sandbox.write("k.s", ".include \"mine.inc\"\n.macro endprg\n.word 0x400b\n.endm\n.equ CSR_KNL, 0x803\n.globl _start\n_start: nop; endprg");
    let launch = &sandbox.report("k.s --global 1", 0)["launches"][0];
    assert!(launch["kernel"] == "_start" && launch["warp_instructions"] == 2, "{launch}");
}

#[test]
fn a_mistake_is_reported_at_the_users_own_line() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.riscv", "earlier");
    for (line, fragment) in [
        ("vfadd.vv v1, v2, a0", "`a0` is not one of v0 to v31"),
        ("vlw12.v v40, 0(v1)", "regext"),
        ("vlw12.v v1, 2048(v1)", "from -2048 to 2047"),
        ("vlw12.v v1, 0(a0)", "such as 8(v2)"),
        ("vfadd.vv v1, v2", "missing value"),
        ("fadd.s a0, a0, a0, up", "rounding mode"),
        ("vfoo v1", "unrecognized instruction"),
        ("jal nowhere", "nowhere"),
    ] {
        sandbox.write("k.s", format!("kernel k\n\n{line}\nret")).refuses("build k.s", &["k.s:3", fragment]);
    }
    sandbox
        .write("k.s", "kernel k\nvbeq v0, v0, far\n.zero 5000\nfar: ret")
        .refuses("build k.s", &["k.s", "out of range"]);
    sandbox.refuses("build vecadd.s -o collatz.s", &["replace a source"]);
    sandbox.refuses("build vecadd.s -D 'A=1;nop'", &["-D"]);
    assert_eq!(sandbox.text("k.riscv"), "earlier");
    sandbox.write("k.s", "kernel a\nret\nkernel b\nret").refuses("run k.s --global 1", &["several kernels", "a, b"]);
    sandbox.write("k.s", "k: ret").refuses("run k.s --global 1", &["no kernel", ".globl"]);
}

#[cfg(unix)]
#[test]
fn a_versioned_tool_is_preferred_and_a_missing_one_is_named() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    let build = || {
        let mut command = sandbox.command("build vecadd.s");
        let ran = Ran::from(
            command
                .env("PATH", sandbox.path("bin"))
                .env_remove("VENTUS_EMU_CLANG")
                .env_remove("VENTUS_EMU_LLD")
                .output()
                .unwrap(),
        );
        assert_eq!((ran.status, ran.stderr.lines().count()), (2, 1), "{ran:?}");
        ran.stderr
    };
    let install = |name: &str| {
        let path = format!("bin/{name}");
        sandbox.write(&path, format!("#!/bin/sh\necho 'error: I am {name}.' >&2; exit 1"));
        fs::set_permissions(sandbox.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
    };
    assert_has(&build(), &["apt install clang"]);
    ["clang", "clang-9", "clang-15", "clang-19", "clang-tidy"].into_iter().for_each(install);
    assert_has(&build(), &["apt install lld"]);
    install("ld.lld-17");
    assert_has(&build(), &["I am clang-19."]);
}
