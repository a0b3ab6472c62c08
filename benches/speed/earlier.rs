//! Our time over that of the binary that `VENTUS_EMU_EARLIER` names, on the long launches and on the smallest. Both must
//! give the expected results, and the same counts and cycles.

use std::ffi::OsStr;
use std::process::Command;

use serde_json::Value;

use crate::support::*;
use crate::table::Table;

const OURS: &str = env!("CARGO_BIN_EXE_ventus-emu");
const WAYS: [(&str, &[&str]); 5] = [
    ("Functional", &["run", "--mode", "functional", "--threads", "1"]),
    ("Two threads", &["run", "--mode", "functional", "--threads", "2"]),
    ("Timed", &["run"]),
    ("`--check`", &["run", "--mode", "functional", "--check"]),
    ("`profile`", &["profile"]),
];

pub fn main() {
    let Some(earlier) = std::env::var_os("VENTUS_EMU_EARLIER") else {
        return println!("\nSection `earlier` is skipped: VENTUS_EMU_EARLIER names no binary.");
    };
    let mut table = Table::new("Our time over the earlier binary's", WAYS.map(|(name, _)| name));
    for LongLaunch { name, stem, .. } in long_launches() {
        let stem = stem.display();
        let input = [format!("{stem}.metadata"), format!("--expect=0x90400000={stem}.expected")];
        table.row(&name, WAYS.map(|(_, way)| time_over(&earlier, way, &input)));
    }
    let vecadd = format!("{ROOT}/examples/vecadd.riscv");
    let smallest = [&vecadd, "--global=64", "--arg=zero:256", "--arg=zero:256", "--arg=zero:256"].map(String::from);
    table.row("192 instructions", WAYS.map(|(_, way)| time_over(&earlier, way, &smallest)));
    table.end_with_means();
}

/// Both are timed as whole processes.
fn time_over(earlier: &OsStr, way: &[&str], input: &[String]) -> f64 {
    let run = |binary: &OsStr| time_process(Command::new(binary).args(way).args(input).args(["--json", "-"]));
    let counts = |binary| {
        let report: Value = serde_json::from_str(&run(binary).1).unwrap();
        ["warp_instructions", "thread_instructions", "cycles", "stalls"]
            .map(|field| report["launches"][0][field].clone())
    };
    assert_eq!(counts(OURS.as_ref()), counts(earlier), "{way:?} {input:?}");
    let [ours, theirs] = best_of([&|| run(OURS.as_ref()).0, &|| run(earlier).0]);
    ours / theirs
}
