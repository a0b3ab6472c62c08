//! What `diff` must let pass, because hardware may rightly differ from us; and what it must still find after that.

use crate::diff::{FORMATS, agrees_in_full, diff, message};
use crate::support::kernel::{INPUT, Kernel, OUTPUT};
use crate::support::logs::{joined, words_of};
use crate::support::sandbox::{Sandbox, assert_has};

fn log_of(sandbox: &Sandbox, kernel: &Kernel, format: &str, options: &str) -> Vec<String> {
    sandbox.write_dump("k", kernel).succeeds(&format!("run k.metadata --log k.log --log-format {format} {options}"));
    sandbox.text("k.log").lines().map(str::to_owned).collect()
}

/// Changes the last line that has `old`.
fn edit(sandbox: &Sandbox, lines: &[String], old: &str, new: &str) {
    let mut lines = lines.to_vec();
    let line = lines.iter_mut().rfind(|line| line.contains(old)).unwrap();
    *line = line.replace(old, new);
    sandbox.write("k.log", joined(&lines));
}

#[test]
fn registers_and_memory_that_were_never_written_may_hold_anything() {
    const DIRT: &str =
        "li t1, 0x1234; li t2, 0x70000040; sw t1, 0(t2); vid.v v1; vmv.v.x v2, t2; vmv.v.i v3, 0; vsw.v v2, 8(v3)";
    let body = format!(
        "addi t3, t1, 1; slli t3, t3, 4; beq t1, zero, skip; addi t4, zero, 1; skip: vlw12.v v4, 0(v2); li t0, 0x70000040; lw t4, 0(t0);
         vmv.v.i v3, 0; vlw.v v5, 8(v3); reconverge_at end; vbeq v1, v3, end; vadd.vi v6, v5, 1; end: join;
         li t0, {OUTPUT}; vse32.v v1, (t0); vle32.v v7, (t0); vadd.vi v7, v7, 7"
    );
    let (sandbox, kernel) = (Sandbox::new(), Kernel::new(&format!("{DIRT}; {body}")));
    let dirt_words = Kernel::new(DIRT).code.len() - 1;
    for format in FORMATS {
        // The hardware's log is that of a run which made the dirt, and our launch starts after it.
        let mut lines = log_of(&sandbox, &kernel, format, "");
        let start = format!("{:08x}", 0x8000_0000 + 4 * dirt_words);
        let is_dirt = |line: &String| {
            words_of(line).iter().find(|word| word.starts_with("0x8")).is_some_and(|pc| pc[2..] < *start)
        };
        lines.retain(|line| !is_dirt(line));
        sandbox
            .write("k.log", joined(&lines))
            .write("k.metadata", sandbox.text("k.metadata").replacen("80000000", &start, 1));
        // Our own run faults, on the address that it takes from a cleared register.
        let report = diff(&sandbox, "k.metadata --against k.log", 3);
        assert!(report["findings"][0]["line"].is_null() && report["log"]["unfinished_warps"] == 0, "{report}");
        assert_eq!(report["log"]["unpredictable"], 7, "{format}");

        for (old, new, writer) in
            [("00012350", "00012360", "on the log's word alone"), ("00000026", "00000027", "vle32.v")]
        {
            edit(&sandbox, &lines, old, new);
            assert_has(message(&diff(&sandbox, "k.metadata --against k.log", 3)), &[new, writer]);
        }
    }
}

#[test]
fn groups_may_race_in_any_order() {
    let sandbox = Sandbox::new();
    let kernel = Kernel::new(&format!(
        "li t0, {OUTPUT}; vmv.v.x v1, t0; vmv.v.i v2, 1; li t1, 3; again: amoadd.w v3, v2, (v1); lw t2, 0(t0);
         vadd.vx v3, v3, t2; addi t1, t1, -1; bne t1, zero, again; li t0, {INPUT}; lw t2, 0(t0)"
    ));
    let kernel = kernel.shape(32, 64).groups([6, 1, 1]).input(&[0xabcd_0123]);
    for format in FORMATS {
        let lines = log_of(&sandbox, &kernel, format, "--set sms=3");
        agrees_in_full(&sandbox, "k.metadata --against k.log");
        // No group writes this word, so it is held to ours.
        edit(&sandbox, &lines, "abcd0123", "abcd0124");
        diff(&sandbox, "k.metadata --against k.log", 1);
    }
}

#[test]
fn a_warp_may_run_only_once() {
    let (sandbox, kernel) = (Sandbox::new(), Kernel::new("csrr t0, CSR_GID_X").groups([3, 1, 1]));
    let lines = log_of(&sandbox, &kernel, "rtl", "--mode functional");
    for (group, what) in [("00000001", "already been started"), ("00000003", "t0 (x5) differs")] {
        edit(&sandbox, &lines, "00000002", group);
        assert_has(message(&diff(&sandbox, "k.metadata --against k.log", 1)), &[what]);
    }
}

#[test]
fn the_surplus_lanes_of_a_partial_warp_may_run() {
    let (sandbox, kernel) = (Sandbox::new(), Kernel::new("csrr t0, CSR_WID; vid.v v1; vadd.vx v1, v1, t0"));
    for (format, items) in FORMATS.into_iter().flat_map(|format| [(format, 40), (format, 64)]) {
        log_of(&sandbox, &kernel.clone().shape(32, items), format, "");
        agrees_in_full(sandbox.write_dump("k", &kernel.clone().shape(32, 40)), "k.metadata --against k.log");
    }
}

#[test]
fn floats_may_differ_only_by_the_ulps_that_are_given() {
    let (sandbox, kernel) =
        (Sandbox::new(), Kernel::new("li t0, 0x3f800000; li t1, 0x40400000; fdiv.s t2, t0, t1, 7; addi t3, t0, 5"));
    let lines = log_of(&sandbox, &kernel, "rtl", "");
    for (old, new, ulps, status) in [
        ("3eaaaaab", "3eaaaaa9", 0, 1),
        ("3eaaaaab", "3eaaaaa9", 1, 1),
        ("3eaaaaab", "3eaaaaa9", 2, 0),
        ("3eaaaaab", "7fc00000", u64::MAX, 1),
        ("3f800005", "3f800006", 9, 1),
    ] {
        edit(&sandbox, &lines, old, new);
        diff(&sandbox, &format!("k.metadata --against k.log --ulps {ulps}"), status);
    }
}

/// The wrong values are those that f585380 gave.
#[test]
fn known_faults_of_the_rtl_are_named() {
    let sandbox = Sandbox::new();
    for (operation, [a, b], [ours, theirs], known) in [
        ("mulhsu t2, t0, t1", [0x10000, 0x30001], ["x  7  00000003", "x  7  00010000"], "wrong result"),
        ("fmax.s t2, t0, t1", [1 << 31, 0], ["x  7  00000000", "x  7  80000000"], "-0 and +0"),
        ("rem t2, t0, t1", [1 << 31, u32::MAX], ["x  7  00000000", "x  7  80000000"], "remainder"),
        ("fdiv.s t2, t0, t1, 7", [0x0100_0000, 0x3fc0_0000], ["00aaaaab", "002aaaab"], "exponent"),
    ] {
        let lines = log_of(&sandbox, &Kernel::new(&format!("li t0, {a}; li t1, {b}; {operation}")), "rtl", "");
        edit(&sandbox, &lines, ours, theirs);
        assert_has(
            diff(&sandbox, "k.metadata --against k.log", 1)["findings"][0]["known_difference"].as_str().unwrap(),
            &[known],
        );
    }
}
