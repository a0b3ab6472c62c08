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
fn the_page_has_each_kernel_with_its_longest_launch() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let plain: Value = sandbox.json_of_exec("", "./client", 0);
    sandbox.succeeds("exec --html page.html -- ./client");
    let page = sandbox.text("page.html");
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let rows = &serde_json::from_str::<Value>(data).unwrap()["launches"];
    for field in ["kernel", "launches", "cycles"] {
        assert_eq!(column(rows, field), column(&plain["kernels"], field));
    }
    let launches = plain["launches"].as_array().unwrap();
    let folds = launches.iter().filter(|launch| launch["kernel"] == "fold");
    let longest = folds.map(|launch| launch["cycles"].as_u64().unwrap()).max().unwrap();
    let shown = &launches[rows[0]["number"].as_u64().unwrap() as usize - 1]["cycles"];
    assert_eq!(&rows[0]["detail"]["cycles"], shown);
    assert!(shown.as_u64().unwrap() * 11 >= longest * 10);
    assert_has(&rows[1]["detail"]["sources"].to_string(), &["1 / (n * n)"]);
    sandbox.refuses("exec --mode functional --html page.html -- ./client", &["--html needs the timing model"]);
}

#[test]
fn a_sweep_has_the_cycles_of_single_runs() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let swept = sandbox.json_of_exec("--set lanes=16 --sweep sms=1,4,999 --csv points.csv", "./client", 0);
    assert_eq!(column(&swept["points"], "status"), json!(["ok", "ok", "refused"]));
    let single = sandbox.json_of_exec("--set lanes=16 --set sms=4", "./client", 0);
    assert_eq!(column(&swept["points"][1]["launches"], "cycles"), column(&single["launches"], "cycles"));
    assert_eq!(sandbox.text("points.csv").lines().count(), 4);
    assert_has(&sandbox.succeeds("exec --sweep lanes=8,32 -- ./client").stdout, &[" 256 128 64 32 ...  "]);

    let failing = sandbox.json_of_exec("--sweep sms=1,2", "sh -c './client && test $VENTUS_EMU_SET = sms=1'", 1);
    assert_eq!(column(&failing["points"], "status"), json!(["ok", "mismatch"]));
}

#[test]
fn a_captured_launch_runs_alone_with_the_same_results() {
    let Some(sandbox) = with_client("examples/series.c") else { return };
    let whole = sandbox.json_of_exec("--set sms=1 --capture 11-12", "./client", 0);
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
        sandbox.json_of_exec(options, "./client", 0)["kernels"][0]["warp_instructions"].as_u64().unwrap()
    };
    assert!(instructions("--build-options -O0") > instructions(""));
}
