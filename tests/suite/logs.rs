//! `--log`, against what upstream's Spike and RTL wrote for the same launches.

use std::collections::BTreeMap;

use crate::support::MODES;
use crate::support::logs::{REAL_LOGS, pc_of, probe, real_log, words_of};
use crate::support::sandbox::{Sandbox, assert_has};

/// Without what only that model has: `mstatus`, other CSRs' side effects, inactive lanes and stale fields.
fn essence(line: &str) -> Option<String> {
    pc_of(line)?;
    let mut words = words_of(line);
    if let Some(flags) = words.iter().position(|&word| word == "c1_fflags") {
        words.drain(flags..flags + 2);
    }
    let is_full = |mask: &str| mask.bytes().all(|digit| digit == b'1') || ["ffffffff", "0000ffff"].contains(&mask);
    match words[..] {
        [_, _, _, _, "(0x300eaef3)" | "(0x0d0efed7)" | "(0x0400c00b)", ..] | [_, _, _, _, _, "0x300eaef3", ..] => {
            return None;
        }
        ["sm", .., "pop", "stack", "?", "0"] | [.., "setrpc", _] => return None,
        ["sm", _, _, _, _, _, "v", _, mask, ..] if !is_full(mask) => words.truncate(9),
        // Which register a vector load prints here is an accident of its decoder.
        ["sm", _, _, _, _, _, "lsu.r", "v", ..] => words[8] = "",
        ["core", .., "npc:", _, _, _, _] => _ = words.remove(words.len() - 4),
        _ => {}
    }
    Some(words.join(" "))
}

/// Spike's lines by core, in order; the RTL's by slot, in any order.
fn by_warp<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<String, Vec<String>> {
    let mut warps = BTreeMap::<_, Vec<_>>::new();
    for line in lines.filter_map(essence) {
        warps.entry(line.split(" 0x").next().unwrap().to_owned()).or_default().push(line);
    }
    warps.iter_mut().filter(|(warp, _)| warp.starts_with("sm")).for_each(|(_, lines)| lines.sort());
    warps
}

#[test]
fn our_lines_are_upstreams() {
    let sandbox = Sandbox::new();
    for (name, format) in REAL_LOGS {
        let mode = if format == "rtl" { "timed" } else { "functional" };
        sandbox.succeeds(&format!("run {} --log ours.log --log-format {format} --mode {mode}", probe(name)));
        let (ours, theirs) =
            (by_warp(sandbox.text("ours.log").lines()), by_warp(real_log(name, format).iter().map(String::as_str)));
        assert!(ours.keys().eq(theirs.keys()), "{name}.{format}");
        for (ours, theirs) in ours.values().zip(theirs.values()) {
            ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{name}.{format}"));
            assert_eq!(ours.len(), theirs.len(), "{name}.{format}");
        }
    }
}

#[test]
fn a_log_has_each_instruction_once_and_changes_no_figure() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("testgen --seed 3 --with '*' -o random");
    for mode in MODES {
        let mut reports =
            ["", "--log ours.log"].map(|log| sandbox.report(&format!("random.toml --mode {mode} {log}"), 0));
        reports.iter_mut().for_each(|report| report["launches"][0]["host_seconds"] = 0.into());
        assert_eq!(reports[0], reports[1]);
        assert_eq!(
            reports[0]["launches"][0]["warp_instructions"],
            sandbox.text("ours.log").lines().filter_map(pc_of).count()
        );
    }
}

#[test]
fn groups_that_overlap_in_time_follow_one_another_in_spikes_format() {
    let sandbox = Sandbox::new();
    let [functional, timed] = MODES.map(|mode| {
        sandbox.succeeds(&format!("run {} --mode {mode} --log ours.log", probe("matmul_32t2w12g16n")));
        let text = sandbox.text("ours.log");
        text.split("group ")
            .map(|group| (group.lines().next().map(str::to_owned), by_warp(group.lines())))
            .collect::<Vec<_>>()
    });
    assert_eq!(timed.len(), 13);
    assert!(functional == timed);
}

#[test]
fn the_log_of_a_fault_is_kept_and_a_bad_path_is_refused() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("run collatz.riscv --global 64 --arg zero:8 --log fault.log").status, 3);
    assert_has(&sandbox.text("fault.log"), &["core   1: 3 0x80000000"]);
    sandbox.refuses("run vecadd.toml --log nowhere/ours.log", &["nowhere/ours.log", "cannot be written"]);
    #[cfg(target_os = "linux")]
    sandbox.refuses("run vecadd.toml --log /dev/full", &["/dev/full", "cannot be written"]);
}
