//! Floats of 16 bits: conversions and packed arithmetic. They round to nearest even and raise no flags.

use super::float::canonical;
use super::softfloat::{CANONICAL_NAN, INFINITY, SIGN};
use crate::{Format, PackedOp};

const F16_INFINITY: u32 = 0x7c00;
const F16_NAN: u32 = 0x7e00;
/// The fraction bits that an f32 has and an f16 or tf32 lacks.
const EXTRA_BITS: u32 = 13;
/// The difference of the exponents' biases, in an f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// The least normal f16, 2^-14, as an f32.
const F16_LEAST_NORMAL: u32 = REBIAS + (1 << 23);
/// An f32 from here to 1 has the spacing of the subnormal f16s, 2^-24.
const SUBNORMAL_BASE: f32 = 0.5;

impl Format {
    /// The value of a word's element number `part`.
    #[inline(always)]
    pub fn value(self, word: u32, part: usize) -> f32 {
        f32::from_bits(self.widen(word >> (16 * part)))
    }

    /// Packs a word whose element number `part` is `value_of(part)`. Any NaN becomes the canonical one.
    #[inline(always)]
    pub fn word(self, value_of: impl Fn(usize) -> f32) -> u32 {
        let first = self.narrow(canonical(value_of(0)));
        if self.per_word() == 2 { first | self.narrow(canonical(value_of(1))) << 16 } else { first }
    }

    /// The f32 that equals a word's first element.
    #[inline(always)]
    pub fn widen(self, word: u32) -> u32 {
        let (sign, magnitude) = (word << 16 & SIGN, word & 0x7fff);
        match self {
            Self::F32 => word,
            Self::Tf32 => word >> EXTRA_BITS << EXTRA_BITS,
            Self::Bf16 => word << 16,
            // These tests compile to selections. Branches would be slow, since the data takes them at random.
            Self::F16 => {
                let subnormal = (f32::from_bits(SUBNORMAL_BASE.to_bits() + magnitude) - SUBNORMAL_BASE).to_bits();
                let finite = if magnitude < 0x400 { subnormal } else { (magnitude << EXTRA_BITS) + REBIAS };
                let number = sign | if magnitude == F16_INFINITY { INFINITY } else { finite };
                if magnitude > F16_INFINITY { CANONICAL_NAN } else { number }
            }
        }
    }

    /// The element nearest to an f32.
    #[inline(always)]
    pub fn narrow(self, bits: u32) -> u32 {
        let (sign, magnitude) = ((bits & SIGN) >> 16, bits & !SIGN);
        match self {
            Self::F32 | Self::Tf32 => bits,
            Self::Bf16 if rounding_loses_bf16_nan(bits) => CANONICAL_NAN >> 16,
            Self::Bf16 => drop_bits(bits, 16),
            Self::F16 => match magnitude {
                0..F16_LEAST_NORMAL => {
                    sign | ((f32::from_bits(magnitude) + SUBNORMAL_BASE).to_bits() - SUBNORMAL_BASE.to_bits())
                }
                F16_LEAST_NORMAL..=INFINITY => sign | drop_bits(magnitude - REBIAS, EXTRA_BITS).min(F16_INFINITY),
                _ => F16_NAN,
            },
        }
    }
}

/// Whether these are the bits of a NaN that Spike turns into an infinity or a zero, by rounding them as it would a
/// number's.
#[inline(always)]
pub fn rounding_loses_bf16_nan(bits: u32) -> bool {
    matches!(bits & !SIGN, 0x7f80_0001..=0x7f80_8000 | 0x7fff_8000..)
}

/// Shifts out the lowest `count` bits, rounding to nearest even.
#[inline(always)]
fn drop_bits(bits: u32, count: u32) -> u32 {
    (bits + (1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}

impl PackedOp {
    /// Applies the operation to both halves. As in Spike, each half is computed as an f32 and then rounded again.
    #[inline(always)]
    pub fn apply(self, format: Format, a: u32, b: u32, c: u32) -> u32 {
        format.word(|part| {
            let (a, b, c) = (format.value(a, part), format.value(b, part), format.value(c, part));
            match self {
                Self::Add => a + b,
                Self::Mul => a * b,
                Self::MulAdd => a * b + c,
            }
        })
    }
}
