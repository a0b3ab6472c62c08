//! Every count and every event must be the RTL's.

use ventus_emu::Options;
use ventus_machine::{MachineSpec, PRESETS};

use crate::measurements::{self, Measurement};
use crate::timeline::Timeline;

/// Each with the RTL's cycles less ours.
const INEXACT: [(&str, &str, u64); 2] = [
    // In cycle 4,554 the RTL's local memory loses the answer to a store, which then keeps an LSU entry for good.
    ("single-2026", "probes/reduce_32t2w12g64n", 34),
    // A flush drops dirty lines while the queue to L2 is full. The one that reaches L2 in cycle 4,014 is not the RTL's.
    ("narrow-2026", "timing/churn_8t4w5g3n", 9),
];

/// A launch that the RTL gets wrong has no count, but must still end here with the right words.
fn assert_exact(at_least: usize, chosen: impl Fn(&Measurement) -> bool) {
    let measurements: Vec<_> = measurements::all().into_iter().filter(chosen).collect();
    assert!(measurements.len() >= at_least, "only {} launches were found", measurements.len());
    let mut inexact = Vec::new();
    for measurement @ Measurement { machine, chain, cycles, from_random_state } in &measurements {
        let ours = measurement.our_cycles();
        let known = INEXACT.iter().find(|&&(on, launch, _)| on == machine && chain == &[launch]);
        if let Some(rtl) = cycles.filter(|&rtl| rtl != ours + known.map_or(0, |&(.., error)| error)) {
            inexact.push(format!("{machine} {chain:?}: {ours}, not {rtl} ({from_random_state:?} from a random state)"));
        }
    }
    assert!(inexact.is_empty(), "{}", inexact.join("\n"));
}

#[test]
fn ventus_2025_is_exact() {
    assert_exact(140, |measurement| measurement.machine == "ventus-2025" && !measurement.is_upstreams());
}

#[test]
fn ventus_2026_is_exact() {
    assert_exact(140, |measurement| measurement.machine == "ventus-2026" && !measurement.is_upstreams());
}

#[test]
fn other_shapes_are_exact() {
    assert_exact(250, |measurement| PRESETS.iter().all(|&(name, _)| name != measurement.machine));
}

#[test]
#[ignore = "needs upstream's files"]
fn upstreams_launches_are_exact() {
    assert_exact(36, Measurement::is_upstreams);
}

#[test]
fn every_event_is_in_the_rtls_cycle() {
    for (preset, _) in PRESETS {
        let timelines = measurements::files(&format!("rtl/{preset}"), ".ports.tsv.gz");
        assert!(!timelines.is_empty());
        for path in timelines {
            let probe = path.file_name().unwrap().to_str().unwrap().trim_end_matches(".ports.tsv.gz");
            let rtl = Timeline::read(&path.with_file_name(probe)).unwrap();
            let job = measurements::job(&[format!("probes/{probe}")]);
            let line_bytes = MachineSpec::named(preset).unwrap().base().line_bytes;
            let ours = Timeline::record(&job, &Options::default().machine(preset).unwrap(), line_bytes).unwrap();
            assert!(ours.last_cycle() > 1000);
            assert_eq!(ours.first_difference(&rtl), None, "{probe} on {preset}");
        }
    }
}
