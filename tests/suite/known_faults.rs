//! Faults that other Ventus tools and GPU simulators have had, each with its whole kind.

use ventus_exec::Trap;
use ventus_isa::{Field, Meaning, ROWS, Row};

use crate::support::kernel::{INPUT, Kernel, OUTPUT, find_output, load_rows, per_lane};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, awkward_word, has_toolchain};

/// With operands in registers 4 to 7, `row` must do under a prefix what it does without, in the extended registers only.
fn check_prefix(row: &Row, extended: Field, random: &mut fastrand::Rng) {
    let position = |field| match field {
        Field::Rd | Field::Vd => 0,
        Field::Rs1 | Field::Vs1 => 1,
        Field::Rs2 | Field::Vs2 => 2,
        _ => 3,
    };
    let values = row.fields().map(|field| match field {
        _ if field.is_scalar_register() || field.is_vector_register() => 4 + position(field),
        Field::Vm => 1,
        Field::Branch | Field::Jump => 8,
        Field::Csr => 0x340,
        _ => 0,
    });
    let word = row.encode(&values.collect::<Vec<_>>()).unwrap();
    let (register, high) = (4 + position(extended), random.u32(1..8));

    // Addresses where they are needed, and otherwise anything. The decoy is an address too, but another.
    let mut input: Vec<_> = (0..512).map(|_| awkward_word(random)).collect();
    let mut scalars = [(); 4].map(|()| awkward_word(random));
    if row.meaning.accesses_memory() {
        let base = if row.has(Field::Imm11) || row.bits & 0x7f == 0x2b {
            0
        } else if row.destination == Field::None {
            OUTPUT
        } else {
            INPUT
        };
        input[128..160].copy_from_slice(&per_lane(32, |lane| base + 4 * (lane % 8)));
        input[160..192].copy_from_slice(&per_lane(32, |lane| 8 * lane + 4));
        (scalars[1], scalars[2]) = (base, 12);
    }
    let mut set_up =
        load_rows(7) + "vsw.v v1, 4(v0); vsw.v v2, 8(v0); li x1, 0x5555; csrrw x0, mscratch, x1; vmv.v.x v0, x1;";
    set_up.extend((4..).zip(scalars).map(|(register, value)| format!("li x{register}, {value};")));
    set_up += if row.name == "jalr" { "li x5, met; reconverge_at met;" } else { "reconverge_at met;" };
    let shift = match extended.is_vector_register() {
        true => format!("regext {high}; vmv.v.v v{register}, v{register}; vmv.v.i v{register}, 4;"),
        false => format!("regext {high}; addi x{register}, x{register}, 0; addi x{register}, x0, 4;"),
    };
    let filler = "addi x0, x0, 0;".repeat(4);
    let run = |before: &str| {
        Kernel::new(&format!("{set_up} {before} .word {word}; vmv.v.i v9, 1; met: join; csrr x9, mscratch"))
            .input(&input)
            .run()
    };
    let (plain, prefixed) = (run(&filler), run(&format!("{shift} regext {};", high << (3 * position(extended)))));

    let (mut expected, (low, high)) = (plain.warp.clone(), (register as usize, (32 * high + register) as usize));
    if extended.is_vector_register() {
        expected.v[high] = expected.v[low];
        expected.v[low].fill(4);
    } else {
        (expected.x[high], expected.x[low]) = (expected.x[low], 4);
    }
    let same = prefixed.warp.x == expected.x && prefixed.warp.v == expected.v;
    assert!(
        same && prefixed.output == plain.output && prefixed.private == plain.private,
        "{extended:?} of {}",
        row.name
    );
}

#[test]
fn a_prefix_reaches_every_register_of_every_instruction() {
    let mut random = fastrand::Rng::with_seed(6);
    for row in ROWS.iter().filter(|row| !matches!(row.meaning, Meaning::SetReconvergence | Meaning::Mma)) {
        for field in row.fields().filter(|field| field.is_scalar_register() || field.is_vector_register()) {
            check_prefix(row, field, &mut random);
        }
    }
    let end = Kernel::new("regext 1; addi x1, x0, 100; regext 0x00a; setrpc x2, x1, 8; csrr x3, CSR_RPC").run();
    assert_eq!([end.x(2), end.x(66), end.x(3)], [0, 108, 108]);
}

