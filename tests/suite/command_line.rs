//! Arguments, buffer files, expectations, reports and dumps, as a user meets them.

use std::fs;

use crate::support::kernel::{INPUT, Kernel, OUTPUT};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{bytes, has_toolchain};

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// An `.npy` file's header without its spacing, and its data.
fn npy_parts(file: &[u8]) -> (String, Vec<u8>) {
    let (header, data) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
    (String::from_utf8_lossy(header).replace([' ', '\n'], "").replace(",)", ")"), data.to_vec())
}

#[test]
fn buffers_are_read_and_written_in_each_format() {
    let sandbox = Sandbox::with_npy_files();
    sandbox.write("zero.HEX", "\u{feff}0\r\n\r\n0x0\r\n 00000000 \r\n0\r\n0\r\n0").write("zero.bin", [0; 24]);
    let values = floats(&[0.5, 1.5, 2.5, 3.5, 4.5, 5.5]);
    sandbox
        .succeeds("run vecadd.riscv --global 6 --arg in:f32_big_endian.npy --arg in:zero.HEX --arg out:a:b.bin:F32:6");
    assert_eq!(sandbox.read("a:b.bin"), values);
    sandbox.succeeds("run vecadd.riscv --global 2 --arg in:f32_2x3.npy --arg in:zero.bin --arg out:sum.hex:f32:3");
    assert_eq!(sandbox.text("sum.hex"), "3f000000\n3fc00000\n00000000\n");
    for name in ["f32_2x3.npy", "i16.npy"] {
        sandbox.succeeds(&format!("run vecadd.riscv --global 1 --arg inout:{name}:copy.npy --arg zero:4 --arg zero:4"));
        assert_eq!(npy_parts(&sandbox.read("copy.npy")), npy_parts(&sandbox.read(name)));
    }
    sandbox.succeeds("run vecadd.riscv --global 1 --arg inout:bool.npy:bytes.bin --arg zero:4 --arg zero:4");
    assert_eq!(sandbox.read("bytes.bin"), [1, 0, 1, 1]);
}

#[test]
fn arguments_are_laid_out_as_pocl_does() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("copy.s", "kernel copy\nlw t0, 0(a0); vle32.v v1, (a0); vse32.v v1, (t0); ret")
        .write("struct", [7; 12]);
    let arguments =
        "i8:-2 u16:0xBEEF i64:-3 f32:1.5 i32:1,2,3 null local:4096 LOCAL:8 bytes:struct f64:-2 i32:0xffffffff";
    let arguments: String = arguments.split(' ').map(|argument| format!(" --arg {argument}")).collect();
    sandbox.succeeds(&format!("run copy.s --global 23 --arg out:out.bin:u32:23 {arguments}"));
    let sevens = 0x0707_0707;
    let expected = [
        [0x9000_0000, 0xfe, 0xbeef, 0],
        [-3i32 as u32, u32::MAX, 0x3fc0_0000, 0],
        [1, 2, 3, 0],
        [0, 0x7fff_e000, 0x7fff_d000, 0],
        [sevens, sevens, sevens, 0],
        [0, 0xc000_0000, u32::MAX, 0],
    ];
    assert_eq!(sandbox.words("out.bin"), expected.as_flattened()[..23]);
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let sandbox = Sandbox::with_npy_files();
    sandbox
        .write("bad.hex", "12\n\nzz\n")
        .write("wide.hex", "123456789")
        .write("empty.bin", "")
        .write("text.npy", "1, 2, 3");
    sandbox.write("short.npy", &sandbox.read("f32_2x3.npy")[..140]);
    for (argument, fragments) in [
        ("5", &["--arg 5", "TYPE:VALUE"][..]),
        ("int:5", &["i32"]),
        ("i8:128", &["128", "i8"]),
        ("u32:-1", &["-1", "u32"]),
        ("i32:1.5", &["1.5"]),
        ("f32:1e39", &["1e39"]),
        ("f32:1,2,3,4,5", &["not 5"]),
        ("zero:0", &["above 0"]),
        ("zero:0x80000000", &["1792 MiB"]),
        ("out:x.bin:f64:18446744073709551615", &["1792 MiB"]),
        ("local:0x10000000", &["128 MiB"]),
        ("out:x.bin:f32", &["out:FILE:TYPE:COUNT"]),
        ("out:x.csv:f32:4", &["x.csv", ".npy"]),
        ("out:no/folder.bin:f32:4", &["no/folder.bin", "cannot be written"]),
        ("inout:i16.npy", &["inout:FILE:FILE"]),
        ("in:missing.bin", &["missing.bin"]),
        ("in:bad.hex", &["bad.hex:3", "zz"]),
        ("in:wide.hex", &["wide.hex:1"]),
        ("in:empty.bin", &["empty.bin", "no data"]),
        ("in:text.npy", &["not a NumPy file"]),
        ("in:short.npy", &["12 bytes", "[2, 3]"]),
        ("i32:1,024", &["write 1024"]),
        ("zero:1879048192", &["the buffers are 20480 bytes too large", "1792 MiB"]),
        ("bytes:/dev/zero", &["not a regular file"]),
    ] {
        sandbox.refuses(&format!("run collatz.riscv --global 1 --arg {argument}"), fragments);
    }
    sandbox
        .refuses("run collatz.riscv --global 1 --arg out:x.bin:u8:4 --arg out:x.bin:u8:4", &["x.bin", "two results"]);
}

