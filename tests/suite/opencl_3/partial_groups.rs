//! Launches whose global size is no multiple of the local size.

use super::{BEYOND_RTL, FOR_2026, Program};
use crate::support::has_compiler;
use crate::support::sandbox::assert_has;

const IDS: &str = "kernel void k(global long *out) {
    out += 27 * get_global_linear_id();
    for (uint d = 0; d < 3; d++) {
        *out++ = get_global_id(d); *out++ = get_local_id(d); *out++ = get_group_id(d); *out++ = get_global_size(d);
        *out++ = get_local_size(d); *out++ = get_enqueued_local_size(d); *out++ = get_num_groups(d);
    }
    *out++ = get_local_linear_id(); *out++ = get_sub_group_id(); *out++ = get_sub_group_size();
    *out++ = get_num_sub_groups(); *out++ = get_enqueued_num_sub_groups();
    *out += 1;
}";

#[test]
fn the_last_groups_have_their_own_sizes_and_each_work_item_runs_once() {
    if !has_compiler() {
        return;
    }
    let offset = [7, 0, 100];
    let shapes = [([11, 7, 5], [5, 4, 4], 32), ([70, 1, 1], [64, 1, 1], 8), ([3, 2, 1], [16, 4, 1], 32)];
    for flags in ["-O2", "-O0 -cl-std=CL2.0", FOR_2026] {
        let program = Program::new(IDS, flags);
        for (global, local, lanes) in shapes {
            let row = |item: i64| {
                let id = [item % global[0], item / global[0] % global[1], item / global[0] / global[1]];
                let (mut row, mut linear, mut items) = (Vec::new(), 0, 1);
                for axis in 0..3 {
                    let (group, within) = (id[axis] / local[axis], id[axis] % local[axis]);
                    let size = (global[axis] - group * local[axis]).min(local[axis]);
                    row.extend([offset[axis] + id[axis], within, group, global[axis], size, local[axis]]);
                    row.push((global[axis] - 1) / local[axis] + 1);
                    (linear, items) = (linear + items * within, items * size);
                }
                row.extend([linear, linear / lanes, (items - linear / lanes * lanes).min(lanes)]);
                row.extend([items, local.iter().product()].map(|items: i64| (items - 1) / lanes + 1));
                row.push(1);
                row
            };
            let list = |sizes: [i64; 3]| sizes.map(|size| size.to_string()).join(",");
            let shape = format!("--global {} --local {} --offset {}", list(global), list(local), list(offset));
            let expected: Vec<_> = (0..global.iter().product()).map(row).collect();
            program.gives(&expected, &format!("{shape} --set lanes={lanes}"));
        }
    }
}

#[test]
fn barriers_collectives_and_copies_take_in_only_a_partial_groups_own_work_items() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out, global int *copied) {
        local int tile[128];
        int id = get_local_id(0), size = get_local_size(0), start = get_global_id(0) - id;
        tile[id] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t event = async_work_group_copy(copied + start, tile, size, 0);
        wait_group_events(1, &event);
        out += 4 * get_global_id(0);
        out[0] = copied[start + size - 1 - id];
        out[1] = work_group_reduce_add(1); out[2] = work_group_scan_exclusive_add(2); out[3] = sub_group_reduce_max(id);
    }";
    let row = |item: i64| {
        let (id, size) = (item % 128, if item < 128 { 128 } else { 37 });
        vec![item - id + size - 1 - id, size, 2 * id, (id | 31).min(size - 1)]
    };
    for flags in ["-O0", BEYOND_RTL] {
        let program = Program { needs_emulator: true, ..Program::new(source, flags) };
        program.gives(&(0..165).map(row).collect::<Vec<_>>(), "--arg zero:660 --global 165 --local 128");
    }
}

#[test]
fn an_exported_launch_has_the_same_partial_groups() {
    if !has_compiler() {
        return;
    }
    let sandbox = Program::new(IDS, "").sandbox;
    sandbox.succeeds("export k.riscv --arg out:out.bin:i64:2079 --global 11,7 --local 8,6 -o exported");
    for mode in ["functional", "timed"] {
        let report = sandbox.report(&format!("exported.toml --check --mode {mode}"), 0);
        assert!(report["expectations_met"].as_u64() > Some(0), "{report}");
    }
    sandbox.succeeds("run exported.toml --log own.log");
    sandbox.succeeds("diff exported.toml --against own.log");
}

#[test]
fn only_a_kernel_that_was_built_for_them_may_have_partial_groups() {
    if !has_compiler() {
        return;
    }
    for flags in ["-cl-std=CL1.2", "-cl-uniform-work-group-size"] {
        let sandbox = Program::new(IDS, flags).sandbox;
        sandbox.refuses("run k.riscv --arg zero:8 --global 10 --local 4", &["does not divide", "-cl-std=CL3.0"]);
    }
    let sandbox = Program::new(IDS, "").sandbox;
    sandbox.write("helper.s", "helper: ret\n");
    sandbox.refuses("run k.cl helper.s -cl-std=CL3.0 --arg zero:8 --global 10 --local 4", &["does not divide"]);
}

#[test]
fn a_required_size_need_not_divide_and_a_divergent_barrier_is_still_found() {
    if !has_compiler() {
        return;
    }
    let source = "__attribute__((reqd_work_group_size(64, 1, 1))) kernel void k(global long *out, uint absent) {
        if (get_global_id(0) != absent) barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = get_local_size(0);
    }";
    let program = Program { needs_emulator: true, ..Program::new(source, "") };
    program.gives(&[[vec![64; 64], vec![6; 6]].concat()], "--arg u32:99 --global 70");
    let report = program.sandbox.report("k.riscv --arg zero:560 --arg u32:69 --global 70 --check", 1);
    assert_eq!(report["findings"][0]["kind"], "divergent-barrier");
}

#[test]
fn a_finding_names_the_work_item_of_a_partial_group() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out) {
        if (get_global_id(0) == 5 && get_global_id(1) == 2) out[1 << 20] = 1;
    }";
    let ran = Program::new(source, "").sandbox.run("run k.riscv --arg zero:8 --global 6,3 --local 4,4 --check");
    assert_has(&ran.stderr, &["work-item (5, 2, 0)", "local id (1, 2, 0)"]);
}