#[test]
fn a_prefix_lasts_one_instruction_and_the_later_of_two_holds() {
    let end =
        Kernel::new("regext 1; regext 2; vmv.v.i v1, 5; vmv.v.i v2, 6; j skip; regext 3; skip: vmv.v.i v3, 7").run();
    assert_eq!([1, 33, 65, 2, 66, 3, 99].map(|register| end.v(register)[0]), [0, 0, 5, 6, 0, 7, 0]);
    assert_eq!(end.counts.warp_instructions, 7);
}

#[test]
fn regexti_makes_a_signed_immediate_of_eleven_bits() {
    for immediate in [1023, -1024, 48, -33] {
        let (high, low) = ((immediate >> 5) & 0x3f, (immediate << 27) >> 27);
        let end =
            Kernel::new(&format!("regext 1; vid.v v1; regexti {}; vadd.vi v2, v1, {low}", high << 6 | 0o12)).run();
        assert_eq!(end.v(66), per_lane(32, |lane| lane.wrapping_add_signed(immediate)));
    }
}

#[test]
fn moves_to_a_scalar_finish_with_the_highest_active_lane() {
    let end = Kernel::new("vmv.v.i v1, 9; vmv.x.s x1, v1; vfmv.f.s x2, v1; vid.v v2; vmv.x.s x3, v2; add x4, x1, x2")
        .shape(32, 20)
        .run();
    assert_eq!([1, 2, 3, 4].map(|register| end.x(register)), [9, 9, 19, 18]);
}

#[test]
fn vfexp_is_the_exponential() {
    let input = [0, 0x3c23_d70a, 0x3f80_0000, 0xff80_0000, 0x7f80_0000, 0x4300_0000, 0x7fa0_0000];
    let end = Kernel::new(&(load_rows(1) + "vfexp v2, v1")).input(&input).run();
    assert!(end.v(2)[1].abs_diff(0x3f81_4953) <= 1);
    assert_eq!(
        [0, 2, 3, 4, 5, 6].map(|lane| end.v(2)[lane]),
        [0x3f80_0000, std::f32::consts::E.to_bits(), 0, 0x7f80_0000, 0x7f80_0000, 0x7fc0_0000]
    );
}

#[test]
fn an_undefined_word_faults_with_its_pc_and_itself() {
    // Zeros, ones, a compressed word, RV64's ld, fence.i, mret, vslideup, vredsum, vfmerge, regpair, a double's add.
    let words =
        [0, u32::MAX, 0x4501, 0x3083, 0x100f, 0x3020_0073, 0x3a10_c157, 0x0220_a0d7, 0x5c10_d157, 0x500b, 0x0220_80d3];
    let mut random = fastrand::Rng::with_seed(7);
    let undefined = std::iter::repeat_with(|| random.u32(..)).filter(|&word| Row::matching(word).is_none());
    for word in words.into_iter().chain(undefined.take(100)) {
        assert_eq!(Kernel::new(&format!("vid.v v1; regext 1; .word {word}")).trap(), (Trap::IllegalWord(word), 8));
    }
}

#[test]
fn a_barrier_waits_for_warps_that_have_not_started() {
    for warps in [2, 8, 32] {
        let source = format!(
            "barrier 1; {} csrr x1, CSR_WID; csrr x2, CSR_LDS; slli x3, x1, 2; add x3, x3, x2; sw x1, 0(x3); barrier 1
             csrr x4, CSR_NUMW; sum: lw x5, 0(x2); vadd.vx v1, v1, x5; addi x2, x2, 4; addi x4, x4, -1; bne x4, x0, sum
             vsw12.v v1, 0(v31)",
            find_output()
        );
        let items = 32 * warps as usize * 3;
        assert_eq!(
            Kernel::new(&source).shape(32, 32 * warps).groups([3, 1, 1]).run().output[..items],
            vec![warps * (warps - 1) / 2; items]
        );
    }
}

