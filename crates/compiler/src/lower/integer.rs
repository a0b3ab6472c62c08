//! Integer arithmetic of any width, except for division beyond one word.

use super::bits::{ZERO, constant};
use crate::ir::{Builder, Op, Operand, Words};
use Operand::Constant;
use ventus_isa::IntOp::{self, *};
use ventus_isa::{Condition, FloatOp};

impl Builder {
    pub(super) fn each_word(&mut self, op: IntOp, a: &[Operand], b: &[Operand]) -> Words {
        a.iter().zip(b).map(|(&a, &b)| self.int(op, a, b)).collect()
    }

    /// `op` is `Add` or `Sub`.
    pub(super) fn sum(&mut self, op: IntOp, a: &[Operand], b: &[Operand], bits: u32) -> Words {
        let (mut words, mut carry) = (Vec::new(), ZERO);
        for (&a, &b) in a.iter().zip(b) {
            let partial = self.int(op, a, b);
            let word = self.int(op, partial, carry);
            let wraps = if op == Add { [(partial, a), (word, partial)] } else { [(a, b), (partial, carry)] };
            let [first, second] = wraps.map(|(less, more)| self.int(Ltu, less, more));
            carry = self.int(Or, first, second);
            words.push(word);
        }
        self.resize(&words, bits)
    }

    pub(super) fn negate(&mut self, a: &[Operand], bits: u32) -> Words {
        self.sum(Sub, &constant(0, bits), a, bits)
    }

    pub(super) fn multiply(&mut self, a: &[Operand], b: &[Operand], bits: u32) -> Words {
        let is_extended = |words: &[Operand]| self.origin(words[1]) == Some((Op::Int(Sra), words[0], Constant(31)));
        if bits == 64 && is_extended(a) && is_extended(b) {
            return vec![self.int(Mul, a[0], b[0]), self.int(Mulh, a[0], b[0])];
        }
        let mut total = constant(0, bits);
        for (i, &a) in a.iter().enumerate() {
            for (j, &b) in b[..b.len() - i].iter().enumerate() {
                let mut term = vec![ZERO; i + j];
                term.extend([self.int(Mul, a, b), self.int(Mulhu, a, b)]);
                term.resize(total.len(), ZERO);
                total = self.sum(Add, &total, &term, 32 * term.len() as u32);
            }
        }
        self.resize(&total, bits)
    }

    pub(super) fn shift(&mut self, op: IntOp, a: &[Operand], amount: Operand, bits: u32) -> Words {
        let mut words = if op == Sra { self.fill_with_sign(a, bits) } else { a.to_vec() };
        let (count, last) = (words.len(), words.len() - 1);
        let fill = if op == Sra { self.int(Sra, words[last], 31) } else { ZERO };
        // A left shift is a right one with everything mirrored.
        let (along, against) = if op == Sll { (Sll, Srl) } else { (Srl, Sll) };
        let mirror = |words: &mut Words| {
            if op == Sll {
                words.reverse()
            }
        };
        mirror(&mut words);
        let complement = self.int(Xor, amount, 31);
        for index in 0..last {
            // In two steps, because a shift by 32 would be one by 0.
            let incoming = self.int(against, words[index + 1], 1);
            let (incoming, kept) = (self.int(against, incoming, complement), self.int(along, words[index], amount));
            words[index] = self.int(Or, kept, incoming);
        }
        words[last] = self.int(op, words[last], amount);
        for stage in (0..).take_while(|stage| 1 << stage < count) {
            let moves = self.extract(&[amount], 5 + stage, 1)[0];
            let moved: Words =
                (0..count).map(|index| words.get(index + (1 << stage)).copied().unwrap_or(fill)).collect();
            words = self.select_wide(moves, &moved, &words);
        }
        mirror(&mut words);
        self.resize(&words, bits)
    }

