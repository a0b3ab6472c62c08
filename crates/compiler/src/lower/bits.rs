//! Moves bits between words: for extensions, casts, and vectors of narrow elements.

use crate::ir::{Builder, Operand, Words};
use crate::llvm::Type;
use ventus_isa::IntOp::*;

pub const ZERO: Operand = Operand::Constant(0);

pub fn low_ones(bits: u32) -> u32 {
    u32::MAX.checked_shr(32 - bits.min(32)).unwrap_or(0)
}

/// The words of a constant integer.
pub fn constant(value: i128, bits: u32) -> Words {
    let word = |start: u32| Operand::Constant((value >> start.min(127)) as u32 & low_ones(bits - start));
    (0..bits).step_by(32).map(word).collect()
}

impl Builder {
    /// Cuts an integer to this many bits, or extends it with zeros.
    pub(super) fn resize(&mut self, words: &[Operand], bits: u32) -> Words {
        self.extract(words, 0, bits)
    }

    /// Repeats the sign up to the end of the last word.
    pub(super) fn fill_with_sign(&mut self, words: &[Operand], bits: u32) -> Words {
        let (mut words, spare) = (words.to_vec(), bits.next_multiple_of(32) - bits);
        if let Some(top) = words.last_mut() {
            *top = if bits == 1 {
                self.int(Sub, 0, *top)
            } else {
                let raised = self.int(Sll, *top, spare);
                self.int(Sra, raised, spare)
            };
        }
        words
    }

    pub(super) fn sign_extend(&mut self, words: &[Operand], from: u32, to: u32) -> Words {
        let mut words = self.fill_with_sign(words, from);
        let sign = self.int(Sra, words[words.len() - 1], 31);
        words.resize(to.div_ceil(32) as usize, sign);
        self.resize(&words, to)
    }

    /// The integer of `bits` bits that starts at bit `start`.
    pub(super) fn extract(&mut self, words: &[Operand], start: u32, bits: u32) -> Words {
        let word = |at: u32| words.get(at as usize / 32).copied().unwrap_or(ZERO);
        let part = |done: u32| {
            let (at, left) = (start + done, bits - done);
            if at.is_multiple_of(32) && left >= 32 {
                return word(at);
            }
            let low = self.int(Srl, word(at), at % 32);
            let high = if at % 32 + left.min(32) > 32 { self.int(Sll, word(at + 32), 32 - at % 32) } else { ZERO };
            let both = self.int(Or, low, high);
            self.int(And, both, low_ones(left))
        };
        (0..bits).step_by(32).map(part).collect()
    }

    /// Puts an integer in at bit `start`, where `words` has zeros.
    pub(super) fn deposit(&mut self, words: &mut [Operand], start: u32, part: &[Operand]) {
        for (index, &word) in (start as usize / 32..).zip(part) {
            let low = self.int(Sll, word, start % 32);
            words[index] = self.int(Or, words[index], low);
            if let Some(next) = words.get_mut(index + 1).filter(|_| !start.is_multiple_of(32)) {
                let high = self.int(Srl, word, 32 - start % 32);
                *next = self.int(Or, *next, high);
            }
        }
    }

    /// A scalar or a vector, as one integer.
    pub(super) fn pack(&mut self, ty: &Type, words: &[Operand]) -> Words {
        let element = ty.element();
        if element.bits().is_multiple_of(32) {
            return words.to_vec();
        }
        let mut packed = constant(0, ty.bits());
        for (part, index) in words.chunks(element.words()).zip(0..) {
            self.deposit(&mut packed, index * element.bits(), part);
        }
        packed
    }

    pub(super) fn unpack(&mut self, ty: &Type, packed: &[Operand]) -> Words {
        let bits = ty.element().bits();
        (0..ty.element_count() as u32).flat_map(|index| self.extract(packed, index * bits, bits)).collect()
    }

    pub(super) fn select_wide(&mut self, condition: Operand, yes: &[Operand], no: &[Operand]) -> Words {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(condition, yes, no)).collect()
    }
}
