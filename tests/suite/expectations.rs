//! What a met expectation proves, and what a mismatch tells.

use serde_json::json;
use ventus_job::{Array, Job, Tolerance};

use crate::support::kernel::{INPUT, Kernel, OUTPUT};
use crate::support::sandbox::{Ran, Sandbox, assert_has};
use crate::support::{bytes, has_compiler, project_file};

/// This launch leaves the buffer that is added as its last argument untouched.
const IDLE: &str = "run vecadd.riscv --global 1 --mode functional --arg zero:4 --arg zero:4 --arg zero:4";

/// Runs a job in which the buffer `b` keeps its contents. Both texts are keys of inline tables.
fn compare(sandbox: &Sandbox, buffer: &str, expectation: &str) -> Ran {
    let job = format!(
        "buffer = [{{ name = 'b', {buffer} }}]
        launch = [{{ program = 'collatz.riscv', global = 1, args = ['zero:4', 'b'] }}]
        expect = [{{ buffer = 'b', {expectation} }}]"
    );
    sandbox.write("k.toml", job).run("run k.toml --mode functional")
}

#[test]
fn integers_are_exact_under_any_tolerance() {
    let sandbox = Sandbox::new();
    for (found, wrong) in [(8128, 1), (-1, -2), (1 << 30, (1 << 30) + 1)] {
        sandbox.write("right.bin", bytes(&[found as u32])).write("wrong.bin", bytes(&[wrong as u32]));
        let buffer = format!("type = 'i32', values = [{found}]");
        for keys in ["ulps = 10000", "absolute = 1e-6", "relative = 1", "ulps = 10000, type = 'f32'"] {
            assert_eq!(compare(&sandbox, &buffer, &format!("file = 'right.bin', {keys}")).status, 0);
            assert_eq!(compare(&sandbox, &buffer, &format!("file = 'wrong.bin', {keys}")).status, 1, "{found}, {keys}");
        }
    }
}

#[test]
fn a_raw_file_takes_the_type_of_its_buffer_or_parameter() {
    let sandbox = Sandbox::new();
    sandbox.write("near.bin", (1.0 + 1e-9f64).to_le_bytes());
    assert_eq!(compare(&sandbox, "type = 'f64', values = [1]", "file = 'near.bin', relative = 1e-8").status, 0);
    assert_eq!(compare(&sandbox, "type = 'f64', values = [1]", "file = 'near.bin', relative = 1e-10").status, 1);
    if !has_compiler() {
        return;
    }
    sandbox.write("k.cl", "kernel void k(global int *i, global float *f) { *i = 0x3f800000; *f = 1; }");
    sandbox.write("near.hex", "3f800001").succeeds("build k.cl");
    let run = "run k.riscv --global 1 --arg zero:4 --arg zero:4 --ulps 1";
    sandbox.succeeds(&format!("{run} --expect f=near.hex"));
    for place in ["i", "arg0", "0x90000000"] {
        assert_eq!(sandbox.run(&format!("{run} --expect {place}=near.hex")).status, 1, "{place}");
    }
}

/// Runs a dump that stores 3.0 from a float instruction, and after it what `code` leaves in x5. It is expected to leave
/// 3.0 and `expected`, in a file that has no type. Before `code`, x3 is 1.5.
fn compare_untyped(sandbox: &Sandbox, code: &str, expected: u32, tolerance: &str) -> Ran {
    let start = format!("li x1, {OUTPUT}; li x3, {}; fadd.s x4, x3, x3; sw x4, 0(x1)", 1.5f32.to_bits());
    sandbox.write_dump("k", &Kernel::new(&format!("{start}; {code}; sw x5, 4(x1)")));
    sandbox.write("expected.bin", bytes(&[3f32.to_bits(), expected]));
    let expect = format!("expect = [{{ address = {OUTPUT}, file = 'expected.bin', {tolerance} }}]");
    sandbox.write("k.toml", format!("launch = [{{ dump = 'k.metadata' }}]\n{expect}")).run("run k.toml")
}

#[test]
fn a_word_of_no_known_type_has_a_tolerance_if_float_arithmetic_made_it() {
    let sandbox = Sandbox::new();
    for (code, found) in [
        ("fmul.s x5, x3, x3", 2.25f32),
        ("li x6, 0x80000000; xor x5, x4, x6", -3.0),
        ("csrrs x6, 0x806, x0; sw x4, 0(x6); lw x5, 0(x6)", 3.0),
        ("lw x5, 0(x1)", 3.0),
        ("vmv.v.x v1, x3; vfadd.vv v2, v1, v1; vmv.x.s x5, v2", 3.0),
        ("li x6, 2; fadd.s x5, x6, x6", f32::from_bits(4)),
    ] {
        let near = compare_untyped(&sandbox, code, found.to_bits() + 2, "ulps = 2");
        assert_eq!((near.status, near.stdout.contains("compared as f32")), (0, true), "{code}: {near:?}");
        assert_eq!(compare_untyped(&sandbox, code, found.to_bits() + 3, "ulps = 2").status, 1, "{code}");
    }
    // A constant zero among floats is one of them.
    assert_eq!(compare_untyped(&sandbox, "li x5, 0", 1e-9f32.to_bits(), "absolute = 1e-6").status, 0);
}