#[test]
fn inputs_that_do_not_go_together_are_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .write_dump("k", &Kernel::new(""))
        .write("text.riscv", "hello")
        .write("cut.riscv", &sandbox.read("vecadd.riscv")[..5000]);
    sandbox.write("huge.riscv", "");
    fs::File::options().write(true).open(sandbox.path("huge.riscv")).unwrap().set_len(8 << 30).unwrap();
    for (arguments, fragments) in [
        ("k.metadata --global 4", &["k.metadata", "--global"][..]),
        ("vecadd.toml --arg null", &["vecadd.toml", "--arg"]),
        ("k.metadata vecadd.riscv", &["vecadd.riscv", "all dumps"]),
        ("vecadd.riscv --global 1 --elf vecadd.riscv", &["--elf"]),
        ("k.data", &[".metadata"]),
        ("text.riscv --global 1", &["text.riscv", "not an ELF"]),
        ("cut.riscv --global 1", &["cut.riscv", "damaged"]),
        ("huge.riscv --global 1", &["huge.riscv", "512 MiB"]),
        ("vecadd.riscv --global 1 --kernel vecad", &["`vecad`", "vecadd"]),
        ("vecadd.riscv --global 1,024", &["commas", "write 1024"]),
        ("vecadd.riscv --global 2049 --local 2049", &["65 warps", "no machine", "1 to 64"]),
        ("k.metadata --threads 257", &["257", "256"]),
        ("k.metadata --set sms", &["KEY=VALUE"]),
        ("k.metadata --json no/folder.json", &["no/folder.json"]),
        ("k.metadata --dump 0x1000:4=x.bin", &["0x00001000"]),
        ("k.metadata --dump 0x90400000=x.bin", &["ADDRESS:BYTES=FILE"]),
    ] {
        sandbox.refuses(&format!("run {arguments}"), fragments);
    }
}

#[test]
fn an_expectation_passes_within_its_ulps_and_otherwise_says_where() {
    let sandbox = Sandbox::with_npy_files();
    let near = f32::from_bits(5f32.to_bits() + 2);
    sandbox.write("twice.bin", floats(&[1.0, 3.0, near, 7.0, 9.0, 11.0])).write("long.bin", [0; 28]);
    let run = "vecadd.riscv --global 6 --arg in:f32_2x3.npy --arg in:f32_2x3.npy --arg out:sum.bin:f32:6";
    sandbox.succeeds(&format!("run {run} --expect arg2=twice.bin --ulps 2 --expect 0x90000000=f32_2x3.npy"));
    fs::remove_file(sandbox.path("sum.bin")).unwrap();
    let finding = &sandbox.report(&format!("{run} --expect arg2=twice.bin --ulps 1"), 1)["findings"][0];
    assert_eq!([&finding["kind"], &finding["address"]], ["mismatch", "0x90004008"]);
    assert_has(
        finding["message"].as_str().unwrap(),
        &["arg2: 1 of 6", "element 2", "expected 5.000001", "found 5.0", "2 ulps"],
    );
    assert_eq!(sandbox.read("sum.bin").len(), 24, "a wrong result is still saved");
    sandbox.refuses(&format!("run {run} --expect arg2=long.bin"), &["28 bytes", "24"]);
    sandbox.refuses(&format!("run {run} --expect arg3=twice.bin"), &["argument 3"]);
    sandbox.refuses(&format!("run {run} --expect sum=twice.bin"), &["`sum`", "arg2"]);
}

