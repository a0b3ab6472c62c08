//! Every arithmetic row, against the RISC-V specifications written out again in host code.

use ventus_isa::{Argument, Field, Meaning, ROWS, Row};

use crate::support::awkward_word;
use crate::support::kernel::{Kernel, load_rows, per_lane};

/// `left` is rs1 of a scalar instruction and vs2 of a vector one. `old` is vd, or a scalar instruction's rs3.
pub fn specified(name: &str, left: u32, right: u32, old: u32) -> u32 {
    let (a, b) = (i64::from(left as i32), i64::from(right as i32));
    let (ua, ub) = (u64::from(left), u64::from(right));
    let (x, y, z) = (f32::from_bits(left), f32::from_bits(right), f32::from_bits(old));
    let float = |value: f32| if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() };
    let with_sign = |negative: bool| left & 0x7fff_ffff | u32::from(negative) << 31;
    let number = |pick: fn(f32, f32) -> f32| {
        float(if x.is_nan() {
            y
        } else if y.is_nan() {
            x
        } else {
            pick(x, y)
        })
    };
    let integer = |value: f32, least: f64, most: f64| if x.is_nan() { most } else { f64::from(value).clamp(least, most) } as i64 as u32;
    let (signed, unsigned) =
        (|value| integer(value, -2147483648.0, 2147483647.0), |value| integer(value, 0.0, 4294967295.0));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match if name.starts_with("fcvt") || name.starts_with("fmv") { name } else { stem } {
        "add" | "addi" | "vadd" | "vadd12" => (a + b) as u32,
        "sub" | "vsub" | "vsub12" => (a - b) as u32,
        "vrsub" => (b - a) as u32,
        "and" | "andi" | "vand" | "vmand" => left & right,
        "or" | "ori" | "vor" | "vmor" => left | right,
        "xor" | "xori" | "vxor" | "vmxor" => left ^ right,
        "vmandn" => left & !right,
        "vmorn" => left | !right,
        "vmnand" => !left | !right,
        "vmnor" => !left & !right,
        "vmxnor" => left ^ !right,
        "sll" | "slli" | "vsll" => left << (right % 32),
        "srl" | "srli" | "vsrl" => left >> (right % 32),
        "sra" | "srai" | "vsra" => (a >> (right % 32)) as u32,
        "vmin" => a.min(b) as u32,
        "vmax" => a.max(b) as u32,
        "vminu" => left.min(right),
        "vmaxu" => left.max(right),
        "vmseq" => (a == b).into(),
        "vmsne" => (a != b).into(),
        "slt" | "slti" | "vmslt" => (a < b).into(),
        "sltu" | "sltiu" | "vmsltu" => (ua < ub).into(),
        "vmsle" => (a <= b).into(),
        "vmsleu" => (ua <= ub).into(),
        "vmsgt" => (a > b).into(),
        "vmsgtu" => (ua > ub).into(),
        "mul" | "vmul" => (a * b) as u32,
        "mulh" | "vmulh" => ((a * b) >> 32) as u32,
        "mulhu" | "vmulhu" => ((ua * ub) >> 32) as u32,
        "mulhsu" | "vmulhsu" => ((a * ub as i64) >> 32) as u32,
        "div" | "vdiv" => a.checked_div(b).unwrap_or(-1) as u32,
        "divu" | "vdivu" => ua.checked_div(ub).unwrap_or(u64::MAX) as u32,
        "rem" | "vrem" => a.checked_rem(b).unwrap_or(a) as u32,
        "remu" | "vremu" => ua.checked_rem(ub).unwrap_or(ua) as u32,
        "vmacc" => (b * a + i64::from(old)) as u32,
        "vnmsac" => (-(b * a) + i64::from(old)) as u32,
        "vmadd" => (b * i64::from(old as i32) + a) as u32,
        "vnmsub" => (-(b * i64::from(old as i32)) + a) as u32,
        "vmv.v" | "vmv.s" | "vfmv.v" | "vfmv.s" => right,
        "fmv.x.w" | "fmv.w.x" => left,
        "fadd" | "vfadd" => float(x + y),
        "fsub" | "vfsub" => float(x - y),
        "vfrsub" => float(y - x),
        "fmul" | "vfmul" => float(x * y),
        "fdiv" | "vfdiv" => float(x / y),
        "vfrdiv" => float(y / x),
        "fsqrt" | "vfsqrt" => float(x.sqrt()),
        "vfexp" => float(f64::from(x).exp() as f32),
        "fmin" | "vfmin" => number(|x, y| std::cmp::min_by(x, y, f32::total_cmp)),
        "fmax" | "vfmax" => number(|x, y| std::cmp::max_by(x, y, f32::total_cmp)),
        "fsgnj" | "vfsgnj" => with_sign(b < 0),
        "fsgnjn" | "vfsgnjn" => with_sign(b >= 0),
        "fsgnjx" | "vfsgnjx" => with_sign((a < 0) != (b < 0)),
        "feq" | "vmfeq" => (x == y).into(),
        "vmfne" => (x != y).into(),
        "flt" | "vmflt" => (x < y).into(),
        "fle" | "vmfle" => (x <= y).into(),
        "vmfgt" => (x > y).into(),
        "vmfge" => (x >= y).into(),
        "fmadd" | "vfmacc" => float(x.mul_add(y, z)),
        "fmsub" | "vfmsac" => float(x.mul_add(y, -z)),
        "fnmadd" | "vfnmacc" => float(x.mul_add(-y, -z)),
        "fnmsub" | "vfnmsac" => float(x.mul_add(-y, z)),
        "vfmadd" => float(y.mul_add(z, x)),
        "vfmsub" => float(y.mul_add(z, -x)),
        "vfnmadd" => float(y.mul_add(-z, -x)),
        "vfnmsub" => float(y.mul_add(-z, x)),
        "fcvt.w.s" | "vfcvt.x.f" => signed(x.round_ties_even()),
        "fcvt.wu.s" | "vfcvt.xu.f" => unsigned(x.round_ties_even()),
        "vfcvt.rtz.x.f" => signed(x.trunc()),
        "vfcvt.rtz.xu.f" => unsigned(x.trunc()),
        "fcvt.s.w" | "vfcvt.f.x" => float(a as f32),
        "fcvt.s.wu" | "vfcvt.f.xu" => float(ua as f32),
        "fclass" | "vfclass" => {
            use std::num::FpCategory::*;
            1 << match (x.classify(), a < 0) {
                (Infinite, true) => 0,
                (Normal, true) => 1,
                (Subnormal, true) => 2,
                (Zero, true) => 3,
                (Zero, false) => 4,
                (Subnormal, false) => 5,
                (Normal, false) => 6,
                (Infinite, false) => 7,
                (Nan, _) => 8 + (left >> 22 & 1),
            }
        }
        other => panic!("{other} has no specification"),
    }
}