#[test]
fn integers_of_no_known_type_are_exact_at_any_size_even_among_floats() {
    let sandbox = Sandbox::new();
    for (code, found) in [
        ("li x5, 0", 0),
        ("li x5, 5", 5),
        ("li x5, -5000", -5000i32 as u32),
        ("li x5, 10000000", 10_000_000),
        ("addi x5, x3, 0", 1.5f32.to_bits()),
        ("li x6, 0x4e800000; fcvt.w.s x5, x6", 1 << 30),
        ("fadd.s x5, x3, x3; li x5, 0x40400000", 3f32.to_bits()),
    ] {
        for tolerance in ["ulps = 2", "absolute = 1e3", "relative = 1"] {
            assert_eq!(compare_untyped(&sandbox, code, found, tolerance).status, 0, "{code}");
            assert_eq!(compare_untyped(&sandbox, code, found + 1, tolerance).status, 1, "{code} with {tolerance}");
        }
    }
    assert_eq!(compare_untyped(&sandbox, "li x5, 0", 20_000_000, "absolute = 1e-6").status, 1);

    sandbox.write("found.bin", bytes(&[1 << 30])).write("expected.bin", bytes(&[(1 << 30) + 1]));
    let untouched = sandbox.run(&format!("{IDLE} --arg in:found.bin --expect arg3=expected.bin --ulps 2"));
    assert_eq!(untouched.status, 1);
    assert_has(&untouched.stderr, &["may be integers", ".npy"]);
}

#[test]
fn the_math_library_gives_floats_and_a_hash_gives_integers_in_a_dump() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "kernel void k(global float *f, global uint *u) {
        int i = get_global_id(0);
        float x = 0.37f * (i + 1), all[] = {exp(x), -sin(x), pow(x, 2.5f), ldexp(x, i)};
        f[i] = all[i % 4];
        u[i] = 0x40000000 + (i * 2654435761u >> 8) + (uint)x;
    }";
    sandbox.write("k.cl", source);
    sandbox.succeeds("export k.cl --global 64 --arg out:0.bin:f32:64 --arg out:1.bin:u32:64 -o dump");
    for (argument, differing) in [(0, None), (1, Some("64 of 64"))] {
        let next: Vec<u32> = sandbox.words(&format!("{argument}.bin")).iter().map(|word| word + 1).collect();
        sandbox.write("next.bin", bytes(&next));
        for mode in ["timed", "functional"] {
            let ran = sandbox.run(&format!("run dump.metadata --expect arg{argument}=next.bin --ulps 1 --mode {mode}"));
            assert_eq!(ran.status, i32::from(differing.is_some()), "{ran:?}");
            assert_has(&ran.stderr, differing.as_slice());
        }
    }
}

#[test]
fn what_was_dumped_can_be_expected_bit_for_bit() {
    let sandbox = Sandbox::with_npy_files();
    sandbox.succeeds(&format!("{IDLE} --arg out:o.bin:f32:1 --dump arg3:4=zero.npy"));
    sandbox.succeeds(&format!("{IDLE} --arg out:o.bin:f32:1 --expect arg3=zero.npy"));
    let ran = compare(&sandbox, "type = 'f32', values = [1e-45]", "file = 'zero.npy', ulps = 9");
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, &["the expected data is of u32, but the buffer is of f32"]);
}

#[test]
fn an_array_of_another_type_is_named_and_does_not_pass() {
    let sandbox = Sandbox::with_npy_files();
    for (file, held) in [("scalar", "i32"), ("complex_big_endian", "f64"), ("f16_2x3", "f16")] {
        let types = format!("the expected data is of {held}, but the buffer is of f32");
        sandbox.refuses(&format!("{IDLE} --arg out:o.bin:f32:1 --expect arg3={file}.npy"), &[&types]);
    }
    // The bits are the same on both sides.
    let buffer = "type = 'f32', file = 'scalar.bin'";
    let ran = compare(&sandbox, buffer, "file = 'scalar.npy'");
    assert_eq!((ran.status, ran.stderr.contains("is of i32")), (1, true), "{ran:?}");
    assert_eq!(compare(&sandbox, buffer, "file = 'scalar.npy', type = 'i32'").status, 0);
    assert_eq!(compare(&sandbox, "type = 'u32', values = [0xfffffff9]", "file = 'scalar.npy'").status, 0);
}

