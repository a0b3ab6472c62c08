//! Shuffles, ballots and votes.

use super::collectives::part_with;
use super::{BEYOND_RTL, FOR_2026, Program, Scalar, noise};
use crate::support::has_compiler;

#[test]
fn shuffles_move_every_type_by_constants_and_by_variables() {
    if !has_compiler() {
        return;
    }
    let calls = [
        "sub_group_shuffle(x, 3)",
        "sub_group_shuffle(x, noise(id) % get_sub_group_size())",
        "sub_group_shuffle_xor(x, 2)",
        "sub_group_shuffle_xor(x, id % 4)",
        "sub_group_shuffle_up(x, 5)",
        "sub_group_shuffle_up(x, id % 7)",
        "sub_group_shuffle_down(x, 3)",
        "sub_group_shuffle_down(x, id % 7)",
        "sub_group_broadcast((T __attribute__((ext_vector_type(3))))(0, 0, x), 1).z",
    ];
    let blocks: String = Scalar::ALL.iter().map(|ty| ty.block(&calls.map(str::to_owned))).collect();
    let source = format!("kernel void k(global long *out) {{ uint id = get_global_id(0); out += 99 * id;\n{blocks}}}");
    for (flags, lanes) in [("-cl-std=CL1.2", 32), ("-O0", 8), (BEYOND_RTL, 32)] {
        let row = |id: usize| {
            let members = part_with(id, 0..44, lanes);
            // The specification leaves a missing lane undefined, and the manual promises the lane's own value.
            let or_own = |source: usize| if members.contains(&source) { source } else { id };
            let sources = [
                members.start + 3,
                members.start + (noise(id) % members.len() as u64) as usize,
                id ^ 2,
                id ^ (id % 4),
                or_own(id.wrapping_sub(5)),
                or_own(id - id % 7),
                or_own(id + 3),
                or_own(id + id % 7),
                members.start + 1,
            ];
            Scalar::ALL.iter().flat_map(|ty| sources.map(|source| ty.sample(source) as i64)).collect()
        };
        let expected: Vec<_> = (0..44).map(row).collect();
        Program::new(&source, flags).gives(&expected, &format!("--global 44 --local 44 --set lanes={lanes}"));
    }
}

