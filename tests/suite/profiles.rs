//! `profile`: each cause and count on a kernel for which it can be worked out from `docs/timing.md`, and the command.

use serde_json::{Value, json};

use crate::support::kernel::{INPUT, Kernel, OUTPUT};
use crate::support::sandbox::{Sandbox, assert_has};

fn profile(kernel: &Kernel, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", kernel);
    sandbox.json(&format!("profile k.metadata {flags}"), 0)["launches"][0].take()
}

/// The rows of the instructions whose text begins so.
fn rows<'a>(launch: &'a Value, start: &str) -> Vec<&'a Value> {
    let all = launch["by_pc"].as_array().unwrap().iter();
    all.filter(|row| row["instruction"].as_str().unwrap().starts_with(start)).collect()
}

fn total(stalls: &Value) -> u64 {
    stalls.as_object().unwrap().values().map(|cycles| cycles.as_u64().unwrap()).sum()
}

/// v1 holds addresses from `base` on, `stride` bytes apart.
fn addresses(base: u32, stride: u32) -> String {
    format!("vid.v v1; li x1, {stride}; vmul.vx v1, v1, x1; li x1, {base}; vadd.vx v1, v1, x1;")
}

#[test]
fn a_dependence_lasts_as_long_as_its_unit_takes_and_is_blamed_on_the_producer() {
    for (producer, cause, latency) in [
        ("vadd.vv v1, v2, v3", "dependence_alu", 1),
        ("vmul.vv v1, v2, v3", "dependence_multiplier", 3),
        ("vfadd.vv v1, v2, v3", "dependence_fpu", 3),
        ("vfmacc.vv v1, v2, v3", "dependence_fpu", 5),
        ("vftta.vv v1, v2, v3", "dependence_tensor", 12),
    ] {
        let source = format!("{} {producer}; vxor.vv v4, v1, v2; vor.vv v5, v2, v3", "addi x0, x0, 0;".repeat(4));
        let launch = profile(&Kernel::new(&source), "");
        let (waits, runs_freely) =
            (json!({"issued": 1, "collector": 3, cause: latency}), json!({"issued": 1, "collector": 3}));
        let (producer, consumer) = (rows(&launch, producer)[0], rows(&launch, "vxor")[0]);
        assert_eq!((&consumer["stalls"], &consumer["cost"]), (&waits, &runs_freely));
        assert_eq!((&producer["stalls"], &producer["cost"]), (&runs_freely, &waits));
        assert_eq!(rows(&launch, "vor")[0]["stalls"], runs_freely);
        assert_eq!(launch["stalls"]["not_chosen"], 0);
    }
}

#[test]
fn a_load_is_waited_for_by_the_level_that_served_it() {
    // The third line pushes the first out of L1, but not out of L2.
    let load = |offset: u32| format!("vlw12.v v2, {offset}(v1); vadd.vv v3, v2, v0;");
    let source = addresses(INPUT, 4) + &[0, 0, 128, 0].map(load).concat() + &addresses(0x7000_0000, 4) + &load(0);
    let launch = profile(
        &Kernel::new(&source),
        "--set l1d_sets=1 --set l1d_ways=1 --set memory_latency=100 --set reset_wait=false",
    );
    let levels = ["dram", "l1", "dram", "l2", "local_memory"];
    let mut waits = Vec::new();
    for (row, level) in rows(&launch, "vlw12").into_iter().zip(levels) {
        let causes = row["cost"].as_object().unwrap().keys();
        let from_memory: Vec<_> = causes.filter(|key| levels.iter().any(|level| key.ends_with(level))).collect();
        assert_eq!(from_memory, [&format!("dependence_{level}")]);
        assert!(level == "local_memory" || row["global"][format!("served_by_{level}")] == 1);
        waits.push(row["cost"][from_memory[0]].as_u64().unwrap());
    }
    assert!(waits[1] < waits[3] && waits[3] + 100 < waits[0], "{waits:?}");
    let input = launch["buffers"].as_array().unwrap().iter().find(|buffer| buffer["accesses"] == 4).unwrap();
    let counts =
        ["requests", "read_bytes", "l1_hit_rate", "l2_hits", "l2_misses", "dram_read_bytes"].map(|key| &input[key]);
    assert_eq!(json!(counts), json!([4, 512, 0.25, 1, 2, 256]));
}

#[test]
fn requests_and_bank_conflicts_follow_from_the_stride() {
    for (stride, lines, passes) in [(0, 1, 32), (4, 1, 1), (8, 2, 2), (64, 16, 16), (128, 32, 32), (132, 32, 32)] {
        let source = addresses(OUTPUT, stride)
            + "vsw12.v v1, 0(v1);"
            + &addresses(0x7000_0000, stride)
            + "vlw12.v v2, 0(v1); fence 15, 15; vadd.vv v2, v2, v2";
        let launch = profile(&Kernel::new(&source), "");
        let (store, load) = (rows(&launch, "vsw12")[0], rows(&launch, "vlw12")[0]);
        assert_eq!(
            json!([store["stride"], store["global"]["requests"], store["global"]["written_bytes"]]),
            json!([stride, lines, 128])
        );
        assert_eq!(json!([load["local"]["passes"], load["local"]["bank_conflicts"]]), json!([passes, passes - 1]));
    }
}

