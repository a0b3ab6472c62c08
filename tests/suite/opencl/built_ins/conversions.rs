//! Every conversion, against Berkeley SoftFloat where the result is a float, and against the host's rounding otherwise.

#![allow(unsafe_code)]

use softfloat_sys::*;

use super::{Case, FLOATS, HALF, INTEGERS, Kind, Operands, Scalar, check};
use crate::support::has_compiler;

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

fn to_integer(source: Scalar, bits: u64, target: Scalar, saturates: bool, rounding: &str) -> Option<u64> {
    let value = if source.is_float() {
        let float = source.float_value(bits);
        let whole = match rounding {
            "_rte" => float.round_ties_even(),
            "_rtp" => float.ceil(),
            "_rtn" => float.floor(),
            _ => float.trunc(),
        };
        let is_in_range = !float.is_nan() && (target.range().0..=target.range().1).contains(&(whole as i128));
        // The cast gives 0 for a NaN, as the standard asks of a saturating conversion.
        (saturates || is_in_range).then_some(whole as i128)?
    } else {
        source.integer_value(bits)
    };
    Some(if saturates { value.clamp(target.range().0, target.range().1) } else { value } as u64)
}

fn to_float(source: Scalar, bits: u64, target: Scalar, rounding: &str) -> u64 {
    let mode = match rounding {
        "_rtz" => softfloat_round_minMag,
        "_rtp" => softfloat_round_max,
        "_rtn" => softfloat_round_min,
        _ => softfloat_round_near_even,
    };
    let signed = || source.integer_value(bits) as i64;
    let double = || float64_t { v: source.float_value(bits).to_bits() };
    // SAFETY: these functions take plain values, and their state is the thread's own.
    unsafe {
        softfloat_roundingMode_write_helper(mode);
        match (source.kind, target.bits) {
            (Kind::Signed, 16) => i64_to_f16(signed()).v.into(),
            (Kind::Signed, 32) => i64_to_f32(signed()).v.into(),
            (Kind::Signed, _) => i64_to_f64(signed()).v,
            (Kind::Unsigned, 16) => ui64_to_f16(bits).v.into(),
            (Kind::Unsigned, 32) => ui64_to_f32(bits).v.into(),
            (Kind::Unsigned, _) => ui64_to_f64(bits).v,
            (_, 16) => f64_to_f16(double()).v.into(),
            (_, 32) => f64_to_f32(double()).v.into(),
            _ => double().v,
        }
    }
}

pub fn cases_for(source: Scalar) -> Vec<Case> {
    let mut cases = Vec::new();
    for rounding in ROUNDINGS {
        for target in INTEGERS {
            for (suffix, saturates) in [("", false), ("_sat", true)] {
                let call = format!("convert_{}#{suffix}{rounding}(x)", target.name);
                cases.push(Case::new(&call, target, move |it| to_integer(source, it.x, target, saturates, rounding)));
            }
        }
        for target in FLOATS {
            let call = format!("convert_{}#{rounding}(x)", target.name);
            cases.push(Case::new(&call, target, move |it| Some(to_float(source, it.x, target, rounding))));
        }
        if source.is_float() && source != HALF {
            let expected = Box::new(move |it: Operands| Some(to_float(source, it.x, HALF, rounding)));
            cases.push(Case { statement: format!("vstore_half#{rounding}(x, i, out)"), result: HALF, expected });
        }
    }
    if source.name == "ushort" {
        let load = "vload_half#(i, (global const half *)in)";
        cases.push(Case::new(load, super::FLOAT, |it| Some(to_float(HALF, it.x, super::FLOAT, ""))));
    }
    cases
}

#[test]
fn from_integers_in_every_mode() {
    if has_compiler() {
        for source in INTEGERS {
            check(source, &cases_for(source));
        }
    }
}

#[test]
fn from_floats_in_every_mode() {
    if has_compiler() {
        for source in FLOATS {
            check(source, &cases_for(source));
        }
    }
}
