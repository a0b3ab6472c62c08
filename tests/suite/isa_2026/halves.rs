//! Conversions and packed arithmetic, against the `half` crate.

use super::{BF16, F16, map, map_one};

const ALL: std::ops::Range<u32> = 0..1 << 16;

#[test]
fn every_half_widens_exactly_whatever_the_upper_half_holds() {
    let inputs: Vec<_> = ALL.map(|bits| bits | bits.wrapping_mul(0x9e37) << 16).collect();
    for (bits, result) in ALL.zip(map_one("vcvt.fp32.fp16", &inputs)) {
        let value = (F16.value)(bits);
        assert_eq!(result, if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }, "{bits:#06x}");
    }
    for (bits, result) in ALL.zip(map_one("vcvt.fp32.bf16", &inputs)) {
        // A NaN keeps its payload.
        let value = (BF16.value)(bits);
        assert_eq!(result, if value.is_nan() { bits << 16 } else { value.to_bits() }, "{bits:#06x}");
    }
}

#[test]
fn every_half_and_both_sides_of_every_tie_narrow_to_the_nearest_even() {
    for (name, half, beyond_largest) in [("vcvt.fp16.fp32", F16, 65536.0), ("vcvt.bf16.fp32", BF16, 2f64.powi(128))] {
        let around = |bits: u32| {
            let (value, next) = (f64::from((half.value)(bits)), f64::from((half.value)(bits + 1)));
            let tie = ((value + next.clamp(-beyond_largest, beyond_largest)) / 2.0) as f32;
            [(value as f32).to_bits(), tie.to_bits().wrapping_sub(1), tie.to_bits(), tie.to_bits().wrapping_add(1)]
        };
        let mut random = fastrand::Rng::with_seed(1);
        let inputs: Vec<_> = ALL.flat_map(around).chain(ALL.map(|_| random.u32(..))).collect();
        for (input, result) in inputs.iter().map(|&bits| f32::from_bits(bits)).zip(map_one(name, &inputs)) {
            let is_right = if input.is_nan() {
                result >> 16 == 0 && (half.value)(result).is_nan()
            } else {
                result == (half.bits)(input)
            };
            assert!(is_right, "{name} of {:#010x} is {result:#x}", input.to_bits());
        }
    }
}

#[test]
fn a_narrowed_nan_is_spikes_unless_spike_loses_it() {
    let nans = [0x7fc0_0000, 0xffc1_2345, 0x7f81_8000, 0x7f80_0001, 0xff80_8000, 0x7fff_ffff, 0xffff_8000];
    assert_eq!(map_one("vcvt.fp16.fp32", &nans), [0x7e00; 7]);
    assert_eq!(map_one("vcvt.bf16.fp32", &nans), [0x7fc0, 0xffc1, 0x7f82, 0x7fc0, 0x7fc0, 0x7fc0, 0x7fc0]);
}

#[test]
fn packed_arithmetic_computes_each_half_as_an_f32() {
    let mut random = fastrand::Rng::with_seed(2);
    for half in [F16, BF16] {
        let mut element = || match random.u8(..4) {
            0 => random.u32(ALL),
            1 => (half.bits)([0.0, -0.0, 1.0, f32::INFINITY, f32::NAN, 6e-8, 65504.0][random.usize(..7)]),
            _ => (half.bits)(8.0 * random.f32() - 4.0),
        };
        let operands: Vec<_> = (0..16384).map(|_| [(); 3].map(|()| element() | element() << 16)).collect();
        for name in ["vadd", "vmul", "vfma"] {
            let expected = |words: [u32; 3], shift: u32| {
                let [a, b, c] = words.map(|word| (half.value)(word >> shift));
                let result = match name {
                    "vadd" => a + b,
                    "vmul" => a * b,
                    _ => a * b + c,
                };
                (half.bits)(if result.is_nan() { f32::from_bits(0x7fc0_0000) } else { result }) << shift
            };
            for (&words, result) in operands.iter().zip(map(&format!("{name}.{}x2 v3, v1, v2", half.name), &operands)) {
                assert_eq!(result, expected(words, 0) | expected(words, 16), "{name} {} of {words:x?}", half.name);
            }
        }
    }
}

#[test]
fn they_ignore_frm_and_raise_no_flags() {
    // 1 + 2^-11 is a tie, as an f32 and as a sum of halves.
    for code in ["vcvt.fp16.fp32 v3, v1", "vadd.f16x2 v3, v2, v3"] {
        let code = format!("csrrwi x0, frm, 3; {code}; csrr x1, fflags; vadd.vx v3, v3, x1");
        assert_eq!(map(&code, &[[0x3f80_1000, 0x3c00, 0x1000]]), [0x3c00], "{code}");
    }
}
