//! The built-in functions other than the mathematical ones, against exact results that the host works out.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod conversions;
mod declarations;
mod integers;
mod memory;
mod relational;
pub mod rig;
mod vectors;

use rig::{Rig, Setup};

use crate::support::{has_compiler, seeds};

/// This many operands fill whole groups with vectors of any length.
const OPERAND_BLOCK: usize = 48 * 32;
/// This many blocks hold every value of 16 bits.
const MANY_BLOCKS: usize = (1usize << 16).div_ceil(OPERAND_BLOCK);
const LENGTHS: [usize; 5] = [2, 3, 4, 8, 16];
const OPTIMISED: &str = "-O2 -cl-std=CL3.0";
const UNOPTIMISED: &str = "-O0 -cl-std=CL3.0";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Scalar {
    name: &'static str,
    bits: u32,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float { fraction_bits: u32 },
}

const INTEGERS: [Scalar; 8] = [
    Scalar { name: "char", bits: 8, kind: Kind::Signed },
    Scalar { name: "uchar", bits: 8, kind: Kind::Unsigned },
    Scalar { name: "short", bits: 16, kind: Kind::Signed },
    Scalar { name: "ushort", bits: 16, kind: Kind::Unsigned },
    Scalar { name: "int", bits: 32, kind: Kind::Signed },
    Scalar { name: "uint", bits: 32, kind: Kind::Unsigned },
    Scalar { name: "long", bits: 64, kind: Kind::Signed },
    Scalar { name: "ulong", bits: 64, kind: Kind::Unsigned },
];
const HALF: Scalar = Scalar { name: "half", bits: 16, kind: Kind::Float { fraction_bits: 10 } };
const FLOAT: Scalar = Scalar { name: "float", bits: 32, kind: Kind::Float { fraction_bits: 23 } };
const DOUBLE: Scalar = Scalar { name: "double", bits: 64, kind: Kind::Float { fraction_bits: 52 } };
const FLOATS: [Scalar; 3] = [HALF, FLOAT, DOUBLE];

impl Scalar {
    fn all() -> impl Iterator<Item = Self> {
        INTEGERS.into_iter().chain(FLOATS)
    }

    fn size(self) -> usize {
        self.bits as usize / 8
    }

    fn integer(bits: u32, kind: Kind) -> Self {
        INTEGERS.into_iter().find(|integer| integer.bits == bits && integer.kind == kind).unwrap()
    }

    fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float { .. })
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The least and the greatest value of an integer type.
    fn range(self) -> (i128, i128) {
        let least = if self.kind == Kind::Signed { -(1 << (self.bits - 1)) } else { 0 };
        (least, least + i128::from(self.mask()))
    }

    fn integer_value(self, bits: u64) -> i128 {
        let value = i128::from(bits & self.mask());
        if value > self.range().1 { value - (1 << self.bits) } else { value }
    }

    fn float_value(self, bits: u64) -> f64 {
        match self.bits {
            16 => half::f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of a value that is often at the end of a range, a power of two or a tie, or next to one.
    fn awkward(self, random: &mut fastrand::Rng) -> u64 {
        let (sign, near) = (u64::from(random.bool()), random.i64(-1..=1) as u64);
        let mut pattern = |bits: u32| {
            let (noise, place) = (random.u64(..) >> (64 - bits), random.u32(..bits));
            let tie = (noise | 1) << place;
            [0, 0, 1 << place, 1 << (bits - 1), tie, tie >> random.u32(..bits), noise >> place, noise]
                [random.usize(..8)]
        };
        let Kind::Float { fraction_bits } = self.kind else {
            let magnitude = pattern(self.bits).wrapping_add(near);
            return (if sign == 1 { magnitude.wrapping_neg() } else { magnitude }) & self.mask();
        };
        let fraction = pattern(fraction_bits) & ((1 << fraction_bits) - 1);
        let bias = (1 << (self.bits - fraction_bits - 2)) - 1;
        // These are the ends of this type, of float, of half and of the integers.
        let exponents =
            [-bias..=-bias, bias..=bias + 1, -151..=-125, 126..=128, -26..=17, -2..=9, 14..=65, -bias..=bias];
        let exponent = random.clone().i64(exponents[random.usize(..8)].clone());
        let field = (exponent + bias).clamp(0, 2 * bias + 1) as u64;
        ((field << fraction_bits | fraction).wrapping_add(near) ^ sign << (self.bits - 1)) & self.mask()
    }
}

/// What a built-in function gets in one element of `x`, `y` and `z`, as bits.
#[derive(Debug, Clone, Copy)]
struct Operands {
    x: u64,
    y: u64,
    z: u64,
    are_in_vectors: bool,
}

struct Case {
    /// It stores to `out`. A `#` stands for the vector length, and `STORE` is `vstore#` or its like for a scalar.
    statement: String,
    result: Scalar,
    /// The result's bits, unless the standard leaves them open. One NaN is as good as another.
    expected: Box<dyn Fn(Operands) -> Option<u64>>,
}

impl Case {
    fn new(expression: &str, result: Scalar, expected: impl Fn(Operands) -> Option<u64> + 'static) -> Self {
        Self { statement: format!("STORE({expression}, i, out)"), result, expected: Box::new(expected) }
    }

    fn accepts(&self, found: u64, operands: Operands) -> bool {
        let is_nan = |bits| self.result.is_float() && self.result.float_value(bits).is_nan();
        (self.expected)(operands).is_none_or(|bits| bits & self.result.mask() == found || is_nan(bits) && is_nan(found))
    }
}

/// Runs the cases on scalars, and a third of them unoptimised and on vectors of a length that differs from type to type.
fn check(operand: Scalar, cases: &[Case]) {
    let position = Scalar::all().position(|scalar| scalar == operand).unwrap();
    for seed in seeds(1) {
        let turn = position + seed as usize;
        let third = |first: usize| cases.iter().skip(first % 3).step_by(3).collect::<Vec<_>>();
        check_once(operand, &Vec::from_iter(cases), Setup::in_lanes(OPTIMISED), 1, 4, seed);
        check_once(operand, &third(turn), Setup::in_lanes(UNOPTIMISED), 1, 1, seed + 100);
        check_once(operand, &third(turn + 1), Setup::in_lanes(OPTIMISED), LENGTHS[turn % LENGTHS.len()], 1, seed + 200);
    }
}

#[test]
#[ignore = "it builds every function for every length of every type"]
fn every_function_is_exact_at_every_length() {
    if !has_compiler() {
        return;
    }
    for operand in Scalar::all() {
        let mut cases = relational::cases_for(operand);
        if !operand.is_float() {
            cases.extend(integers::cases_for(operand));
        }
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        cases.extend(conversions::cases_for(operand));
        let cases = Vec::from_iter(&cases);
        check_once(operand, &cases, Setup::in_lanes(OPTIMISED), 1, MANY_BLOCKS, 1);
        check_once(operand, &cases, Setup::uniform(OPTIMISED), 1, 1, 2);
        check_once(operand, &cases, Setup::in_lanes("-O2 -cl-std=CL3.0 --beyond-rtl"), 1, 4, 3);
        check_once(operand, &cases, Setup::in_lanes(UNOPTIMISED), 3, 1, 4);
        for length in LENGTHS {
            check_once(operand, &cases, Setup::in_lanes(OPTIMISED), length, 1, 10 + length as u64);
        }
    }
}

fn kernel_for(operand: Scalar, cases: &[&Case], length: usize, count: usize) -> String {
    let accesses = match length {
        1 => "#define LOAD(i, p) (p)[i]\n#define STORE(value, i, p) (p)[i] = value\n".to_owned(),
        _ => format!("#define LOAD vload{length}\n#define STORE vstore{length}\n"),
    };
    let name = operand.name;
    let mut body = format!(
        "kernel void k(global void *operands, global void *results) {{\nsize_t i = ITEM;\n\
         global const {name} *in = operands;\n\
         {name}# x = LOAD(i, in), y = LOAD(i, in + {count}), z = LOAD(i, in + 2 * {count});\n"
    );
    for (index, Case { statement, result, .. }) in cases.iter().enumerate() {
        body += &format!("{{ global {} *out = results + {}; {statement}; }}\n", result.name, 8 * count * index);
    }
    accesses + &body.replace('#', &if length == 1 { String::new() } else { length.to_string() }) + "}\n"
}

fn check_once(operand: Scalar, cases: &[&Case], setup: Setup, length: usize, blocks: usize, seed: u64) {
    let (mut random, count) = (fastrand::Rng::with_seed(seed), blocks * OPERAND_BLOCK);
    let mut values: Vec<_> = (0..3 * count).map(|_| operand.awkward(&mut random)).collect();
    if operand.mask() < count as u64 {
        for every_value in 0..=operand.mask() {
            values[every_value as usize] = every_value;
        }
    }
    for index in (0..count).step_by(16) {
        values[count + index] = values[index];
    }
    let input: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(operand.size())).collect();
    let context = format!("{} of length {length} with {setup:?}", operand.name);
    let mut rig = Rig::new(&kernel_for(operand, cases, length, count), setup);
    let output = rig.run("k", count / length, &[&input], 8 * count * cases.len());
    let output = output.unwrap_or_else(|why| panic!("{context}: {why}"));

    let mut failures = Vec::new();
    for (case, results) in cases.iter().zip(output.chunks(8 * count)) {
        for (index, bytes) in results.chunks(case.result.size()).take(count).enumerate() {
            let (x, y, z) = (values[index], values[count + index], values[2 * count + index]);
            let operands = Operands { x, y, z, are_in_vectors: length > 1 };
            let found = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if !case.accepts(found, operands) {
                let expected = (case.expected)(operands);
                failures.push(format!("{} of {operands:x?} is {found:x}, not {expected:x?}", case.statement));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{context}:\n{}", failures.join("\n"));
}
