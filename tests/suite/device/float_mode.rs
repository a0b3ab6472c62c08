//! The host's floating-point mode must change no result, and must be as it was afterwards.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(unsafe_code)]

use std::arch::asm;

use ventus_emu::{Device, Job, Mode, Options, Verdict};

use super::{BOTH_MODES, example};
use crate::support::has_jit;
use crate::support::sandbox::Sandbox;

/// Flushing subnormals, and each of the three other rounding modes.
#[cfg(target_arch = "x86_64")]
const ODD_MODES: [u32; 4] = [0x9fc0, 0x3f80, 0x5f80, 0x7f80];
#[cfg(target_arch = "aarch64")]
const ODD_MODES: [u32; 4] = [1 << 24, 1 << 22, 2 << 22, 3 << 22];

/// Sets the thread's control register, and returns what it held.
fn exchange_mode(new: u32) -> u32 {
    let mut old = 0u64;
    // SAFETY: the values are valid for the register, and only `old` is written.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) u64::from(new));
    }
    // The low bits of MXCSR are flags, which any arithmetic of the host's own may raise.
    old as u32 & !0x3f
}

fn in_mode<T>(mode: u32, act: impl FnOnce() -> T) -> T {
    let own = exchange_mode(mode);
    let result = act();
    assert_eq!(exchange_mode(own), mode, "the host's mode was not restored");
    result
}

/// Two terms and their sum by IEEE 754's defaults: subnormals, and sums that round down and up.
const SUMS: [[u32; 3]; 4] = [
    [1, 1, 2],
    [0x0080_0000, 0x8000_0001, 0x007f_ffff],
    [0x3f80_0000, 0x3080_0000, 0x3f80_0000],
    [0x3f80_0000, 0xb080_0000, 0x3f80_0000],
];

#[test]
fn every_engine_and_thread_computes_in_the_default_mode() {
    for (host_mode, mode) in ODD_MODES.into_iter().flat_map(|host_mode| BOTH_MODES.map(|mode| (host_mode, mode))) {
        let count = if mode == Mode::Timed { 256 } else { 1 << 19 };
        let column = |index: usize| SUMS.iter().map(|sum| sum[index]).cycle().take(count).collect::<Vec<_>>();
        let (result, work) = in_mode(host_mode, || {
            let mut device = Device::new(&Options::default().mode(mode).threads(3)).unwrap();
            let [a, b, sum] = [0, 1, 0].map(|index| device.allocate_from(&column(index)).unwrap());
            device.run(&example(&device, "vecadd").call("vecadd", &[count as u32]).arg(a).arg(b).arg(sum)).unwrap();
            (device.read(sum).unwrap(), device.host_work())
        });
        assert!(result == column(2), "{host_mode:#x} in {mode:?} mode gives {:x?}", &result[..4]);
        if mode == Mode::Functional {
            assert!(work.parallel_batches > 0 && (work.native_instructions > 0) == has_jit(), "{work:?}");
        }
    }
}

#[test]
fn a_job_reads_and_compares_its_numbers_in_the_default_mode() {
    let sandbox = Sandbox::new();
    let job = |expected: &str| {
        let program = crate::support::project_file("examples/vecadd.riscv");
        let text = format!(
            "program = '{}'
             buffer = [{{name = 'a', type = 'f32', values = [1e-45, 0.1, 0.7, 0]}},
                       {{name = 'b', type = 'f32', count = 4, start = 0, step = 1e-45}},
                       {{name = 'sum', type = 'f32', count = 4}}]
             launch = [{{global = 4, args = ['a', 'b', 'sum']}}]
             expect = [{{buffer = 'sum', values = [{expected}, 0.1, 0.7, 3e-45]}}]",
            program.display()
        );
        sandbox.write("job.toml", text).path("job.toml")
    };
    for host_mode in ODD_MODES {
        for (expected, verdict) in [("1e-45", Verdict::Success), ("0", Verdict::Mismatch)] {
            let path = job(expected);
            let outcome = in_mode(host_mode, || Job::open(&path).unwrap().run(&Options::default()).unwrap());
            assert_eq!(outcome.report().verdict(), verdict, "{host_mode:#x}: {:?}", outcome.report().findings);
            assert_eq!(crate::support::words(&outcome.buffer("sum").unwrap()), [1, 0x3dcc_cccd, 0x3f33_3333, 2]);
        }
    }
}