fn arithmetic_rows(vector: bool) -> impl Iterator<Item = &'static Row> {
    let rows = ROWS.iter().filter(|row| matches!(row.meaning, Meaning::Int(_) | Meaning::Float(_)));
    rows.filter(move |row| (row.destination == Field::Vd) == vector && !matches!(row.name, "lui" | "auipc" | "vid.v"))
}

/// The row with the left operand in register 1, the right in 2 or an immediate, and the old value in 3, which is also
/// the destination. Also that immediate.
fn statement(row: &Row, random: &mut fastrand::Rng) -> (String, Option<u32>) {
    let scalar_is_left = row.destination == Field::Rd;
    let mut immediate = None;
    let operands = row.syntax.iter().filter_map(|argument| match *argument {
        Argument::Plain(Field::Rd | Field::Vd | Field::Rs3) => Some(3),
        Argument::Plain(Field::Rs1) => Some(if scalar_is_left { 1 } else { 2 }),
        Argument::Plain(Field::Vs1) => Some(if row.name.contains("12") { 1 } else { 2 }),
        Argument::Plain(Field::Vs2) => Some(1),
        Argument::Plain(Field::Rs2) => Some(2),
        Argument::Plain(Field::Vm | Field::Rm) => None,
        Argument::Plain(field) => Some(*immediate.insert(field.extract(random.u32(..)))),
        Argument::Address { .. } => unreachable!(),
    });
    (operands.fold(row.name.to_owned(), |text, operand| format!("{text} {operand}")), immediate)
}

#[test]
fn every_vector_row_computes_what_is_specified_in_its_active_lanes_only() {
    let mut random = fastrand::Rng::with_seed(3);
    for row in arithmetic_rows(true) {
        for (lanes, items) in [(32, 32), (32, 32), (32, 32), (32, 19), (5, 5)] {
            let input: Vec<_> = (0..96).map(|_| awkward_word(&mut random)).collect();
            let (scalar, (text, immediate)) = (awkward_word(&mut random), statement(row, &mut random));
            let end = Kernel::new(&format!("{} li x2, {scalar}; {text}", load_rows(3)))
                .shape(lanes, items)
                .input(&input)
                .run_functional();
            let expected = per_lane(lanes, |lane| {
                let [left, right, old] = [0, 32, 64].map(|row| input[row + lane as usize]);
                let right = immediate.unwrap_or(if row.has(Field::Rs1) { scalar } else { right });
                if lane < items { specified(row.name, left, right, old) } else { 0 }
            });
            assert_eq!(end.v(3), expected, "{text} on {input:x?} and {scalar:#x}");
        }
    }
}

