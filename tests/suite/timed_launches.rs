//! Jobs of which only some launches are timed.

use serde_json::Value;

use crate::support::kernel::{Kernel, OUTPUT};
use crate::support::sandbox::{Sandbox, assert_has};

/// Launches 1 to 3 double `x`, and launch 4 counts steps. `FIRST` and `SECOND` stand for more keys.
const JOB: &str =
    "buffer = [{ name = 'x', type = 'f32', values = [1, 3] }, { name = 'steps', type = 'u32', count = 3 }]
expect = [{ buffer = 'x', values = [8, 24] }, { buffer = 'steps', values = [0, 1, 7] }]
[[launch]]
program = 'vecadd.riscv'
global = 2
args = ['x', 'x', 'x']
repeat = 3
FIRST
[[launch]]
program = 'collatz.riscv'
global = 3
args = ['steps']
SECOND";

fn with_job(first: &str, second: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.toml", JOB.replace("FIRST", first).replace("SECOND", second));
    sandbox
}

fn timed_numbers(report: &Value) -> Vec<u64> {
    let timed = report["launches"].as_array().unwrap().iter().filter(|launch| launch["cycles"].is_u64());
    timed.map(|launch| launch["number"].as_u64().unwrap()).collect()
}

#[test]
fn keys_and_the_option_choose_the_timed_launches() {
    for (first, second, options, timed) in [
        ("", "", "", &[1, 2, 3, 4][..]),
        ("", "timed = true", "", &[4]),
        ("", "timed = false", "", &[1, 2, 3]),
        ("timed = true", "", "--mode functional", &[]),
        ("", "timed = true", "--timed 2", &[2]),
        ("", "", "--timed 1,collatz", &[1, 4]),
        ("", "", "--timed 2-3", &[2, 3]),
        ("", "", "--timed 3-", &[3, 4]),
    ] {
        let report = with_job(first, second).report(&format!("k.toml {options}"), 0);
        assert_eq!(timed_numbers(&report), timed, "{first} {second} {options}");
        assert_eq!(report["expectations_met"], 2);
    }
}

#[test]
fn a_chain_of_dumps_is_timed_by_name_and_the_first_timed_launch_finds_the_machine_at_reset() {
    let sandbox = Sandbox::new();
    let count = Kernel::new(&format!("li x1, {OUTPUT}; lw x2, 0(x1); addi x2, x2, 1; sw x2, 0(x1)"));
    sandbox.write_dump("warm_0", &count).write_dump("hot_0", &count);
    let report = sandbox.report(&format!("warm_0.metadata hot_0.metadata --timed hot --dump {OUTPUT}:4=n.bin"), 0);
    assert_eq!((timed_numbers(&report), sandbox.words("n.bin")), (vec![2], vec![2]));
    assert_eq!(report["launches"][1]["cycles"], sandbox.report("hot_0.metadata", 0)["launches"][0]["cycles"]);
}

#[test]
fn profiles_and_sweeps_cover_the_timed_launches() {
    let sandbox = with_job("", "timed = true");
    let cycles = &sandbox.report("k.toml", 0)["launches"][3]["cycles"];
    let profile = sandbox.json("profile k.toml", 0);
    assert_eq!((timed_numbers(&profile), &profile["launches"][0]["cycles"]), (vec![4], cycles));
    assert_has(
        &sandbox.succeeds("profile k.toml --launch 4").stdout,
        &["collatz (--launch 4, of 1 timed)", "collatz.s"],
    );
    assert_eq!(sandbox.json("sweep k.toml --set sms=2", 0)["points"][0]["totals"]["cycles"], *cycles);
}

#[test]
fn a_long_job_s_table_shows_the_timed_launches() {
    let text = with_job("", "repeat = 100").succeeds("run k.toml --timed 90").stdout;
    assert_has(&text, &["89 launches", "\ncollatz", "13 launches", "those of 1 of 103 launches"]);
}

#[test]
fn a_choice_that_cannot_be_met_is_refused() {
    let sandbox = with_job("timed = false", "timed = false");
    for (command, fragment) in [
        ("run k.toml --timed 5", "the last is number 4"),
        ("run k.toml --timed gemm", "collatz, vecadd"),
        ("run k.toml --timed 0", "from 1"),
        ("run k.toml --timed 3-2", "`3-2`"),
        ("run k.toml --timed 1,,2", "``"),
        ("run k.toml --timed 1 --mode functional", "leave out"),
        ("sweep k.toml --timed 5 --set sms=1,2", "the last is number 4"),
        ("profile k.toml", "`timed = false`"),
        ("profile k.toml --timed 2 --launch 1", "not among the timed"),
    ] {
        sandbox.refuses(command, &[fragment]);
    }
}
