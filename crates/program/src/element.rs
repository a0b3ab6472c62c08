//! The scalar types of arguments and buffers, and their values as text.

use std::fmt;
use std::str::FromStr;

use half::f16;
use ventus_base::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Element {
    pub kind: Kind,
    pub bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

impl Kind {
    /// The letter that starts a type's name, here and in NumPy.
    pub fn letter(self) -> char {
        match self {
            Self::Signed => 'i',
            Self::Unsigned => 'u',
            Self::Float => 'f',
        }
    }
}

impl Element {
    pub const U8: Self = Self { kind: Kind::Unsigned, bytes: 1 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bytes: 4 };
    pub const F16: Self = Self { kind: Kind::Float, bytes: 2 };
    pub const F32: Self = Self { kind: Kind::Float, bytes: 4 };

    pub const NAMES: &str = "i8, u8, i16, u16, i32, u32, i64, u64, f16, f32 and f64";

    pub fn new(kind: Kind, bytes: usize) -> Option<Self> {
        (matches!(bytes, 2 | 4 | 8) || bytes == 1 && kind != Kind::Float).then_some(Self { kind, bytes })
    }

    /// Data of this size that has no type is taken as words where it can be.
    pub fn for_untyped(bytes: u64) -> Self {
        if bytes.is_multiple_of(4) { Self::U32 } else { Self::U8 }
    }

    /// The value of up to eight little-endian bytes.
    pub fn bits_of(bytes: &[u8]) -> u64 {
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    /// Whether data of the type `given` may stand for data of this type. A sign changes no bits, and people are free
    /// with it. Kernels hold 16-bit floats in integers, singly or in pairs.
    pub fn takes(self, given: Self) -> bool {
        let is_float = |element: Self| element.kind == Kind::Float;
        match (self, given) {
            (_, Self::F16) if !is_float(self) => matches!(self.bytes, 2 | 4),
            (Self::F16, _) => given.bytes == 2,
            _ => self.bytes == given.bytes && is_float(self) == is_float(given),
        }
    }

    fn bits(self) -> u32 {
        8 * self.bytes as u32
    }

    /// The bits of the value that `text` spells. Hexadecimal may fill a signed type's top bit.
    pub fn parse(self, text: &str) -> Result<u64, Error> {
        let text = text.trim();
        let bits = match (self.kind, self.bytes) {
            (Kind::Float, 4) => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            (Kind::Float, _) => text.parse::<f64>().ok().map(|value| self.of_float(value)),
            _ => parse_integer(text).and_then(|value| {
                let raw = text.to_ascii_lowercase().starts_with("0x");
                self.of_integer(value)
                    .or_else(|| Self { kind: Kind::Unsigned, ..self }.of_integer(value).filter(|_| raw))
            }),
        };
        let overflows =
            |bits: &u64| self.float(*bits).is_some_and(f64::is_infinite) && text.contains(|c: char| c.is_ascii_digit());
        bits.filter(|bits| !overflows(bits))
            .ok_or_else(|| Error::new(format!("`{text}` is not a value of type {self}")))
    }

    pub fn of_integer(self, value: i128) -> Option<u64> {
        let range = match self.kind {
            Kind::Signed => -(1 << (self.bits() - 1))..1 << (self.bits() - 1),
            Kind::Unsigned => 0..1 << self.bits(),
            Kind::Float => return Some(self.of_float(value as f64)),
        };
        range.contains(&value).then_some(value as u64 & u64::MAX >> (64 - self.bits()))
    }

    pub fn of_float(self, value: f64) -> u64 {
        match self.bytes {
            2 => f16::from_f32(rounded_to_odd(value)).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn float(self, bits: u64) -> Option<f64> {
        (self.kind == Kind::Float).then(|| match self.bytes {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        })
    }

    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.bits())) as i64 >> (64 - self.bits())
    }

    /// How many floats lie between two.
    pub fn ulps_between(self, a: u64, b: u64) -> u64 {
        let sign = 1 << (self.bits() - 1);
        let rank = |bits: u64| if bits & sign == 0 { bits as i64 } else { -((bits ^ sign) as i64) };
        rank(a).abs_diff(rank(b))
    }

    pub fn show(self, bits: u64) -> String {
        let value = match (self.kind, self.bytes) {
            (Kind::Float, 2) => format!("{:?}", f16::from_bits(bits as u16)),
            (Kind::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("{:?}", f64::from_bits(bits)),
            (Kind::Signed, _) => self.signed(bits).to_string(),
            (Kind::Unsigned, _) => bits.to_string(),
        };
        format!("{value} ({bits:#0width$x})", width = 2 + 2 * self.bytes)
    }
}

/// Keeps what is cut off as the last bit, so that rounding once more gives what rounding only once would.
fn rounded_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || !near.is_finite() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let kinds = [Kind::Signed, Kind::Unsigned, Kind::Float];
        let mut all = kinds.into_iter().flat_map(|kind| [1, 2, 4, 8].map(|bytes| Self::new(kind, bytes))).flatten();
        all.find(|element| element.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Error::new(format!("`{text}` is not a type; the types are {}", Self::NAMES)))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.letter(), self.bits())
    }
}

/// Decimal, or hexadecimal after `0x`, with a sign and underscores if wanted.
pub fn parse_integer(text: &str) -> Option<i128> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.as_str()), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    magnitude.ok().map(|magnitude| sign * i128::from(magnitude))
}

/// Splits a list of numbers at its commas. A part such as the `024` of `1,024` shows that a comma was meant to group
/// digits, and is refused.
pub fn split_list(text: &str) -> Result<Vec<&str>, Error> {
    let parts: Vec<&str> = text.split(',').collect();
    let is_group =
        |part: &&str| part.len() == 3 && part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit());
    if parts[1..].iter().any(is_group) {
        let joined = parts.concat();
        return Err(Error::new(format!("commas separate the numbers of a list; for one number, write {joined}")));
    }
    Ok(parts)
}

pub fn parse_u32(text: &str) -> Result<u32, Error> {
    parse_integer(text)
        .and_then(|value| value.try_into().ok())
        .ok_or_else(|| Error::new(format!("`{text}` is not a whole number from 0 to {}", u32::MAX)))
}

/// A size in bytes or elements, which its user bounds.
pub fn parse_size(text: &str) -> Result<u64, Error> {
    parse_integer(text)
        .and_then(|value| value.try_into().ok())
        .filter(|&size| size > 0)
        .ok_or_else(|| Error::new(format!("`{text}` is not a size: it must be a whole number above 0")))
}
