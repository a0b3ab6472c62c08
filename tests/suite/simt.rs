//! Divergence, barriers and the CSRs that place a warp.

use ventus_exec::Trap;

use crate::support::kernel::{Kernel, METADATA, OUTPUT, PRIVATE, PRIVATE_BYTES, find_output, per_lane};

#[test]
fn a_vector_branch_compares_its_first_operand_with_its_second() {
    type Test = fn(i32, i32) -> bool;
    let conditions: [(&str, Test); 6] = [
        ("vbeq", |a, b| a == b),
        ("vbne", |a, b| a != b),
        ("vblt", |a, b| a < b),
        ("vbge", |a, b| a >= b),
        ("vbltu", |a, b| (a as u32) < b as u32),
        ("vbgeu", |a, b| a as u32 >= b as u32),
    ];
    for (name, taken) in conditions {
        let end = Kernel::new(&format!("vid.v v1; vadd.vi v1, v1, -8; vmv.v.i v2, 3; reconverge_at met; {name} v1, v2, met; vmv.v.i v3, 1; met: join")).run();
        assert_eq!(end.v(3), per_lane(32, |lane| (!taken(lane as i32 - 8, 3)).into()), "{name}");
    }
}

#[test]
fn the_side_with_fewer_lanes_runs_first_and_a_tie_goes_to_the_target() {
    // Each side appends its digit to x1.
    let order = |taken: u32| {
        let end = Kernel::new(&format!(
            "vid.v v1; vmv.v.i v2, {taken}; reconverge_at met; vbltu v1, v2, target
             slli x1, x1, 4; addi x1, x1, 0xf; j met
             target: slli x1, x1, 4; addi x1, x1, 0x7
             met: join"
        ))
        .shape(8, 8)
        .run();
        (end.x(1), end.counts.warp_instructions)
    };
    // A divergence runs its join three times.
    assert_eq!([0, 3, 4, 5, 8].map(order), [(0xf, 10), (0x7f, 14), (0x7f, 14), (0xf7, 14), (0x7, 9)]);
}

#[test]
fn nested_branches_and_a_loop_reconverge_for_every_lane_count() {
    let source = "vid.v v1; vmv.v.i v5, 1
        loop: reconverge_at done; vbeq v1, v0, done
        vand.vi v3, v1, 1; reconverge_at met; vbeq v3, v5, odd
        vadd.vi v2, v2, 10; j met
        odd: vadd.vi v2, v2, 1
        met: join; vadd.vi v1, v1, -1; j loop
        done: join; vadd.vv v2, v2, v2";
    for lanes in 4..=32 {
        let expected =
            per_lane(lanes, |lane| 2 * (1..=lane).map(|step| if step % 2 == 1 { 1 } else { 10 }).sum::<u32>());
        assert_eq!(Kernel::new(source).shape(lanes, lanes).run().v(2), expected);
    }
}

#[test]
fn only_the_join_that_was_named_reconverges() {
    let end =
        Kernel::new("vid.v v1; reconverge_at met; vbeq v1, v0, met; join; vmv.v.i v2, 1; met: join").shape(4, 4).run();
    assert_eq!(end.v(2), [0, 1, 1, 1]);
}

#[test]
fn endprg_while_diverged_is_a_fault() {
    let kernel = Kernel::new("vid.v v1; reconverge_at met; vbne v1, v0, met; endprg; met: join").shape(4, 4);
    assert_eq!(kernel.trap(), (Trap::DivergentEnd { join_pc: 0x8000_0014, waiting: 0b1110 }, 0x10));
}

#[test]
fn a_warp_that_has_ended_counts_as_arrived() {
    let end = Kernel::new(&format!(
        "{} csrr x1, CSR_WID; beq x1, x0, out; barrier 1; vsw12.v v30, 0(v31); out:",
        find_output()
    ))
    .shape(4, 8)
    .run();
    assert_eq!(end.output[..8], [0, 0, 0, 0, 4, 5, 6, 7]);
    assert!(end.caveats[0].1.text().contains("ended without reaching this barrier"));
}

#[test]
fn a_warp_can_spin_on_its_siblings_store() {
    let source = format!(
        "li x2, {OUTPUT}; csrr x1, CSR_WID; bne x1, x0, give; wait: lw x3, 0(x2); beq x3, x0, wait; sw x3, 4(x2); endprg; give: sw x1, 0(x2)"
    );
    for timed in [false, true] {
        assert_eq!(Kernel::new(&source).shape(4, 8).run_with(Default::default(), timed).output[..2], [1, 1]);
    }
}

#[test]
fn the_csrs_place_each_warp_in_three_dimensions() {
    let names = ["TID", "NUMW", "NUMT", "KNL", "WGID", "WID", "PDS", "GID_X", "GID_Y", "GID_Z"];
    let stores: String =
        names.iter().zip(0..).map(|(name, index)| format!("csrr x3, CSR_{name}; sw x3, {}(x1);", 4 * index)).collect();
    let source = format!(
        "csrr x1, CSR_WGID; csrr x2, CSR_WID; slli x1, x1, 1; add x1, x1, x2; li x2, 40; mul x1, x1, x2; li x2, {OUTPUT}; add x1, x1, x2; {stores}"
    );
    let end = Kernel::new(&source).shape(8, 11).groups([2, 3, 2]).run();
    for (found, index) in end.output.chunks(10).zip(0..24) {
        let (group, warp) = (index / 2, index % 2);
        let private = PRIVATE + group * 16 * PRIVATE_BYTES;
        assert_eq!(found, [8 * warp, 2, 8, METADATA, group, warp, private, group % 2, group / 2 % 3, group / 6]);
    }
}

#[test]
fn unknown_and_read_only_csrs_are_illegal() {
    assert_eq!(Kernel::new("csrr x1, 0x7ff").trap(), (Trap::UnknownCsr(0x7ff), 0));
    assert_eq!(Kernel::new("csrrwi x1, CSR_WID, 1").trap(), (Trap::ReadOnlyCsr(0x805), 0));
    assert_eq!(Kernel::new("li x1, 64; csrrw x0, mtvec, x1; csrr x2, mtvec").run().x(2), 64);
}
