//! Comparisons of doubles, which are short enough to do in line. A double is two words, of which the low one is first.

use ventus_isa::FloatOp;
use ventus_isa::IntOp::*;

use crate::ir::{Builder, Operand};
use crate::lower::bits::ZERO;

const SIGN: u32 = 1 << 31;
/// These are the fields of the high word.
const EXPONENT: u32 = 0x7ff0_0000;
const FRACTION: u32 = 0x000f_ffff;

impl Builder {
    /// The high word without its sign, and with its lowest bit set if any of the low word is. That keeps a double's
    /// class, and its order with respect to zero and infinity.
    fn condensed_magnitude(&mut self, double: &[Operand]) -> Operand {
        let (high, has_low_bits) = (self.int(And, double[1], !SIGN), self.int(Ne, double[0], ZERO));
        self.int(Or, high, has_low_bits)
    }

    pub(super) fn is_double_a_number(&mut self, double: &[Operand]) -> Operand {
        let magnitude = self.condensed_magnitude(double);
        self.int(Ltu, magnitude, EXPONENT + 1)
    }

    /// `relation` is `eq`, `ne`, `lt`, `le`, `gt` or `ge`. None of them holds for a NaN.
    pub(super) fn compare_doubles(&mut self, relation: &str, a: &[Operand], b: &[Operand]) -> Operand {
        let holds_for_bits = if let "eq" | "ne" = relation {
            self.compare_wide(relation, a, b, 64)
        } else {
            let (a, b) = (self.ordering_key(a), self.ordering_key(b));
            self.compare_wide(&format!("s{relation}"), &a, &b, 64)
        };
        // Zeros are equal even if their signs differ.
        let [first, second] = [a, b].map(|side| self.condensed_magnitude(side));
        let holds = if [first, second].iter().any(|side| matches!(side, Operand::Constant(1..))) {
            holds_for_bits
        } else {
            let either = self.int(Or, first, second);
            let holds_for_zeros = matches!(relation, "eq" | "le" | "ge");
            let zero_test = self.int(if holds_for_zeros { Eq } else { Ne }, either, ZERO);
            self.int(if holds_for_zeros { Or } else { And }, holds_for_bits, zero_test)
        };
        let [first, second] = [a, b].map(|side| self.is_double_a_number(side));
        let are_numbers = self.int(And, first, second);
        self.int(And, holds, are_numbers)
    }

    /// A signed integer that rises with the double: the magnitude of a negative one has its bits inverted.
    fn ordering_key(&mut self, double: &[Operand]) -> [Operand; 2] {
        let low_mask = self.int(Sra, double[1], 31);
        let high_mask = self.int(Srl, low_mask, 1);
        [self.int(Xor, double[0], low_mask), self.int(Xor, double[1], high_mask)]
    }

    /// The bits of `fclass.s` for a double, which is given a float of the same class.
    pub(super) fn class_of_double(&mut self, double: &[Operand]) -> Operand {
        let magnitude = self.condensed_magnitude(double);
        let (is_above_subnormal, is_at_top) =
            (self.int(Geu, magnitude, FRACTION + 1), self.int(Geu, magnitude, EXPONENT));
        let (least_exponent, top_exponent) =
            (self.int(Sll, is_above_subnormal, 23), self.int(Mul, is_at_top, 0x7f80_0000));
        let fraction = self.int(And, magnitude, FRACTION);
        let (fraction, sign) = (self.int(Sll, fraction, 3), self.int(And, double[1], SIGN));
        let float =
            [least_exponent, top_exponent, fraction].into_iter().fold(sign, |all, field| self.int(Or, all, field));
        self.float(FloatOp::Class, &[float])
    }
}
