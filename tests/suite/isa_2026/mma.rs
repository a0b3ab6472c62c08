//! `mma`, with words and register contents that are built here from upstream's description, not from our tables.

use ventus_exec::Trap;
use ventus_isa::{Instruction, ROWS};

use super::{BF16, F16, Half, in_first_lanes, store_rows};
use crate::support::kernel::{INPUT, Kernel, find_output, load_rows};

/// M, N and K, by the shape's code.
const SHAPES: [[usize; 3]; 8] =
    [[8, 8, 16], [16, 8, 16], [8, 16, 16], [16, 16, 16], [8, 8, 8], [16, 8, 8], [8, 16, 8], [16, 16, 8]];
const F32: Half = Half { name: "f32", value: f32::from_bits, bits: f32::to_bits };
const TF32: Half = Half { name: "tf32", value: |bits| f32::from_bits(bits & 0xffff_e000), bits: f32::to_bits };
const WHOLE: &str = "mma.m16n16k16.row.col.f32.f16.f16.f32";

fn pack(elements: &[u32], format: Half) -> Vec<u32> {
    if format.name.ends_with("32") {
        elements.to_vec()
    } else {
        elements.chunks(2).map(|it| it[0] | it[1] << 16).collect()
    }
}

/// Returns its mnemonic. C goes to v62 and up, across a prefix's boundary.
fn check(type_code: u32, shape: u32, layouts: u32, [input, output]: [Half; 2], random: &mut fastrand::Rng) -> String {
    let ([m, n, k], a_is_col, b_is_row) = (SHAPES[shape as usize], layouts & 2 != 0, layouts & 1 != 0);
    let word = type_code << 28
        | shape << 25
        | 5 << 20
        | 1 << 15
        | layouts << 13
        | u32::from(output.name == "f32") << 12
        | 30 << 7
        | 0x0a;
    let mut elements =
        |count, format: Half| (0..count).map(|_| (format.bits)(8.0 * random.f32() - 4.0)).collect::<Vec<_>>();
    let (a, b, c) = (elements(m * k, input), elements(k * n, input), elements(m * n, output));
    let d = (0..m * n).map(|index| {
        let (row, column) = (index / n, index % n);
        let term = |step: usize| {
            let left = a[if a_is_col { step * m + row } else { row * k + step }];
            (input.value)(left) * (input.value)(b[if b_is_row { column * k + step } else { step * n + column }])
        };
        (output.bits)((0..k).fold((output.value)(c[index]), |sum, step| sum + term(step)))
    });
    let mut expected = pack(&d.collect::<Vec<_>>(), output);

    // NaNs fill what it must neither read nor write.
    let mut memory = vec![u32::MAX; 17 * 32];
    for (row, words) in [(0, pack(&a, input)), (4, pack(&b, input)), (8, pack(&c, output))] {
        memory[32 * row..][..words.len()].copy_from_slice(&words);
    }
    expected.resize(9 * 32, u32::MAX);
    let load = |row: u32| {
        format!("li x30, {}; regext {}; vle32.v v{}, (x30);", INPUT + 128 * (8 + row), (62 + row) >> 5, (62 + row) & 31)
    };
    let loads: String = (0..9).map(load).collect();
    let kernel = Kernel::new(&format!("{} {loads} regext 1; .word {word}; {}", load_rows(8), store_rows(62..71)));
    let (layouts, [x, y]) = (
        [["row", "col"][usize::from(a_is_col)], ["col", "row"][usize::from(b_is_row)]].join("."),
        [input.name, output.name],
    );
    let name = format!("mma.m{m}n{n}k{k}.{layouts}.{y}.{x}.{x}.{y}");
    assert_eq!(Instruction::decode(word).unwrap().disassemble(0), format!("{name} v30, v1, v5"));
    assert_eq!(kernel.input(&memory).run().output[..expected.len()], expected, "{name}");
    name
}

#[test]
fn every_legal_word_gives_the_hosts_product_and_every_other_faults() {
    let (mut random, mut names) = (fastrand::Rng::with_seed(4), std::collections::BTreeSet::new());
    for fields in 0..1 << 10 {
        let (type_code, shape, layouts, gives_f32) = (fields >> 6, fields >> 3 & 7, fields >> 1 & 3, fields & 1 == 1);
        let formats = match (type_code, gives_f32) {
            (0 | 1, false) => [F16, F16],
            (0, true) if shape >= 4 => [TF32, F32],
            (1, true) => [F16, F32],
            (2, true) => [BF16, F32],
            _ => {
                let word = fields >> 3 << 25 | (fields & 7) << 12 | 0x0a;
                assert_eq!(
                    Kernel { machine: "ventus-2026", ..Kernel::new(&format!(".word {word}")) }.trap(),
                    (Trap::IllegalWord(word), 0)
                );
                continue;
            }
        };
        names.insert(check(type_code, shape, layouts, formats, &mut random));
    }
    assert_eq!((names.len(), ROWS.iter().filter(|row| row.name.starts_with("mma.")).count()), (112, 112));
}

#[test]
fn its_result_may_overlap_its_inputs() {
    // Every element of A and B is 1, and C is those same words read as f32.
    let end = Kernel::new(&format!("{} {WHOLE} v1, v1, v5", load_rows(8))).input(&[0x3c00_3c00; 256]).run();
    let expected = (0..16).fold(f32::from_bits(0x3c00_3c00), |sum, _| sum + 1.0);
    (1..9).for_each(|register| assert_eq!(end.v(register), [expected.to_bits(); 32]));
}

#[test]
fn a_later_group_finds_all_its_registers_zeroed() {
    let code = format!(
        "{} li x1, 0x3c003c00; vmv.v.x v0, x1; vmv.v.x v1, x1
        regext 2; mma.m16n16k8.row.col.f32.f16.f16.f32 v0, v0, v0
        regext 0x80; vsw12.v v7, 0(v31)",
        find_output()
    );
    assert_eq!(Kernel::new(&code).groups([20, 1, 1]).run().output[..640], [8f32.to_bits(); 640]);
}

#[test]
fn it_needs_32_active_lanes_and_room_for_its_registers() {
    let code = format!("{WHOLE} v8, v0, v4");
    for (kernel, active, lanes) in [
        (Kernel::new(&in_first_lanes(20, &code)), 20, 32),
        (Kernel::new(&code).shape(32, 31), 31, 32),
        (Kernel::new(&code).shape(16, 16), 16, 16),
    ] {
        assert_eq!(kernel.trap().0, Trap::MmaLacksLanes { active, lanes });
    }
    Kernel::new(&format!("regext 7; {WHOLE} v24, v0, v4")).run();
    let past_the_last =
        |prefix: u32, operands: &str| Kernel::new(&format!("regext {prefix}; {WHOLE} {operands}")).trap().0;
    assert_eq!(past_the_last(7, "v25, v0, v4"), Trap::MmaPastRegisters { first: 249, count: 8 });
    assert_eq!(past_the_last(0o700, "v8, v0, v31"), Trap::MmaPastRegisters { first: 255, count: 4 });
}
