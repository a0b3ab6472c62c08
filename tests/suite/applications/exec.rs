//! What `exec` reports of a program's launches.

use std::fs;

use serde_json::{Value, json};

use super::{column, with_behaviours, with_client, with_platform};
use crate::support::sandbox::assert_has;
use crate::support::{MODES, project_file};

#[test]
fn the_summary_adds_up_the_launches_of_each_kernel() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let ran = sandbox.succeeds("exec --json report.json -- ./client");
    let sum: f64 = (1..=2048).map(|n| 1.0 / f64::from(n * n)).sum();
    assert_eq!(ran.stdout, format!("2048 terms add up to {sum:.4}\n"));

    let report: Value = serde_json::from_slice(&sandbox.read("report.json")).unwrap();
    let round = [&["terms"][..], &["fold"; 9]].concat();
    assert_eq!(column(&report["launches"], "kernel"), json!(round.repeat(4)));
    assert_eq!(column(&report["launches"], "number"), json!(Vec::from_iter(1..=40)));
    assert_eq!(column(&report["kernels"], "launches"), json!([36, 4]));
    let launches = report["launches"].as_array().unwrap().iter();
    let cycles: u64 = launches.filter(|it| it["kernel"] == "fold").map(|it| it["cycles"].as_u64().unwrap()).sum();
    assert_eq!(report["kernels"][0]["cycles"], cycles);
    assert_has(&ran.stderr, &[&indicatif::HumanCount(cycles).to_string(), "100.0%"]);
}

/// A `console` block cannot build a C program, so these are `text` blocks, and are compared here.
#[test]
fn the_manual_shows_what_happens() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    fs::rename(sandbox.path("client"), sandbox.path("series")).unwrap();
    let without_times = |text: &str| {
        let words = |line: &str| {
            let mut words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
            words.truncate(words.len() - if line.ends_with(" ms") || line.ends_with(" s") { 2 } else { 0 });
            words
        };
        text.lines().map(words).collect::<Vec<_>>()
    };
    let pages = ["README.md", "docs/applications.md"].map(|page| fs::read_to_string(project_file(page)).unwrap());
    let blocks: Vec<_> = pages.iter().flat_map(|page| page.split("```text\n$ ventus-emu ").skip(1)).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (command, shown) = block.split("```").next().unwrap().split_once('\n').unwrap();
        let ran = sandbox.succeeds(command);
        let printed = ran.stdout + &ran.stderr;
        assert_eq!(without_times(shown), without_times(&printed), "`{command}` prints\n{printed}");
    }
}

#[test]
fn a_kernel_prints_in_order_with_its_program() {
    let Some(sandbox) = with_behaviours() else { return };
    assert_eq!(sandbox.succeeds("exec -- ./client prints").stdout, "before\nkernel 2\nafter\n");
    let ran = sandbox.succeeds("exec --json - -- ./client prints");
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["launches"][0]["printed"], "kernel 2\n");
    assert!(ran.stderr.starts_with("before\nkernel 2\nafter\n"), "{ran:?}");
}

#[test]
fn a_fault_names_its_line_and_its_launch() {
    let Some(sandbox) = with_behaviours() else { return };
    for options in MODES.map(|mode| format!("--mode {mode}")).into_iter().chain(["--check".to_owned()]) {
        let ran = sandbox.run(&format!("exec {options} --json - -- ./client overruns"));
        assert_eq!(ran.status, 3, "{ran:?}");
        assert_has(&ran.stderr, &["error: source.cl:3: ", "3 | x[i] = 2 * i;", "in launch 2, of store", "2 times"]);
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!(column(&report["launches"], "groups_finished"), json!([1, 0, 0, 1]));
        let fields = ["kind", "source", "launch"].map(|field| column(&report["findings"], field));
        assert_eq!(fields, [json!(["out-of-bounds"]), json!(["source.cl:3"]), json!([2])]);
    }
    assert_eq!(sandbox.run("exec -- sh -c './client overruns; exit 7'").status, 7);
}

#[test]
fn padding_lets_an_overrun_pass_and_is_captured_with_its_buffer() {
    let Some(sandbox) = with_behaviours() else { return };
    assert_has(&sandbox.run("exec -- ./client overruns").stderr, &["--padding"]);
    let ran = sandbox.run("exec --padding 65536 --capture 2 --json - -- ./client overruns");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(column(&report["launches"], "groups_finished")[1], 1, "{ran:?}");
    assert_eq!(report["findings"], json!([]));
    sandbox.succeeds("run captured/2-store/job.toml");
}

#[test]
fn checking_finds_a_race() {
    let Some(sandbox) = with_behaviours() else { return };
    sandbox.succeeds("exec -- ./client races");
    let ran = sandbox.run("exec --check -- ./client races");
    assert_eq!(ran.status, 1, "{ran:?}");
    assert_has(&ran.stderr, &["error: source.cl:2: ", "2 | *x = get_global_id(0);", "in launch 1, of race"]);
}

#[test]
fn a_hang_is_stopped_at_the_limit() {
    let Some(sandbox) = with_behaviours() else { return };
    let ran = sandbox.run("exec --mode functional --max-instructions 1000 -- ./client hangs");
    assert_eq!(ran.status, 3, "{ran:?}");
    assert_has(&ran.stderr, &["its limit of 1000 warp instructions", "in launch 1, of spin"]);
}

#[test]
fn the_report_has_the_launches_of_all_children_in_order() {
    let Some(sandbox) = with_behaviours() else { return };
    sandbox.write("machine.toml", "sms = 3\n");
    let script = "cd / && $0 forks && $0 races";
    let client = sandbox.path("client");
    let ran = sandbox.succeeds(&format!("exec --machine machine.toml --json - -- sh -c '{script}' {client:?}"));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(column(&report["launches"], "local_size"), json!([[1, 1, 1], [2, 1, 1], [3, 1, 1], [64, 1, 1]]));
    assert_eq!(column(&report["launches"], "number"), json!([1, 2, 3, 4]));
    assert_eq!(report["machine"]["sms"], 3);
}

#[test]
fn bad_usage_is_refused_before_the_program_runs() {
    let sandbox = with_platform();
    sandbox.write("input.json", "{}").write("full/file", "kept");
    sandbox.refuses("exec -- ./absent", &["./absent: cannot be run"]);
    sandbox.refuses("exec --set smss=1 -- echo ran", &["smss"]);
    sandbox.refuses("exec --build-options -frob -- echo ran", &["--build-options", "-frob"]);
    sandbox.refuses("exec --json input.json -- cat input.json", &["input.json: is an input"]);
    sandbox.refuses("exec --capture 1 --capture-to full -- echo ran", &["full: is not empty"]);
    assert_eq!((sandbox.text("input.json"), sandbox.text("full/file")), ("{}".to_owned(), "kept".to_owned()));
}
