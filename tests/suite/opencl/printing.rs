//! `printf`, against the host's.

use std::process::Command;

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, has_compiler};

fn printed(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.report(arguments, 0)["launches"][0]["printed"].as_str().unwrap().to_owned()
}

#[test]
fn scalars_print_as_in_c() {
    if !has_compiler() {
        return;
    }
    let flags = ["", "-9", "+09", " ", "#", "#012.0", "7.3", ".17"];
    let integers = ["d", "i", "u", "o", "x", "X", "hd", "hhu"].map(|letter| (letter, &["0", "-7", "300000"][..]));
    let floats = ["f", "e", "G", "g", "a"]
        .map(|letter| (letter, &["0.0", "-1.5f", "2.5", "1e-5", "123456789.125", "1.0 / 0"][..]));
    let mut calls =
        String::from("printf(\"%5s|%-5.2s|%c|100%%|%ld|%lx\\n\", \"abc\", \"xyz\", 'q', -1L << 40, -2L);\n");
    for (letter, values) in integers.into_iter().chain(floats) {
        // C leaves `#` undefined for decimal integers.
        for flag in flags.iter().filter(|flag| !(flag.contains('#') && letter.ends_with(['d', 'i', 'u']))) {
            calls += &format!(
                "printf(\"{}\\n\", {});\n",
                format!("[%{flag}{letter}]").repeat(values.len()),
                values.join(", ")
            );
        }
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("k.cl", format!("kernel void k(void) {{\n{calls}}}"))
        .write("k.c", format!("#include <stdio.h>\nint main(void) {{\n{calls}}}"));
    assert!(
        Command::new("cc")
            .arg("-w")
            .arg(sandbox.path("k.c"))
            .arg("-o")
            .arg(sandbox.path("host"))
            .status()
            .unwrap()
            .success()
    );
    let expected = String::from_utf8(Command::new(sandbox.path("host")).output().unwrap().stdout).unwrap();
    let found = printed(&sandbox, "k.cl --global 1 --mode functional");
    found
        .lines()
        .zip(expected.lines())
        .zip(calls.lines())
        .for_each(|((found, expected), call)| assert_eq!(found, expected, "{call}"));
    assert_eq!(found, expected);
}

#[test]
fn groups_print_in_order_and_vectors_have_commas() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = r#"kernel void k(void) {
        int id = get_global_id(0);
        printf("%v2hld %.1v3hlf %v4hhx\n", (int2)(id, -id), (float3)(0.5f), (uchar4)(id, 1, 2, 255));
    }"#;
    sandbox.write("k.cl", source).succeeds("build k.cl");
    let expected: String = (0..60).map(|id| format!("{id},{} 0.5,0.5,0.5 {id:x},1,2,ff\n", -id)).collect();
    for mode in MODES {
        assert_eq!(printed(&sandbox, &format!("k.riscv --global 60 --local 5 --mode {mode}")), expected);
    }
    assert!(sandbox.succeeds("run k.riscv --global 60 --local 5").stdout.starts_with(&expected));
    let flooded = sandbox.succeeds("run k.riscv --global 100000 --mode functional");
    assert_has(&flooded.stderr, &["filled the printf buffer of 4 MiB"]);
}

#[test]
fn standard_output_gets_the_bytes_that_c_prints() {
    if !has_compiler() {
        return;
    }
    let calls = r#"
        printf("%c%c|%c|%c|%8s|%-8.2s|\r\n", 0xc3, 0xa9, 0xff, 0, "h\xc3\xa9llo", "h\xc3\xa9llo");
        printf("\x1b[1m\xe9\t\a%*d|%*d|%.*f|%.*s|%zu\n", 5, 1, -5, 2, 2, 0.125, -1, "all", sizeof(int));
        printf("%70000d|%.2000f|%.1500e|%#.1200g|%.1200g|%.1200a|%02000x\n", 1, 0.1, 5e-324, 0.3, 0.3, 1.5, 255);
    "#;
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", format!("kernel void k(void) {{{calls}}}"));
    sandbox.write("k.c", format!("#include <stdio.h>\nint main(void) {{{calls}}}"));
    let compiled = Command::new("cc").arg("-w").arg(sandbox.path("k.c")).arg("-o").arg(sandbox.path("host")).status();
    assert!(compiled.unwrap().success());
    let expected = Command::new(sandbox.path("host")).output().unwrap().stdout;
    sandbox.succeeds("build k.cl");
    for command in ["run", "profile"] {
        let found = sandbox.command(&format!("{command} k.riscv --global 1")).output().unwrap().stdout;
        assert!(found.starts_with(&expected), "{command}: {}", found.escape_ascii());
    }
    assert_eq!(printed(&sandbox, "k.riscv --global 1"), String::from_utf8_lossy(&expected));
}

#[test]
fn long_strings_are_printed_whole() {
    if !has_compiler() {
        return;
    }
    let (sandbox, long) = (Sandbox::new(), "0123456789".repeat(7000));
    sandbox.write("k.cl", format!(r#"kernel void k(void) {{ printf("{long}|%s|", "{long}"); }}"#));
    assert!(printed(&sandbox, "k.cl --global 1") == format!("{long}|{long}|"));
}

#[test]
fn warnings_do_not_hide_that_output_was_lost() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let warnings: String = (0..9).map(|number| format!("#warning number {number}\n")).collect();
    sandbox.write("k.cl", warnings + r#"kernel void k(void) { printf("%v16d", (int16)(0)); }"#);
    let ran = sandbox.succeeds("run k.cl --global 65536 --mode functional");
    assert_has(&ran.stderr, &["number 3", "more warnings", "the rest is lost", "note: the RTL"]);
    let ran = sandbox.succeeds("sweep k.cl --global 65536 --mode functional --set sms=1");
    assert_has(&ran.stderr, &["number 3", "more notes", "the rest is lost"]);
}