#[test]
fn a_short_file_passes_only_if_a_part_is_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("two.bin", [0; 8]).write("many.bin", [0; 2048]);
    for (buffer, place) in [("out:o.npy:f32:512", "arg3"), ("in:many.bin", "arg3"), ("in:many.bin", "0x90006000")] {
        let run = format!("{IDLE} --arg {buffer}");
        sandbox.refuses(&format!("{run} --expect {place}=two.bin"), &["only 2 ", "has 512", "--expect-start"]);
        assert_has(&sandbox.succeeds(&format!("{run} --expect-start {place}=two.bin")).stdout, &["first 2 of 512"]);
    }

    let buffer = "type = 'f32', count = 512, save = 'saved.bin'";
    let ran = compare(&sandbox, buffer, "file = 'two.bin'");
    assert_eq!((ran.status, sandbox.read("saved.bin").len()), (1, 2048), "the job still runs");
    assert_has(&ran.stderr, &["only 2 ", "has 512", "partial = true"]);
    assert_eq!(compare(&sandbox, buffer, "values = [0, 0], partial = false").status, 1);
    for keys in ["file = 'two.bin', partial = true", "values = [0, 0]", "count = 2"] {
        let ran = compare(&sandbox, buffer, keys);
        assert_eq!((ran.status, ran.stdout.contains("first 2 of 512")), (0, true), "{ran:?}");
    }
    assert_eq!(
        sandbox.report("k.toml", 0)["comparisons"],
        json!([{"place": "b", "type": "f32", "is_type_assumed": false, "compared": 2, "elements": 512, "is_met": true}])
    );
}

#[test]
fn a_scratch_buffer_must_be_zero_after_the_expected_file() {
    let sandbox = Sandbox::new();
    sandbox.write("steps.hex", "0 1 7");
    let run = "run collatz.riscv --arg zero:200000 --expect arg0=steps.hex";
    sandbox.succeeds(&format!("{run} --global 3"));
    let ran = sandbox.run(&format!("{run} --global 5"));
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, &["only 3 ", "has 5"]);
}

#[test]
fn an_address_in_a_dump_says_how_much_of_the_result_it_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("").input(&[1, 2, 3])).write("one.hex", "1").write("all.hex", "1 2 3");
    assert_has(&sandbox.succeeds(&format!("run k.metadata --expect {INPUT}=one.hex")).stdout, &["first 1 of 3"]);
    assert!(!sandbox.succeeds(&format!("run k.metadata --expect {INPUT}=all.hex")).stdout.contains("first"));
}

#[test]
fn nothing_is_no_expectation() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.bin", "").write("empty.hex", "// nothing");
    for keys in ["values = []", "count = 0", "ulps = 1", "file = 'empty.bin'", "file = 'empty.hex', partial = true"] {
        assert_eq!(compare(&sandbox, "type = 'f32', count = 1", keys).status, 2, "{keys}");
    }
    let mut job = Job::open(project_file("examples/vecadd.toml")).unwrap();
    assert!(job.expect("sum", Array::untyped(Vec::new()), Tolerance::default()).is_err());
}

#[test]
fn special_values_under_tolerances() {
    let sandbox = Sandbox::new();
    let loose = ["ulps = 9000000000000000000", "absolute = 1e308", "relative = 1e308"];
    for element in ["f16", "f32", "f64"] {
        for (found, expected, status) in [
            ("nan", "'-nan'", 0),
            ("0.0", "-0.0", 0),
            ("nan", "1", 1),
            ("1", "nan", 1),
            ("inf", "nan", 1),
            ("inf", "65504", 1),
            ("65504", "inf", 1),
            ("inf", "-inf", 1),
        ] {
            let buffer = format!("type = '{element}', values = [{found}]");
            assert_eq!(compare(&sandbox, &buffer, &format!("values = [{expected}]")).status, 1);
            for tolerance in loose {
                let ran = compare(&sandbox, &buffer, &format!("values = [{expected}], {tolerance}"));
                assert_eq!(ran.status, status, "{element} {found} for {expected} with {tolerance}");
            }
        }
    }
    let far = compare(&sandbox, "type = 'f64', values = [-1.7e308]", "values = [1.7e308], relative = 1.5");
    assert_eq!(far.status, 1);
}

#[test]
fn a_mismatch_shows_its_first_and_its_worst_element() {
    let sandbox = Sandbox::new();
    for (buffer, worst) in [
        ("type = 'f32', values = [1, 1.0000001, 1000, 7]", "found 1000.0"),
        ("type = 'f32', values = [1, 1000, nan, 7]", "found NaN"),
        ("type = 'i32', values = [1, -1, 50, 7]", "found 50"),
    ] {
        let ran = compare(&sandbox, buffer, "values = [1, 1, 1, 1]");
        assert_eq!(ran.status, 1);
        let (first, rest) = ran.stderr.split_once("The worst is element 2").unwrap();
        assert_has(first, &["3 of 4 elements differ", "The first is element 1"]);
        assert_has(rest, &[worst]);
    }
}
