//! 100,000 small launches on one device: whether the last cost as much as the first, and what each leaves behind.

use std::ops::ControlFlow;
use std::path::Path;
use std::{fs, io};

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};
use ventus_emu::{Device, Mode, Options};
use ventus_job::Job;
use ventus_profile::{JsonEncoder, ProfileOptions, Profiler};

use crate::child::{Task, peak_bytes};
use crate::support::ROOT;
use crate::table::Table;

const LAUNCHES: u32 = 100_000;
const TENTH: u32 = LAUNCHES / 10;
const ITEMS: u32 = 64;

#[derive(Serialize, Deserialize)]
pub enum ManyLaunches {
    OnDevice { is_timed: bool, is_checked: bool },
    Profiled,
}

pub fn main() {
    let columns = ["Microseconds a launch", "Last tenth over first", "Bytes kept for a launch"];
    let mut table = Table::new("100,000 launches", columns);
    let on_device = |is_timed, is_checked| ManyLaunches::OnDevice { is_timed, is_checked };
    for (name, launches) in [
        ("functional", on_device(false, false)),
        ("functional, `--check`", on_device(false, true)),
        ("timed", on_device(true, false)),
        ("timed, `--check`", on_device(true, true)),
        ("`profile --json`", ManyLaunches::Profiled),
    ] {
        table.row(name, Task::ManyLaunches(launches).measure());
    }
}

impl ManyLaunches {
    pub fn figures(&self) -> [f64; 3] {
        match *self {
            Self::OnDevice { is_timed, is_checked } => on_device(
                &Options::default().mode(if is_timed { Mode::Timed } else { Mode::Functional }).check(is_checked),
            ),
            Self::Profiled => profiled(),
        }
    }
}

/// Each launch has a buffer of its own, which is freed after it.
fn on_device(options: &Options) -> [f64; 3] {
    let mut device = Device::new(options).unwrap();
    let module = device.load(format!("{ROOT}/examples/vecadd.riscv")).unwrap();
    let ones = device.allocate_from(&[1.0f32; ITEMS as usize]).unwrap();
    let figures = repeat(|| {
        let sum = device.allocate::<f32>(ITEMS as usize).unwrap();
        device.run(&module.call("vecadd", &[ITEMS]).arg(ones).arg(ones).arg(sum)).unwrap();
        assert_eq!(device.read(sum).unwrap(), [2.0; ITEMS as usize]);
        device.free(sum).unwrap();
    });
    assert_eq!((device.report().launches.len(), device.report().findings.len()), (LAUNCHES as usize, 0));
    figures
}

fn profiled() -> [f64; 3] {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("many_launches.toml");
    let buffer = format!("[[buffer]]\nname = 'x'\ntype = 'f32'\ncount = {ITEMS}");
    let launch = format!("[[launch]]\nglobal = [{ITEMS}]\nargs = ['x', 'x', 'x']\nrepeat = {LAUNCHES}");
    fs::write(&path, format!("program = '{ROOT}/examples/vecadd.riscv'\n{buffer}\n{launch}")).unwrap();
    let job = Job::open(path).unwrap();
    let mut profiler = Profiler::start(&job, &Options::default(), &ProfileOptions::default()).unwrap();
    let mut json = JsonEncoder::begin(profiler.report(), &mut io::sink()).unwrap();
    repeat(|| {
        let launch = profiler.next_launch(|_| ControlFlow::Continue(())).unwrap().unwrap();
        json.add_launch(&launch, &mut io::sink()).unwrap();
    })
}

/// The table's figures. Memory is counted from the end of the first tenth, when what is made only once has been made.
fn repeat(mut launch: impl FnMut()) -> [f64; 3] {
    let tenths = [(); 10].map(|()| {
        let started = ProcessTime::now();
        (0..TENTH).for_each(|_| launch());
        (started.elapsed().as_secs_f64(), peak_bytes())
    });
    let seconds: f64 = tenths.iter().map(|(seconds, _)| seconds).sum();
    let [(first_seconds, first_bytes), .., (last_seconds, last_bytes)] = tenths;
    let kept = (last_bytes - first_bytes) / f64::from(LAUNCHES - TENTH);
    [1e6 * seconds / f64::from(LAUNCHES), last_seconds / first_seconds, kept]
}
