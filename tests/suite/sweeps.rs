//! `sweep`: its points, its files, shards and resuming.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};
use ventus_emu::Options;
use ventus_job::Job;
use ventus_sweep::{Axis, Plan, Shard};

use crate::support::kernel::Kernel;
use crate::support::project_file;
use crate::support::sandbox::{Sandbox, assert_has};

const SWEEP: &str = "sweep vecadd.toml reduce.toml --set sms=1,2,4 --set L1D-Design=stalling,Replaying";

fn points(report: &Value) -> &[Value] {
    report["points"].as_array().unwrap()
}

fn journals(sandbox: &Sandbox) -> Vec<PathBuf> {
    let paths = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "journal")).collect()
}

fn read_csv(sandbox: &Sandbox, name: &str) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(sandbox.path(name)).unwrap().records().map(Result::unwrap).collect()
}

#[test]
fn every_point_is_what_run_gives_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&format!("{SWEEP} --threads 5 --csv many.csv"), 0);
    assert_eq!(points(&report).len(), 12);
    assert_eq!(points(&report)[3]["set"], json!({"sms": 2, "l1d_design": "replaying"}));
    for (point, row) in points(&report).iter().zip(read_csv(&sandbox, "many.csv")) {
        let alone = sandbox.report(&format!("{} --set sms={} --set l1d_design={}", &row[0], &row[1], &row[2]), 0);
        let cycles = |report: &Value| {
            Vec::from_iter(report["launches"].as_array().unwrap().iter().map(|it| it["cycles"].as_u64().unwrap()))
        };
        assert_eq!(cycles(point), cycles(&alone));
        assert_eq!(row[5], cycles(&alone).iter().sum::<u64>().to_string());
    }
    sandbox.succeeds(&format!("{SWEEP} --threads 1 --csv one.csv"));
    assert_eq!(sandbox.text("one.csv"), sandbox.text("many.csv"));
    assert_eq!(journals(&sandbox), [] as [PathBuf; 0]);
}

#[test]
fn dumps_are_a_chain_unless_each_is_to_run_alone() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("a", &Kernel::new("")).write_dump("b", &Kernel::new("vid.v v1"));
    let launches = |flags: &str| {
        let report =
            sandbox.json(&format!("sweep a.metadata b.metadata --set sms=1,2 --dump 0x90400000:4=out.bin {flags}"), 0);
        Vec::from_iter(points(&report).iter().map(|point| point["launches"].as_array().unwrap().len()))
    };
    assert_eq!((launches(""), launches("--each --mode functional")), (vec![2, 2], vec![1, 1, 1, 1]));
    assert!(!sandbox.path("out.bin").exists());
}

#[test]
fn a_point_that_cannot_run_is_a_row_with_its_reason() {
    let sandbox = Sandbox::new();
    let sweep = "sweep vecadd.toml --set warps_per_sm=2,8 --set l2_sets=3,64";
    let report = sandbox.json(sweep, 0);
    let has = |field: &str| Vec::from_iter(points(&report).iter().map(|point| point.get(field).is_some()));
    assert_eq!((has("error"), has("launches")), (vec![true, true, true, false], vec![false, false, false, true]));
    assert_has(
        &sandbox.succeeds(sweep).stdout,
        &["needs 8 warps, but the machine has warps_per_sm = 2", "l2_sets cannot be `3`"],
    );

    assert_eq!(points(&sandbox.json("sweep vecadd.toml --set warps_per_sm=1,2", 2)).len(), 2);
    let faults = sandbox.json("sweep collatz.riscv --global 64 --arg zero:200 --set sms=1,2", 3);
    assert_has(points(&faults)[1]["error"].as_str().unwrap(), &["just past the end"]);
    sandbox.write("ones.hex", "00000001\n");
    let differs =
        sandbox.json("sweep collatz.riscv --global 64 --arg zero:256 --expect arg0=ones.hex --set sms=1,2", 1);
    assert_eq!(json!([points(&differs)[0]["status"], differs["findings"][0]["kind"]]), json!(["mismatch", "mismatch"]));
}

