//! What must hold on any machine, measured or not.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use fastrand::Rng;
use ventus_device::{Until, raw};
use ventus_emu::{Options, Report, Verdict};
use ventus_machine::{Domain, KEYS, Key};
use ventus_timing::{Event, Observer};

use crate::measurements;

struct Digest {
    hasher: DefaultHasher,
    has_every_stage: bool,
}

impl Observer for Digest {
    fn observe(&mut self, cycle: u64, event: Event) {
        (cycle, event).hash(&mut self.hasher);
    }

    fn wants_every_stage(&self) -> bool {
        self.has_every_stage
    }
}

/// There is no report if the machine is too small.
fn run_observed(chain: &[String], options: &Options, sleeps: bool, observer: &mut impl Observer) -> Option<Report> {
    let job = measurements::job(chain);
    let mut run = job.start(options).ok()?;
    if !sleeps {
        raw::gpu(run.device()).keep_awake();
    }
    while let Some(mut running) = run.next_launch().ok()? {
        raw::run_observed(&mut running, Until::End, observer).unwrap();
    }
    Some(run.finish().unwrap().0.into_report())
}

/// A digest of every event and its cycle, or `None` if the machine is too small. The results must be right.
fn digest(chain: &[String], settings: &[(&str, String)]) -> Option<u64> {
    digest_of(chain, settings, true, true)
}

fn digest_of(chain: &[String], settings: &[(&str, String)], sleeps: bool, has_every_stage: bool) -> Option<u64> {
    let options = settings.iter().fold(Options::default(), |options, (key, value)| options.set(key, value).unwrap());
    let mut digest = Digest { hasher: DefaultHasher::new(), has_every_stage };
    let report = run_observed(chain, &options, sleeps, &mut digest)?;
    assert_eq!(
        report.verdict(),
        Verdict::Success,
        "{chain:?} with {settings:?}: {:?}",
        report.findings[0].message.lines().next()
    );
    Some(digest.hasher.finish())
}

/// Mostly small, since it is full queues and scarce entries that can lock a machine up.
fn random_value(key: &Key, random: &mut Rng) -> String {
    let span = 1 << random.u32(..6);
    let code = match key.domain {
        Domain::Range(least, most) => random.u32(least..=most.min(least + span)),
        Domain::PowerOfTwo(least, most) => (least << random.u32(..=span.ilog2())).min(most),
        Domain::Switch => random.u32(..2),
        Domain::Choice(names) => random.u32(..names.len() as u32),
    };
    key.domain.show(code).to_string().replace('"', "")
}

pub fn random_settings(random: &mut Rng) -> Vec<(&'static str, String)> {
    const HOLD_THE_LAUNCH: [&str; 4] = ["lanes", "vector_registers", "scalar_registers", "local_memory_bytes"];
    let mut settings = Vec::new();
    for key in KEYS.iter().filter(|key| !HOLD_THE_LAUNCH.contains(&key.name)) {
        if random.bool() {
            settings.push((key.name, random_value(key, random)));
        }
    }
    // It moves no cycle, and some launches need its instructions.
    settings.push(("revision", "ventus-2026".to_owned()));
    settings
}

#[test]
fn random_machines_give_right_results_and_short_cuts_change_no_event() {
    let seeds = std::env::var("VENTUS_RANDOM_MACHINES").map_or(150, |count| count.parse().unwrap());
    let mut chains = measurements::all();
    chains.retain(|measured| !measured.is_upstreams() && measured.cycles.is_none_or(|cycles| cycles < 12_000));
    let mut ran = 0;
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let chain = &chains[random.usize(..chains.len())].chain;
        let mut settings = random_settings(random);
        // Blocks sleep longest while memory is slow.
        if seed % 3 == 0 {
            settings.push(("memory_latency", random.u32(60..200).to_string()));
        }
        let events = digest_of(chain, &settings, true, seed % 2 == 0);
        assert_eq!(
            events,
            digest_of(chain, &settings, false, seed % 2 == 0),
            "seed {seed}: {chain:?} with {settings:?}"
        );
        ran += u64::from(events.is_some());
    }
    assert!(ran > seeds / 2);
}