#[test]
fn a_store_that_outlasts_its_launch_has_all_its_requests() {
    let launch = profile(&Kernel::new(&(addresses(OUTPUT, 128) + &"vsw12.v v1, 0(v1);".repeat(2))), "");
    assert_eq!(launch["memory"]["requests_per_access"], 32.0);
}

#[test]
fn starved_warps_lead_to_advice_that_helps() {
    let kernel = Kernel::new("li x1, 500; again: vid.v v1; vid.v v2; vid.v v3; addi x1, x1, -1; bne x1, x0, again")
        .shape(32, 256);
    let (unfair, fair) =
        (profile(&kernel, "--set sms=1"), profile(&kernel, "--set sms=1 --set fetch_policy=round-robin"));
    assert_eq!(unfair["advice"][0]["kind"], "fetch-starvation");
    assert!(fair["cycles"].as_u64() < unfair["cycles"].as_u64());
}

#[test]
fn a_busy_unit_is_blamed_on_the_instruction_that_holds_it() {
    let stores = addresses(OUTPUT, 128) + &"vsw12.v v1, 0(v1); vadd.vv v2, v3, v4;".repeat(8);
    let divides = "vid.v v1;".to_owned() + &"vdivu.vv v2, v1, v3; vadd.vv v5, v3, v4;".repeat(8);
    for (source, holder, cause) in [(stores, "vsw12", "busy_lsu"), (divides, "vdivu", "busy_sfu")] {
        let launch = profile(&Kernel::new(&source).shape(32, 256), "--set reset_wait=false");
        let sum =
            |start, side: &str| rows(&launch, start).iter().filter_map(|row| row[side][cause].as_u64()).sum::<u64>();
        assert!(sum("vadd.vv", "stalls") > 0, "{cause}");
        assert_eq!(launch["stalls"][cause], sum(holder, "cost"));
    }
}

#[test]
fn idle_lanes_are_charged_to_the_branch_that_switched_them_off() {
    // 8 lanes enter, and of those 2 go on to the inner part.
    let source = "vid.v v1; vmv.v.i v2, 8; vmv.v.i v3, 2; reconverge_at outer; vbgeu v1, v2, outer
                  reconverge_at inner; vbge v1, v3, inner; vadd.vi v4, v4, 1; vadd.vi v4, v4, 1; inner: join; outer: join";
    let launch = profile(&Kernel::new(source), "");
    let (outer, inner) = (&rows(&launch, "vbgeu")[0]["branch"], &rows(&launch, "vbge ")[0]["branch"]);
    // The lanes that skip run their side's `join`, without those that entered.
    assert_eq!(*inner, json!({"executed": 1, "divergent": 1, "idle_lanes": 3 * 6 + 2, "divergence": 1.0}));
    let slots = 32 * launch["warp_instructions"].as_u64().unwrap() - launch["thread_instructions"].as_u64().unwrap();
    assert_eq!(outer["idle_lanes"], slots - 20);
}

#[test]
fn prefixes_count_as_executed_and_take_no_cycle() {
    let launch = profile(&Kernel::new("regext 1; vid.v v1").shape(32, 64), "");
    let (prefix, prefixed) = (rows(&launch, "regext")[0], rows(&launch, "vid.v v33")[0]);
    assert_eq!(json!([prefix["executed"], total(&prefix["stalls"]), prefixed["stalls"]["issued"]]), json!([2, 0, 2]));
}

#[test]
fn only_a_machine_that_flushes_has_that_cause_and_the_limit_is_named() {
    let sandbox = Sandbox::new();
    let launch = |flags: &str| sandbox.json(&format!("profile reduce.toml {flags}"), 0)["launches"][0].take();
    let (flushing, mended) = (launch(""), launch("--set flush_at_group_end=false"));
    assert!(flushing["stalls"]["flush"].as_u64().unwrap() > flushing["warp_cycles"].as_u64().unwrap() / 2);
    assert_eq!(json!([flushing["advice"][0]["kind"], mended["stalls"]["flush"]]), json!(["flushes", 0]));

    // A group of this launch has 4 warps, 5 KiB of local memory and 64 registers of each kind for a warp.
    for (setting, limit, warps) in [
        ("sms=2", "warps_per_sm", 8.0),
        ("sms=16", "grid", 2.0),
        ("groups_per_sm=1", "groups_per_sm", 4.0),
        ("local_memory_bytes=8192", "local_memory_bytes", 4.0),
        ("vector_registers=300", "vector_registers", 4.0),
    ] {
        let occupancy = &launch(&format!("--set {setting}"))["occupancy"];
        assert_eq!(json!([occupancy["limit"], occupancy["possible_warps_per_sm"]]), json!([limit, warps]));
        assert!(occupancy["mean_warps_per_sm"].as_f64().unwrap() <= warps);
    }
}