#[test]
fn names_stay_text_in_the_csv_file() {
    let sandbox = Sandbox::new();
    sandbox.write("=1+1, \"x\".toml", sandbox.read("vecadd.toml"));
    sandbox.succeeds("sweep '=1+1, \"x\".toml' --set sms=1,@a,-1 --csv out.csv");
    let cells = Vec::from_iter(read_csv(&sandbox, "out.csv").iter().map(|row| format!("{}|{}", &row[0], &row[1])));
    assert_eq!(cells, ["1", "'@a", "-1"].map(|sms| format!("'=1+1, \"x\".toml|{sms}")));
}

#[test]
fn shards_merge_into_the_whole() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&format!("{SWEEP} --csv whole.csv --html whole.html"));
    for shard in 1..=5 {
        sandbox.succeeds(&format!("{SWEEP} --shard {shard}/5 --json {shard}.json"));
    }
    let merged =
        sandbox.json("sweep --merge 5.json 4.json 3.json 2.json 1.json 1.json --csv merged.csv --html merged.html", 0);
    assert_eq!(points(&merged).len(), 12);
    assert_eq!(sandbox.text("merged.csv"), sandbox.text("whole.csv"));
    assert!(sandbox.text("merged.html") == sandbox.text("whole.html"));

    sandbox.refuses("sweep --merge 1.json 2.json 3.json 5.json", &["shard 4/5 is missing", "10 of 12"]);
    sandbox.write("vecadd.toml", sandbox.text("vecadd.toml").replacen("global = 512", "global = 256", 1));
    sandbox.run(&format!("{SWEEP} --shard 4/5 --json 4.json"));
    sandbox.refuses("sweep --merge 1.json 2.json 3.json 4.json 5.json", &["4.json", "not of the same sweep as 1.json"]);
    sandbox.refuses("sweep --merge whole.csv", &["whole.csv", "not a report"]);
}