/// The cycles that the model works through, and the ones that it jumps over.
#[derive(Default)]
struct Effort {
    worked: u64,
    jumped: u64,
}

impl Observer for Effort {
    fn observe(&mut self, _: u64, _: Event) {}

    fn begin_cycles(&mut self, cycles: Range<u64>, _: bool) {
        *if cycles.end - cycles.start == 1 { &mut self.worked } else { &mut self.jumped } += cycles.end - cycles.start;
    }

    fn wants_every_stage(&self) -> bool {
        false
    }
}

#[test]
fn idle_cycles_are_jumped_over() {
    for (waits_for, launch, key, value) in [
        ("memory", "probes/chase_32t1w1g6n", "memory_latency", "5000"),
        ("memory, with groups queued", "probes/stream_32t2w12g0n", "memory_latency", "5000"),
        ("L2's sweeps", "probes/stream_32t2w12g0n", "l2_sets", "4096"),
        ("the SFU", "probes/gcd_32t8w1g0n", "sfu_lanes", "1"),
    ] {
        let (options, mut effort) = (Options::default().set(key, value).unwrap(), Effort::default());
        run_observed(&[launch.to_owned()], &options, true, &mut effort).unwrap();
        let Effort { worked, jumped } = effort;
        assert!(3 * worked < jumped, "waiting for {waits_for}, it works {worked} cycles and jumps {jumped}");
    }
}

#[test]
fn the_least_and_the_greatest_value_of_every_key_runs() {
    for key in KEYS {
        let (Domain::Range(least, most) | Domain::PowerOfTwo(least, most)) = key.domain else { continue };
        let runs = |value: u32| {
            let chain = ["probes/reduce_32t1w1g32n".to_owned(), "probes/chase_32t1w1g6n".to_owned()];
            digest(&chain, &[(key.name, value.to_string())]).is_some()
        };
        let holds_launch = key.name == "lanes" || key.name.ends_with("_registers") || key.name == "local_memory_bytes";
        assert_eq!((runs(least), runs(most)), (!holds_launch, true), "{}", key.name);
    }
}

/// No RTL has been built with these values, so only their direction can be checked.
#[test]
fn mending_a_quirk_saves_cycles() {
    for (preset, launch, key, value) in [
        ("ventus-2025", "probes/stream_32t2w12g0n", "flush_at_group_end", "false"),
        ("ventus-2025", "probes/stream_32t2w12g0n", "l1d_repeats_flush", "false"),
        ("ventus-2025", "probes/stream_32t2w12g0n", "l2_sweep_overrun", "false"),
        ("ventus-2025", "probes/stream_32t1w1g0n", "reset_wait", "false"),
        ("ventus-2026", "timing/code6k_32t1w1g2n", "l1i_fills_one_way", "false"),
        ("ventus-2026", "timing/scatter_32t8w1g4n", "l2_tracked_writes_leak", "false"),
        ("ventus-2026", "timing/victim_32t1w1g5n", "l1d_replacement", "lru"),
    ] {
        let (chain, options) = ([launch.to_owned()], Options::default().machine(preset).unwrap());
        let before = measurements::cycles(&chain, &options);
        let after = measurements::cycles(&chain, &options.set(key, value).unwrap());
        assert!(after < before, "{key} = {value} takes {launch} from {before} to {after} cycles");
    }
}

#[test]
fn every_policy_and_limit_moves_the_events() {
    let chain = ["timing/sweep_32t8w1g3n".to_owned()];
    let preset = digest(&chain, &[]);
    for (key, value) in [
        ("warp_scheduler", "lowest-first"),
        ("warp_scheduler", "greedy-then-oldest"),
        ("fetch_policy", "round-robin"),
        ("l2_replacement", "lru"),
        ("fetch_width", "4"),
        ("instruction_buffer", "4"),
        ("line_bytes", "64"),
        ("memory_interval", "4"),
    ] {
        assert_ne!(digest(&chain, &[(key, value.to_owned())]), preset, "{key} = {value}");
    }
}
