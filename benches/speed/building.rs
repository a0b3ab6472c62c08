//! How long a first build and a cached one take, and where a first build's time goes. It needs clang.
//!
//! `VENTUS_EMU_EARLIER` may name the binary of another release, whose builds are then timed in turns with ours.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, fs};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use ventus_compiler::toolchain::{self, BuildFlags};

use crate::support::{ROOT, best_of, time_process};
use crate::table::Table;

const CACHE_VARIABLE: &str = "VENTUS_EMU_CACHE";
const STEPS: [&str; 6] = ["front_end", "built_ins", "optimise", "runtime", "translate", "link_directly"];
const WITH_DOUBLES: &str = "kernel void k(global double *x) { x[0] = sqrt(x[1]) * x[2] + exp(x[3]); }";

fn sources() -> Vec<(&'static str, PathBuf)> {
    let doubles = Path::new(env!("CARGO_TARGET_TMPDIR")).join("doubles.cl");
    fs::write(&doubles, WITH_DOUBLES).unwrap();
    let own = ["examples/saxpy.cl", "examples/gemm.cl", "examples/softmax.cl", "tests/data/opencl/classics.cl"];
    let named = own.map(|path| (path.rsplit('/').next().unwrap(), Path::new(ROOT).join(path)));
    named.into_iter().chain([("sqrt and exp of doubles", doubles)]).collect()
}

pub fn main() {
    if env::var(CACHE_VARIABLE).is_ok_and(|value| value == "off") {
        return steps();
    }
    let mut table = Table::new(
        "Source",
        ["First build, ms", "Cached build is faster by", "First build beats the earlier release by"],
    );
    for (name, source) in sources() {
        let seconds = |binary: &Path, folder: &Path| {
            let mut command = Command::new(binary);
            command.arg("build").arg(&source).arg("-o").arg(folder.join("out.riscv")).env(CACHE_VARIABLE, folder);
            time_process(&mut command).0
        };
        let (ours, kept) = (Path::new(env!("CARGO_BIN_EXE_ventus-emu")), tempfile::tempdir().unwrap());
        let from_nothing = |binary: &Path| seconds(binary, tempfile::tempdir().unwrap().path());
        let [first, cached, earlier] = best_of([&|| from_nothing(ours), &|| seconds(ours, kept.path()), &|| {
            env::var_os("VENTUS_EMU_EARLIER").map_or(f64::INFINITY, |binary| from_nothing(binary.as_ref()))
        }]);
        table.row(name, [1e3 * first, first / cached, if earlier.is_finite() { earlier / first } else { f64::NAN }]);
    }
    table.end_with_means();
    // The steps are timed within a process, which must have no cache.
    Command::new(env::current_exe().unwrap()).arg("building").env(CACHE_VARIABLE, "off").status().unwrap();
}

fn steps() {
    let mut table = Table::new("Percent of a first build", STEPS);
    for (name, source) in sources() {
        let build = || {
            let clock = Arc::new(Clock::default());
            let build = || toolchain::build(std::slice::from_ref(&source), &BuildFlags::default()).unwrap();
            tracing::subscriber::with_default(clock.clone(), build);
            clock
        };
        let builds = std::iter::repeat_with(build).take(7);
        let quickest = builds.min_by(|a, b| a.seconds_in("build").total_cmp(&b.seconds_in("build"))).unwrap();
        let share = |step| {
            // The runtime is compiled in the middle of the translation.
            let nested = if step == "translate" { quickest.seconds_in("runtime") } else { 0.0 };
            let seconds = quickest.seconds_in(step) - nested;
            if seconds > 0.0 { 100.0 * seconds / quickest.seconds_in("build") } else { f64::NAN }
        };
        table.row(name, STEPS.map(share));
    }
}

/// Times every span.
#[derive(Default)]
struct Clock(Mutex<Vec<Timed>>);

struct Timed {
    name: &'static str,
    started: Instant,
    seconds: f64,
}

impl Clock {
    fn seconds_in(&self, name: &str) -> f64 {
        self.0.lock().unwrap().iter().filter(|span| span.name == name).map(|span| span.seconds).sum()
    }
}

impl Subscriber for Clock {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_span()
    }

    fn new_span(&self, span: &Attributes) -> Id {
        let mut spans = self.0.lock().unwrap();
        spans.push(Timed { name: span.metadata().name(), started: Instant::now(), seconds: 0.0 });
        Id::from_u64(spans.len() as u64)
    }

    fn exit(&self, id: &Id) {
        let span = &mut self.0.lock().unwrap()[id.into_u64() as usize - 1];
        span.seconds = span.started.elapsed().as_secs_f64();
    }

    fn enter(&self, _: &Id) {}
    fn event(&self, _: &Event) {}
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
}
