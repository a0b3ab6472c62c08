//! Programs that a device builds from strings, and the arguments of their kernels.

use ventus_emu::{Argument, Data, Device, ErrorKind, Kind, Mode, Options};

use super::{BOTH_MODES, device};
use crate::support::has_compiler;
use crate::support::sandbox::assert_has;

#[test]
fn a_failed_build_gives_its_log() {
    if !has_compiler() {
        return;
    }
    let device = device(Mode::Timed);
    let error = device.build("kernel void k(global int *p) {\n  *p = missing;\n}").unwrap_err();
    let ErrorKind::Build { log } = error.kind() else { panic!("{error:?}") };
    assert_has(log, &["source.cl:2", "missing"]);
    assert_eq!(*device.build_with("", "--no-such-option").unwrap_err().kind(), ErrorKind::BadInput);
    assert_eq!(*device.load("no-such-file.riscv").unwrap_err().kind(), ErrorKind::BadInput);
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Line {
    slope: i32,
    offset: i32,
}

impl Data for Line {}

#[test]
fn every_kind_of_argument_arrives_and_a_wrong_one_is_refused() {
    if !has_compiler() {
        return;
    }
    let source = "typedef struct { int slope, offset; } Line;
        kernel void k(Line line, int2 more, local int *shared, global int *absent, global int *out) {
            int i = get_local_id(0);
            shared[i] = line.slope * (int)get_global_id(0) + line.offset;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0) - 100] = shared[3 - i] * more.x + more.y + (absent ? 0 : EXTRA);
        }";
    for mode in BOTH_MODES {
        let mut device = device(mode);
        let module = device.build_with(source, "-D EXTRA=1000").unwrap();
        assert_eq!(module.kernels().collect::<Vec<_>>(), ["k"]);
        let call = module.call("k", &[8]).local(&[4]).offset(&[100]).arg(Line { slope: 2, offset: -200 }).arg([10, 1]);
        let call = call.arg(Argument::local(16)).arg(Argument::null());
        let out = device.allocate::<i32>(8).unwrap();
        device.run(&call.clone().arg(out)).unwrap();
        assert_eq!(device.read(out).unwrap(), [1061, 1041, 1021, 1001, 1141, 1121, 1101, 1081]);

        for (wrong, words) in [
            (call.clone().arg(out.cast::<f32>().unwrap()), "a buffer of f32"),
            (call.clone().arg(7), "one i32"),
            (call.clone(), "takes 5 arguments"),
            (call.clone().arg(out).local(&[0]), "size is 0"),
            (module.call("other", &[8]), "no kernel `other`"),
        ] {
            let error = device.run(&wrong).unwrap_err();
            assert_eq!(*error.kind(), ErrorKind::BadInput);
            assert_has(&error.to_string(), &[words]);
        }
        assert_eq!(device.report().launches.len(), 1);
    }
}

#[test]
fn variables_last_for_each_program_on_each_device() {
    if !has_compiler() {
        return;
    }
    let source = "global int total = FIRST; kernel void add(int more, global int *out) { *out = total += more; }";
    let mut devices = BOTH_MODES.map(device);
    let modules =
        [5, 1000].map(|first| devices[0].build_with(source, &format!("-cl-std=CL2.0 -DFIRST={first}")).unwrap());
    for device in &mut devices {
        let out = device.allocate::<i32>(1).unwrap();
        let totals = [0, 0, 1, 0, 1].map(|index| {
            device.run(&modules[index].call("add", &[1]).arg(10).arg(out)).unwrap();
            device.read(out).unwrap()[0]
        });
        assert_eq!(totals, [15, 25, 1010, 35, 1020]);
    }
}

#[test]
fn a_finding_quotes_a_source_that_was_a_string() {
    if !has_compiler() {
        return;
    }
    let mut device = Device::new(&Options::default().check(true)).unwrap();
    let module = device.build("kernel void k(global int *p) {\n  *p = get_global_id(0);\n}").unwrap();
    let buffer = device.allocate::<i32>(1).unwrap();
    device.run(&module.call("k", &[64]).arg(buffer)).unwrap();
    let finding = &device.report().findings[0];
    assert_eq!((finding.kind, finding.source.as_deref()), (Kind::Race, Some("source.cl:2")));
    assert_has(&finding.message, &["2 | *p = get_global_id(0);"]);
}
