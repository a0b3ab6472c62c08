//! The relational functions, against the host's comparisons.

use super::{Case, Kind, Operands, Scalar, check};
use crate::support::has_compiler;

type Predicate = fn(f64, f64) -> bool;

const PREDICATES: [(&str, Predicate); 12] = [
    ("isequal(x, y)", |x, y| x == y),
    ("isnotequal(x, y)", |x, y| x != y),
    ("isgreater(x, y)", |x, y| x > y),
    ("isgreaterequal(x, y)", |x, y| x >= y),
    ("isless(x, y)", |x, y| x < y),
    ("islessequal(x, y)", |x, y| x <= y),
    ("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
    ("isordered(x, y)", |x, y| x.partial_cmp(&y).is_some()),
    ("isunordered(x, y)", |x, y| x.partial_cmp(&y).is_none()),
    ("isfinite(x)", |x, _| x.is_finite()),
    ("isinf(x)", |x, _| x.is_infinite()),
    ("isnan(x)", |x, _| x.is_nan()),
];

/// A scalar is true as 1, and an element of a vector as -1.
fn test_of(call: &str, ty: Scalar, holds: impl Fn(Operands) -> bool + 'static) -> Case {
    let truth = move |it: Operands| if it.are_in_vectors && holds(it) { u64::MAX } else { holds(it).into() };
    Case::new(call, Scalar::integer(ty.bits, Kind::Signed), move |it| Some(truth(it)))
}

fn choices_for(ty: Scalar) -> Vec<Case> {
    let mut cases = vec![Case::new("bitselect(x, y, z)", ty, |it| Some(it.x & !it.z | it.y & it.z))];
    for kind in [Kind::Signed, Kind::Unsigned] {
        let call = format!("select(x, y, as_{}#(z))", Scalar::integer(ty.bits, kind).name);
        cases.push(Case::new(&call, ty, move |it| {
            let takes_second = if it.are_in_vectors { it.z >> (ty.bits - 1) == 1 } else { it.z != 0 };
            Some(if takes_second { it.y } else { it.x })
        }));
    }
    cases
}

pub fn cases_for(ty: Scalar) -> Vec<Case> {
    let mut cases = choices_for(ty);
    if !ty.is_float() {
        return cases;
    }
    for (call, holds) in PREDICATES {
        cases.push(test_of(call, ty, move |it| holds(ty.float_value(it.x), ty.float_value(it.y))));
    }
    cases.push(test_of("signbit(x)", ty, move |it| it.x >> (ty.bits - 1) == 1));
    cases.push(test_of("isnormal(x)", ty, move |it| match ty.bits {
        16 => half::f16::from_bits(it.x as u16).is_normal(),
        32 => f32::from_bits(it.x as u32).is_normal(),
        _ => f64::from_bits(it.x).is_normal(),
    }));
    cases
}

#[test]
fn every_type_is_compared_classified_and_chosen() {
    if has_compiler() {
        for ty in Scalar::all() {
            check(ty, &cases_for(ty));
        }
    }
}