#[test]
fn a_killed_sweep_resumes_without_running_a_point_twice() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("long", &Kernel::new("li x1, 50000; again: addi x1, x1, -1; bne x1, x0, again").shape(32, 256));
    let sweep = "sweep long.metadata --set memory_latency=1,2,3,4,5,6 --threads 1";
    let mut child = sandbox.command(sweep).stdout(Stdio::null()).spawn().unwrap();
    let journal = || journals(&sandbox).first().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    while !journal().contains('\n') {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let first: Value = serde_json::from_str(journal().lines().next().unwrap()).unwrap();
    fs::write(&journals(&sandbox)[0], journal() + "{\"index\": 5, \"inp").unwrap();

    let ran = sandbox.succeeds(&format!("{sweep} --json -"));
    assert_has(&ran.stderr, &["resuming", "of 6 points are done"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    // Its host time shows that it is the first run's.
    assert_eq!(points(&report)[0], first);
    assert!(points(&report).len() == 6 && points(&report).iter().all(|point| point["status"] == "ok"));
    assert!(journals(&sandbox).is_empty());
}

#[test]
fn bad_usage_is_refused() {
    let sandbox = Sandbox::new();
    let many = (1..=64).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    for (flags, fragments) in [
        ("--set smss=1,2", &["--set smss=1,2", "did you mean sms?"][..]),
        ("--set sms=1,,2", &["no empty value"]),
        ("--set sms=1 --set SMS=2", &["sms is given twice"]),
        ("--set sms=1,2 --shard 0/2", &["I from 1 to N"]),
        ("--set sms=1,2 --csv missing/out.csv", &["missing/out.csv", "cannot be written"]),
        (
            &format!("--set sms={many} --set l2_mshrs={many} --set lsu_entries={many}"),
            &["262144 points", "limit is 100000"],
        ),
    ] {
        sandbox.refuses(&format!("sweep vecadd.toml {flags}"), fragments);
    }
}

/// Every group stores its own number to one word.
fn write_race(sandbox: &Sandbox) {
    sandbox.write_dump("race", &Kernel::new("li x1, 0x90400000; csrrs x2, 0x808, x0; sw x2, 0(x1)").groups([4, 1, 1]));
}

/// The report cannot be delivered, so the journal stays, as it does after a kill.
fn leave_journal(sandbox: &Sandbox, sweep: &str) {
    assert_eq!(sandbox.run(&format!("{sweep} --csv /dev/full")).status, 2);
}

#[test]
fn only_the_same_options_resume_or_merge() {
    let sandbox = Sandbox::new();
    let sweep = "sweep vecadd.toml --set sms=1,2";
    sandbox.write("zero.hex", "00000000\n".repeat(512));
    leave_journal(&sandbox, sweep);
    sandbox.succeeds(&format!("{sweep} --shard 1/2 --json 1.json"));
    for option in [
        "--check",
        "--shuffle 3",
        "--mode functional",
        "--max-instructions 100000",
        "--machine ventus-2025",
        "--abi g1",
        "--expect sum=zero.hex",
    ] {
        assert!(!sandbox.run(&format!("{sweep} {option}")).stderr.contains("resuming"), "{option}");
        sandbox.run(&format!("{sweep} {option} --shard 2/2 --json 2.json"));
        sandbox.refuses("sweep --merge 1.json 2.json", &["not of the same sweep"]);
        assert_has(&sandbox.run(&format!("sweep --merge 1.json {option}")).stderr, &["cannot be used with"]);
    }
    assert_has(&sandbox.succeeds(&format!("{sweep} --threads 3")).stderr, &["resuming: 2 of 2"]);
}

#[test]
fn a_finding_of_the_checker_is_called_by_its_name() {
    let sandbox = Sandbox::new();
    write_race(&sandbox);
    let ran = sandbox.run("sweep race.metadata --set sms=1,2 --check --csv out.csv");
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, &["--check found a fault (race)"]);
    assert_eq!(&read_csv(&sandbox, "out.csv")[0][2], "flagged");

    sandbox.write("wrong.hex", "12345678\n");
    let both = sandbox.run("sweep race.metadata --set sms=1 --check --expect 0x90400000=wrong.hex");
    assert_has(&both.stderr, &["a result differs: 0x90400000"]);
}

#[test]
fn a_point_with_wrong_results_has_no_speed_up_and_is_no_base_for_one() {
    let sandbox = Sandbox::new();
    // It stores where its group's local memory begins, which for the second group is 0 only on an SM of its own.
    let code = "csrrs x2, 0x808, x0; beq x2, x0, done; li x1, 0x90400000; csrrs x2, 0x806, x0; sw x2, 0(x1); done: addi x0, x0, 0";
    sandbox.write_dump("slots", &Kernel::new(code).groups([2, 1, 1]));
    sandbox.succeeds("run slots.metadata --set sms=2 --dump 0x90400000:4=apart.hex");
    let sweep = "sweep slots.metadata --set sms=1,2 --expect 0x90400000=apart.hex --csv out.csv --html out.html";
    assert_eq!(sandbox.run(sweep).status, 1);
    let rows = read_csv(&sandbox, "out.csv");
    assert_eq!([&rows[0][2], &rows[0][6], &rows[1][2], &rows[1][6]], ["mismatch", "", "ok", "1.0000"]);
    assert_has(&sandbox.text("out.html"), &[r#""totals":null,"speedup":null"#]);
}

#[test]
fn launches_that_follow_the_machine_are_shown_everywhere() {
    let sandbox = Sandbox::new();
    let sweep = "sweep collatz.riscv --global 256 --arg zero:1024 --set warps_per_sm=2,8";
    for shard in 1..=2 {
        sandbox.succeeds(&format!("{sweep} --shard {shard}/2 --json {shard}.json"));
    }
    for command in [sweep, "sweep --merge 1.json 2.json"] {
        let ran = sandbox.succeeds(&format!("{command} --csv out.csv --html out.html --json out.json"));
        assert_has(&ran.stdout, &["local size"]);
        assert_has(&ran.stderr, &["different launches", "--local"]);
        assert_has(&sandbox.text("out.json"), &["launch-differs"]);
        assert_has(&sandbox.text("out.html"), &[r#""launches_differ":true"#]);
        let rows = read_csv(&sandbox, "out.csv");
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.iter().next_back().unwrap())), ["64", "256"]);
    }
    let ran = sandbox.succeeds(&format!("{sweep} --local 64"));
    assert!(!ran.stdout.contains("local size") && !ran.stderr.contains("different launches"));
    assert_has(&sandbox.succeeds("sweep vecadd.toml --set lanes=8,32").stderr, &["1 of 2 points: warps_per_sm is 32"]);
}

#[test]
fn a_journal_of_the_last_release_opens_and_one_of_ours_stands_in_for_its_shard() {
    let sandbox = Sandbox::new();
    let stored = fs::read_to_string(project_file("tests/data/released/interrupted.journal")).unwrap();
    sandbox.write("old.journal", &stored);
    let stored: Vec<Value> = stored.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(points(&sandbox.json("sweep --merge old.journal", 0)), stored);
    sandbox.copy_folder(&project_file("tests/data/released"), "released");
    let again = sandbox
        .command("sweep abi.toml --set sms=1,2 --set memory_latency=3,100")
        .current_dir(sandbox.path("released"))
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&again.stderr), &["interrupted.journal", "not taken over", "--merge"]);
    assert!(again.status.success() && sandbox.path("released/interrupted.journal").exists());

    sandbox.write("old.journal", sandbox.text("old.journal").replacen("\"index\":1", "\"ind", 1));
    sandbox.refuses("sweep --merge old.journal", &["old.journal:2", "damaged"]);
    fs::remove_file(sandbox.path("old.journal")).unwrap();

    let sweep = "sweep vecadd.toml --set sms=1,2";
    sandbox.succeeds(&format!("{sweep} --shard 1/2 --json 1.json"));
    leave_journal(&sandbox, &format!("{sweep} --shard 2/2"));
    let merged = sandbox.json(&format!("sweep --merge 1.json '{}'", journals(&sandbox)[0].display()), 0);
    assert_eq!(points(&merged)[1]["set"], json!({"sms": 2}));
}

