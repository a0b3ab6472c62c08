//! `testgen`: what its launches promise, its options, and shrinking.

use std::collections::BTreeSet;

use serde_json::Value;
use ventus_isa::{ROWS, Row, RtlSupport};

use crate::support::logs::words_of;
use crate::support::sandbox::{BINARY, Sandbox, assert_has};

fn generate(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.succeeds(&format!("testgen {arguments} -o t --json -")).stdout).unwrap()
}

/// The mnemonics that a run of `t.toml` logs.
fn executed(sandbox: &Sandbox) -> BTreeSet<String> {
    sandbox.succeeds("run t.toml --machine ventus-2026 --mode functional --log t.log");
    let log = sandbox.text("t.log");
    let fetches = log.lines().map(words_of).filter(|words| words[0] == "core" && words[2] != "3");
    fetches.map(|words| words[4].replace(".aqrl", "").replace(".aq", "").replace(".rl", "")).collect()
}

fn rows(wanted: impl Fn(&Row) -> bool) -> BTreeSet<String> {
    ROWS.iter()
        .filter(|row| wanted(row) && !["ecall", "ebreak"].contains(&row.name))
        .map(|row| row.name.to_owned())
        .collect()
}

#[test]
fn a_launch_runs_all_that_the_rtl_does_and_meets_none_of_its_faults() {
    let sandbox = Sandbox::new();
    for (seed, machine) in [(1, "ventus-2025"), (2, "ventus-2026"), (4, "ventus-2025")] {
        let coverage = &generate(&sandbox, &format!("--seed {seed} --machine {machine}"))["coverage"];
        assert_eq!(
            executed(&sandbox),
            rows(|row| row.rtl == RtlSupport::Right && (!row.needs_2026 || machine == "ventus-2026"))
        );
        assert_eq!(sandbox.report(&format!("t.toml --machine {machine}"), 0)["notes"], Value::Array(Vec::new()));
        assert!(coverage["deepest_divergence"].as_u64() >= Some(2) && coverage["missed"] == Value::Array(Vec::new()));
        for count in
            ["prefixes", "barriers", "local_accesses", "private_accesses", "read_after_write", "write_after_write"]
        {
            assert!(coverage[count].as_u64() > Some(0), "{count}");
        }
    }
}

/// A race, or a value that depends on a slot, would make the result depend on the machine.
#[test]
fn results_are_the_same_in_every_schedule() {
    let sandbox = Sandbox::new();
    for seed in 0..12 {
        let options =
            ["", "--with '*' --known-faults", "--set lanes=8 --groups 9", "--set lanes=4 --warps 8"][seed % 4];
        generate(&sandbox, &format!("--seed {seed} --instructions 150 --mode functional {options}"));
        for machine in [
            "",
            "--set sms=1 --set memory_latency=200",
            "--set sms=3 --set private_memory_by_slot=true --set fetch_width=1",
        ] {
            assert_eq!(sandbox.report(&format!("t.toml {machine}"), 0)["expectations_met"], 5);
        }
    }
}

#[test]
fn a_seed_fixes_the_files() {
    let sandbox = Sandbox::new();
    let [first, again, other] = [7, 7, 8].map(|seed| {
        generate(&sandbox, &format!("--seed {seed} --instructions 30"));
        ["t.metadata", "t.data", "t.toml"].map(|name| sandbox.read(name))
    });
    assert!(first == again && first[1] != other[1]);
}

#[test]
fn instructions_can_be_added_and_left_out() {
    let sandbox = Sandbox::new();
    generate(&sandbox, "--seed 1 --warps 1 --with '*'");
    assert_eq!(executed(&sandbox), rows(|row| !row.needs_2026));
    generate(&sandbox, "--seed 1 --warps 1 --machine ventus-2026 --with 2026");
    assert_eq!(executed(&sandbox), rows(|row| row.needs_2026 || row.rtl == RtlSupport::Right));
    generate(&sandbox, "--seed 1 --warps 1 --machine ventus-2026 --with '*'");
    assert_eq!(executed(&sandbox), rows(|_| true));
    assert_has(&sandbox.text("t.log"), &["v0.t"]);

    let left_out = ["regext", "jal", "vadd.vx", "barrier", "vsw.v"];
    let report = generate(&sandbox, &format!("--seed 1 --without {},'VF*' --with amoswap.w", left_out.join(",")));
    let names = executed(&sandbox);
    assert!(
        names.contains("vmul.vv")
            && !names.iter().any(|name| name.starts_with("vf") || left_out.contains(&name.as_str()))
    );
    assert!(report["coverage"]["missed"].as_array().unwrap().contains(&"jalr".into()));

    sandbox.refuses("testgen --seed 1 -o t --without vaddd.vv", &["vaddd.vv", "did you mean vadd.vv"]);
    sandbox.refuses("testgen --seed 1 -o t --without addi", &["addi cannot be left out"]);
    sandbox.refuses("testgen --seed 1 -o t --with 2026", &["`2026` needs --machine ventus-2026"]);
    sandbox.refuses("testgen --seed 1 -o t --machine ventus-2026 --set lanes=8 --with 'mma*'", &["32 lanes"]);
    sandbox.refuses("testgen --seed 1 -o t --warps 9", &["9 warps", "from 1 to 8"]);
}

#[test]
#[cfg(unix)]
fn shrinking_leaves_only_what_fails() {
    let sandbox = Sandbox::new();
    // This stands for hardware on which `vmulh.vv` is wrong.
    sandbox.write(
        "hardware",
        format!("'{BINARY}' run \"$1.toml\" --mode functional --log \"$1.log\" && ! grep -q vmulh.vv \"$1.log\""),
    );
    let ran = sandbox.succeeds("testgen --seed 2 -o t --shrink 'sh hardware \"$1\"'");
    assert_eq!(
        ran.stdout.lines().filter(|line| line.starts_with("8000") && !line.contains("regext")).count(),
        1,
        "{}",
        ran.stdout
    );
    let launch = &sandbox.report("t.toml", 0)["launches"][0];
    assert!(executed(&sandbox).contains("vmulh.vv") && launch["warp_instructions"].as_u64() < Some(50));

    sandbox.refuses("testgen --seed 2 -o u --shrink true", &["succeeds on the whole launch"]);
    sandbox.refuses("testgen --seed 2 -o u --shrink ./absent", &["cannot be run"]);
    assert!(!sandbox.path("u.toml").exists());
}
