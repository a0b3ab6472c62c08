//! `diff` as a user meets it: real logs in every form, false alarms, early ends and the wording.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::support::logs::{REAL_LOGS, joined, pc_of, probe, real_log, real_log_bytes, words_of};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, project_file};

pub const FORMATS: [&str; 2] = ["spike", "rtl"];
const REDUCE: &str = "reduce_32t4w4g128n";

#[track_caller]
pub fn diff(sandbox: &Sandbox, arguments: &str, status: i32) -> Value {
    let ran = sandbox.run(&format!("diff {arguments} --mode functional --json -"));
    assert_eq!(ran.status, status, "{arguments}: {}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[track_caller]
pub fn agrees_in_full(sandbox: &Sandbox, arguments: &str) -> Value {
    let report = diff(sandbox, arguments, 0);
    let ours =
        report["launches"].as_array().unwrap().iter().map(|launch| launch["warp_instructions"].as_u64().unwrap());
    assert_eq!(report["log"]["instructions"], ours.sum::<u64>(), "{arguments}");
    report
}

pub fn message(report: &Value) -> &str {
    report["findings"][0]["message"].as_str().unwrap()
}

#[test]
fn upstreams_logs_agree_however_they_are_saved() {
    let sandbox = Sandbox::new();
    for (name, format) in REAL_LOGS {
        let (bytes, lines) = (real_log_bytes(name, format), real_log(name, format));
        let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        zipped.write_all(&bytes).unwrap();
        let retyped = format!("\u{feff}{}", lines.join("\r\n\r\n").to_uppercase());
        let commits_only: Vec<_> = lines.iter().filter(|line| pc_of(line).is_some()).cloned().collect();
        for contents in [bytes, zipped.finish().unwrap(), retyped.into(), joined(&commits_only).into()] {
            sandbox.write("theirs", contents);
            assert_eq!(agrees_in_full(&sandbox, &format!("{} --against theirs", probe(name)))["log"]["format"], format);
        }
    }
    let mut piped = sandbox
        .command(&format!("diff {} --against -", probe(REDUCE)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    piped.stdin.take().unwrap().write_all(&real_log_bytes(REDUCE, "rtl")).unwrap();
    assert_has(&String::from_utf8(piped.wait_with_output().unwrap().stdout).unwrap(), &["agrees in all its 2,328"]);
}

/// f585380 and Spike ran these launches from `testgen` use every instruction of the RTL.
#[test]
fn logs_of_random_launches_agree() {
    for format in FORMATS {
        let stem = project_file(&format!("tests/data/logs/random_{format}"));
        let report = agrees_in_full(&Sandbox::new(), &format!("'{0}.metadata' --against '{0}.log.gz'", stem.display()));
        assert!(
            report["log"]["unpredictable"].as_u64().unwrap() * 20 < report["log"]["instructions"].as_u64().unwrap()
        );
    }
}

#[test]
fn our_own_logs_agree_in_both_modes_and_formats() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("testgen --seed 5 --with '*' --known-faults --warps 3 --groups 7 --instructions 300 -o random");
    let inputs = [
        "random.toml",
        "reduce.toml",
        "distance.toml",
        "collatz.riscv --global 150 --local 50 --arg zero:600",
        &probe("collatz_8t4w2g10n"),
    ];
    for (input, mode, format) in
        inputs.iter().flat_map(|input| MODES.map(|mode| FORMATS.map(|format| (input, mode, format)))).flatten()
    {
        sandbox.succeeds(&format!("run {input} --mode {mode} --log ours.log.gz --log-format {format}"));
        agrees_in_full(&sandbox, &format!("{input} --against ours.log.gz"));
    }
}

#[test]
fn a_divergence_tells_its_whole_story() {
    let (sandbox, mut lines) = (Sandbox::new(), real_log(REDUCE, "rtl"));
    let index = lines.iter().position(|line| line.starts_with("sm   0 warp 1 0x80000148")).unwrap();
    lines[index] = lines[index].replace("a395e992", "a395e993");
    sandbox.write("theirs.log", joined(&lines));
    let report = diff(&sandbox, &format!("{} --against theirs.log", probe(REDUCE)), 1);
    let load = lines.iter().position(|line| line.starts_with("sm   0 warp 1 0x80000140 0x0007a7fb v")).unwrap();
    assert_has(
        message(&report),
        &[
            &format!("theirs.log:{}: v15 differs in lane 30", index + 1),
            "at 0x80000148: vadd.vv v15, v16, v15",
            "group (0, 0, 0), warp 1 (SM 0, slot 1), lane 30",
            "we have 0xa395e992, and the log has 0xa395e993",
            &format!("v15 is 0x45e3583c, from line {}, 0x80000140: vlw12.v v15, 0(v15)", load + 1),
            "v16 is 0x5db29156",
            "no known difference",
        ],
    );
    let finding = &report["findings"][0];
    assert_eq!(
        (&finding["kind"], &finding["line"], &finding["found"]),
        (&"mismatch".into(), &(index + 1).into(), &"0xa395e993".into())
    );
}

#[test]
fn a_warp_is_named_even_if_it_diverges_before_it_reads_its_ids() {
    let (sandbox, lines) = (Sandbox::new(), real_log(REDUCE, "rtl"));
    for (read, _) in lines.iter().enumerate().filter(|(_, line)| line.contains("0x80000070 0x808022f3")) {
        let slot = &lines[read][..14];
        let first = lines[..read].iter().rposition(|line| line.starts_with(&format!("{slot}0x80000000"))).unwrap();
        let mut wrong = lines.clone();
        wrong[first] = wrong[first].replace("00000020", "00000021");
        sandbox.write("theirs.log", joined(&wrong));
        let finding = &diff(&sandbox, &format!("{} --against theirs.log", probe(REDUCE)), 1)["findings"][0];
        assert_eq!(finding["group"][0], words_of(&lines[read])[8].parse::<u32>().unwrap());
    }
}

#[test]
fn a_log_that_ends_early_is_a_difference_unless_partial() {
    let sandbox = Sandbox::new();
    for (name, format) in REAL_LOGS {
        let bytes = real_log_bytes(name, format);
        for length in [0, 1, 2, 3, 4, 5].map(|sixths| bytes.len() * sixths / 6) {
            sandbox.write("cut.log", &bytes[..length]);
            let arguments = format!("{} --against cut.log", probe(name));
            assert_has(
                message(&diff(&sandbox, &arguments, 1)),
                &[if length == 0 { "no line about an instruction" } else { "ends" }],
            );
            let partial = diff(&sandbox, &format!("{arguments} --partial"), if length == 0 { 1 } else { 0 });
            assert!(partial["log"]["unfinished_warps"].as_u64() > Some(0));
        }
    }
}

#[test]
fn a_partial_log_passes_only_if_it_was_compared() {
    let sandbox = Sandbox::new();
    let partial = |log: &str| {
        sandbox.write("cut.log", log);
        diff(&sandbox, &format!("{} --against cut.log --partial", probe("gcd_32t1w1g0n")), 1);
    };
    partial("./simulate: error while loading shared libraries\n");
    let spike = real_log("gcd_32t1w1g0n", "spike");
    let first = spike.iter().position(|line| pc_of(line).is_some()).unwrap();
    // The boot ROM, and the fetch of an instruction that never commits.
    partial(&joined(&spike[..first]));
    partial(&joined(&spike[first + 2..]).replace("core   0", "core   7"));
    for format in FORMATS {
        partial(&joined(&real_log("stream_32t1w1g0n", format)));
    }

    sandbox.write("whole.log", joined(&spike)).write("empty.log", "");
    let dump = probe("gcd_32t1w1g0n");
    let chain = format!("diff {dump} {dump} --against whole.log --against empty.log --partial");
    sandbox.refuses(&chain, &["empty.log", "no line about an instruction"]);
}

#[test]
fn lines_that_a_partial_log_has_past_a_lost_warp_are_not_passed_over() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run reduce.toml --log ours.log --log-format rtl");
    let lines: Vec<String> = sandbox.text("ours.log").lines().map(str::to_owned).collect();
    // The first launch loses the end of one warp, on a slot that the second does not use.
    let end = lines
        .iter()
        .rposition(|line| line.contains("endprg") && words_of(line)[..4] != words_of(&lines[lines.len() - 1])[..4]);
    let mut cut = lines.clone();
    cut.remove(end.unwrap());
    sandbox.write("cut.log", joined(&cut));
    diff(&sandbox, "reduce.toml --against cut.log --partial", 1);
}

#[test]
fn a_log_in_utf_16_reads_like_any_other() {
    let sandbox = Sandbox::new();
    for (name, format) in REAL_LOGS {
        let text = format!("\u{feff}{}\r\n", real_log(name, format).join("\r\n"));
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            sandbox.write("wide.log", text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>());
            agrees_in_full(&sandbox, &format!("{} --against wide.log", probe(name)));
        }
    }
}

#[test]
fn colours_in_a_log_are_ignored_and_bare_carriage_returns_are_refused() {
    let sandbox = Sandbox::new();
    for format in ["spike", "rtl"] {
        sandbox.succeeds(&format!("run collatz.toml --log plain.log --log-format {format}"));
        let plain = sandbox.text("plain.log");
        sandbox.write("green.log", String::from_iter(plain.lines().map(|line| format!("\x1b[32m{line}\x1b[0m\n"))));
        assert_has(&sandbox.succeeds("diff collatz.toml --against green.log").stdout, &["in all its 2,188"]);
        sandbox.write("old.log", plain.replace('\n', "\r"));
        sandbox.refuses("diff collatz.toml --against old.log --partial", &["old.log:1", "carriage return"]);
    }
}

#[test]
fn a_hung_warp_is_named_with_those_that_wait_for_it() {
    let (sandbox, mut lines) = (Sandbox::new(), real_log(REDUCE, "rtl"));
    // A load of warp 2 is never answered, so the other three get no further than their barrier.
    let mut has_stopped = [false; 4];
    lines.retain(|line| match words_of(line)[..] {
        ["sm", "0", _, slot @ ("0" | "1" | "2" | "3"), pc, _, kind, ..] => {
            let stopped = &mut has_stopped[slot.parse::<usize>().unwrap()];
            *stopped |= pc == "0x800000a4" || (slot, pc, kind) == ("2", "0x8000008c", "v");
            !*stopped
        }
        _ => true,
    });
    sandbox.write("hung.log", joined(&lines));
    let report = diff(&sandbox, &format!("{} --against hung.log", probe(REDUCE)), 1);
    assert_eq!((&report["findings"][0]["pc"], &report["findings"][0]["warp"]), (&"0x8000008c".into(), &2.into()));
    assert_eq!(message(&report).matches("waits at a barrier before 0x800000a4: vadd.vi").count(), 3);
}

#[test]
fn a_warp_that_passes_a_barrier_too_soon_is_found() {
    let (sandbox, mut lines) = (Sandbox::new(), real_log(REDUCE, "rtl"));
    let late = lines.iter().position(|line| line.starts_with("sm   0 warp 3 0x800000a0")).unwrap();
    let early = lines.iter().position(|line| line.starts_with("sm   0 warp 0 0x800000a4")).unwrap();
    lines[late..=early].rotate_right(1);
    sandbox.write("theirs.log", joined(&lines));
    let report = diff(&sandbox, &format!("{} --against theirs.log", probe(REDUCE)), 1);
    assert_has(message(&report), &[&format!(":{}: a warp is past a barrier", late + 1), "warp 0"]);
}

#[test]
fn logs_of_single_launches_can_be_chained_or_skipped() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run reduce.toml --log both.log");
    let text = sandbox.text("both.log");
    let (first, second) = text.split_at(text.rfind("group ").unwrap());
    sandbox.write("first.log", first).write("second.log", second);
    agrees_in_full(&sandbox, "reduce.toml --against first.log --against second.log");
    diff(&sandbox, "reduce.toml --against second.log --skip-launches 1", 0);
    assert_has(
        message(&diff(&sandbox, "reduce.toml --against both.log --against second.log", 1)),
        &["second.log:2", "another group"],
    );
    // The first group's total, which the second launch loads.
    sandbox.write("second.log", second.replacen(" 00002040 ", " 00002041 ", 1));
    assert_has(
        message(&diff(&sandbox, "reduce.toml --against second.log --skip-launches 1", 1)),
        &["vlw12.v", "(launch 2)"],
    );
}

#[test]
fn bad_input_is_refused() {
    let sandbox = Sandbox::new();
    let [rtl, spike] = ["rtl", "spike"].map(|format| joined(&real_log("gcd_32t1w1g0n", format)));
    sandbox.write("garbled.log", rtl.replacen("x 29  00002000", "x 29  0000xxxx", 1)).write("mixed.log", rtl + &spike);
    sandbox.write("endless.log", vec![0; 2 << 20]);
    for (against, fragments) in [
        ("absent.log", &["absent.log"][..]),
        (".", &["is a folder"]),
        ("garbled.log", &["garbled.log:9", "garbled"]),
        ("mixed.log", &["mixed.log:220", "both"]),
        ("endless.log", &["endless.log:1", "limit"]),
        ("mixed.log --log mixed.log", &["would overwrite"]),
        ("mixed.log --skip-launches 1", &["the job has 1"]),
    ] {
        sandbox.refuses(&format!("diff {} --against {against}", probe("gcd_32t1w1g0n")), fragments);
    }
}
