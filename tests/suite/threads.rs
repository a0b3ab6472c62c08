//! However groups meet, any number of threads must give what the plain path gives on one.

use std::ops::ControlFlow;

use ventus_emu::{Mode, Options, Verdict};
use ventus_exec::{Hang, Jit, Simd, Stop};

use crate::support::kernel::{End, INPUT, Kernel, OUTPUT, find_output};
use crate::support::seeds;

const GROUPS: u32 = 48;
/// In warp instructions. A launch of all the groups has more.
const LONG_ENOUGH_FOR_THREADS: u64 = 100_000;
const OUTPUT_BYTES: u32 = 0x1_4000;

/// Enough work in a group that threads are started, and overlap. It changes x27 and v27.
fn busy(label: &str, rounds: u32) -> String {
    format!("li x27, {rounds}; {label}: vadd.vi v27, v27, 1; addi x27, x27, -1; bne x27, x0, {label};")
}

/// The group's number is in x1, each work-item's in v30, and the address of its output word in v31.
fn kernel(body: &str) -> Kernel {
    let source = format!("{} csrr x1, CSR_GID_X; li x2, {OUTPUT}; {} {body}", find_output(), busy("idle", 400));
    Kernel { output_bytes: OUTPUT_BYTES, ..Kernel::new(&source).shape(32, 64).groups([GROUPS, 1, 1]) }
}

fn run_on_any_threads(kernel: &Kernel) -> End {
    let alone = kernel.run_with(Simd::PLAIN, false);
    let best = Simd::default();
    let compiled = Simd::available().into_iter().rev().take(2).map(|simd| simd.with_jit(Jit::AtOnce));
    for (simd, threads) in [(best, 2), (best.with_jit(Jit::Never), 3)].into_iter().chain(compiled.zip([2, 7])) {
        let end = Kernel { threads, ..kernel.clone() }.run_with(simd, false);
        let case = format!("{threads} threads, {simd:?}");
        assert_eq!((&end.stop, end.counts, &end.caveats), (&alone.stop, alone.counts, &alone.caveats), "{case}");
        assert!(end.output == alone.output && end.private == alone.private, "memory differs on {case}");
        if alone.stop.is_none() && alone.counts.warp_instructions >= LONG_ENOUGH_FOR_THREADS {
            assert!(end.work.parallel_batches > 0, "no batch ran on {case}");
        }
    }
    alone
}

/// One access whose place moves with the group, so that groups keep apart, touch at the edges, or collide.
fn random_access(random: &mut fastrand::Rng, collides: bool) -> String {
    let (name, bytes) = [
        ("vlw12.v v3, 0(v2)", 4),
        ("vlbu12.v v3, 0(v2)", 1),
        ("vlh12.v v3, 0(v2)", 2),
        ("vle32.v v3, (x3)", 4),
        ("lw x4, 0(x3); vmv.v.x v3, x4", 4),
        ("vsw12.v v1, 0(v2)", 4),
        ("vsb12.v v1, 0(v2)", 1),
        ("vsh12.v v1, 0(v2)", 2),
        ("vse32.v v1, (x3)", 4),
        ("sw x1, 0(x3)", 4),
        ("sb x1, 0(x3)", 1),
        ("amoadd.w v3, v1, (v2)", 4),
        ("vlw.v v3, 8(v0)", 4),
        ("vsw.v v1, 8(v0)", 4),
    ][random.usize(..if collides { 14 } else { 12 })];
    let per_group = if collides && random.u8(..4) == 0 { [0, bytes, 124, 128, 1596][random.usize(..5)] } else { 1600 };
    let (base, stride) = (OUTPUT + 4 * random.u32(..300), bytes * random.u32(..3));
    let access = format!(
        "li x3, {per_group}; mul x3, x3, x1; li x4, {base}; add x3, x3, x4; li x4, {stride}
         vid.v v2; vmul.vx v2, v2, x4; vadd.vx v2, v2, x3; {name}; vmacc.vv v1, v3, v30; vadd.vv v1, v1, v3;"
    );
    let label = random.u32(..);
    match random.u8(..4) {
        0 => {
            format!("vand.vi v4, v30, 5; reconverge_at met{label}; vbne v4, v0, met{label}; {access} met{label}: join;")
        }
        _ => access,
    }
}

#[test]
fn random_races_end_alike() {
    for seed in seeds(120) {
        let mut random = fastrand::Rng::with_seed(seed);
        let accesses: String = (0..random.u32(1..8)).map(|_| random_access(&mut random, seed % 4 > 0)).collect();
        let keep = "li x3, 1600; mul x3, x3, x1; add x3, x3, x2; addi x3, x3, 1472; vse32.v v1, (x3)";
        let body = format!("vmv.v.v v1, v30; li x5, 3; again: {accesses} addi x5, x5, -1; bne x5, x0, again; {keep}");
        eprintln!("seed {seed}");
        assert_eq!(run_on_any_threads(&kernel(&body).groups([random.u32(2..=GROUPS), 1, 1])).stop, None);
    }
}

