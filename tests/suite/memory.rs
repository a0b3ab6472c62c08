//! Loads, stores and atomics, in each address space.

use ventus_exec::{Access, Memory, Trap};

use crate::support::assembler::assemble;
use crate::support::kernel::{BUFFER_BYTES, INPUT, Kernel, OUTPUT, find_output, load_rows, per_lane};

#[test]
fn loads_extend_and_stores_truncate() {
    let input = [0x8081_f2f3, 0x7071_0203];
    let cases = [
        ("lb", [0xffff_fff3, 3]),
        ("lbu", [0xf3, 3]),
        ("lh", [0xffff_f2f3, 0x203]),
        ("lhu", [0xf2f3, 0x203]),
        ("lw", input),
    ];
    for (name, expected) in cases {
        let end = Kernel::new(&format!(
            "li x1, {}; {name} x2, -8(x1); vid.v v1; vsll.vi v1, v1, 2; vadd.vx v1, v1, x1; v{name}12.v v2, -8(v1)
             vlw12.v v3, -8(v1); vsw.v v3, 8(v0); v{name}.v v4, 8(v0)",
            INPUT + 8
        ));
        let end = end.input(&input).run();
        assert_eq!((end.x(2), &end.v(2)[..2], &end.v(4)[..2]), (expected[0], &expected[..], &expected[..]), "{name}");
    }
    let end = Kernel::new(&format!(
        "li x1, {OUTPUT}; li x2, 0x11223344; sb x2, 1(x1); sh x2, 6(x1); fsw x2, 8(x1); flw x3, 8(x1)
         vid.v v1; vadd.vx v2, v1, x2; vadd.vx v3, v1, x1; vsb12.v v2, 12(v3); vadd.vv v3, v3, v1; vsh12.v v2, 16(v3)"
    ));
    let end = end.shape(4, 4).run();
    assert_eq!(
        (&end.output[..7], end.x(3)),
        (&[0x4400, 0x3344_0000, 0x1122_3344, 0x4746_4544, 0x3345_3344, 0x3347_3346, 0][..], 0x1122_3344)
    );
}

#[test]
fn consecutive_strided_and_indexed_accesses() {
    let source = format!(
        "li x1, {INPUT}; li x2, {OUTPUT}; li x3, 12; vid.v v1; vrsub.vi v1, v1, 3; vsll.vi v1, v1, 2
         vle32.v v2, (x1); vlse32.v v3, (x1), x3; vloxei32.v v4, (x1), v1; vluxei32.v v5, (x1), v1
         vse32.v v2, (x2); addi x2, x2, 16; vsoxei32.v v2, (x2), v1; addi x2, x2, 16; vsuxei32.v v3, (x2), v1
         addi x2, x2, 16; li x3, 8; vsse32.v v2, (x2), x3"
    );
    let end = Kernel::new(&source).shape(4, 4).input(&per_lane(16, |index| 100 + index)).run();
    assert_eq!(
        [2, 3, 4, 5].map(|register| end.v(register)),
        [[100, 101, 102, 103], [100, 103, 106, 109], [103, 102, 101, 100], [103, 102, 101, 100]]
    );
    assert_eq!(
        end.output[..20],
        [100, 101, 102, 103, 103, 102, 101, 100, 109, 106, 103, 100, 100, 0, 101, 0, 102, 0, 103, 0]
    );
}

#[test]
fn private_words_are_interleaved_across_the_group() {
    let source = format!(
        "{} vadd.vi v1, v30, 1; vmv.v.i v2, 8; vsw.v v1, -4(v2); vsb.v v1, 1(v2); vsh.v v1, 2(v2)",
        find_output()
    );
    let end = Kernel::new(&source).shape(8, 24).run();
    assert_eq!(
        end.private[..72],
        [vec![0; 24], per_lane(24, |item| item + 1), per_lane(24, |item| (item + 1) * 0x10100)].concat()
    );
}

#[test]
fn each_group_has_its_own_zeroed_local_memory_throughout_the_window() {
    for address in ["csrr x1, CSR_LDS", "li x1, 0x70100000", "li x1, 0x7000ffe0", "li x1, 0x7fffff80"] {
        let source = format!(
            "{} {address}; vle32.v v1, (x1); vadd.vv v1, v1, v30; vse32.v v1, (x1)
             li x2, 50; wait: addi x2, x2, -1; bne x2, x0, wait; vle32.v v2, (x1); vsw12.v v2, 0(v31)",
            find_output()
        );
        assert_eq!(
            Kernel::new(&source).groups([20, 1, 1]).run().output[..640],
            per_lane(640, |item| item),
            "{address}"
        );
    }
}

