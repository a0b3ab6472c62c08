//! The RTL's cycle counts in `tests/data`, and running the same launches here.

use std::fs;
use std::path::{Path, PathBuf};

use ventus_emu::{Options, Verdict};
use ventus_job::{Array, Job, Tolerance};

const RESULTS_ADDRESS: &str = "0x90400000";

pub struct Measurement {
    /// The name of a preset, or of a machine file in `tests/data/timing`.
    pub machine: String,
    /// The launch that was measured is the last.
    pub chain: Vec<String>,
    /// `None` where the RTL hangs or gives a wrong result.
    pub cycles: Option<u64>,
    pub from_random_state: Option<u64>,
}

pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}

/// The files in a folder of `tests/data` whose names end so, in order.
pub fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(data(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.to_string_lossy().ends_with(ending)).collect();
    paths.sort();
    paths
}

pub fn all() -> Vec<Measurement> {
    let mut measurements = Vec::new();
    for table in [files("rtl", ".tsv"), files("timing", ".tsv")].concat() {
        for row in fs::read_to_string(&table).unwrap().lines().skip(1) {
            let [launch, after, cycles, from_random_state, _] = row.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{}: `{row}` has not five columns", table.display());
            };
            measurements.push(Measurement {
                machine: table.file_stem().unwrap().to_string_lossy().into_owned(),
                chain: after.split(',').filter(|&name| name != "-").chain([launch]).map(String::from).collect(),
                cycles: cycles.parse().ok(),
                from_random_state: from_random_state.parse().ok(),
            });
        }
    }
    measurements
}

/// The launches in order, expecting the last one's words if we have them.
pub fn job(chain: &[String]) -> Job {
    let file = |launch: &str, ending: &str| match launch.strip_prefix("upstream/") {
        Some(path) => {
            let checkouts = std::env::var("VENTUS_UPSTREAM").expect("VENTUS_UPSTREAM names upstream's checkouts");
            Path::new(&checkouts).join(format!("{path}.{ending}"))
        }
        None => data(&format!("{launch}.{ending}")),
    };
    let dumps: Vec<_> = chain.iter().map(|launch| file(launch, "metadata")).collect();
    let mut job = Job::from_dumps(&dumps, None).unwrap();
    let expected = file(chain.last().unwrap(), "expected");
    if expected.exists() {
        job.expect(RESULTS_ADDRESS, Array::read(&expected).unwrap(), Tolerance::default()).unwrap();
    }
    job
}

/// The last launch's cycles. The job must end with the right results.
pub fn cycles(chain: &[String], options: &Options) -> u64 {
    let outcome = job(chain).run(options).unwrap();
    let report = outcome.report();
    assert_eq!(report.verdict(), Verdict::Success, "{chain:?}: {:?}", report.findings);
    report.launches.last().unwrap().cycles.unwrap()
}

impl Measurement {
    pub fn is_upstreams(&self) -> bool {
        self.chain[0].starts_with("upstream/")
    }

    pub fn our_cycles(&self) -> u64 {
        let file = data(&format!("timing/{}.toml", self.machine));
        let machine = if file.exists() { file.to_str().unwrap() } else { &self.machine };
        cycles(&self.chain, &Options::default().machine(machine).unwrap())
    }
}
