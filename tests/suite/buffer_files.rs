//! Buffer files as NumPy and Verilog write them.
//!
//! NumPy saved each `NAME.npy` in `tests/data/npy`. Beside some is `NAME.bin`, its own copy of that array in C order and
//! little-endian.

use std::fs;

use ventus_emu::{Job, Mode, Options, Verdict};

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{bytes, has_compiler, project_file};

/// This launch leaves the buffer that is added as its last argument untouched.
const IDLE: &str = "run vecadd.riscv --global 1 --mode functional --arg zero:4 --arg zero:4 --arg zero:4";

/// This launch saves the words of `a.hex` as `copy.bin`.
const COPY_HEX: &str = "run collatz.riscv --global 1 --mode functional --arg zero:4 --arg inout:a.hex:copy.bin";

#[test]
fn an_array_is_in_c_order_in_memory_and_goes_back_to_a_file_as_it_came() {
    let sandbox = Sandbox::with_npy_files();
    let mut arrays = 0;
    for entry in fs::read_dir(project_file("tests/data/npy")).unwrap().flatten() {
        let file_name = entry.file_name();
        let Some(name) = file_name.to_str().unwrap().strip_suffix(".bin") else { continue };
        sandbox.succeeds(&format!("{IDLE} --arg inout:{name}.npy:copy.npy --arg inout:{name}.npy:memory.bin"));
        assert_eq!(sandbox.read("memory.bin"), sandbox.read(&format!("{name}.bin")), "{name}");
        assert_eq!(sandbox.read("copy.npy"), sandbox.read(&format!("{name}.npy")), "{name}");
        arrays += 1;
    }
    assert_eq!(arrays, 11);
}

#[test]
fn headers_from_python_2_and_other_writers_are_read() {
    let sandbox = Sandbox::with_npy_files();
    let file = sandbox.read("f32_2x3.npy");
    for (from, to) in [(&b"(2, 3), }  "[..], &b"(2L, 3L), }"[..]), (b"<f4", b"=f4")] {
        let start = file.windows(from.len()).position(|window| window == from).unwrap();
        sandbox.write("other.npy", [&file[..start], to, &file[start + from.len()..]].concat());
        sandbox.succeeds(&format!("{IDLE} --arg in:other.npy --expect arg3=f32_2x3.npy"));
    }
}

#[test]
fn an_array_that_memory_cannot_hold_is_refused_with_the_cause() {
    let sandbox = Sandbox::with_npy_files();
    sandbox.write("cut.npy", &sandbox.read("i16.npy")[..40]);
    for (name, cause) in [("objects", "Python objects"), ("long_double", "'<f16'"), ("cut", "ends within")] {
        sandbox.refuses(&format!("{IDLE} --arg in:{name}.npy"), &[name, cause]);
    }
}

#[test]
fn structs_are_compared_field_by_field_and_must_have_the_padding_of_c() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::with_npy_files();
    let source = "typedef struct { uchar tag; float x; int n; } Particle;
        kernel void k(global Particle *p) { p += get_global_id(0); p->x *= 2; p->n++; }";
    sandbox.write("k.cl", source).succeeds("build k.cl");
    let run = "run k.riscv --global 2 --mode functional --arg in:particles.npy";
    // This file's first `x` is one step too high, and its padding is not zero.
    sandbox.succeeds(&format!("{run} --expect p=particles_near.npy --ulps 1"));
    for (expectation, place) in [("particles_near.npy", "element 0.x"), ("particles_wrong.npy --ulps 9", "element 1.n")]
    {
        let ran = sandbox.run(&format!("{run} --expect p={expectation}"));
        assert_eq!(ran.status, 1);
        assert_has(&ran.stderr, &["1 of 2 elements", place]);
    }
    sandbox.refuses(&format!("{run} --expect p=f32_2x3.npy"), &["is of f32", "structs of (u8, f32, i32)"]);
    sandbox.refuses("run k.riscv --global 2 --arg in:particles_packed.npy", &["align=True"]);
}

/// Icarus Verilog's `$readmemh` gave these words for the first text, and its `$writememh` then wrote the second.
#[test]
fn hex_is_read_as_verilog_reads_it() {
    let sandbox = Sandbox::new();
    for text in [
        "// a comment\ndead_beef 1 /* two\nlines */ A//b\n@6 0000_0006/**/7\n@1 ff\n",
        "// 0x00000000\ndeadbeef\n000000ff\n0000000a\n00000000\n00000000\n00000000\n00000006\n00000007\n",
    ] {
        for line_end in ["\n", "\r\n", "\r"] {
            sandbox.write("a.hex", text.replace('\n', line_end)).succeeds(COPY_HEX);
            assert_eq!(sandbox.words("copy.bin"), [0xdead_beef, 0xff, 0xa, 0, 0, 0, 6, 7]);
        }
    }
    sandbox.write("a.hex", "0x123456\n0xffffffff\n").succeeds(COPY_HEX);
    assert_eq!(sandbox.words("copy.bin"), [0x12_3456, u32::MAX]);
}