#[test]
fn a_partial_warp_of_a_dump_runs_only_its_own_lanes() {
    let sandbox = Sandbox::new();
    for (lanes, items) in [(32, 5), (32, 33), (8, 1), (6, 17)] {
        sandbox.write_dump(
            "k",
            &Kernel::new(&(find_output() + "vadd.vi v1, v30, 1; vsw12.v v1, 0(v31)")).shape(lanes, items),
        );
        for mode in MODES {
            sandbox.succeeds(&format!("run k.metadata --mode {mode} --dump {OUTPUT}:256=out.bin"));
            assert_eq!(sandbox.words("out.bin"), per_lane(64, |item| if item < items { item + 1 } else { 0 }));
        }
    }
}

const STORE_AT_V0: &str = "lw t0, 0(a0); vsll.vi v0, v0, 2; vadd.vx v0, v0, t0; vsw12.v v5, 0(v0); jr s1";

#[test]
fn a_partial_warp_of_an_elf_runs_only_its_own_lanes() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("k.s", format!("kernel k\nmv s1, ra; jal get_local_linear_id; vadd.vi v5, v0, 1; {STORE_AT_V0}"))
        .succeeds("build k.s");
    for (items, mode) in [5, 33].into_iter().flat_map(|items| MODES.map(|mode| (items, mode))) {
        sandbox
            .succeeds(&format!("run k.riscv --mode {mode} --global {items} --local {items} --arg out:out.bin:u32:64"));
        assert_eq!(sandbox.words("out.bin"), per_lane(64, |item| if item < items { item + 1 } else { 0 }));
    }
}

#[test]
fn a_compare_writes_a_word_to_each_lane() {
    let end =
        Kernel::new("vid.v v1; vmv.v.i v2, 2; vmslt.vv v3, v1, v2; vmflt.vv v4, v1, v2; vmsgtu.vi v5, v1, 29").run();
    let below_two = per_lane(32, |lane| (lane < 2).into());
    assert_eq!([end.v(3), end.v(4), end.v(5)], [&below_two, &below_two, &per_lane(32, |lane| (lane > 29).into())]);
}

#[test]
fn vadd12_and_vsub12_take_their_vector_from_the_rs1_field() {
    let end = Kernel::new("li x1, 5000; vmv.v.x v1, x1; .word 0x7ff0810b; .word 0x0010918b").run();
    assert_eq!((end.v(2), end.v(3), end.caveats.len()), (&[7047; 32][..], &[4999; 32][..], 0));
}

#[test]
fn the_global_linear_id_leaves_the_offset_out() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.s", format!("kernel k\nmv s1, ra; jal get_global_linear_id; vmv.v.i v5, 1; {STORE_AT_V0}"));
    for mode in MODES {
        sandbox
            .succeeds(&format!("run k.s --mode {mode} --global 8,8 --local 4,4 --offset 3,5 --arg out:out.bin:u32:64"));
        assert_eq!(sandbox.words("out.bin"), [1; 64]);
    }
}

#[test]
fn a_launch_that_the_named_machine_cannot_hold_is_refused_with_both_numbers() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("").shape(16, 192));
    for mode in MODES {
        sandbox.refuses(&format!("run k.metadata --mode {mode} --set lanes=8"), &["16 lanes", "8"]);
    }
    sandbox.refuses("run k.metadata --machine ventus-2025", &["12 warps", "8"]);
    sandbox.refuses("run k.metadata --set vector_registers=256", &["384", "256"]);
    sandbox.refuses("run k.metadata --set local_memory_bytes=128", &["256", "128"]);
    let report = sandbox.report("k.metadata", 0);
    assert_eq!([&report["machine"]["lanes"], &report["machine"]["warps_per_sm"]], [16, 12]);
    assert_eq!(report["notes"][0]["kind"], "machine-adapted");
}

