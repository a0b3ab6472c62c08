//! The public `Device`, used only through the names that `ventus_emu` exports.

mod float_mode;
mod lasting;
mod memory;
mod programs;
mod running;

use ventus_emu::{Buffer, Call, Device, Mode, Module, Options};

use crate::support::project_file;

const BOTH_MODES: [Mode; 2] = [Mode::Functional, Mode::Timed];

fn device(mode: Mode) -> Device {
    Device::new(&Options::default().mode(mode)).unwrap()
}

fn example(device: &Device, name: &str) -> Module {
    device.load(project_file(&format!("examples/{name}.riscv"))).unwrap()
}

/// How many steps of Collatz's rule take each of the first numbers to 1.
fn collatz_steps(count: u32) -> Vec<u32> {
    let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    (1..=count).map(|n| std::iter::successors(Some(n), next).count() as u32 - 1).collect()
}

/// A launch of the Collatz example in groups of 64, and its output.
fn collatz(device: &mut Device, count: u32) -> (Call, Buffer<u32>) {
    let steps = device.allocate(count as usize).unwrap();
    (example(device, "collatz").call("collatz", &[count]).local(&[64]).arg(steps), steps)
}
