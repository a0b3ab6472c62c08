//! Looking closer at a program: timing some of its launches, and taking launches out of it.

use serde_json::{Value, json};

use super::{column, with_behaviours, with_client};
use crate::support::sandbox::assert_has;

#[test]
fn only_the_chosen_launches_are_timed() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let ran = sandbox.succeeds("exec --timed terms,3 --json - -- ./client");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let timed = report["launches"].as_array().unwrap().iter().filter(|launch| !launch["cycles"].is_null());
    assert_eq!(column(&timed.cloned().collect(), "number"), json!([1, 3, 11, 21, 31]));
    assert_has(&ran.stderr, &["those of 5 of 40 launches"]);

    let mistyped = sandbox.run("exec --timed term -- ./client");
    assert_eq!(mistyped.status, 2);
    assert_has(&mistyped.stderr, &["--timed: no launch is of `term`; the kernels are fold, terms"]);
}

#[test]
fn a_captured_launch_runs_alone_with_the_same_results() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let ran = sandbox.succeeds("exec --set sms=1 --capture 11-12 --json - -- ./client");
    let whole: Value = serde_json::from_str(&ran.stdout).unwrap();
    for (index, folder) in [(10, "11-terms"), (11, "12-fold")] {
        let alone = sandbox.report(&format!("captured/{folder}/job.toml"), 0);
        assert_eq!((&alone["expectations_met"], &alone["machine"]), (&json!(1), &whole["machine"]));
        assert_eq!(alone["launches"][0]["warp_instructions"], whole["launches"][index]["warp_instructions"]);
    }
    assert_eq!(sandbox.words("captured/11-terms/arg0_x.expected.bin")[0], (1.0f32 / (513.0 * 513.0)).to_bits());
    assert_eq!(std::fs::read_dir(sandbox.path("captured")).unwrap().count(), 2);
    assert_has(&sandbox.succeeds("profile captured/11-terms/job.toml").stdout, &["1 / (n * n)"]);
    sandbox.succeeds("export captured/12-fold/job.toml -o fold");
}

#[test]
fn a_captured_fault_happens_again() {
    let Some(sandbox) = with_behaviours() else { return };
    assert_eq!(sandbox.run("exec --capture 2 -- ./client overruns").status, 3);
    let report = sandbox.report("captured/2-store/job.toml --check", 3);
    assert_has(report["findings"][0]["message"].as_str().unwrap(), &["source.cl:3", "x[i] = 2 * i;"]);
}

#[test]
fn build_options_follow_the_programs_own() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let instructions = |options: &str| {
        let ran = sandbox.succeeds(&format!("exec --mode functional {options} --json - -- ./client"));
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["kernels"][0]["warp_instructions"].as_u64().unwrap()
    };
    assert!(instructions("--build-options -O0") > instructions(""));
}
