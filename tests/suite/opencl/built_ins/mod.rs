//! The built-in functions other than the mathematical ones, against exact results that the host works out.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod conversions;
mod declarations;
mod integers;
mod memory;
mod relational;

use super::{Built, at_level};
use crate::support::sandbox::Sandbox;

/// Every vector length divides this.
const OPERAND_COUNT: usize = 48 * 128;
const LENGTHS: [usize; 5] = [2, 3, 4, 8, 16];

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

/// Runs the cases on scalars, optimised and not, and on vectors of a length that differs from type to type.
fn check(operand: Scalar, cases: &[Case]) {
    let position = INTEGERS.iter().chain(&FLOATS).position(|&scalar| scalar == operand).unwrap();
    for seed in crate::support::seeds(1) {
        let length = LENGTHS[(position + seed as usize) % LENGTHS.len()];
        for (run, (level, length)) in [("2", 1), ("0", 1), ("2", length)].into_iter().enumerate() {
            check_once(operand, cases, level, length, 3 * seed + run as u64);
        }
    }
}

fn kernel_for(operand: Scalar, cases: &[Case], length: usize) -> String {
    let accesses = match length {
        1 => "#define LOAD(i, p) (p)[i]\n#define STORE(value, i, p) (p)[i] = value\n".to_owned(),
        _ => format!("#define LOAD vload{length}\n#define STORE vstore{length}\n"),
    };
    let name = operand.name;
    let mut body = format!(
        "kernel void k(global const {name} *in, global ulong *results) {{\nsize_t i = get_global_id(0);\n\
         {name}# x = LOAD(i, in), y = LOAD(i, in + {OPERAND_COUNT}), z = LOAD(i, in + 2 * {OPERAND_COUNT});\n"
    );
    for (index, Case { statement, result, .. }) in cases.iter().enumerate() {
        let pointer = format!("global {} *", result.name);
        body += &format!("{{ {pointer}out = ({pointer})(results + {index} * {OPERAND_COUNT}); {statement}; }}\n");
    }
    let pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned();
    pragma + &accesses + &body.replace('#', &if length == 1 { String::new() } else { length.to_string() }) + "}\n"
}

fn check_once(operand: Scalar, cases: &[Case], level: &str, length: usize, seed: u64) {
    let (mut random, sandbox) = (fastrand::Rng::with_seed(seed), Sandbox::new());
    let mut values: Vec<_> = (0..3 * OPERAND_COUNT).map(|_| operand.awkward(&mut random)).collect();
    for index in (0..OPERAND_COUNT).step_by(16) {
        values[OPERAND_COUNT + index] = values[index];
    }
    let bytes_of = |value: &u64| value.to_le_bytes().into_iter().take(operand.bits as usize / 8);
    sandbox.write("in.bin", values.iter().flat_map(bytes_of).collect::<Vec<_>>());
    sandbox.write("k.cl", kernel_for(operand, cases, length));
    let mut flags = at_level(level);
    flags.add_options("-cl-std=CL3.0").unwrap();
    let built = Built::new(&sandbox.path("k.cl"), &flags).unwrap();
    let arguments =
        [format!("in:{}", sandbox.path("in.bin").display()), format!("zero:{}", 8 * OPERAND_COUNT * cases.len())];
    let outcome = built.run("k", [&[(OPERAND_COUNT / length) as u32], &[], &[]], &arguments).unwrap();

    let mut failures = Vec::new();
    for (case, results) in cases.iter().zip(outcome.buffer("arg1").unwrap().chunks(8 * OPERAND_COUNT)) {
        for (index, bytes) in results.chunks(case.result.bits as usize / 8).take(OPERAND_COUNT).enumerate() {
            let [x, y, z] = [0, 1, 2].map(|operand| values[operand * OPERAND_COUNT + index]);
            let operands = Operands { x, y, z, are_in_vectors: length > 1 };
            let found = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if !case.accepts(found, operands) {
                let expected = (case.expected)(operands);
                failures.push(format!("{} of {operands:x?} is {found:x}, not {expected:x?}", case.statement));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{} of length {length} at -O{level}:\n{}", operand.name, failures.join("\n"));
}
