//! Random values, many of them at the edges where hardware goes wrong.

use fastrand::Rng;
use ventus_isa::Field;

pub fn awkward_integer(random: &mut Rng) -> u32 {
    match random.u8(..8) {
        0 => random.i32(-3..35) as u32,
        1 => [0, 1, u32::MAX, 1 << 31, i32::MAX as u32, 0x80, 0x8000, 0xffff][random.usize(..8)],
        2 => random.u32(..) >> random.u32(..32),
        3 => (1u32 << random.u32(..32)).wrapping_add_signed(random.i32(-1..=1)),
        _ => random.u32(..),
    }
}

/// Infinities and NaNs are rare, since one in any lane spreads, and then meets `RtlFault::FusedNotFinite`.
pub fn awkward_float(random: &mut Rng) -> u32 {
    let fraction = match random.u8(..6) {
        0 => 0,
        1 => 0x7f_ffff >> random.u32(..23),
        2 => 0x7f_ffff << random.u32(..23) & 0x7f_ffff,
        _ => random.u32(..1 << 23),
    };
    let exponent = match random.u16(..400) {
        0 => 255,
        1 => random.u32(250..255),
        2..24 => random.u32(..3),
        24..64 => random.u32(149..160),
        _ => random.u32(120..135),
    };
    random.u32(..2) << 31 | exponent << 23 | fraction
}

/// A value that fits an immediate field.
pub fn immediate(field: Field, random: &mut Rng) -> u32 {
    let top = 1 << (field.value_bits() - 1);
    let value = if random.u8(..4) == 0 { [0, 1, u32::MAX, top, top - 1][random.usize(..5)] } else { random.u32(..) };
    field.extract(field.insert(value))
}