#[test]
fn atomics_act_lane_by_lane_from_the_lowest() {
    type Update = fn(u32, u32) -> u32;
    let operations: [(&str, Update); 9] = [
        ("swap", |_, value| value),
        ("add", u32::wrapping_add),
        ("xor", |old, value| old ^ value),
        ("and", |old, value| old & value),
        ("or", |old, value| old | value),
        ("min", |old, value| (old as i32).min(value as i32) as u32),
        ("max", |old, value| (old as i32).max(value as i32) as u32),
        ("minu", u32::min),
        ("maxu", u32::max),
    ];
    let values = per_lane(32, |lane| (lane + 1).wrapping_mul(0x9e37_79b9));
    for (name, operation) in operations {
        let source = format!(
            "{} li x1, {OUTPUT}; li x2, 0x7f0f0f0f; sw x2, 0(x1); vmv.v.x v2, x1; amo{name}.w v0, v1, (v2)",
            load_rows(1)
        );
        let end = Kernel::new(&source).input(&values).run();
        let mut word = 0x7f0f_0f0f;
        let olds: Vec<_> = values.iter().map(|&value| (word, word = operation(word, value)).0).collect();
        assert_eq!((end.v(0), end.output[0]), (&olds[..], word), "{name}");
    }
}

#[test]
fn a_loop_on_lr_and_sc_counts_every_work_item() {
    let source = format!(
        "li x1, {OUTPUT}; vmv.v.x v1, x1
         retry: lr.w v2, (v1); vadd.vi v2, v2, 1; sc.w v3, v2, (v1); reconverge_at done; vbne v3, v0, retry
         done: join; sc.w v4, v0, (v1)"
    );
    for timed in [false, true] {
        let end = Kernel::new(&source).shape(8, 20).groups([3, 1, 1]).run_with(Default::default(), timed);
        assert_eq!((end.output[0], end.v(4)), (60, &[1; 8][..]));
    }
}

#[test]
fn a_bad_address_faults_only_in_an_active_lane() {
    let near_the_end =
        |items| Kernel::new(&format!("li x1, {}; vle32.v v1, (x1)", OUTPUT + BUFFER_BYTES - 20)).shape(32, items);
    assert_eq!(near_the_end(5).run().stop, None);
    let access = Access { lane: Some(5), address: OUTPUT + BUFFER_BYTES, bytes: 4, writes: false };
    assert_eq!(near_the_end(6).trap(), (Trap::OutOfBounds(access), 8));
}

#[test]
fn every_width_must_be_aligned() {
    for (statement, lane, offset, bytes, writes) in [
        ("lw x2, 2(x1)", None, 2, 4, false),
        ("sh x2, 1(x1)", None, 1, 2, true),
        ("vlhu12.v v2, 0(v1)", Some(1), 1, 2, false),
        ("vsw12.v v2, 0(v1)", Some(1), 1, 4, true),
        ("amoadd.w v2, v2, (v1)", Some(1), 1, 4, true),
    ] {
        let kernel = Kernel::new(&format!("li x1, {OUTPUT}; vid.v v1; vadd.vx v1, v1, x1; {statement}"));
        assert_eq!(kernel.trap(), (Trap::Misaligned(Access { lane, address: OUTPUT + offset, bytes, writes }), 16));
    }
}

#[test]
fn a_store_into_code_takes_effect() {
    let new_word = assemble("addi x5, x5, 100")[0];
    for store in ["sw x2, 0(x1)", "vsw12.v v2, 0(v1)", "amoswap.w v3, v2, (v1)"] {
        let set_up = format!("li x1, patched; li x2, {new_word}; vmv.v.x v1, x1; vmv.v.x v2, x2;");
        let again = Kernel::new(&format!(
            "{set_up} li x3, 2; patched: addi x5, x5, 1; {store}; addi x3, x3, -1; bne x3, x0, patched"
        ));
        assert_eq!(again.run().x(5), 101, "{store} into a word that has run");
        let ahead = Kernel::new(&format!("{set_up} {store}; patched: addi x5, x5, 1"));
        assert_eq!(ahead.run().x(5), 100, "{store} into the next word");
    }
}

#[test]
fn buffers_that_overlap_share_their_bytes_and_those_that_touch_read_as_one() {
    let mut memory = Memory::default();
    memory.allocate(ventus_exec::Role::Data, "a", 0x1000, 8).unwrap();
    memory.allocate(ventus_exec::Role::Data, "b", 0x2000, 4).unwrap();
    memory.write(0x1004, &[1, 2, 3, 4]).unwrap();
    memory.write(0x2000, &[5, 6, 7, 8]).unwrap();
    assert!(memory.read(0x1004, 8).is_err());
    memory.allocate(ventus_exec::Role::Data, "across", 0x1006, 64 << 20).unwrap();
    memory.allocate(ventus_exec::Role::Data, "before", 0xffc, 4).unwrap();
    memory.write(60 << 20, &[9]).unwrap();
    assert_eq!(memory.read(0xffe, 11).unwrap(), [0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 0]);
    assert_eq!([0x2000, 60 << 20].map(|address| memory.read_word(address)), [Some(0x0807_0605), Some(9)]);
}
