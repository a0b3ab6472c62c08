//! The reductions, scans and broadcasts of sub-groups and work-groups.

use std::ops::Range;

use super::{BEYOND_RTL, Program, Scalar};
use crate::support::has_compiler;

const OPERATIONS: [&str; 3] = ["add", "min", "max"];
const FORMS: [&str; 3] = ["reduce", "scan_inclusive", "scan_exclusive"];

/// Each work-item writes every collective of each type, and a broadcast from the third of its `scope`.
fn source(scope: &str, types: &[Scalar]) -> String {
    let calls = OPERATIONS.iter().flat_map(|operation| FORMS.map(|form| format!("{scope}_{form}_{operation}(x)")));
    let calls: Vec<_> = calls.chain([format!("{scope}_broadcast(x, 2)")]).collect();
    let blocks: String = types.iter().map(|ty| ty.block(&calls)).collect();
    let width = calls.len() * types.len();
    format!("kernel void k(global long *out) {{ uint id = get_global_id(0); out += {width} * id;\n{blocks}}}")
}

/// `members` are the work-items that take part with `id`.
fn row(types: &[Scalar], id: usize, members: Range<usize>) -> Vec<i64> {
    let mut row = Vec::new();
    for ty in types {
        for operation in OPERATIONS {
            for end in [members.end, id + 1, id] {
                let values = (members.start..end).map(|member| ty.sample(member));
                row.push(match operation {
                    "add" => ty.wrap(values.sum()),
                    "min" => values.min().unwrap_or(ty.most),
                    _ => values.max().unwrap_or(ty.least),
                } as i64);
            }
        }
        row.push(ty.sample(members.start + 2) as i64);
    }
    row
}

/// The part of `whole` that holds `id`, when it is cut into parts of this size.
pub fn part_with(id: usize, whole: Range<usize>, size: usize) -> Range<usize> {
    let start = id - (id - whole.start) % size;
    start..whole.end.min(start + size)
}

#[test]
fn sub_groups_reduce_and_scan_every_type() {
    if !has_compiler() {
        return;
    }
    for (flags, lanes) in [("-O2", 32), ("-O0", 12), (BEYOND_RTL, 32), (BEYOND_RTL, 8)] {
        let members = |id| part_with(id, part_with(id, 0..104, 52), lanes);
        let expected: Vec<_> = (0..104).map(|id| row(&Scalar::ALL, id, members(id))).collect();
        let program = Program::new(&source("sub_group", &Scalar::ALL), flags);
        program.gives(&expected, &format!("--global 104 --local 52 --set lanes={lanes}"));
    }
}

#[test]
fn work_groups_reduce_and_scan_every_type() {
    if !has_compiler() {
        return;
    }
    let types = &Scalar::ALL[..7];
    for (flags, lanes, size) in [("-O2", 32, 100), ("-O0 -cl-std=CL2.0", 8, 20), (BEYOND_RTL, 32, 64), ("-O2", 32, 3)] {
        let expected: Vec<_> = (0..2 * size).map(|id| row(types, id, part_with(id, 0..2 * size, size))).collect();
        let program = Program::new(&source("work_group", types), flags);
        program.gives(&expected, &format!("--global {} --local {size} --set lanes={lanes}", 2 * size));
    }
}

#[test]
fn a_work_group_votes_and_broadcasts_in_three_dimensions_and_in_a_loop() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out) {
        uint id = get_local_linear_id(), sum = id;
        out += 7 * id;
        out[0] = work_group_broadcast(noise(id), 4, 2, 3); out[1] = work_group_broadcast((float)id, 0, 1, 0);
        out[2] = work_group_any(id == 70); out[3] = work_group_any(id > 99);
        out[4] = work_group_all(id != 99); out[5] = work_group_all(id + 2) != 0;
        while (work_group_any(sum < 1000)) sum += work_group_reduce_max(sum) - sub_group_reduce_min(id);
        out[6] = sum;
    }";
    let mut sums: Vec<i64> = (0..100).collect();
    while sums.iter().any(|&sum| sum < 1000) {
        let most = *sums.iter().max().unwrap();
        sums = sums.iter().zip(0..).map(|(sum, id)| sum + most - id / 32 * 32).collect();
    }
    let expected: Vec<_> = sums.iter().map(|&sum| vec![super::noise(89) as i64, 5, 1, 0, 0, 1, sum]).collect();
    for level in ["-O0", "-O2"] {
        Program::new(source, level).gives(&expected, "--global 5,5,4 --local 5,5,4");
    }
}

#[test]
fn a_minimum_or_maximum_passes_over_a_nan() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out) {
        uint id = get_global_id(0);
        float x = id % 3 == 0 ? NAN : id;
        out += 3 * id;
        out[0] = work_group_reduce_min(x); out[1] = work_group_reduce_max(x); out[2] = isnan(work_group_reduce_add(x));
    }";
    Program::new(source, "").gives(&vec![vec![1, 62, 1]; 64], "--global 64 --local 64");
}