    /// The bits of `high` and then `low`, shifted as one. A left shift gives the upper half, a right one the lower.
    pub(super) fn funnel_shift(&mut self, op: IntOp, [high, low]: [&[Operand]; 2], by: Operand, bits: u32) -> Words {
        let by = self.divide(Remu, by, Constant(bits));
        let rest = self.int(Sub, bits - 1, by);
        let (kept, incoming, against) = if op == Sll { (high, low, Srl) } else { (low, high, Sll) };
        let incoming = self.shift(against, incoming, Constant(1), bits.next_multiple_of(32));
        let (kept, incoming) = (self.shift(op, kept, by, bits), self.shift(against, &incoming, rest, bits));
        self.each_word(Or, &kept, &incoming)
    }

    /// `predicate` is one of LLVM's for `icmp`.
    pub(super) fn compare_wide(&mut self, predicate: &str, a: &[Operand], b: &[Operand], bits: u32) -> Operand {
        let (is_signed, relation) = (predicate.starts_with('s'), predicate.trim_start_matches(['s', 'u']));
        if let "eq" | "ne" = relation {
            let condition = if relation == "eq" { Condition::Eq } else { Condition::Ne };
            if let (&[a], &[b]) = (a, b) {
                return self.compare(condition, a, b);
            }
            let differences = self.each_word(Xor, a, b).into_iter().fold(ZERO, |all, word| self.int(Or, all, word));
            return self.compare(condition, differences, ZERO);
        }
        let [a, b] = if let "gt" | "le" = relation { [b, a] } else { [a, b] };
        let [a, b] = [a, b].map(|side| if is_signed { self.fill_with_sign(side, bits) } else { side.to_vec() });
        let mut is_less = ZERO;
        for (index, (&left, &right)) in a.iter().zip(&b).enumerate() {
            let decides = self.int(if is_signed && index == a.len() - 1 { Lt } else { Ltu }, left, right);
            let ties = self.int(Eq, left, right);
            let earlier = self.int(And, ties, is_less);
            is_less = self.int(Or, decides, earlier);
        }
        self.int(Xor, is_less, u32::from(matches!(relation, "ge" | "le")))
    }

    /// Of one word. The SFU is slow, so a constant divisor becomes a multiplication.
    pub(super) fn divide(&mut self, op: IntOp, a: Operand, b: Operand) -> Operand {
        let is_small = self.ones(a) >> 31 == 0;
        match (op, b) {
            (Div | Rem, _) if is_small && self.ones(b) >> 31 == 0 => {
                self.divide(if op == Div { Divu } else { Remu }, a, b)
            }
            (Divu, Constant(divisor @ 1..)) => self.divide_unsigned(a, divisor),
            (Div, Constant(divisor @ 1..)) => self.divide_signed(a, divisor as i32),
            (Remu, Constant(divisor)) if divisor.is_power_of_two() => self.int(And, a, divisor - 1),
            (Rem | Remu, Constant(1..)) => {
                let quotient = self.divide(if op == Rem { Div } else { Divu }, a, b);
                let whole = self.int(Mul, quotient, b);
                self.int(Sub, a, whole)
            }
            _ if is_small => self.int(op, a, b),
            // The RTL miscounts when it divides a magnitude of 2^31 or more by 1, so it then gets 0 to divide.
            _ => {
                let is_needed = self.int(Ne, b, 1);
                let dividend = self.int(Mul, a, is_needed);
                let result = self.int(op, dividend, b);
                let withheld = if matches!(op, Div | Divu) { self.int(Sub, a, dividend) } else { ZERO };
                self.int(Add, result, withheld)
            }
        }
    }

