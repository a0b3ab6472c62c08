//! The work-item functions of `crt0/`, against OpenCL's definitions.

use crate::support::sandbox::Sandbox;
use crate::support::{MODES, has_toolchain};

const WITH_DIMENSION: [&str; 8] = [
    "global_id",
    "local_id",
    "group_id",
    "global_size",
    "local_size",
    "enqueued_local_size",
    "num_groups",
    "global_offset",
];
const WITHOUT: [&str; 8] = [
    "work_dim",
    "local_linear_id",
    "sub_group_id",
    "sub_group_local_id",
    "num_sub_groups",
    "enqueued_num_sub_groups",
    "max_sub_group_size",
    "sub_group_size",
];
const WORDS: usize = 4 * WITH_DIMENSION.len() + WITHOUT.len();

/// Each work-item writes every answer at its global linear id. Neighbouring lanes ask for different dimensions.
fn source() -> String {
    let mut source = format!(
        "kernel ask\nmv s1, ra; jal _Z20get_global_linear_idv; li t0, 4 * {WORDS}; vmul.vx v5, v0, t0; lw t0, 0(a0); vadd.vx v5, v5, t0\n"
    );
    for (index, name) in WITH_DIMENSION.iter().enumerate() {
        for turn in 0..4 {
            source += &format!(
                "vid.v v6; vadd.vi v6, v6, {turn}; vand.vi v0, v6, 3; vsll.vi v6, v0, 2; vadd.vv v6, v6, v5\n"
            );
            source += &format!("call get_{name}; vsw12.v v0, 16 * {index} (v6)\n");
        }
    }
    for (index, name) in (4 * WITH_DIMENSION.len()..).zip(WITHOUT) {
        source += &format!("jal _Z{}get_{name}v; vsw12.v v0, {}(v5)\n", name.len() + 4, 4 * index);
    }
    source + "jr s1\n"
}

#[test]
fn every_function_answers_in_one_to_three_dimensions() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("ask.s", source()).succeeds("build ask.s");
    for (dimensions, global, local, offset, lanes) in [
        (1, [99, 1, 1, 1], [33, 1, 1, 1], [1000, 0, 0, 0], 32),
        (2, [8, 8, 1, 1], [4, 4, 1, 1], [3, 5, 0, 0], 32),
        (3, [6, 10, 6, 1], [3, 5, 2, 1], [7, 0, 70000, 0], 8),
        (3, [2, 1, 9, 1], [1, 1, 9, 1], [0, 2, 0, 0], 5),
    ] {
        let (items, group_items): (u32, u32) = (global.iter().product(), local.iter().product());
        let mut expected = Vec::new();
        for item in 0..items {
            let at = [item % global[0], item / global[0] % global[1], item / global[0] / global[1], 0];
            let each = |of: &dyn Fn(usize) -> u32| [0, 1, 2, 3].map(of);
            let local_id = each(&|d| at[d] % local[d]);
            let (ids, groups) = (each(&|d| at[d] + offset[d]), each(&|d| at[d] / local[d]));
            expected.extend(
                [ids, local_id, groups, global, local, local, each(&|d| global[d] / local[d]), offset].as_flattened(),
            );
            let linear = (local_id[2] * local[1] + local_id[1]) * local[0] + local_id[0];
            let (warp, warps) = (linear / lanes, group_items.div_ceil(lanes));
            expected.extend([
                dimensions,
                linear,
                warp,
                linear % lanes,
                warps,
                warps,
                lanes,
                lanes.min(group_items - warp * lanes),
            ]);
        }
        let list =
            |sizes: [u32; 4]| sizes[..dimensions as usize].iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let grid =
            format!("--global {} --local {} --offset {} --set lanes={lanes}", list(global), list(local), list(offset));
        for mode in MODES {
            let report =
                sandbox.report(&format!("ask.riscv {grid} --mode {mode} --arg out:out.bin:u32:{}", expected.len()), 0);
            assert_eq!(sandbox.words("out.bin"), expected, "{grid}");
            let meets_a_fault_of_the_rtl = |note: &serde_json::Value| note["kind"] != "machine-adapted";
            assert!(!report["notes"].as_array().unwrap().iter().any(meets_a_fault_of_the_rtl), "{report}");
        }
    }
}

#[test]
fn the_start_up_code_masks_surplus_lanes_on_hardware_that_starts_them() {
    use ventus_device::raw::{self, Loaded, Placement};
    use ventus_emu::{Device, Options};
    use ventus_exec::Launch;
    use ventus_program::Program;

    use crate::support::{bytes, project_file, words};

    let program = Program::open(&[project_file("examples/collatz.riscv")], &Default::default()).unwrap().into();
    let device = &mut Device::new(&Options::default()).unwrap();
    raw::load_afresh(device, &program).unwrap();
    // The metadata block says 5 work-items, but the launch starts 32.
    let block = raw::allocate(device, "everything", 0x1000, Placement::Packed).unwrap();
    let (arguments, steps) = (block + 0x40, block + 0x100);
    raw::write(device, block, &bytes(&[program.kernels[0].address, arguments, 1, 5, 1, 1, 5, 1, 1])).unwrap();
    raw::write(device, arguments, &bytes(&[steps])).unwrap();
    let launch = Launch { metadata: block, ..crate::support::kernel::Kernel::new("").launch() };
    raw::start_loaded(device, Loaded { launch, program: None, use_of_2026: None }, None).unwrap().finish().unwrap();
    assert_eq!(words(&raw::memory(device).read(steps, 128).unwrap()), [&[0, 1, 7, 2, 5][..], &[0; 27]].concat());
}
