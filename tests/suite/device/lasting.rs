//! What a device keeps from launch to launch, and what it must not keep.

use std::thread;

use ventus_emu::{Device, Kind, Mode, Options};

use super::{BOTH_MODES, collatz, collatz_steps, device, example};
use crate::support::{has_compiler, has_jit};

#[test]
fn code_is_decoded_and_compiled_once_even_when_programs_take_turns() {
    let mut device = Device::new(&Options::default().mode(Mode::Functional).threads(1)).unwrap();
    let (first, steps) = collatz(&mut device, 64);
    let [a, b, sum] = [1.0f32, 2.0, 0.0].map(|value| device.allocate_from(&[value; 256]).unwrap());
    let second = example(&device, "vecadd").call("vecadd", &[256]).arg(a).arg(b).arg(sum);
    // Each launch is too short to be worth compiling by itself.
    let mut run_both = |times| {
        let launches = (0..times).flat_map(|_| [&first, &second]);
        let instructions: u64 = launches.map(|call| device.run(call).unwrap().warp_instructions).sum();
        (instructions, device.host_work())
    };
    let (_, cold) = run_both(1);
    assert_eq!((cold.compilations, cold.native_instructions), (0, 0));
    let (_, warm) = run_both(300);
    let (instructions, hot) = run_both(300);
    assert_eq!((hot.words_decoded, hot.compilations), (cold.words_decoded, warm.compilations));
    if has_jit() {
        assert!(
            hot.native_instructions - warm.native_instructions > instructions * 9 / 10,
            "{hot:?} of {instructions}"
        );
    }
    assert_eq!((device.read(steps).unwrap(), device.read(sum).unwrap()), (collatz_steps(64), vec![3.0; 256]));
}

/// Native code holds host pointers into buffers. Here each launch's buffers have the addresses of the last one's, but
/// other sizes and other host memory.
#[test]
fn native_code_never_reaches_memory_that_has_been_freed() {
    let mut device = device(Mode::Functional);
    let module = example(&device, "vecadd");
    for round in 0..40 {
        let count = [1 << 16, 1 << 9, 1 << 18, 1 << 12][round % 4];
        let [a, b, sum] = [round as f32, 0.5, -1.0].map(|value| device.allocate_from(&vec![value; count]).unwrap());
        let call = |items: usize| module.call("vecadd", &[items as u32]).local(&[256]).arg(a).arg(b).arg(sum);
        device.run(&call(count)).unwrap();
        assert!(device.read(sum).unwrap().iter().all(|&value| value == round as f32 + 0.5), "round {round}");
        assert!(device.run(&call(count + 256)).is_err(), "round {round} must not have the bounds of an earlier one");
        for buffer in [a, b, sum] {
            device.free(buffer).unwrap();
        }
    }
    assert_eq!(device.host_work().native_instructions > 0, has_jit());
}

#[test]
fn a_launch_is_checked_as_if_it_were_the_first() {
    for mode in BOTH_MODES {
        let mut device = Device::new(&Options::default().mode(mode).check(true)).unwrap();
        let [a, b, c] = [(); 3].map(|()| device.allocate::<f32>(512).unwrap());
        let module = example(&device, "vecadd");
        let add = |x, y, sum, local| module.call("vecadd", &[512]).local(&[local]).arg(x).arg(y).arg(sum);
        // Each launch reads what other work-items of the one before it wrote, which is no race.
        for call in [add(a, b, c, 64), add(c, b, a, 32), add(a, c, b, 128)].iter().cycle().take(30) {
            device.run(call).unwrap();
        }
        let report = device.take_report();
        assert!(report.findings.is_empty(), "{:?}", report.findings);

        // The rows of this launch all store to the same elements.
        let racy = module.call("vecadd", &[512, 2]).local(&[64, 1]).arg(a).arg(b).arg(a);
        device.write(b, 0, &[1.0; 512]).unwrap();
        let found = [(); 3].map(|()| {
            device.run(&racy).unwrap();
            device.take_report().findings.iter().map(|finding| (finding.kind, finding.pc)).collect::<Vec<_>>()
        });
        assert!(found[0].iter().any(|(kind, _)| *kind == Kind::Race));
        assert!(found.iter().all(|later| *later == found[0]), "{found:?}");
    }
}

#[test]
fn what_repeats_is_folded_and_launches_are_numbered_on() {
    let mut device = device(Mode::Functional);
    let short = device.allocate::<u32>(3).unwrap();
    let overrun = example(&device, "collatz").call("collatz", &[512]).local(&[512]).arg(short);
    for _ in 0..50 {
        device.run(&overrun).unwrap_err();
    }
    let report = device.take_report();
    assert_eq!(report.launches.len(), 50);
    assert_eq!(report.findings.iter().map(|it| (it.kind, it.count)).collect::<Vec<_>>(), [(Kind::OutOfBounds, 50)]);
    assert!(
        report.notes.iter().any(|note| (note.kind, note.count) == (Kind::MachineAdapted, 50)),
        "{:?}",
        report.notes
    );
    assert_eq!(report.machine["warps_per_sm"], 16);

    let (call, _) = collatz(&mut device, 64);
    assert_eq!(device.run(&call).unwrap().number, 51);
    assert_eq!((device.report().launches.len(), device.report().findings.len()), (1, 0));
    assert_eq!(device.report().machine["warps_per_sm"], 8);
}

#[test]
fn faults_at_one_pc_of_two_programs_are_two_findings() {
    if !has_compiler() {
        return;
    }
    let mut device = device(Mode::Functional);
    let short = device.allocate::<u32>(1).unwrap();
    for kernel in ["first", "second"] {
        let module = device.build(&format!("kernel void {kernel}(global uint *x) {{ x[get_global_id(0)] = 1; }}"));
        device.run(&module.unwrap().call(kernel, &[2]).arg(short)).unwrap_err();
    }
    let [first, second] = &device.report().findings[..] else { panic!("{:?}", device.report().findings) };
    assert_eq!((first.pc, &first.instruction), (second.pc, &second.instruction));
    assert_eq!([first.kernel.as_deref(), second.kernel.as_deref()], [Some("first"), Some("second")]);
}

#[test]
fn devices_move_between_threads_and_work_side_by_side() {
    let module = example(&device(Mode::Timed), "collatz");
    let workers: Vec<_> = (1..=4u32)
        .map(|number| {
            let mode = BOTH_MODES[number as usize % 2];
            let mut device = Device::new(&Options::default().mode(mode).threads(2)).unwrap();
            let count = number * if mode == Mode::Timed { 256 } else { 4096 };
            let steps = device.allocate::<u32>(count as usize).unwrap();
            let call = module.call("collatz", &[count]).local(&[64]).arg(steps);
            device.start(&call).unwrap().run(ventus_emu::Until::Instructions(500)).unwrap();
            thread::spawn(move || {
                device.running().unwrap().finish().unwrap();
                device.run(&call).unwrap();
                (mode, device, steps)
            })
        })
        .collect();
    for worker in workers {
        let (mode, device, steps) = worker.join().unwrap();
        assert_eq!(device.read(steps).unwrap(), collatz_steps(steps.len() as u32));
        assert_eq!(device.host_work().parallel_batches > 0, mode == Mode::Functional);
    }
}