#[test]
fn tickets_go_to_groups_in_index_order() {
    let body = "vmv.v.i v1, 1; vmv.v.x v2, x2; amoadd.w v1, v1, (v2); vsw12.v v1, 4(v31)";
    let expected: Vec<_> = [64 * GROUPS].into_iter().chain(0..64 * GROUPS).collect();
    let end = run_on_any_threads(&kernel(body));
    assert!(end.output.starts_with(&expected) && end.counts.warp_instructions >= LONG_ENOUGH_FOR_THREADS);
}

#[test]
fn a_group_may_spin_until_the_one_before_is_done() {
    // The counter keeps the state from repeating, so only the look at what it has read can end a run ahead.
    let body = "wait: addi x6, x6, 1; lw x3, 0(x2); blt x3, x1, wait; barrier 0; addi x3, x1, 1; sw x3, 0(x2)";
    let kernel = Kernel { max_instructions: u64::MAX, ..kernel(body) };
    assert_eq!(run_on_any_threads(&kernel).output[0], GROUPS);
}

#[test]
fn a_buffer_that_is_first_only_read_may_be_written_later() {
    let body = format!(
        "li x3, {INPUT}; lw x4, 0(x3); vmv.v.x v1, x4; vsw12.v v1, 0(v31); li x4, 40; bne x1, x4, over; sw x4, 0(x3); over:"
    );
    let output = run_on_any_threads(&kernel(&body).input(&[7])).output;
    assert_eq!([output[64 * 39], output[64 * 40], output[64 * 40 + 32], output[64 * 47]], [7, 7, 40, 40]);
}

#[test]
fn later_groups_run_the_code_that_an_earlier_one_wrote() {
    const ADDI_X5_X0_9: u32 = 0x0090_0293;
    let body = format!(
        "auipc x3, 0; addi x5, x0, 1; vmv.v.x v1, x5; vsw12.v v1, 0(v31); barrier 0
         li x4, 35; bne x1, x4, over; li x4, {ADDI_X5_X0_9}; sw x4, 4(x3); over:"
    );
    let output = run_on_any_threads(&kernel(&body)).output;
    assert_eq!([output[64 * 35], output[64 * 36], output[64 * 47]], [1, 9, 9]);
}

#[test]
fn the_first_group_to_fault_or_hang_is_blamed_and_no_later_one_has_stored() {
    for (trouble, hangs) in [("lw x3, 0(x0)", false), ("stuck: lw x3, 0(x2); j stuck", true)] {
        let body = format!("vsw12.v v30, 0(v31); li x4, 37; blt x1, x4, over; {trouble}; over:");
        let end = run_on_any_threads(&kernel(&body));
        match end.stop {
            Some(Stop::Fault(fault)) if !hangs => assert_eq!(fault.location.group, [37, 0, 0]),
            Some(Stop::Hang { why: Hang::StateRepeats, warps }) if hangs => {
                assert_eq!(warps[0].location.group, [37, 0, 0])
            }
            other => panic!("{other:?}"),
        }
        assert_eq!((end.output[64 * 37], end.output[64 * 38]), (64 * 37, 0));
    }
}

#[test]
fn the_instruction_limit_falls_on_the_same_instruction() {
    let kernel = kernel(&format!("{} vsw12.v v30, 0(v31)", busy("more", 9000)));
    let end = run_on_any_threads(&Kernel { max_instructions: 2_345_678, ..kernel });
    assert!(matches!(end.stop, Some(Stop::Hang { why: Hang::InstructionLimit(_), .. })));
    assert_eq!(end.counts.warp_instructions, 2_345_678);
}

#[test]
fn only_groups_that_count_leave_caveats() {
    // A group that runs ahead reads a stale 0, and would take the minimum of a NaN.
    let body = "lw x3, 0(x2); bge x3, x1, over; vmv.v.i v1, -1; vfmin.vv v1, v1, v1; over: barrier 0; addi x3, x1, 1; sw x3, 0(x2)";
    assert_eq!(run_on_any_threads(&kernel(body)).caveats, []);
}

#[test]
fn a_launch_on_threads_can_be_interrupted() {
    let endless = kernel("beq x1, x0, over; count: addi x6, x6, 1; j count; over:").groups([4, 1, 1]);
    let options = Options::default().mode(Mode::Functional).max_instructions(0).threads(4);
    let mut calls = 0..50;
    let monitor = |_: ventus_emu::Progress| calls.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let outcome = endless.job().run_with_progress(&options, monitor).unwrap();
    assert_eq!(outcome.report().verdict(), Verdict::Interrupted);
}
