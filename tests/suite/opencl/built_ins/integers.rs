//! The integer functions, against their definitions in 128-bit arithmetic.

use super::{Case, INTEGERS, Kind, Operands, Scalar, check};
use crate::support::has_compiler;

/// `meaning` works on the values of `x`, `y` and `z`, and its result is cut to the type's bits.
fn case(expression: &str, ty: Scalar, result: Scalar, meaning: impl Fn([i128; 3]) -> Option<i128> + 'static) -> Case {
    Case::new(expression, result, move |Operands { x, y, z, .. }| {
        meaning([x, y, z].map(|bits| ty.integer_value(bits))).map(|value| value as u64)
    })
}

pub fn cases_for(ty: Scalar) -> Vec<Case> {
    let (bits, unsigned) = (ty.bits, Scalar::integer(ty.bits, Kind::Unsigned));
    let saturated = move |value: i128| Some(value.clamp(ty.range().0, ty.range().1));
    let pattern = move |value: i128| value & i128::from(ty.mask());
    // A product of two ulongs may wrap, but its bits are still right.
    let high_half = move |x: i128, y: i128| x.wrapping_mul(y) >> bits;
    let mut cases = vec![
        case("abs(x)", ty, unsigned, |[x, ..]| Some(x.abs())),
        case("abs_diff(x, y)", ty, unsigned, |[x, y, _]| Some((x - y).abs())),
        case("add_sat(x, y)", ty, ty, move |[x, y, _]| saturated(x + y)),
        case("sub_sat(x, y)", ty, ty, move |[x, y, _]| saturated(x - y)),
        case("hadd(x, y)", ty, ty, |[x, y, _]| Some((x + y) >> 1)),
        case("rhadd(x, y)", ty, ty, |[x, y, _]| Some((x + y + 1) >> 1)),
        case("min(x, y)", ty, ty, |[x, y, _]| Some(x.min(y))),
        case("max(x, y)", ty, ty, |[x, y, _]| Some(x.max(y))),
        case(&format!("max(x, ({})5)", ty.name), ty, ty, |[x, ..]| Some(x.max(5))),
        case("clamp(x, y, z)", ty, ty, |[x, y, z]| (y <= z).then(|| x.clamp(y, z))),
        case(&format!("clamp(x, ({0})3, ({0})99)", ty.name), ty, ty, |[x, ..]| Some(x.clamp(3, 99))),
        case("clz(x)", ty, ty, move |[x, ..]| Some((pattern(x).leading_zeros() - (128 - bits)).into())),
        case("ctz(x)", ty, ty, move |[x, ..]| Some(x.trailing_zeros().min(bits).into())),
        case("popcount(x)", ty, ty, move |[x, ..]| Some(pattern(x).count_ones().into())),
        case("rotate(x, y)", ty, ty, move |[x, y, _]| {
            let by = y.rem_euclid(bits.into());
            Some(pattern(x) << by | pattern(x) >> (i128::from(bits) - by))
        }),
        case("mul_hi(x, y)", ty, ty, move |[x, y, _]| Some(high_half(x, y))),
        case("mad_hi(x, y, z)", ty, ty, move |[x, y, z]| Some(high_half(x, y) + z)),
        case("mad_sat(x, y, z)", ty, ty, move |[x, y, z]| saturated(x.saturating_mul(y).saturating_add(z))),
    ];
    if bits < 64 {
        let (call, wider) = (format!("upsample(x, as_{}#(y))", unsigned.name), Scalar::integer(2 * bits, ty.kind));
        cases.push(case(&call, ty, wider, move |[x, y, _]| Some(x << bits | pattern(y))));
    }
    if bits == 32 {
        cases.push(case("mul24(x >> 8, y >> 8)", ty, ty, |[x, y, _]| Some((x >> 8) * (y >> 8))));
        cases.push(case("mad24(x >> 8, y >> 8, z)", ty, ty, |[x, y, z]| Some((x >> 8) * (y >> 8) + z)));
        // The manual promises the ordinary product of larger factors too.
        cases.push(case("mad24(x, y, mul24(y, z))", ty, ty, |[x, y, z]| Some(x * y + y * z)));
    }
    cases
}

#[test]
fn every_function_is_exact_in_every_type() {
    if has_compiler() {
        for ty in INTEGERS {
            check(ty, &cases_for(ty));
        }
    }
}