#[test]
fn the_roofline_counts_a_fused_multiply_add_twice() {
    let source = addresses(INPUT, 4) + "vlw12.v v2, 0(v1); vfmacc.vv v3, v2, v2; vfmul.vv v3, v3, v3";
    let roofline = &profile(&Kernel::new(&source), "")["roofline"];
    let figures = [
        &roofline["operations"],
        &roofline["peak_operations_per_cycle"],
        &roofline["levels"][0]["operations_per_byte"],
    ];
    assert_eq!(json!(figures), json!([96, 128.0, 0.75]));
}

#[test]
fn the_text_fits_a_screen_and_a_fault_still_has_a_profile() {
    let sandbox = Sandbox::new();
    let text = sandbox.succeeds("profile collatz.toml").stdout;
    assert_has(&text, &["IPC", "collatz.s:", "Divergence: line 19"]);
    assert!(text.lines().count() <= 40 && text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert_has(&sandbox.succeeds("profile reduce.toml --launch 2").stdout, &["reduce (--launch 2 of 2)"]);

    let report = sandbox.json("profile collatz.riscv --global 64 --arg zero:200 --html fault.html", 3);
    let launch = &report["launches"][0];
    assert_eq!(
        json!([report["findings"][0]["kind"], total(&launch["stalls"])]),
        json!(["out-of-bounds", launch["warp_cycles"]])
    );
    assert_has(&sandbox.text("fault.html"), &["just past the end"]);
}

#[test]
fn any_launch_of_a_long_job_can_be_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("long.toml", sandbox.text("reduce.toml").replace("global = 8", "global = 8\nrepeat = 40"));
    let report = sandbox.json("profile long.toml", 0);
    assert!(
        report["launches"].as_array().unwrap().iter().all(|launch| launch["by_pc"][0]["executed"].as_u64() > Some(0))
    );
    for (flags, title) in [("", "(--launch 1 of 41)"), ("--launch 41", "(--launch 41 of 41)")] {
        assert_has(&sandbox.succeeds(&format!("profile long.toml --html page.html {flags}")).stdout, &[title, ".s:"]);
    }
}

#[test]
fn a_baseline_shows_what_changed() {
    let sandbox = Sandbox::new();
    let before = sandbox.json("profile reduce.toml", 0);
    sandbox.write("before.json", format!("\u{feff}{before:#}").replace('\n', "\r\n"));
    let after = sandbox.json("profile reduce.toml --set flush_at_group_end=false --baseline before.json", 0);
    for (before, after) in [0, 1].map(|index| (&before["launches"][index], &after["launches"][index])) {
        let speedup = before["cycles"].as_f64().unwrap() / after["cycles"].as_f64().unwrap();
        assert_eq!(after["baseline"]["speedup"], speedup);
    }
    let changes = &after["launches"][0]["baseline"];
    assert_eq!(changes["machine"], json!([{"name": "flush_at_group_end", "before": true, "after": false}]));
    assert_eq!(
        changes["stalls"][0],
        json!({"name": "cache flush", "before": before["launches"][0]["stalls"]["flush"], "after": 0})
    );

    sandbox.succeeds("run reduce.toml --json plain.json");
    assert_has(&sandbox.succeeds("profile reduce.toml --baseline plain.json").stdout, &["the same cycles"]);
}

#[test]
fn bad_usage_is_refused_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run vecadd.toml --mode functional --json functional.json");
    for (flags, fragments) in [
        ("--mode functional", &["needs the timing model"][..]),
        ("--baseline vecadd.toml", &["vecadd.toml", "not a report", "line 1"]),
        ("--baseline functional.json", &["functional.json", "no cycles"]),
        ("--launch 2", &["--launch 2", "number 1"]),
        ("--sm 0,2", &["--sm 2", "sms = 2"]),
        ("--warp 7-8", &["--warp 8", "warps_per_sm = 8"]),
        ("--warp 3-1", &["0,4-7"]),
        ("--cycles 9:3", &["FROM must be below TO"]),
        ("--html missing/page.html", &["missing/page.html", "cannot be written"]),
        ("--html ./waves.vcd", &["waves.vcd", "two results"]),
    ] {
        sandbox.refuses(&format!("profile vecadd.toml --vcd waves.vcd {flags}"), fragments);
        assert!(!sandbox.path("waves.vcd").exists());
    }
}
