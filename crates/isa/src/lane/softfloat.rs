//! IEEE 754 single precision as RISC-V has it: five rounding modes, one NaN, and tininess judged after rounding.
//! Each operation computes its result exactly, or to far more bits plus a sticky one, and rounds once.

pub const CANONICAL_NAN: u32 = 0x7fc0_0000;
pub const SIGN: u32 = 1 << 31;
pub const INFINITY: u32 = 0x7f80_0000;

pub const INEXACT: u32 = 1;
pub const UNDERFLOW: u32 = 2;
pub const OVERFLOW: u32 = 4;
pub const DIVIDE_BY_ZERO: u32 = 8;
pub const INVALID: u32 = 16;

const PRECISION: i32 = 24;
/// The weight of a subnormal's last bit, as a power of two.
const LEAST_EXPONENT: i32 = -149;
const LEAST_NORMAL_EXPONENT: i32 = -126;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Down,
    Up,
    NearestAway,
}

impl Rounding {
    /// Every rounding mode, indexed by its value in `frm`.
    pub const ALL: [Self; 5] = [Self::NearestEven, Self::TowardZero, Self::Down, Self::Up, Self::NearestAway];
}

#[inline(always)]
pub fn is_nan(bits: u32) -> bool {
    bits & !SIGN > INFINITY
}

#[inline(always)]
pub fn is_signalling(bits: u32) -> bool {
    is_nan(bits) & (bits & 1 << 22 == 0)
}

fn is_infinite(bits: u32) -> bool {
    bits & !SIGN == INFINITY
}

fn is_zero(bits: u32) -> bool {
    bits & !SIGN == 0
}

/// The exact value `significand * 2^exponent`, with its sign in bit 31 of `sign`.
#[derive(Clone, Copy)]
struct Finite {
    sign: u32,
    exponent: i32,
    significand: u128,
}

impl Finite {
    fn of(bits: u32) -> Self {
        let (biased, fraction) = ((bits >> 23 & 0xff) as i32, bits & 0x7f_ffff);
        let significand = if biased == 0 { fraction } else { fraction | 1 << 23 };
        Self { sign: bits & SIGN, exponent: LEAST_EXPONENT + (biased - 1).max(0), significand: significand.into() }
    }

    fn times(self, other: Self) -> Self {
        let significand = self.significand * other.significand;
        Self { sign: self.sign ^ other.sign, exponent: self.exponent + other.exponent, significand }
    }

    /// The exponent of the least power of two above the magnitude.
    fn top(self) -> i32 {
        self.exponent + (128 - self.significand.leading_zeros()) as i32
    }

    /// The significand in units of `2^exponent`. Lost bits set the lowest one.
    fn in_units_of(self, exponent: i32) -> u128 {
        match u32::try_from(exponent - self.exponent) {
            Ok(shift) => {
                let kept = self.significand.checked_shr(shift).unwrap_or(0);
                kept | u128::from(kept.checked_shl(shift).unwrap_or(0) != self.significand)
            }
            Err(_) => self.significand << (self.exponent - exponent),
        }
    }
}

/// A rounding mode, and the exception flags raised so far.
#[derive(Debug, Clone, Copy)]
pub struct Environment {
    pub rounding: Rounding,
    pub flags: u32,
}

impl Environment {
    pub fn new(rounding: Rounding) -> Self {
        Self { rounding, flags: 0 }
    }

    pub fn add(&mut self, a: u32, b: u32) -> u32 {
        self.mul_add(a, 1f32.to_bits(), b)
    }

    pub fn mul(&mut self, a: u32, b: u32) -> u32 {
        // A zero of the product's own sign changes no product.
        self.mul_add(a, b, (a ^ b) & SIGN)
    }

    pub fn mul_add(&mut self, a: u32, b: u32, c: u32) -> u32 {
        if is_infinite(a) && is_zero(b) || is_zero(a) && is_infinite(b) {
            self.invalid()
        } else if [a, b, c].into_iter().any(is_nan) {
            self.propagate(&[a, b, c])
        } else if is_infinite(a) || is_infinite(b) {
            let product = (a ^ b) & SIGN | INFINITY;
            if c == product ^ SIGN { self.invalid() } else { product }
        } else if is_infinite(c) {
            c
        } else {
            self.sum(Finite::of(a).times(Finite::of(b)), Finite::of(c))
        }
    }

    pub fn div(&mut self, a: u32, b: u32) -> u32 {
        let sign = (a ^ b) & SIGN;
        if is_nan(a) || is_nan(b) {
            self.propagate(&[a, b])
        } else if is_infinite(a) && is_infinite(b) || is_zero(a) && is_zero(b) {
            self.invalid()
        } else if is_infinite(a) {
            sign | INFINITY
        } else if is_zero(b) {
            self.flags |= DIVIDE_BY_ZERO;
            sign | INFINITY
        } else if is_infinite(b) {
            sign
        } else {
            let (a, b) = (Finite::of(a), Finite::of(b));
            let dividend = a.significand << 64;
            let significand = (dividend / b.significand) | u128::from(!dividend.is_multiple_of(b.significand));
            self.round(Finite { sign, exponent: a.exponent - b.exponent - 64, significand })
        }
    }

