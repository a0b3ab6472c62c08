//! Pausing, stepping, watching and cancelling a launch. None of them may change a result, a count or a cycle.

use std::ops::ControlFlow;

use ventus_emu::{Device, ErrorKind, Kind, LaunchReport, Mode, Options, Status, Stepped, Until};

use super::{BOTH_MODES, collatz, collatz_steps, device, example};
use crate::support::sandbox::assert_has;

fn counts(launch: &LaunchReport) -> (u64, u64, u32, Option<u64>) {
    (launch.warp_instructions, launch.thread_instructions, launch.groups_finished, launch.cycles)
}

#[test]
fn pauses_change_nothing() {
    for mode in BOTH_MODES {
        let mut plain = device(mode);
        let (call, _) = collatz(&mut plain, 384);
        // The second launch starts from whatever the first left in the timing model.
        let expected = [(); 2].map(|()| counts(&plain.run(&call).unwrap()));

        let mut untils = vec![Until::Instructions(1), Until::Instructions(777), Until::Groups(1)];
        untils.extend([Until::Cycles(1), Until::Cycles(4097)].into_iter().filter(|_| mode == Mode::Timed));
        for until in untils {
            let mut device = device(mode);
            let (call, steps) = collatz(&mut device, 384);
            for expected in expected {
                drop(device.start(&call).unwrap());
                let mut pauses = 0;
                while device.running().unwrap().run(until).unwrap() == Status::Paused {
                    pauses += 1;
                }
                assert!(pauses > 1, "{until:?} paused only {pauses} times in {mode:?} mode");
                assert_eq!(counts(&device.running().unwrap().finish().unwrap()), expected, "{until:?}, {mode:?}");
            }
            assert_eq!(device.read(steps).unwrap(), collatz_steps(384));
        }
    }
}

#[test]
fn a_timed_launch_goes_exactly_as_many_cycles_as_it_is_asked() {
    let mut device = device(Mode::Timed);
    let (call, _) = collatz(&mut device, 64);
    let mut running = device.start(&call).unwrap();
    running.run(Until::Cycles(500)).unwrap();
    let before = running.cycles().unwrap();
    running.run(Until::Cycles(123)).unwrap();
    assert_eq!(running.cycles().unwrap(), before + 123);
    assert_has(&running.step(0, 0).unwrap_err().to_string(), &["timed mode"]);
}

#[test]
fn warps_stepped_in_any_order_and_then_left_to_run_give_the_same() {
    let mut plain = device(Mode::Functional);
    let (call, _) = collatz(&mut plain, 64 * 40);
    let expected = counts(&plain.run(&call).unwrap());
    for (seed, steps_taken) in [(1, 10), (2, 3000), (3, 150_000)] {
        let (mut device, mut random) = (device(Mode::Functional), fastrand::Rng::with_seed(seed));
        let (call, steps) = collatz(&mut device, 64 * 40);
        let (mut running, mut ran) = (device.start(&call).unwrap(), 0);
        for _ in 0..steps_taken {
            let (group, warp) = (random.u32(..40), random.u32(..2));
            if let Stepped::Ran(step) = running.step(group, warp).unwrap() {
                assert_eq!((step.group, step.warp), (group, warp));
                ran += 1;
            }
        }
        assert_eq!(running.progress().warp_instructions, ran);
        assert_has(&running.step(40, 0).unwrap_err().to_string(), &["40 groups of 2 warps"]);
        assert_has(&running.run(Until::Cycles(1)).unwrap_err().to_string(), &["no cycles"]);
        assert_eq!(counts(&running.finish().unwrap()), expected);
        assert_eq!(device.read(steps).unwrap(), collatz_steps(64 * 40));
    }
}

