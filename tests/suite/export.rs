//! `export`: the dumps must run as their source did, and have the form that upstream's harness reads.

use std::fs;

use crate::support::project_file;
use crate::support::sandbox::{Sandbox, assert_has};

#[test]
fn exported_jobs_take_the_same_cycles_and_meet_their_expectations() {
    let sandbox = Sandbox::new();
    for name in ["vecadd", "collatz", "distance", "reduce"] {
        sandbox.succeeds(&format!("export {name}.toml -o 'out \"{name}\".v1'"));
        let original = sandbox.report(&format!("{name}.toml"), 0);
        let exported = sandbox.report(&format!("'out \"{name}\".v1.toml'"), 0);
        let figures = |report: &serde_json::Value| -> Vec<_> {
            let launches = report["launches"].as_array().unwrap().iter();
            launches.map(|launch| [launch["warp_instructions"].as_u64(), launch["cycles"].as_u64()]).collect()
        };
        assert_eq!(figures(&exported), figures(&original), "{name}");
        assert!(exported["expectations_met"].as_u64() >= original["expectations_met"].as_u64());
    }
}

#[test]
fn an_exported_dump_is_the_dump_and_expects_what_numpy_computed() {
    let (sandbox, probe) = (Sandbox::new(), project_file("tests/data/probes/reduce_32t4w4g128n"));
    sandbox.succeeds(&format!("export '{}.metadata' -o copy", probe.display()));
    for ending in ["metadata", "data"] {
        assert_eq!(sandbox.text(&format!("copy.{ending}")), fs::read_to_string(probe.with_extension(ending)).unwrap());
    }
    let job = sandbox.text("copy.toml");
    let results = job.split("address = 0x90400000").nth(1).unwrap();
    let words = results.split("0x").skip(1).map(|word| &word[..8]);
    assert!(fs::read_to_string(probe.with_extension("expected")).unwrap().lines().eq(words));
}

#[test]
fn a_wrong_input_fails_the_exported_expectation() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("export vecadd.toml -o out");
    let data = sandbox.text("out.data");
    sandbox.write("out.data", format!("42280000{}", &data[8..]));
    assert_eq!(sandbox.report("out.toml", 1)["findings"][0]["kind"], "mismatch");
}

#[test]
fn zeros_are_written_out_and_large_results_get_a_file() {
    let sandbox = Sandbox::new();
    let ran = sandbox.succeeds("export collatz.riscv --global 64 --arg zero:2000001 -o big");
    assert_has(&ran.stdout, &["big.90000000.expected"]);
    assert!(sandbox.text("big.data").lines().count() > 500_000);
    assert_eq!(sandbox.report("big.toml", 0)["expectations_met"], 1);
}

#[test]
fn a_repeated_launch_does_not_load_its_buffers_again() {
    let sandbox = Sandbox::new();
    let buffer = "[[buffer]]\nname = 'x'\ntype = 'f32'\ncount = 32\nstart = 1\n";
    let launch = "[[launch]]\nglobal = 32\nargs = ['x', 'x', 'x']\nrepeat = 3\n";
    sandbox.write("double.toml", format!("program = 'vecadd.riscv'\n{buffer}{launch}"));
    sandbox.succeeds("export double.toml -o out");
    assert_has(&sandbox.text("out.toml"), &[&format!("{:#x}", 8f32.to_bits())]);
    assert_eq!(sandbox.report("out.toml", 0)["launches"].as_array().unwrap().len(), 3);
}

/// Exports a job that doubles a 1 so many times, and returns the names of the `.metadata` files, sorted.
fn export_doubling(sandbox: &Sandbox, times: u32) -> Vec<String> {
    write_doubling(sandbox, times);
    sandbox.succeeds("export double.toml -o out");
    let names = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut dumps: Vec<_> = names.filter(|name| name.ends_with(".metadata")).collect();
    dumps.sort();
    dumps
}

fn write_doubling(sandbox: &Sandbox, times: u32) {
    let buffer = "[[buffer]]\nname = 'x'\ntype = 'f32'\nvalues = [1]\n";
    let launch = format!("[[launch]]\nglobal = 1\nargs = ['x', 'x', 'x']\nrepeat = {times}\n");
    sandbox.write("double.toml", format!("program = 'vecadd.riscv'\n{buffer}{launch}"));
}

#[test]
fn the_dumps_alone_in_the_order_of_their_names_are_the_whole_job() {
    let sandbox = Sandbox::new();
    // Each export takes the place of the one before, which may have had more dumps or wider numbers.
    for times in [5, 12, 3] {
        let dumps = export_doubling(&sandbox, times);
        sandbox.succeeds(&format!("run {} --dump 0x90000000:4=x.bin", dumps.join(" ")));
        assert_eq!(sandbox.words("x.bin"), [2f32.powi(times as i32).to_bits()]);
    }
    sandbox.refuses("run out_1.metadata out_2.metadata out.metadata", &["out.toml", "another order"]);
    write_doubling(&sandbox, 3001);
    sandbox.refuses("export double.toml -o out", &["3001 launches", "limit is 3000"]);
}

#[test]
fn an_export_removes_only_files_that_an_earlier_one_wrote_and_this_one_does_not_read() {
    let sandbox = Sandbox::new();
    export_doubling(&sandbox, 3);
    sandbox.refuses("export out_2.metadata -o out", &["out_2.", "is an input"]);
    sandbox.write("mine.metadata", "0\n").write("out.toml", sandbox.text("out.toml").replace("out_2", "mine"));
    assert_eq!(export_doubling(&sandbox, 1), ["mine.metadata", "out.metadata", "out_2.metadata"]);
}

#[test]
fn a_numbered_dump_that_the_export_did_not_write_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("export collatz.toml -o out_1");
    let before = sandbox.read("out_1.data");
    sandbox.refuses("export reduce.toml -o out", &["out_1.metadata", "no part of an earlier export"]);
    assert_eq!(sandbox.read("out_1.data"), before);
}

#[test]
fn nothing_is_written_over_an_input_or_after_a_fault() {
    let sandbox = Sandbox::new();
    sandbox.refuses("export vecadd.toml -o vecadd", &["vecadd.toml", "is an input"]);
    sandbox.refuses("export vecadd.toml -o nowhere/out", &["nowhere/out.metadata", "cannot be written"]);
    sandbox.refuses("export vecadd.toml -o ./", &["names a folder"]);
    assert_eq!(sandbox.run("export collatz.riscv --global 64 --arg zero:8 -o out").status, 3);
    assert!(!sandbox.path("out.metadata").exists() && !sandbox.path("vecadd.metadata").exists());
}