#[test]
fn hex_that_is_not_words_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (text, fragments) in [
        ("1\n/*\n*/ xxxxxxxx", &["a.hex:3", "unknown bits"][..]),
        ("1 2\n0000000Z", &["a.hex:2", "unknown bits"]),
        ("deadbeef\n0x0000ff", &["a.hex:2", "unknown bits"]),
        ("1\n00000000_00000001", &["a.hex:2", "8 hexadecimal digits"]),
        ("1, 2", &["a.hex:1", "\"1,\""]),
        ("1 / 2", &["a.hex:1", "\"/\""]),
        ("1\n/* 2", &["a.hex:2", "never ends"]),
        ("@90000000\n1", &["a.hex:1", "from the file's start"]),
        ("@0_1 ff", &["a.hex:1", "`@0_1`"]),
        ("@ 1", &["a.hex:1", "`@`"]),
        ("// nothing\n@10\n", &["no data"]),
    ] {
        sandbox.write("a.hex", text).refuses(COPY_HEX, fragments);
    }
}

#[test]
fn a_result_of_any_size_matches_the_hex_file_that_it_was_saved_to() {
    let sandbox = Sandbox::new();
    sandbox.write("seven.bin", [1; 7]).succeeds(&format!("{IDLE} --arg inout:seven.bin:seven.hex"));
    sandbox.succeeds(&format!("{IDLE} --arg in:seven.bin --expect arg3=seven.hex"));
    sandbox.write("eight.hex", "01010101 01010101");
    sandbox.refuses(&format!("{IDLE} --arg in:seven.bin --expect arg3=eight.hex"), &["8 bytes", "only 7"]);
}

#[test]
fn either_name_of_an_inout_may_have_colons() {
    let sandbox = Sandbox::new();
    sandbox.write("run-12:30.bin", [5; 4]).succeeds(&format!("{IDLE} --arg inout:run-12:30.bin:run-12:31.bin"));
    assert_eq!(sandbox.read("run-12:31.bin"), [5; 4]);
}

#[test]
fn a_struct_by_value_is_read_in_its_file_s_format() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::with_npy_files();
    let source = "typedef struct { int n; } S; kernel void k(S s, global int *out) { *out = s.n; }";
    sandbox
        .write("k.cl", source)
        .write("s.hex", "fffffff9\n")
        .write("s.raw", (-7i32).to_le_bytes())
        .succeeds("build k.cl");
    for file in ["s.hex", "s.raw", "scalar.npy"] {
        sandbox.succeeds(&format!("run k.riscv --global 1 --arg bytes:{file} --arg zero:4 --expect out=scalar.npy"));
    }
}

/// Files of this size are not held in memory, but read piece by piece for each run.
#[test]
fn a_large_file_is_read_anew_for_each_run_and_must_not_change_meanwhile() {
    const COUNT: u32 = 1_200_001;
    let sandbox = Sandbox::new();
    let mut words: Vec<u32> = (0..COUNT).map(|index| 5 + 3 * index).collect();
    let job = |buffer: &str, expectation: &str| {
        format!(
            "buffer = [{{ name = 'b', {buffer} }}]
            launch = [{{ program = 'collatz.riscv', global = 1, args = ['zero:4', 'b'] }}]
            expect = [{{ buffer = 'b', {expectation} }}]"
        )
    };
    let ramp = format!("type = 'u32', count = {COUNT}, start = 5, step = 3");
    sandbox.write("big.bin", bytes(&words));
    sandbox.write("k.toml", job(&format!("{ramp}, save = 'big.npy'"), "file = 'big.bin'")).succeeds("run k.toml");
    assert!(sandbox.read("big.npy").ends_with(&bytes(&words)));

    (words[700_000], words[1_200_000]) = (words[700_000] + 1, 0);
    sandbox.write("big.bin", bytes(&words)).write("k.toml", job("file = 'big.npy'", "file = 'big.bin'"));
    let fragments = ["2 of 1200001", "first is element 700000,", "worst is element 1200000,"];
    assert_has(&sandbox.run("run k.toml").stderr, &fragments);

    sandbox.write("k.toml", job("file = 'big.npy'", &ramp));
    let (job, options) = (Job::open(sandbox.path("k.toml")).unwrap(), Options::default().mode(Mode::Functional));
    for _ in 0..2 {
        assert_eq!(job.run(&options).unwrap().report().verdict(), Verdict::Success);
    }
    sandbox.write("big.npy", "shorter");
    assert_has(&job.run(&options).unwrap_err().to_string(), &["big.npy", "has changed"]);
}