#[test]
fn the_json_report_has_its_fixed_fields() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("nothing_7", &Kernel::new("vid.v v1").shape(32, 64));
    let ran = sandbox.succeeds("run nothing_7.metadata --set sms=3 --threads 2 --json report.json");
    assert_has(&ran.stdout, &["nothing", "cycles"]);
    let timed: serde_json::Value = serde_json::from_str(&sandbox.text("report.json")).unwrap();
    let functional = sandbox.report("nothing_7.metadata --set sms=3 --mode functional", 0);
    for report in [&timed, &functional] {
        let launch = &report["launches"][0];
        assert!(
            report["schema"] == 1 && report["version"] == env!("CARGO_PKG_VERSION") && report["machine"]["sms"] == 3
        );
        assert!(
            launch["kernel"] == "nothing" && launch["warp_instructions"] == 4 && launch["thread_instructions"] == 128
        );
        assert!(launch["host_seconds"].is_f64() && report["findings"] == serde_json::json!([]));
    }
    assert!(timed["launches"][0]["cycles"].as_u64() > Some(0));
    assert!(functional["launches"][0].get("cycles").unwrap().is_null());
}

#[test]
fn a_size_that_may_have_been_meant_as_one_number_draws_a_warning() {
    let sandbox = Sandbox::new();
    let run = "run distance.riscv --arg zero:65536 --arg f32:1 --mode functional --global";
    assert_has(&sandbox.succeeds(&format!("{run} 8,192")).stderr, &["warning", "write 8192"]);
    assert!(!sandbox.succeeds(&format!("{run} 8,128")).stderr.contains("warning"));
}

#[test]
fn the_local_size_defaults_to_the_largest_divisor_that_fits() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        ("--global 1000", [250, 1, 1]),
        ("--global 257", [1, 1, 1]),
        ("--global 24,30", [24, 10, 1]),
        ("--global 1024 --set lanes=8", [64, 1, 1]),
        ("--global 1024 --set vector_registers=128", [64, 1, 1]),
    ] {
        let report =
            sandbox.report(&format!("distance.riscv {arguments} --arg zero:4096 --arg f32:1 --mode functional"), 0);
        assert_eq!(report["launches"][0]["local_size"], serde_json::json!(expected), "{arguments}");
    }
}

#[test]
fn a_dump_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let [metadata, data] =
        Kernel::new(&format!("li x1, {INPUT}; lw x2, 0(x1); li x1, {OUTPUT}; sw x2, 0(x1)")).input(&[0xabcdef]).dump();
    let untidy = |text: &str| format!("\u{feff}{}\r\n", text.to_uppercase().replace('\n', " \r\n\r\n"));
    sandbox.write("A.METADATA", untidy(&metadata)).write("A.DATA", untidy(&data));
    sandbox.write("old.metadata", &metadata[18..]).write("old.data", data.trim_end()).write("expected.hex", "abcdef");
    for name in ["A.METADATA", "old.metadata"] {
        sandbox.succeeds(&format!("run {name} --expect {OUTPUT}=expected.hex"));
    }
}

