//! The parts of the language that piglit leaves alone, and the functions that ask the hardware.

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, bytes, has_compiler};

/// The words that a kernel writes to its first parameter, which must be the same in both modes.
fn results(source: &str, count: usize, options: &str) -> Vec<u32> {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source);
    let [first, second] = MODES.map(|mode| {
        let report = sandbox.report(&format!("k.cl --arg out:out.bin:u32:{count} {options} --mode {mode}"), 0);
        let is_of_rtl = |note: &&serde_json::Value| note["kind"].as_str().unwrap().starts_with("rtl");
        assert!(
            source.contains("atomic") || !report["notes"].as_array().unwrap().iter().any(|note| is_of_rtl(&note)),
            "{report}"
        );
        sandbox.words("out.bin")
    });
    assert_eq!(first, second);
    first
}

#[test]
fn every_work_item_function_links_and_is_right() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global uint *out, uint axes) {
        out += 36 * get_global_linear_id();
        for (uint d = 0; d < axes; d++, out += 8) {
            out[0] = get_global_id(d); out[1] = get_local_id(d); out[2] = get_group_id(d); out[3] = get_global_size(d);
            out[4] = get_local_size(d); out[5] = get_num_groups(d); out[6] = get_global_offset(d);
            out[7] = get_enqueued_local_size(d);
        }
        out[0] = get_work_dim(); out[1] = get_local_linear_id(); out[2] = get_global_id(1); out[3] = get_local_size(9);
    }";
    let (global, local, offset) = ([10, 6, 6, 1], [5, 3, 3, 1], [7, 0, 100, 0]);
    let expected = (0..360).flat_map(|item: u32| {
        let id = [item % 10, item / 10 % 6, item / 60, 0];
        let within = [0, 1, 2, 3].map(|d| id[d] % local[d]);
        let each = (0..4).flat_map(move |d| {
            [
                id[d] + offset[d],
                within[d],
                id[d] / local[d],
                global[d],
                local[d],
                global[d] / local[d],
                offset[d],
                local[d],
            ]
        });
        each.chain([3, within[0] + 5 * within[1] + 15 * within[2], id[1], 1])
    });
    let shape = "--arg u32:4 --global 10,6,6 --local 5,3,3 --offset 7,0,100";
    for level in ["-O2", "-cl-opt-disable -cl-std=CL2.0"] {
        assert_eq!(results(source, 36 * 360, &format!("{shape} {level}")), expected.clone().collect::<Vec<_>>());
    }
}

#[test]
fn a_division_by_zero_spoils_only_its_own_result() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global uint *out) {
        int b = get_global_id(0), a = 90 + b;
        out += 8 * b;
        int quotient = a / b;
        long remainder = (long)a % (long)b;
        out[0] = b == 0 ? 7 : quotient;
        out[1] = select(remainder, 7L, (long)(b == 0));
        uchar4 bytes = (uchar4)(a) / (uchar4)(b, b + 2, b, b + 3);
        vstore4(bytes, 0, (global uchar *)(out + 2));
        out[2] = *(volatile global uint *)(out + 2) & 0xff00ff00;
        int2 divisors = (int2)(b, 5), chosen = divisors != 0 ? (int2)(a) / divisors : (int2)(7);
        vstore2(chosen, 0, (global int *)(out + 3));
        vstore3(((int4)(a) / (int4)(2, 0, -3, 4)).xzw, 0, (global int *)(out + 5));
    }";
    let expected = (0..3).flat_map(|b: i32| {
        let a = 90 + b;
        let [quotient, remainder] = [a.checked_div(b), a.checked_rem(b)].map(|result| result.unwrap_or(7));
        [quotient, remainder, (a / (b + 2)) << 8 | (a / (b + 3)) << 24, quotient, a / 5, a / 2, a / -3, a / 4]
    });
    for level in ["-O2", "-O0"] {
        let expected = Vec::from_iter(expected.clone().map(i32::cast_unsigned));
        assert_eq!(results(source, 24, &format!("--global 3 {level}")), expected);
    }
}

