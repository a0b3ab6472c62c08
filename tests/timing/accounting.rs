//! Profiles against the RTL's own timelines, and their sums on any machine.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::rc::Rc;

use fastrand::Rng;
use ventus_emu::{Options, Report};
use ventus_job::Job;
use ventus_machine::PRESETS;
use ventus_profile::{Cause, LaunchProfile, ProfileOptions, Profiler, Tally};

use crate::timeline::Timeline;
use crate::{measurements, shapes};

/// Returns the job's report and the profile of each launch.
fn profile(job: &Job, options: &Options) -> (Report, Vec<Rc<LaunchProfile>>) {
    let mut profiler = Profiler::start(job, options, &ProfileOptions::default()).unwrap();
    let launches = std::iter::from_fn(|| profiler.next_launch(|_| ControlFlow::Continue(())).unwrap()).collect();
    (profiler.finish().unwrap().report, launches)
}

#[track_caller]
fn assert_closes(launch: &LaunchProfile, case: &str) {
    let report = &launch.report;
    let sums: [Tally; 3] = [
        launch.by_pc.iter().map(|row| &row.tally).sum(),
        launch.by_line.iter().map(|row| &row.tally).sum(),
        launch.by_function.iter().map(|row| &row.tally).sum(),
    ];
    for sum in sums {
        assert_eq!((sum.stalls, sum.cost), (launch.stalls, launch.stalls), "{case}");
        assert_eq!(sum.stalls.total(), launch.warp_cycles, "{case}");
        assert_eq!((sum.executed, sum.thread_instructions), (report.warp_instructions, report.thread_instructions));
    }
    let requests: u64 = launch.buffers.iter().map(|buffer| buffer.global.requests).sum();
    assert_eq!(requests, launch.memory.global.requests, "{case}");
}

#[test]
fn on_any_machine_the_sums_close_and_no_cycle_moves() {
    let mut chains = measurements::all();
    chains.retain(|measured| !measured.is_upstreams() && measured.cycles.is_none_or(|cycles| cycles < 30_000));
    let mut seen = Vec::new();
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (chain, settings) = (&chains[random.usize(..chains.len())].chain, shapes::random_settings(random));
        let options =
            settings.iter().fold(Options::default(), |options, (key, value)| options.set(key, value).unwrap());
        let (job, case) = (measurements::job(chain), format!("seed {seed}: {chain:?} with {settings:?}"));
        // Some are cut short, at any point of any instruction.
        let options = if seed % 4 == 0 { options.max_instructions(random.u64(1..600)) } else { options };
        let Ok(plain) = job.run(&options) else { continue };
        let (report, launches) = profile(&job, &options);
        assert_eq!(report.findings, plain.report().findings, "{case}");
        for (launch, plain) in launches.iter().zip(&plain.report().launches) {
            assert_eq!(launch.report.cycles, plain.cycles, "{case}");
            assert_closes(launch, &case);
            seen.extend(launch.stalls.ranked().into_iter().map(|(cause, _)| cause));
        }
    }
    let unseen: Vec<_> =
        Cause::ALL.into_iter().filter(|cause| !seen.contains(cause) && *cause != Cause::Tensor).collect();
    assert_eq!(unseen, []);
}

/// What the RTL's events say of one pc.
#[derive(Debug, Default, PartialEq)]
struct Measured {
    issues: u64,
    branch_cycles: u64,
    /// From the end of the warp's instruction before to this one's end: its entering a unit, or its resolution.
    cycles: u64,
}

/// Also the warp cycles.
fn measure(rtl: &Timeline) -> (BTreeMap<u32, Measured>, u64) {
    let (mut by_pc, mut warp_cycles) = (BTreeMap::<u32, Measured>::new(), 0);
    // For each warp: its start, the end of its last instruction, and that one's pc.
    let mut warps = HashMap::new();
    for (&cycle, events) in &rtl.0 {
        for words in events.iter().map(|event| event.split(' ').collect::<Vec<_>>()) {
            let [sm, slot, .., event] = words[..] else { continue };
            let (start, ended, pc) = warps.entry((sm, slot)).or_insert((0, 0, 0));
            match event {
                "warp_start" => (*start, *ended) = (cycle, cycle),
                "warp_end" => warp_cycles += cycle - *start,
                "issue_x" | "issue_v" => {
                    *pc = u32::from_str_radix(&words[2][2..], 16).unwrap();
                    by_pc.entry(*pc).or_default().issues += 1;
                }
                "exec_x" | "exec_v" | "branch_taken" | "branch_not_taken" | "simt_done" => {
                    let (measured, cycles) = (by_pc.get_mut(pc).unwrap(), cycle - std::mem::replace(ended, cycle));
                    measured.cycles += cycles;
                    let is_join = events.contains(&format!("{sm} {slot} {pc:#010x} exec_v"));
                    measured.branch_cycles += if event.starts_with("exec") || is_join { 0 } else { cycles };
                }
                _ => {}
            }
        }
    }
    (by_pc, warp_cycles)
}

#[test]
fn the_counts_are_those_of_the_rtls_timelines() {
    for (preset, _) in PRESETS {
        for probe in ["chase_32t8w1g6n", "gcd_32t8w1g0n", "matmul_32t4w4g16n", "reduce_32t4w4g128n"] {
            let rtl = Timeline::read(&measurements::data(&format!("rtl/{preset}/{probe}"))).unwrap();
            let job = measurements::job(&[format!("probes/{probe}")]);
            let (_, launches) = profile(&job, &Options::default().machine(preset).unwrap());
            let (launch, case) = (&launches[0], format!("{probe} on {preset}"));

            let (mut measured, warp_cycles) = measure(&rtl);
            assert_eq!(launch.warp_cycles, warp_cycles, "{case}");
            // The timelines do not show when a barrier opens, so they leave its wait with the next instruction.
            let mut at_barrier = 0;
            for row in launch.by_pc.iter().filter(|row| !row.instruction.starts_with("regext")) {
                let (stalls, before) = (row.tally.stalls, at_barrier);
                at_barrier = stalls[Cause::Barrier];
                let cycles = stalls.total() + before - at_barrier;
                let ours = Measured { issues: stalls[Cause::Issued], branch_cycles: stalls[Cause::Branch], cycles };
                assert_eq!(Some(ours), measured.remove(&row.pc), "{case} at {:#x}", row.pc);
            }
            assert!(measured.is_empty());

            let count = |port: &str, what: &[&str]| {
                let events = rtl.0.range(..=launch.cycles).flat_map(|(_, events)| events);
                events.filter(|event| event.starts_with(port) && what.iter().any(|what| event.contains(what))).count()
                    as u64
            };
            let memory = &launch.memory;
            // These include the requests that the launch's last stores make after its end.
            let is_request =
                |event: &&String| event.starts_with("l1d") && event.contains("req") && event.contains("0x");
            assert_eq!(memory.global.requests, rtl.0.values().flatten().filter(is_request).count() as u64, "{case}");
            assert_eq!(memory.local.passes, count("lds", &["rsp"]), "{case}");
            assert_eq!(
                memory.l2_and_dram.l2_hits + memory.l2_and_dram.l2_misses,
                count("l2_in", &["rsp read", "rsp write"])
            );
            assert_eq!(memory.l2_and_dram.dram_read_bytes, 128 * count("l2_mem", &["req read"]), "{case}");
            assert_eq!(memory.l2_and_dram.dram_written_bytes, 128 * count("l2_mem", &["req write"]), "{case}");
            assert_eq!(memory.fetches, count("", &["fetch_ok"]), "{case}");
        }
    }
}