#[test]
fn every_scalar_row_computes_what_is_specified() {
    let mut random = fastrand::Rng::with_seed(4);
    for row in arithmetic_rows(false) {
        let (mut source, mut expected) = ("li x4, 0x90400000;".to_owned(), Vec::new());
        for index in 0..200 {
            let [left, right, old] = [(); 3].map(|()| awkward_word(&mut random));
            let (text, immediate) = statement(row, &mut random);
            source += &format!("li x1, {left}; li x2, {right}; li x3, {old}; {text}; sw x3, {}(x4);", 4 * index);
            expected.push(specified(row.name, left, immediate.unwrap_or(right), old));
        }
        assert_eq!(Kernel::new(&source).run().output[..200], expected, "{}", row.name);
    }
}

#[test]
fn upper_immediates_jumps_and_x0() {
    let end = Kernel::new("lui x1, 0xfffff; auipc x2, 1; jal x3, a; addi x9, x0, 1; a: li x4, b; jalr x4, 1(x4); addi x9, x0, 1; b: addi x0, x1, 5").run();
    assert_eq!(
        [0, 1, 2, 3, 4, 9].map(|register| end.x(register)),
        [0, 0xffff_f000, 0x8000_1004, 0x8000_000c, 0x8000_001c, 0]
    );
}

#[test]
fn scalar_branches_compare_rs1_with_rs2() {
    let taken = |name: &str, a: i32, b: i32| {
        Kernel::new(&format!("li x1, {a}; li x2, {b}; {name} x1, x2, out; addi x3, x0, 1; out:")).run().x(3) == 0
    };
    for (a, b) in [(-1, 1), (1, -1), (4, 4), (3, 4)] {
        let found = ["beq", "bne", "blt", "bge", "bltu", "bgeu"].map(|name| taken(name, a, b));
        assert_eq!(found, [a == b, a != b, a < b, a >= b, (a as u32) < b as u32, a as u32 >= b as u32]);
    }
}

#[test]
fn a_mask_is_the_packed_bits_of_v0s_first_lane() {
    let end = Kernel::new("vmv.v.i v0, 6; vid.v v1; vmv.v.i v2, 9; vadd.vi v2, v1, 10, v0.t; vmerge.vim v3, v1, -1; li x1, 7; vmerge.vxm v4, v1, x1; vmerge.vvm v5, v1, v2")
        .shape(4, 4)
        .run();
    assert_eq!(
        [2, 3, 4, 5].map(|register| end.v(register)),
        [[9, 11, 12, 9], [0, u32::MAX, u32::MAX, 3], [0, 7, 7, 3], [0, 11, 12, 3]]
    );
}

#[test]
fn vsetvli_answers_with_the_lanes_and_switches_none_off() {
    let end = Kernel::new("li x1, 32; vsetvli x2, x1, 0xd0; vsetvli x3, x0, 0xd0; vsetivli x4, 3, 0xd0; csrr x5, vl; vsetvl x6, x4, x1; vid.v v1").shape(8, 8).run();
    assert_eq!([2, 3, 4, 5, 6].map(|register| end.x(register)), [8, 8, 3, 3, 3]);
    assert_eq!(end.v(1), per_lane(8, |lane| lane));
}

#[test]
fn vftta_multiplies_tiles_of_each_shape() {
    for (lanes, side, depth) in [(32, 4, 8), (8, 2, 4), (16, 2, 2), (4, 2, 2)] {
        let (a, b, c) = (|i: u32| i as f32 + 1.0, |i: u32| 7.0 - i as f32, |i: u32| i as f32 * 0.5);
        let input =
            [per_lane(32, |i| a(i).to_bits()), per_lane(32, |i| b(i).to_bits()), per_lane(32, |i| c(i).to_bits())];
        let end = Kernel::new(&(load_rows(3) + "vftta.vv v3, v2, v1")).shape(lanes, lanes).input(&input.concat()).run();
        let product = |m: u32, n: u32| (0..depth).map(|k| a(m * depth + k) * b(n * depth + k)).sum::<f32>();
        let expected =
            per_lane(lanes, |i| (c(i) + if i < side * side { product(i / side, i % side) } else { 0.0 }).to_bits());
        assert_eq!(end.v(3), expected, "{lanes} lanes");
    }
}