#[test]
fn ballots_and_votes_count_only_the_active_lanes() {
    if !has_compiler() {
        return;
    }
    let source = "static long whole(uint4 mask) { return mask.y | mask.z | mask.w ? -1 : (long)mask.x; }
    static void vote(global long *out, uint id) {
        uint4 ballot = sub_group_ballot(noise(id) & 0x300), given = (uint4)(0xf0f0a5a4, -1, -1, -1);
        *out++ = whole(ballot); *out++ = sub_group_elect() != 0;
        *out++ = sub_group_broadcast_first(noise(id)); *out++ = sub_group_broadcast_first((char)-id);
        *out++ = sub_group_non_uniform_broadcast((double)id, sub_group_ballot_find_msb(sub_group_ballot(1)));
        *out++ = sub_group_non_uniform_any(id == 37) != 0; *out++ = sub_group_non_uniform_all(id != 37) != 0;
        *out++ = sub_group_non_uniform_all_equal((ulong)(noise(id) % 3) << 32) != 0;
        *out++ = sub_group_non_uniform_all_equal(id & 1 ? 0.f : -0.f) != 0;
        *out++ = sub_group_inverse_ballot(given) != 0; *out++ = sub_group_ballot_bit_extract(given, id % 4) != 0;
        *out++ = sub_group_ballot_bit_count(given);
        *out++ = sub_group_ballot_inclusive_scan(ballot); *out++ = sub_group_ballot_exclusive_scan(given);
        *out++ = sub_group_ballot_find_lsb(given); *out++ = sub_group_ballot_find_msb(given);
        *out++ = whole(get_sub_group_eq_mask()); *out++ = whole(get_sub_group_ge_mask());
        *out++ = whole(get_sub_group_gt_mask()); *out++ = whole(get_sub_group_le_mask());
        *out++ = whole(get_sub_group_lt_mask());
    }
    kernel void k(global long *out) {
        uint id = get_global_id(0);
        if (noise(id) % 3 == 0) vote(out + 21 * id, id); else vote(out + 21 * id, id);
    }";
    let side = |id: usize| noise(id).is_multiple_of(3);
    for (flags, lanes) in [("-O2", 32), ("-O0", 12), (BEYOND_RTL, 16)] {
        let row = |id: usize| {
            let members = part_with(id, 0..75, lanes);
            let active: Vec<_> = members.clone().filter(|&other| side(other) == side(id)).collect();
            let (lane, first) = (id - members.start, active[0]);
            let mask = |holds: &dyn Fn(usize) -> bool| (0..lanes).filter(|&it| holds(it)).map(|it| 1i64 << it).sum();
            let votes = |other: usize| active.contains(&other) && noise(other) & 0x300 != 0;
            let ballot: i64 = mask(&|it| votes(members.start + it));
            let given: i64 = 0xf0f0_a5a4 & mask(&|_| true);
            let mut row = vec![ballot, (id == first).into(), noise(first) as i64, -(first as i64)];
            row.extend([active[active.len() - 1] as i64, active.contains(&37).into(), (!active.contains(&37)).into()]);
            row.extend([active.iter().all(|&other| noise(other) % 3 == noise(id) % 3).into(), 1]);
            row.extend([given >> lane & 1, given >> (id % 4) & 1, given.count_ones().into()]);
            let counted = [ballot & mask(&|it| it <= lane), given & mask(&|it| it < lane)];
            row.extend(counted.map(|bits| i64::from(bits.count_ones())));
            row.extend([given.trailing_zeros(), given.ilog2()].map(i64::from));
            let comparisons = [usize::eq, usize::ge, usize::gt, usize::le, usize::lt];
            row.extend(comparisons.map(|compare| mask(&|it| compare(&it, &lane))));
            row
        };
        let expected: Vec<_> = (0..75).map(row).collect();
        Program::new(source, flags).gives(&expected, &format!("--global 75 --local 75 --set lanes={lanes}"));
    }
}

#[test]
fn intel_shuffles_span_two_values_and_blocks_have_a_row_for_each_component() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out, global uint *block) {
        uint lane = get_sub_group_local_id();
        intel_sub_group_block_write2(block, (uint2)(lane, 100 + lane));
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        out += 4 * lane;
        out[0] = intel_sub_group_shuffle_down((long)lane, 100L + lane, 5);
        out[1] = intel_sub_group_shuffle_up((float4)(100 + lane), (float4)lane, lane % 3 + 1).w;
        out[2] = block[63 - lane]; out[3] = intel_sub_group_block_read(block + 32);
    }";
    let row = |lane: i64| {
        let (down, up) = (lane + 5, lane - lane % 3 - 1);
        vec![if down < 32 { down } else { 68 + down }, if up < 0 { 132 + up } else { up }, 131 - lane, 100 + lane]
    };
    Program::new(source, "").gives(&(0..32).map(row).collect::<Vec<_>>(), "--arg zero:256 --global 32");
}

#[test]
fn only_code_beyond_the_rtl_uses_the_shuffle_instructions() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out) {
        int x = sub_group_reduce_add((int)out[get_global_id(0)] + 1);
        out[get_global_id(0)] = sub_group_shuffle_xor(sub_group_scan_inclusive_max(x + (int)get_local_id(0)), 1);
    }";
    for (flags, has_them) in [(FOR_2026, false), (BEYOND_RTL, true)] {
        let code = Program::new(source, flags).sandbox.succeeds("inspect -d k.riscv").stdout;
        for instruction in ["shuffle.down", "shuffle.idx", "shuffle.up", "shuffle.bfly"] {
            assert_eq!(code.contains(instruction), has_them, "{instruction} with {flags}");
        }
    }
}
