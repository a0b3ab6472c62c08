//! What the float operations make of one lane: on the host's FPU where that is exact, and in software.

use super::softfloat::{CANONICAL_NAN, Environment, INFINITY, Rounding, SIGN, is_nan, is_signalling};
use crate::FloatOp;

impl FloatOp {
    /// The result when rounding to nearest even. It raises no flags.
    #[inline(always)]
    pub fn on_host(self, a: u32, b: u32, c: u32) -> u32 {
        let (x, y, z) = (f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
        match self {
            Self::Add => canonical(x + y),
            Self::Sub => canonical(x - y),
            Self::Mul => canonical(x * y),
            Self::Div => canonical(x / y),
            Self::Sqrt => canonical(x.sqrt()),
            // This avoids the host's libm, whose last bit differs from one system to the next.
            Self::Exp => canonical(libm::exp(x.into()) as f32),
            Self::MulAdd => canonical(x.mul_add(y, z)),
            Self::MulSub => canonical(x.mul_add(y, -z)),
            Self::NegMulAdd => canonical((-x).mul_add(y, -z)),
            Self::NegMulSub => canonical((-x).mul_add(y, z)),
            Self::Min => pick_number(a, b, rank(a) < rank(b)),
            Self::Max => pick_number(a, b, rank(a) > rank(b)),
            Self::Sgnj => a & !SIGN | b & SIGN,
            Self::Sgnjn => a & !SIGN | !b & SIGN,
            Self::Sgnjx => a ^ b & SIGN,
            Self::Eq => (x == y).into(),
            Self::Ne => (x != y).into(),
            Self::Lt => (x < y).into(),
            Self::Le => (x <= y).into(),
            Self::Class => class(a),
            Self::ToI32 | Self::TruncateI32 if x.is_nan() => i32::MAX as u32,
            Self::ToU32 | Self::TruncateU32 if x.is_nan() => u32::MAX,
            Self::ToI32 => x.round_ties_even() as i32 as u32,
            Self::ToU32 => x.round_ties_even() as u32,
            Self::TruncateI32 => x as i32 as u32,
            Self::TruncateU32 => x as u32,
            Self::FromI32 => (a as i32 as f32).to_bits(),
            Self::FromU32 => (a as f32).to_bits(),
        }
    }

    /// The result in any rounding mode, with its flags.
    pub fn in_software(self, a: u32, b: u32, c: u32, environment: &mut Environment) -> u32 {
        match self {
            Self::Add => environment.add(a, b),
            Self::Sub => environment.add(a, b ^ SIGN),
            Self::Mul => environment.mul(a, b),
            Self::Div => environment.div(a, b),
            Self::Sqrt => environment.sqrt(a),
            Self::MulAdd => environment.mul_add(a, b, c),
            Self::MulSub => environment.mul_add(a, b, c ^ SIGN),
            Self::NegMulAdd => environment.mul_add(a ^ SIGN, b, c ^ SIGN),
            Self::NegMulSub => environment.mul_add(a ^ SIGN, b, c),
            Self::ToI32 => environment.integer_of(a, i32::MIN.into(), i32::MAX.into()),
            Self::ToU32 => environment.integer_of(a, 0, u32::MAX.into()),
            Self::FromI32 => environment.float_of((a as i32).into()),
            Self::FromU32 => environment.float_of(a.into()),
            Self::TruncateI32 | Self::TruncateU32 => {
                let convert = if self == Self::TruncateI32 { Self::ToI32 } else { Self::ToU32 };
                let mut truncating = Environment::new(Rounding::TowardZero);
                let result = convert.in_software(a, b, c, &mut truncating);
                environment.flags |= truncating.flags;
                result
            }
            Self::Lt | Self::Le => {
                environment.raise_invalid_if(is_nan(a) || is_nan(b));
                self.on_host(a, b, c)
            }
            Self::Eq | Self::Ne | Self::Min | Self::Max => {
                environment.raise_invalid_if(is_signalling(a) || is_signalling(b));
                self.on_host(a, b, c)
            }
            Self::Sgnj | Self::Sgnjn | Self::Sgnjx | Self::Class | Self::Exp => self.on_host(a, b, c),
        }
    }

    /// Whether the operation's result depends on the rounding mode.
    pub const fn rounds(self) -> bool {
        use FloatOp::*;
        !matches!(self, Exp | Min | Max | Sgnj | Sgnjn | Sgnjx | Eq | Ne | Lt | Le | Class | TruncateI32 | TruncateU32)
    }
}

/// Returns a float's bits, with any NaN replaced by RISC-V's canonical one.
#[inline(always)]
pub fn canonical(value: f32) -> u32 {
    if value.is_nan() { CANONICAL_NAN } else { value.to_bits() }
}

/// Maps floats to integers that have the same order, with -0 below +0.
#[inline(always)]
fn rank(bits: u32) -> i32 {
    (bits ^ ((bits as i32 >> 31) as u32 >> 1)) as i32
}

/// Picks one of two floats for a minimum or a maximum. A NaN loses to any number.
#[inline(always)]
fn pick_number(a: u32, b: u32, prefer_a: bool) -> u32 {
    let picked = if is_nan(b) | (prefer_a & !is_nan(a)) { a } else { b };
    if is_nan(picked) { CANONICAL_NAN } else { picked }
}

fn class(bits: u32) -> u32 {
    let steps_from_zero = match bits & !SIGN {
        0 => 0,
        1..0x80_0000 => 1,
        0x80_0000..INFINITY => 2,
        INFINITY => 3,
        _ => return if is_signalling(bits) { 1 << 8 } else { 1 << 9 },
    };
    if bits & SIGN == 0 { 1 << (4 + steps_from_zero) } else { 1 << (3 - steps_from_zero) }
}
