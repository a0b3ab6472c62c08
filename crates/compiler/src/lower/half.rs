//! Halves, which lie in the low 16 bits of a word. Every operation rounds its result to a half.
//!
//! In software an operation is done in single precision. That has more than twice the bits, so rounding twice gives
//! what rounding once would, except for `fma`. Beyond the RTL, the packed and conversion instructions of 2026 are used.

use ventus_isa::FloatOp::*;
use ventus_isa::{Format, IntOp, Meaning, PackedOp, ROWS};

use super::{Lowered, Lowering};
use crate::ir::{Op, Operand, Words};
use crate::llvm::{Type, Typed};

const HALF_BITS: u32 = 0xffff;
const SIGN: u32 = 0x8000;
const EXPONENT: u32 = 0x7c00;
const FLOAT_EXPONENT: u32 = 0x7f80_0000;
/// A float's fraction has this many bits more than a half's.
const EXTRA_FRACTION_BITS: u32 = 13;
/// A float's exponent has a bias that is this much greater than a half's.
const EXTRA_BIAS: i32 = 112;

fn power_of_two(exponent: i32) -> Operand {
    Operand::Constant(((127 + exponent) as u32) << 23)
}

impl<'a> Lowering<'a, '_> {
    /// `name` is that of an instruction or an intrinsic.
    pub(super) fn half_operation(&mut self, name: &str, halves: &[Operand]) -> Lowered<Operand> {
        Ok(match (name, halves) {
            ("fneg", &[a]) => self.b.int(IntOp::Xor, a, SIGN),
            ("fabs", &[a]) => self.b.int(IntOp::And, a, !SIGN),
            ("copysign", &[a, b]) => {
                let (magnitude, sign) = (self.b.int(IntOp::And, a, !SIGN), self.b.int(IntOp::And, b, SIGN));
                self.b.int(IntOp::Or, magnitude, sign)
            }
            ("fma" | "fmuladd", &[a, b, c]) => {
                let [a, b, c] = [a, b, c].map(|half| self.widen(half));
                let exact_product = self.b.float(Mul, &[a, b]);
                let sum = self.sum_rounded_to_odd(exact_product, c);
                self.narrow(sum)
            }
            _ => {
                let floats: Vec<_> = halves.iter().map(|&half| [self.widen(half)]).collect();
                let arguments: Vec<_> = floats.iter().map(|float| &float[..]).collect();
                let result = self.float_operation(name, 32, &arguments)?;
                self.narrow(result[0])
            }
        })
    }

    /// An inexact sum gets an odd last bit, so that it cannot pass for a tie when it is rounded again.
    fn sum_rounded_to_odd(&mut self, x: Operand, y: Operand) -> Operand {
        let b = &mut self.b;
        // Knuth's two-sum finds the rounding error.
        let sum = b.float(Add, &[x, y]);
        let y_taken = b.float(Sub, &[sum, x]);
        let x_taken = b.float(Sub, &[sum, y_taken]);
        let (x_left, y_left) = (b.float(Sub, &[x, x_taken]), b.float(Sub, &[y, y_taken]));
        let error = b.float(Add, &[x_left, y_left]);
        // The error of an infinite sum is a NaN, which fails this comparison.
        let error_size = b.float(Sgnjx, &[error, error]);
        let is_inexact = b.float(Lt, &[Operand::Constant(0), error_size]);
        let signs = b.int(IntOp::Xor, error, sum);
        let signs_differ = b.int(IntOp::Srl, signs, 31);
        let overshot = b.int(IntOp::And, signs_differ, is_inexact);
        let truncated = b.int(IntOp::Sub, sum, overshot);
        b.int(IntOp::Or, truncated, is_inexact)
    }

    /// Does an operation on two elements at a time, if there are instructions for it that may be used. The packed
    /// multiply-add rounds twice, so it does not serve for `fma`.
    pub(super) fn packed_operation(&mut self, opcode: &str, operands: &'a [Typed<'a>]) -> Lowered<Option<Words>> {
        let ("fadd" | "fsub" | "fmul", [first, second]) = (opcode, operands) else { return Ok(None) };
        let ty = &first.ty;
        if !self.program.settings.beyond_rtl || *ty.element() != Type::Float(16) {
            return Ok(None);
        }
        let (first, second) = (self.words(first)?, self.words(second)?);
        let (first, second) = (self.b.pack(ty, &first), self.b.pack(ty, &second));
        let meaning = Meaning::Packed(Format::F16, if opcode == "fmul" { PackedOp::Mul } else { PackedOp::Add });
        let mut results = Vec::new();
        for (word, (a, b)) in first.into_iter().zip(second).enumerate() {
            // Zeros in the upper halves give a zero there.
            let ones = if 2 * word + 1 < ty.element_count() { u32::MAX } else { HALF_BITS };
            let b = if opcode == "fsub" { self.b.int(IntOp::Xor, b, (SIGN << 16 | SIGN) & ones) } else { b };
            results.push(self.instruction_of_2026(meaning, &[a, b], ones));
        }
        Ok(Some(self.b.unpack(ty, &results)))
    }

    fn instruction_of_2026(&mut self, meaning: Meaning, operands: &[Operand], ones: u32) -> Operand {
        let row = ROWS.iter().position(|row| row.meaning == meaning).expect("the tables have the rows for halves");
        self.b.emit(Op::Row(row), operands, &[ones])[0]
    }

    /// The float with the same value.
    pub(super) fn widen(&mut self, half: Operand) -> Operand {
        if let Operand::Constant(bits) = half {
            return Operand::Constant(Format::F16.widen(bits));
        }
        if self.program.settings.beyond_rtl {
            return self.instruction_of_2026(Meaning::Widen(Format::F16), &[half], u32::MAX);
        }
        if let Some(&float) = self.floats_of_halves.get(&half) {
            return float;
        }
        let unscaled = self.in_fields_of_float(half);
        let finite = self.b.float(Mul, &[unscaled, power_of_two(EXTRA_BIAS)]);
        self.with_top_exponent_of(half, finite)
    }

    /// The bits of `fclass.s` for a half.
    pub(super) fn class_of_half(&mut self, half: Operand) -> Operand {
        let unscaled = self.in_fields_of_float(half);
        let float = self.with_top_exponent_of(half, unscaled);
        self.b.float(Class, &[float])
    }

    /// The float with the half's sign, exponent and fraction as they are, so 2^112 times too small.
    fn in_fields_of_float(&mut self, half: Operand) -> Operand {
        let at_top = self.b.int(IntOp::Sll, half, 16);
        let with_copied_sign = self.b.int(IntOp::Sra, at_top, 16 - EXTRA_FRACTION_BITS);
        self.b.int(IntOp::And, with_copied_sign, SIGN << 16 | (HALF_BITS & !SIGN) << EXTRA_FRACTION_BITS)
    }

    /// Makes the float infinite or a NaN if the half is.
    fn with_top_exponent_of(&mut self, half: Operand, float: Operand) -> Operand {
        let exponent = self.b.int(IntOp::And, half, EXPONENT);
        let is_top = self.b.int(IntOp::Eq, exponent, EXPONENT);
        let filling = self.b.int(IntOp::Mul, is_top, FLOAT_EXPONENT);
        self.b.int(IntOp::Or, float, filling)
    }

    /// The nearest half.
    pub(super) fn narrow(&mut self, float: Operand) -> Operand {
        if self.program.settings.beyond_rtl {
            return self.instruction_of_2026(Meaning::Narrow(Format::F16), &[float], HALF_BITS);
        }
        let rounded = self.rounded_to_half(float);
        let b = &mut self.b;
        let unscaled = b.float(Mul, &[rounded, power_of_two(-EXTRA_BIAS)]);
        let (fields, top) = (b.int(IntOp::Srl, unscaled, EXTRA_FRACTION_BITS), b.int(IntOp::Srl, rounded, 16));
        let (magnitude, sign) = (b.int(IntOp::And, fields, HALF_BITS & !SIGN), b.int(IntOp::And, top, SIGN));
        let half = b.int(IntOp::Or, magnitude, sign);
        // The next operation goes on from the float, and the half's bits are dropped unless something reads them.
        self.floats_of_halves.insert(half, rounded);
        half
    }

    /// The float that has the value of the nearest half.
    fn rounded_to_half(&mut self, float: Operand) -> Operand {
        let b = &mut self.b;
        let binade = b.int(IntOp::And, float, FLOAT_EXPONENT);
        let binade = b.int(IntOp::Maxu, binade, power_of_two(-14));
        let binade = b.int(IntOp::Minu, binade, power_of_two(16));
        // A sum with 1.5 * 2^13 times the binade has its last bit where the half's is, whatever the float's sign.
        let large = b.int(IntOp::Add, binade, EXTRA_FRACTION_BITS << 23 | 1 << 22);
        let sum = b.float(Add, &[float, large]);
        let rounded = b.float(Sub, &[sum, large]);
        // What is too large for a half overflows on the way up.
        let raised = b.float(Mul, &[rounded, power_of_two(EXTRA_BIAS)]);
        let lowered = b.float(Mul, &[raised, power_of_two(-EXTRA_BIAS)]);
        b.float(Sgnj, &[lowered, float])
    }
}