#[test]
fn a_bad_size_is_one_clear_line() {
    let sandbox = Sandbox::new();
    for (sizes, fragments) in [
        ("--global 100 --local 32", &["32", "does not divide", "100"][..]),
        ("--global 8,9 --local 4,2", &["2", "9", "in y"]),
        ("--global 8 --local 8,2", &["2", "1", "in y"]),
        ("--global 0", &["global size is 0"]),
        ("--global 8 --local 0", &["local size is 0"]),
        ("--global -4", &["--global", "-4"]),
        ("--global 1,2,3,4", &["--global", "not 4"]),
        ("--global 8x8", &["8x8"]),
        ("--global ''", &["--global"]),
        ("--global 4294967296", &["4294967296"]),
        ("--global 65536,65536,65536", &["limit of 1073741824"]),
        ("--global 65536 --local 65536", &["limit"]),
        ("--global 4096 --local 4096", &["128 warps"]),
        ("--global 8 --offset 4294967290", &["past 32 bits"]),
        ("--global 8 --offset 0,1", &["offset in y"]),
        ("", &["--global"]),
    ] {
        sandbox.refuses(&format!("run collatz.riscv {sizes} --arg zero:64"), fragments);
    }
}

#[test]
fn a_second_kernel_runs_its_own_code() {
    let sandbox = Sandbox::new();
    let on_output = |operation| Kernel::new(&format!("li x1, {OUTPUT}; lw x2, 0(x1); {operation}; sw x2, 0(x1)"));
    sandbox.write_dump("five", &on_output("addi x2, x0, 5")).write_dump("add", &on_output("addi x2, x2, 1"));
    sandbox.write_dump("double", &on_output("slli x2, x2, 1"));
    let orders = [("add", "double", 12), ("double", "add", 11)];
    for ((first, second, expected), mode) in orders.into_iter().flat_map(|order| MODES.map(|mode| (order, mode))) {
        sandbox.succeeds(&format!(
            "run five.metadata {first}.metadata {second}.metadata --mode {mode} --dump {OUTPUT}:4=out.bin"
        ));
        assert_eq!(sandbox.words("out.bin"), [expected]);
        if has_toolchain() {
            let kernel = |name, operation| {
                format!("kernel {name}\nlw t0, 0(a0); lw t1, 0(t0); {operation}; sw t1, 0(t0); ret\n")
            };
            sandbox.write("k.s", kernel("add", "addi t1, t1, 1") + &kernel("double", "slli t1, t1, 1"));
            let launch = |name| format!("{{ kernel = '{name}', global = 1, args = ['n'] }}");
            let launches = format!("launch = [{}, {}]", launch(first), launch(second));
            sandbox.write("k.toml", format!("program = 'k.s'\nbuffer = [{{ name = 'n', type = 'u32', values = [5], save = 'n.bin' }}]\n{launches}"));
            sandbox.succeeds(&format!("run k.toml --mode {mode}"));
            assert_eq!(sandbox.words("n.bin"), [expected]);
        }
    }
}

#[test]
fn warp_and_thread_instructions_are_counted_apart() {
    let adds = "vadd.vv v2, v2, v1;".repeat(100);
    let diverged = |body: &str| {
        Kernel::new(&format!("vid.v v1; vmv.v.i v3, 8; reconverge_at met; vbgeu v1, v3, met; {body} met: join"))
    };
    let pairs = [(Kernel::new("").shape(32, 8), Kernel::new(&adds).shape(32, 8)), (diverged(""), diverged(&adds))];
    for (without, with) in pairs {
        let (without, with) = (without.run().counts, with.run().counts);
        assert_eq!(with.warp_instructions - without.warp_instructions, 100);
        assert_eq!(with.thread_instructions - without.thread_instructions, 800);
    }
}

#[test]
fn a_deadlock_names_each_live_warp_and_what_it_waits_for() {
    let sandbox = Sandbox::new();
    let kernel = Kernel::new(
        "csrr x1, CSR_WID; addi x2, x0, 1; beq x1, x2, spin; blt x2, x1, out; barrier 1; endprg; spin: j spin; out:",
    );
    sandbox.write_dump("stuck", &kernel.shape(32, 96));
    for mode in MODES {
        let report = sandbox.report(&format!("stuck.metadata --mode {mode}"), 3);
        let finding = &report["findings"][0];
        assert_eq!([&finding["kind"], &finding["pc"]], ["hang", "0x80000018"]);
        let lines: Vec<_> = finding["message"].as_str().unwrap().lines().collect();
        assert_eq!(lines.len(), 3, "the warp that ended is not live");
        assert_has(lines[1], &["warp 0", "waits at a barrier for warp 1", "0x80000010"]);
        assert_has(lines[2], &["warp 1", "loops for ever", "0x80000018"]);
    }
}