#[test]
fn a_damaged_dump_is_refused_with_its_place() {
    let sandbox = Sandbox::new();
    let [metadata, data] = Kernel::new("").dump();
    let with_line =
        |index: usize, word: &str| format!("{}{word}{}", &metadata[..9 * index], &metadata[9 * index + 8..]);
    for (metadata, data, fragments) in [
        (with_line(10, "00000040"), &data[..], &["k.metadata", "word 11", "lanes is 64"][..]),
        (with_line(4, "00000000"), &data, &["groups in x is 0"]),
        (with_line(4, "7fffffff"), &data, &["over the limit"]),
        (with_line(26, "00000009"), &data, &["9 buffers"]),
        (with_line(28, "fffffff0"), &data, &["past the 4 GiB"]),
        (with_line(3, "0000o000"), &data, &["k.metadata:4"]),
        (metadata[..27].to_owned(), &data, &["3 words"]),
        (String::new(), &data, &["ends before"]),
        (metadata.clone(), &data[9..], &["k.data", "holds 9 words", "declares 10"]),
    ] {
        sandbox.write("k.metadata", metadata).write("k.data", data).refuses("run k.metadata", fragments);
    }
    sandbox.write("alone.metadata", metadata).refuses("run alone.metadata", &["alone.data"]);
}

#[test]
fn a_chain_keeps_what_a_later_dump_does_not_hold_and_what_the_elf_loaded() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("first", &Kernel::new("").input(&[1, 2, 3])).write_dump("second", &Kernel::new("").input(&[9]));
    sandbox.write("input.bin", bytes(&[9, 2, 3, 0]));
    sandbox.succeeds(&format!("run first.metadata second.metadata --expect {INPUT}=input.bin"));

    sandbox.write_dump("beyond", &Kernel::new("lui x1, 0x80001; lw x1, 0(x1)"));
    assert_eq!(sandbox.run("run beyond.metadata").status, 3);
    sandbox.succeeds("run beyond.metadata --elf vecadd.riscv");
}

#[test]
fn inspect_describes_programs_and_dumps() {
    let sandbox = Sandbox::new();
    let summary = sandbox.succeeds("inspect reduce.riscv").stdout;
    assert_has(&summary, &["generation G2", "reduce  64 vector and 64 scalar registers, 1024 local", ".text"]);
    assert!(!summary.contains("get_"), "a library function is no kernel");
    assert_has(
        &sandbox.succeeds("inspect reduce.riscv --disassemble").stdout,
        &["\nhalve:\n", "0400c00b  barrier 1", "<added>"],
    );
    sandbox.write_dump("k", &Kernel::new("regext 65; vmadd.vx v1, s1, v2; .word 0").shape(8, 20).groups([3, 2, 1]));
    let fragments = [
        "3 x 2 x 1 groups of 20 x 1 x 1",
        "3 warps of 8 lanes",
        "the code",
        "vmadd.vx v33, s1, v34",
        ".word 0x00000000",
    ];
    assert_has(&sandbox.succeeds("inspect k.metadata -d").stdout, &fragments);
}

#[test]
fn the_generation_follows_from_the_start_up_code() {
    let sandbox = Sandbox::new();
    for (generation, source) in [
        ("G1", "csrr sp, CSR_LDS"),
        ("G2", "csrr t1, CSR_WID; csrr t2, CSR_LDS; slli t1, t1, 10; add sp, t1, t2"),
        ("G3", "csrr t1, CSR_WID; csrr t0, CSR_KNL; lw t3, 56(t0); mul sp, t1, t3"),
        ("G4", "csrr t1, CSR_WID; csrr t0, CSR_KNL; lw t3, 56(t0); lw t4, 60(t0); mul sp, t1, t3"),
        ("unknown", "vid.v v1"),
    ] {
        sandbox.write_dump("k", &Kernel::new(source));
        assert_has(&sandbox.succeeds("inspect k.metadata").stdout, &[&format!("generation {generation},")]);
    }
}

#[cfg(unix)]
#[test]
fn an_output_goes_through_a_link_or_into_a_device_without_replacing_it() {
    let sandbox = Sandbox::new();
    sandbox.write("real.json", "");
    std::os::unix::fs::symlink("real.json", sandbox.path("link.json")).unwrap();
    sandbox.succeeds("run vecadd.toml --json link.json");
    assert!(sandbox.path("link.json").is_symlink() && sandbox.text("real.json").contains("schema"));
    assert_has(&sandbox.succeeds("run vecadd.toml --json /dev/stdout").stdout, &["schema"]);
}
