//! Buffers: their handles, their limits, and the reuse of their memory.

use ventus_emu::{ErrorKind, Mode};

use super::{device, example};
use crate::support::sandbox::assert_has;

#[test]
fn parts_of_a_buffer_are_written_and_read_within_its_bounds() {
    let mut device = device(Mode::Functional);
    let buffer = device.allocate::<u16>(5).unwrap();
    device.write(buffer, 1, &[7, 8]).unwrap();
    assert_eq!(device.read(buffer).unwrap(), [0, 7, 8, 0, 0]);
    let mut tail = [9; 3];
    device.read_into(buffer, 2, &mut tail).unwrap();
    assert_eq!(tail, [8, 0, 0]);
    assert_eq!(device.read(buffer.cast::<u8>().unwrap()).unwrap()[2..6], [7, 0, 8, 0]);

    assert_has(&device.write(buffer, 4, &[1, 2]).unwrap_err().to_string(), &["2 elements", "number 4", "of 5"]);
    assert!(device.read_into(buffer, usize::MAX, &mut tail).is_err());
    assert!(buffer.cast::<u32>().is_err());
    assert_eq!(device.read(buffer).unwrap(), [0, 7, 8, 0, 0]);

    let empty = device.allocate::<f32>(0).unwrap();
    assert!(device.read(empty).unwrap().is_empty());
    device.free(empty).unwrap();
}

#[test]
fn a_handle_means_nothing_after_its_buffer_is_freed_or_on_another_device() {
    let (mut device, mut other) = (device(Mode::Functional), device(Mode::Functional));
    let old = device.allocate_from(&[1u32; 64]).unwrap();
    let foreign = other.allocate::<u32>(64).unwrap();
    device.free(old).unwrap();
    let new = device.allocate::<u32>(64).unwrap();
    assert_eq!((new.address(), foreign.address()), (old.address(), old.address()));
    assert_eq!(device.read(new).unwrap(), [0; 64], "the old contents must not show through");

    let module = example(&device, "collatz");
    for (buffer, why) in [(old, "has been freed"), (foreign, "another device")] {
        let errors = [
            device.read(buffer).unwrap_err(),
            device.write(buffer, 0, &[1]).unwrap_err(),
            device.free(buffer).unwrap_err(),
            device.run(&module.call("collatz", &[64]).arg(buffer)).unwrap_err(),
        ];
        for error in errors {
            assert_eq!(*error.kind(), ErrorKind::BadInput);
            assert_has(&error.to_string(), &[why]);
        }
    }
    assert_eq!(device.read(new).unwrap(), [0; 64]);
}

#[test]
fn a_full_device_says_so_and_has_room_again_after_a_free() {
    let mut device = device(Mode::Functional);
    let halves = [(); 2].map(|()| device.allocate::<u8>(800 << 20).unwrap());
    for count in [800 << 20, usize::MAX] {
        assert_eq!(*device.allocate::<u8>(count).unwrap_err().kind(), ErrorKind::OutOfMemory);
    }
    for half in halves {
        device.free(half).unwrap();
    }
    assert_eq!(device.allocate::<u8>(1792 << 20).unwrap().len(), 1792 << 20, "the free ranges must have merged");
}

#[test]
fn random_allocations_never_overlap_and_use_freed_addresses_again() {
    let (mut device, mut random) = (device(Mode::Functional), fastrand::Rng::with_seed(1));
    let (mut live, mut total_bytes) = (Vec::new(), 0);
    for mark in 1..4000u32 {
        if live.len() == 40 || !live.is_empty() && random.bool() {
            let (buffer, mark) = live.swap_remove(random.usize(..live.len()));
            let mut ends = [0; 2];
            device.read_into(buffer, 0, &mut ends[..1]).unwrap();
            device.read_into(buffer, buffer.len() - 1, &mut ends[1..]).unwrap();
            assert_eq!(ends, [mark; 2]);
            device.free(buffer).unwrap();
            continue;
        }
        let most = [100, 5000, 4 << 20][random.usize(..3)];
        let buffer = device.allocate::<u32>(random.usize(1..most)).unwrap();
        for index in [0, buffer.len() - 1] {
            device.write(buffer, index, &[mark]).unwrap();
        }
        let end = |buffer: &ventus_emu::Buffer<u32>| buffer.address() + 4 * buffer.len() as u32;
        assert!(live.iter().all(|(other, _)| end(other) < buffer.address() || end(&buffer) < other.address()));
        total_bytes += 4 * buffer.len();
        live.push((buffer, mark));
    }
    assert!(total_bytes > 2 * (1792 << 20), "only {total_bytes} bytes were allocated");
}