#[test]
fn a_sub_group_is_a_warp() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global uint *out) {
        uint id = get_local_id(0), lane = get_sub_group_local_id(), x = id * id % 23;
        out += 17 * get_global_id(0);
        out[0] = get_sub_group_id(); out[1] = lane; out[2] = get_sub_group_size(); out[3] = get_max_sub_group_size();
        out[4] = get_num_sub_groups(); out[5] = sub_group_any(id == 33); out[6] = sub_group_all(id < 70);
        out[7] = sub_group_broadcast(x, 2); out[8] = intel_sub_group_shuffle(x, x % get_sub_group_size());
        out[9] = sub_group_reduce_add(x); out[10] = sub_group_reduce_max((float)x); out[11] = sub_group_reduce_min((int)x - 9);
        out[12] = sub_group_scan_inclusive_add((ulong)x << 31) >> 31; out[13] = sub_group_scan_exclusive_add((double)x);
        out[14] = sub_group_scan_exclusive_min(x); out[15] = intel_sub_group_shuffle_xor((uint2)(0, x), 1).y;
        if (lane & 1) out[16] = sub_group_any(lane == 0) + 2 * sub_group_any(lane == 3);
    }";
    for (lanes, level) in [(32, "-O2"), (8, "-O0")] {
        let expected = (0..152).flat_map(|item: u32| {
            let (id, x) = (item % 76, |id: u32| id * id % 23);
            let warp = id / lanes * lanes..76.min((id / lanes + 1) * lanes);
            let (size, all, below) = (warp.len() as u32, warp.clone().map(x), (warp.start..id).map(x));
            let [any, every] = [warp.contains(&33), warp.end <= 70].map(u32::from);
            [
                id / lanes,
                id % lanes,
                size,
                lanes,
                76u32.div_ceil(lanes),
                any,
                every,
                x(warp.start + 2),
                x(warp.start + x(id) % size),
            ]
            .into_iter()
            .chain([all.clone().sum(), all.clone().max().unwrap(), all.min().unwrap().wrapping_sub(9)])
            .chain([
                below.clone().sum::<u32>() + x(id),
                below.clone().sum(),
                below.min().unwrap_or(u32::MAX),
                x(id ^ 1),
                2 * (id & 1),
            ])
        });
        let found = results(source, 17 * 152, &format!("--global 152 --local 76 --set lanes={lanes} {level}"));
        assert_eq!(found, expected.collect::<Vec<_>>(), "{lanes} lanes");
    }
}

#[test]
fn local_objects_may_be_volatile_vectors_or_bytes_beside_local_arguments() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global uint *out, local ushort *first, local uint *second) {
        volatile local int shared;
        local float4 vectors[64];
        local uchar tiny[64];
        uint id = get_local_id(0), other = 63 - id;
        if (id == 5) shared = get_group_id(0);
        vectors[id] = (float4)(id, 1, 2, 3); tiny[id] = id + 100; first[id] = 3 * id; second[id] = id << 20;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = shared + (uint)dot(vectors[other], 1) + tiny[other] + first[other] + second[other];
    }";
    let expected: Vec<_> =
        (0..320).map(|item| (63 - item % 64, item / 64)).map(|(x, group)| group + 5 * x + 106 + (x << 20)).collect();
    assert_eq!(results(source, 320, "--arg local:128 --arg local:256 --global 320 --local 64"), expected);
}

#[test]
fn a_barrier_in_a_loop_holds_after_a_return_that_no_lane_takes() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global uint *out, uint rounds) {
        local uint ring[96];
        uint id = get_local_id(0), x = id;
        for (uint round = 0; round < rounds; round++) {
            if (id % 3 == round % 3) { if (out[id]) return; x += 100; }
            ring[id] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            x = ring[(id + 37) % 96];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[id] = x;
    }";
    let step = |ring: Vec<u32>, round: usize| {
        (0..96).map(|id| (id + 37) % 96).map(|from| ring[from] + 100 * u32::from(from % 3 == round % 3)).collect()
    };
    for level in ["-O0", "-O2"] {
        assert_eq!(
            results(source, 96, &format!("--arg u32:5 --global 96 {level}")),
            (0..5).fold((0..96).collect(), step)
        );
    }
}