#[test]
fn several_observers_each_see_every_instruction_in_both_modes() {
    for mode in BOTH_MODES {
        let mut device = device(mode);
        let (call, steps) = collatz(&mut device, 128);
        let (mut instructions, mut stored) = (0, vec![u32::MAX; 128]);
        let running = device.start(&call).unwrap().observe(|_| {
            instructions += 1;
            ControlFlow::Continue(())
        });
        let running = running.observe(|step| {
            for (_, address, value) in step.stores().filter(|(_, address, _)| *address >= steps.address()) {
                stored[(address - steps.address()) as usize / 4] = value;
            }
            ControlFlow::Continue(())
        });
        assert_eq!(running.finish().unwrap().warp_instructions, instructions);
        assert_eq!(stored, collatz_steps(128));
    }
}

#[test]
fn the_host_can_change_a_buffer_while_a_launch_is_paused() {
    for mode in BOTH_MODES {
        let mut device = device(mode);
        let [a, b, sum] = [1.0f32, 2.0, 0.0].map(|value| device.allocate_from(&[value; 4096]).unwrap());
        let call = example(&device, "vecadd").call("vecadd", &[4096]).local(&[32]).arg(a).arg(b).arg(sum);
        assert_eq!(device.start(&call).unwrap().run(Until::Groups(1)).unwrap(), Status::Paused);
        assert_has(&device.run(&call).unwrap_err().to_string(), &["`vecadd` is still in progress"]);
        device.write(b, 4095, &[40.0]).unwrap();
        device.running().unwrap().finish().unwrap();
        let result = device.read(sum).unwrap();
        assert_eq!((result[0], result[4094], result[4095]), (3.0, 3.0, 41.0));
        assert!(device.running().is_none());
    }
}

#[test]
fn a_fault_a_hang_or_a_cancellation_leaves_the_device_usable() {
    for mode in BOTH_MODES {
        let options = Options::default().mode(mode).max_instructions(50_000);
        let mut fresh = Device::new(&options).unwrap();
        let (call, _) = collatz(&mut fresh, 128);
        let expected = counts(&fresh.run(&call).unwrap());

        let mut device = Device::new(&options).unwrap();
        let (call, steps) = collatz(&mut device, 128);
        let overrun = example(&device, "collatz").call("collatz", &[256]).arg(steps);
        let (endless, _) = collatz(&mut device, 64 * 200);
        for kind in [Kind::OutOfBounds, Kind::Hang, Kind::Interrupted] {
            match kind {
                Kind::OutOfBounds => assert_eq!(*device.run(&overrun).unwrap_err().kind(), ErrorKind::KernelFault),
                Kind::Hang => assert_eq!(*device.run(&endless).unwrap_err().kind(), ErrorKind::KernelFault),
                _ => {
                    let mut running = device.start(&call).unwrap();
                    running.run(Until::Instructions(100)).unwrap();
                    running.cancel();
                    let stopped = device.start(&call).unwrap().monitor(|_| ControlFlow::Break(())).finish();
                    assert_eq!(*stopped.unwrap_err().kind(), ErrorKind::Cancelled);
                }
            }
            let findings = device.take_report().findings;
            assert_eq!(findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(), [kind]);
            device.write(steps, 0, &[0; 128]).unwrap();
            assert_eq!(counts(&device.run(&call).unwrap()), expected, "after {kind:?} in {mode:?} mode");
            assert_eq!(device.read(steps).unwrap(), collatz_steps(128));
        }
    }
}

#[test]
fn a_list_in_the_options_or_the_call_itself_chooses_the_launches_to_time() {
    let mut device = Device::new(&Options::default().timed("2").unwrap()).unwrap();
    let (call, _) = collatz(&mut device, 64);
    let is_timed =
        [&call, &call, &call, &call.clone().mode(Mode::Timed)].map(|call| device.run(call).unwrap().cycles.is_some());
    assert_eq!(is_timed, [false, true, false, true]);
}

#[test]
fn options_that_a_device_cannot_follow_are_refused() {
    assert_has(&Device::new(&Options::default().threads(257)).unwrap_err().to_string(), &["257", "256"]);
    let logging = Options::default().log("x.log", Default::default());
    assert_has(&Device::new(&logging).unwrap_err().to_string(), &["x.log", "only a job"]);
}
