//! What a met expectation proves, and what a mismatch tells.

use serde_json::json;
use ventus_job::{Array, Job, Tolerance};

use crate::support::kernel::{INPUT, Kernel};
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

#[test]
fn words_of_no_known_type_are_floats_only_if_they_are_no_small_integers() {
    let sandbox = Sandbox::new();
    for (found, expected, status) in [
        (0x3f80_0000, 0x3f80_0002, 0),
        (0x7fc0_0000, 0xffc0_0000, 0),
        (0, 0x8000_0000, 0),
        (5, 6, 1),
        (0, 1, 1),
        (-1i32 as u32, -5000i32 as u32, 1),
    ] {
        sandbox.write("found.bin", bytes(&[found])).write("expected.bin", bytes(&[expected]));
        let ran = sandbox.run(&format!("{IDLE} --arg in:found.bin --expect arg3=expected.bin --ulps 2"));
        assert_eq!(ran.status, status, "{found:#x}");
        assert_has(&(ran.stdout + &ran.stderr), &[if status == 0 { "compared as f32" } else { "may be integers" }]);
    }
}

#[test]
fn an_absolute_bound_does_not_blur_large_integers_of_no_known_type() {
    let sandbox = Sandbox::new();
    for (found, expected, status) in [
        (10_000_000, 500_000_000, 1),
        (0, 20_000_000, 1),
        (1e-9f32.to_bits(), 0, 0),
        (1.0f32.to_bits(), 1.0000005f32.to_bits(), 0),
    ] {
        sandbox.write("found.bin", bytes(&[found])).write("expected.bin", bytes(&[expected]));
        let ran = compare(&sandbox, "file = 'found.bin'", "file = 'expected.bin', absolute = 1e-6");
        assert_eq!(ran.status, status, "{found} for {expected}");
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
