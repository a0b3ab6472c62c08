//! What a small launch costs from Python, beside the same launch from Rust. `benches/launches.py` is the other half.

use std::env;
use std::process::Command;

use cpu_time::ProcessTime;
use ventus_emu::{Device, Mode, Options};

use crate::support::{ROOT, time_process};
use crate::table::Table;

const SOURCE: &str = "kernel void saxpy(global const float *x, global float *y, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";
const ITEMS: usize = 32;
const LAUNCHES: u32 = 10_000;
const TURNS: usize = 5;

pub fn main() {
    let Some(python) = env::var_os("VENTUS_PYTHON") else {
        return println!("\nskipped `python`: VENTUS_PYTHON names no Python that has the package");
    };
    let mut table = Table::new("Launch", ["Microseconds from Rust", "From Python", "Python over Rust"]);
    for (mode, mode_name) in [(Mode::Functional, "functional"), (Mode::Timed, "timed")] {
        for data in ["buffers", "arrays"] {
            let mut script = Command::new(&python);
            script.arg(format!("{ROOT}/benches/launches.py")).args([mode_name, data, SOURCE]);
            script.args([ITEMS.to_string(), LAUNCHES.to_string()]);
            let (mut in_rust, mut in_python) = (f64::INFINITY, f64::INFINITY);
            for _ in 0..TURNS {
                in_rust = in_rust.min(microseconds(mode, data == "arrays"));
                in_python = in_python.min(time_process(&mut script).1.trim().parse().unwrap());
            }
            table.row(&format!("{mode_name}, {data}"), [in_rust, in_python, in_python / in_rust]);
        }
    }
}

/// With `copies`, each launch takes its data from the host and brings the result back, as one on arrays does.
fn microseconds(mode: Mode, copies: bool) -> f64 {
    let mut device = Device::new(&Options::default().mode(mode)).unwrap();
    let module = device.build(SOURCE).unwrap();
    let (x, mut y) = ([1.0f32; ITEMS], [0.0f32; ITEMS]);
    let mut buffers = [x, y].map(|values| device.allocate_from(&values).unwrap());
    let started = ProcessTime::now();
    for _ in 0..LAUNCHES {
        if copies {
            for (buffer, values) in buffers.iter_mut().zip([&x, &y]) {
                device.free(*buffer).unwrap();
                *buffer = device.allocate_from(values).unwrap();
            }
        }
        let call = module.call("saxpy", &[ITEMS as u32]).local(&[ITEMS as u32]);
        device.run(&call.arg(buffers[0]).arg(buffers[1]).arg(2.0f32)).unwrap();
        if copies {
            device.read_into(buffers[1], 0, &mut y).unwrap();
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    assert_eq!(device.read(buffers[1]).unwrap(), [2.0 * LAUNCHES as f32; ITEMS]);
    1e6 * seconds / f64::from(LAUNCHES)
}