    /// By Granlund and Montgomery's method, as is the signed one.
    fn divide_unsigned(&mut self, a: Operand, divisor: u32) -> Operand {
        let log = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.int(Srl, a, log);
        }
        let reciprocal = |shift: u32| (1u128 << shift).div_ceil(divisor.into());
        let excess = reciprocal(32 + log) * u128::from(divisor) - (1 << (32 + log));
        let estimate = if excess * u128::from(self.ones(a)) < 1 << (32 + log) {
            self.int(Mulhu, a, reciprocal(32 + log) as u32)
        } else {
            // The reciprocal needs 33 bits, and its top one is added here without an overflow.
            let low = self.int(Mulhu, a, reciprocal(33 + log) as u32);
            let gap = self.int(Sub, a, low);
            let half = self.int(Srl, gap, 1);
            self.int(Add, half, low)
        };
        self.int(Srl, estimate, log)
    }

    fn divide_signed(&mut self, a: Operand, divisor: i32) -> Operand {
        let (magnitude, sign) = (divisor.unsigned_abs(), self.int(Sra, a, 31));
        let log = magnitude.ilog2();
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.int(And, sign, magnitude - 1);
            let biased = self.int(Add, a, bias);
            self.int(Sra, biased, log)
        } else {
            let high = self.int(Mulh, a, (1u64 << (32 + log)).div_ceil(magnitude.into()) as u32);
            let estimate = self.int(Add, high, a);
            let floor = self.int(Sra, estimate, log);
            self.int(Sub, floor, sign)
        };
        if divisor < 0 { self.int(Sub, 0, quotient) } else { quotient }
    }

    pub(super) fn count_ones(&mut self, words: &[Operand]) -> Operand {
        words.iter().fold(ZERO, |total, &word| {
            let bytes =
                [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)].iter().fold(word, |sums, &(by, mask)| {
                    let shifted = self.int(Srl, sums, by);
                    let [low, high] = [sums, shifted].map(|half| self.int(And, half, mask));
                    self.int(Add, low, high)
                });
            let gathered = self.int(Mul, bytes, 0x0101_0101);
            let count = self.int(Srl, gathered, 24);
            self.int(Add, total, count)
        })
    }

    /// The bits up to the highest 1, which a conversion to float finds.
    pub(super) fn bit_length(&mut self, words: &[Operand]) -> Operand {
        words.iter().zip(0..).fold(ZERO, |below, (&word, index)| {
            // With a 0 after the highest 1, the conversion cannot round up to the next power of two.
            let shifted = self.int(Srl, word, 1);
            let mask = self.int(Xor, shifted, u32::MAX);
            let spaced = self.int(And, word, mask);
            let float = self.float(FloatOp::FromU32, &[spaced]);
            let exponent = self.int(Srl, float, 23);
            let length = self.int(Add, exponent, (32 * index - 126) as u32);
            let is_set = self.int(Ne, word, 0);
            self.select(is_set, length, below)
        })
    }

    /// Reverses the order of groups of `group` bits.
    pub(super) fn reverse(&mut self, words: &[Operand], group: u32, bits: u32) -> Words {
        let mut reversed = constant(0, bits);
        for start in (0..bits).step_by(group as usize) {
            let part = self.extract(words, start, group);
            self.deposit(&mut reversed, bits - group - start, &part);
        }
        reversed
    }

    /// The wrapped result of `add`, `sub` or `mul`, and whether the true one differs.
    pub(super) fn overflowing(
        &mut self,
        op: IntOp,
        is_signed: bool,
        sides: [&[Operand]; 2],
        bits: u32,
    ) -> (Words, Operand) {
        let wide = if op == Mul { 2 * bits } else { bits + 1 };
        let extend = |b: &mut Self, words: &[Operand]| {
            if is_signed { b.sign_extend(words, bits, wide) } else { b.resize(words, wide) }
        };
        let [a, b] = sides.map(|side| extend(self, side));
        let exact = if op == Mul { self.multiply(&a, &b, wide) } else { self.sum(op, &a, &b, wide) };
        let wrapped = self.resize(&exact, bits);
        let again = extend(self, &wrapped);
        (wrapped, self.compare_wide("ne", &exact, &again, wide))
    }

    pub(super) fn saturating(&mut self, op: IntOp, is_signed: bool, sides: [&[Operand]; 2], bits: u32) -> Words {
        let (wrapped, overflows) = self.overflowing(op, is_signed, sides, bits);
        let limit = if is_signed {
            let sign = self.shift(Sra, sides[0], Constant(bits - 1), bits);
            self.each_word(Xor, &sign, &constant(i128::MAX >> (128 - bits.min(128)), bits))
        } else {
            constant(if op == Add { -1 } else { 0 }, bits)
        };
        self.select_wide(overflows, &limit, &wrapped)
    }
}