#[test]
fn one_changed_byte_of_a_large_buffer_makes_another_sweep() {
    let sandbox = Sandbox::new();
    let mut bytes = vec![0; 5 << 20];
    let id = |bytes: &[u8]| {
        sandbox.write("large.bin", bytes);
        sandbox.json("sweep collatz.riscv --global 1 --arg in:large.bin --set sms=1", 0)["sweep"]["id"].clone()
    };
    let before = id(&bytes);
    assert_eq!(id(&bytes), before);
    bytes[4 << 20] = 1;
    assert_ne!(id(&bytes), before);
}

#[test]
fn an_input_that_changes_during_a_sweep_is_an_error_and_no_refused_point() {
    let sandbox = Sandbox::new();
    sandbox.write("large.bin", vec![0; 5 << 20]);
    let argument = format!("in:{}", sandbox.path("large.bin").display());
    let job = Job::from_kernel(sandbox.path("collatz.riscv"), None, &[1], &[], &[argument]).unwrap();
    let axes = vec![Axis::parse("sms", "1,2").unwrap()];
    let plan = Plan::new(vec![("job".to_owned(), job)], axes, Options::default(), Shard::WHOLE).unwrap();
    plan.run(&[0], 1, || false, |_| Ok(())).unwrap();

    sandbox.write("large.bin", vec![1; 6 << 20]);
    let error = plan.run(&[1], 1, || false, |point| panic!("{point:?}")).unwrap_err();
    assert_has(&error.to_string(), &["large.bin", "has changed"]);
}

#[test]
fn a_sweep_says_that_it_writes_no_buffer_file() {
    let sandbox = Sandbox::new();
    let ran = sandbox.succeeds("sweep vecadd.toml --set sms=1,2 --dump sum:4=first.hex");
    assert_has(&ran.stderr, &["no buffer files", "first.hex"]);
    assert!(!sandbox.path("first.hex").exists());
}