#[test]
fn private_objects_escape_through_calls_and_structs_pass_by_value() {
    if !has_compiler() {
        return;
    }
    let source = "typedef struct { char tag; long big; int list[20]; } Record;
    constant short steps[3] = {1, -2, 3};
    constant short *constant last_step = &steps[2];
    __attribute__((noinline)) void fill(int *list, int start) { for (int i = 0; i < 20; i++) list[i] += start + steps[i % 3]; }
    __attribute__((noinline)) Record doubled(Record record, int at) { record.list[at] *= 2; record.big *= 2; return record; }
    kernel void k(global uint *out, Record given) {
        int id = get_global_id(0), kept[20];
        for (int i = 0; i < 20; i++) kept[(i + id) % 20] = i;
        fill(given.list, id);
        Record twice = doubled(given, id % 20);
        out[id] = twice.list[id % 20] + given.list[id % 20] + (twice.big >> 32) + given.tag + kept[id % 7] + *last_step;
    }";
    let sandbox = Sandbox::new();
    sandbox.write("record.bin", bytes(&[[7, 0, 0, 5].to_vec(), (0..20).collect()].concat()));
    let each =
        |id: i32| 3 * (id % 20 + id + [1, -2, 3][id as usize % 20 % 3]) + 10 + 7 + (id % 7 - id).rem_euclid(20) + 3;
    for level in ["-O0", "-O2"] {
        let options = format!("--arg bytes:{} --global 210 --local 70 {level}", sandbox.path("record.bin").display());
        assert_eq!(results(source, 210, &options), (0..210).map(|id| each(id) as u32).collect::<Vec<_>>());
    }
}

#[test]
fn more_values_than_registers_are_spilled() {
    if !has_compiler() {
        return;
    }
    let lines = |line: fn(u32) -> String| (0..300).map(line).collect::<String>();
    let loads = lines(|i| format!("uint s{i} = out[{}] + {i}, v{i} = out[id] + id * {i};\n", 64 + i % 2));
    let source = format!(
        "__attribute__((noinline)) uint first(volatile global uint *out) {{ return out[64]; }}
         kernel void k(volatile global uint *out) {{ uint id = get_global_id(0), x = 1;\n{loads}\
         for (uint round = first(out); round < id % 3; round++) {{\n{}}} out[id] = x; }}",
        lines(|i| format!("x = x * 3 + (s{i} ^ v{i});\n"))
    );
    let each =
        |id: u32| (0..300 * (id % 3)).map(|i| i % 300).fold(1u32, |x, i| x.wrapping_mul(3).wrapping_add(i ^ (id * i)));
    assert_eq!(results(&source, 66, "--global 64 --machine ventus-2025")[..64], (0..64).map(each).collect::<Vec<_>>());
}

#[test]
fn atomics_run_here_with_a_warning() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global uint *out) {
        atomic_add(out, get_global_id(0));
        uint seen = 0, guess;
        do { guess = seen; seen = atomic_cmpxchg(out + 1, guess, guess + 2); } while (seen != guess);
    }";
    assert_eq!(results(source, 2, "--global 100"), [4950, 200]);
    let warning = Sandbox::new().write("k.cl", source).succeeds("build k.cl").stderr;
    assert_has(&warning, &["warning: k.cl:2: upstream's RTL has no atomics"]);
}

#[test]
fn the_examples_give_their_results() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    for (example, machine) in [("conv", "ventus-2025"), ("sum4", "ventus-2025"), ("sum4", "ventus-2026")] {
        let report = sandbox.report(&format!("{example}.toml --machine {machine}"), 0);
        assert_eq!(
            (&report["expectations_met"], report["notes"].as_array().unwrap().len()),
            (&1.into(), 0),
            "{report}"
        );
    }
}

#[test]
fn opencl_c_calls_assembly_by_upstreams_convention() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "uint mix2(uint, uint); kernel void k(global uint *out) { uint id = get_global_id(0); out[id] = mix2(id, 3) + id; }");
    sandbox.write("mix2.s", ".globl mix2\nmix2: vmul.vv v0, v0, v1\nvid.v v2\nli a0, 0\nli t1, 0\nret\n");
    sandbox.succeeds("run k.cl mix2.s --global 40 --arg out:out.bin:u32:40");
    assert_eq!(sandbox.words("out.bin"), (0..40).map(|id| 4 * id).collect::<Vec<_>>());
}