    pub fn sqrt(&mut self, a: u32) -> u32 {
        if is_nan(a) {
            self.propagate(&[a])
        } else if is_zero(a) || a == INFINITY {
            a
        } else if a & SIGN != 0 {
            self.invalid()
        } else {
            let a = Finite::of(a);
            let even_exponent = (a.exponent - 64) & !1;
            let square = a.in_units_of(even_exponent);
            let root = square.isqrt();
            self.round(Finite {
                sign: 0,
                exponent: even_exponent / 2,
                significand: root | u128::from(root * root != square),
            })
        }
    }

    pub fn float_of(&mut self, integer: i64) -> u32 {
        let sign = if integer < 0 { SIGN } else { 0 };
        self.round(Finite { sign, exponent: 0, significand: integer.unsigned_abs().into() })
    }

    /// Converts a float to an integer, saturating at `min` and `max`. A NaN counts as too large.
    pub fn integer_of(&mut self, a: u32, min: i64, max: i64) -> u32 {
        let value = Finite::of(a);
        let negative = value.sign != 0 && !is_nan(a);
        let (magnitude, inexact) = if value.top() > 33 { (1 << 33, false) } else { self.round_to_units_of(value, 0) };
        let integer = if negative { -(magnitude as i64) } else { magnitude as i64 };
        if !(min..=max).contains(&integer) {
            self.flags |= INVALID;
        } else if inexact {
            self.flags |= INEXACT;
        }
        integer.clamp(min, max) as u32
    }

    pub fn raise_invalid_if(&mut self, condition: bool) {
        if condition {
            self.flags |= INVALID;
        }
    }

    fn invalid(&mut self) -> u32 {
        self.flags |= INVALID;
        CANONICAL_NAN
    }

    fn propagate(&mut self, operands: &[u32]) -> u32 {
        self.raise_invalid_if(operands.iter().copied().any(is_signalling));
        CANONICAL_NAN
    }

    fn sum(&mut self, a: Finite, b: Finite) -> u32 {
        let cancelled = if self.rounding == Rounding::Down { a.sign | b.sign } else { a.sign & b.sign };
        match (a.significand, b.significand) {
            (0, 0) => return cancelled,
            (_, 0) => return self.round(a),
            (0, _) => return self.round(b),
            _ => {}
        }
        let exponent = a.top().max(b.top()) - 120;
        let signed = |term: Finite| term.in_units_of(exponent) as i128 * if term.sign == 0 { 1 } else { -1 };
        match signed(a) + signed(b) {
            0 => cancelled,
            sum => {
                self.round(Finite { sign: if sum < 0 { SIGN } else { 0 }, exponent, significand: sum.unsigned_abs() })
            }
        }
    }

    fn round(&mut self, value: Finite) -> u32 {
        if value.significand == 0 {
            return value.sign;
        }
        let unbounded_exponent = value.top() - PRECISION;
        let exponent = unbounded_exponent.max(LEAST_EXPONENT);
        let (significand, inexact) = self.round_to_units_of(value, exponent);
        // The leading bit, and a carry out of it, add themselves to the exponent field.
        let magnitude = (((exponent - LEAST_EXPONENT) as u128) << 23) + significand;
        if magnitude >= INFINITY.into() {
            self.flags |= OVERFLOW | INEXACT;
            return value.sign | if self.rounds_away(value.sign, 0b11) { INFINITY } else { INFINITY - 1 };
        }
        if inexact {
            let significand = self.round_to_units_of(value, unbounded_exponent).0;
            let tiny = Finite { exponent: unbounded_exponent, significand, ..value }.top() <= LEAST_NORMAL_EXPONENT;
            self.flags |= if tiny { INEXACT | UNDERFLOW } else { INEXACT };
        }
        value.sign | magnitude as u32
    }

    /// The magnitude as a whole number of `2^exponent`, and whether that is inexact.
    fn round_to_units_of(&self, value: Finite, exponent: i32) -> (u128, bool) {
        let quarters = value.in_units_of(exponent - 2);
        ((quarters >> 2) + u128::from(self.rounds_away(value.sign, quarters as u32 & 0b111)), quarters & 0b11 != 0)
    }

    /// Whether rounding increases the magnitude. `low_bits` are the last bit kept, the half bit and the sticky bit.
    fn rounds_away(&self, sign: u32, low_bits: u32) -> bool {
        let rest = low_bits & 0b11;
        match self.rounding {
            Rounding::NearestEven => rest == 0b11 || low_bits == 0b110,
            Rounding::NearestAway => rest >= 0b10,
            Rounding::TowardZero => false,
            Rounding::Down => rest != 0 && sign != 0,
            Rounding::Up => rest != 0 && sign == 0,
        }
    }
}
