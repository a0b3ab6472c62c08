//! What the OpenCL C specification asks of the geometric functions.

use pxfm::f_hypot;

use super::format::Format;
use super::inputs::Arguments;
use super::specification::Bound::{Absolute, PlainUlps};
use super::specification::{Requirement, rounded};

pub fn requirements() -> Vec<Requirement> {
    let vector = |expression, bounds, exact| Requirement::new(expression, PlainUlps(bounds), exact);
    // The bound is (2 n - 1) epsilon max^2 for a dot product of n elements, and that of n = 2 for a cross product.
    let product = |expression, tolerance, exact| {
        Requirement::new(expression, Absolute(tolerance), exact)
            .within(|a| 4.0 * largest_square(a) < a.format.largest())
    };
    let fast = |expression, exact| {
        let has_normal_squares = |a: Arguments| [a.x, a.y, a.z, a.w].iter().all(|x| (1e-9..1e9).contains(&x.abs()));
        vector(expression, [8192.0; 3], exact).only_for(&[Format::Float]).within(has_normal_squares)
    };
    vec![
        rounded("dot(x, y)", |a| a.x * a.y),
        product("dot((T2)(x, y), (T2)(z, w))", |a| product_tolerance(a, 3.0), |a| dot([a.x, a.y], [a.z, a.w])),
        product(
            "dot((T3)(x, y, z), (T3)(w, x, y))",
            |a| product_tolerance(a, 5.0),
            |a| dot([a.x, a.y, a.z], [a.w, a.x, a.y]),
        ),
        product(
            "dot((T4)(x, y, z, w), (T4)(y, z, w, x))",
            |a| product_tolerance(a, 7.0),
            |a| dot([a.x, a.y, a.z, a.w], [a.y, a.z, a.w, a.x]),
        ),
        product(
            "cross((T3)(x, y, z), (T3)(w, x, y)).x",
            |a| product_tolerance(a, 3.0),
            |a| dot([a.y, -a.z], [a.y, a.x]),
        ),
        product(
            "cross((T3)(x, y, z), (T3)(w, x, y)).y",
            |a| product_tolerance(a, 3.0),
            |a| dot([a.z, -a.x], [a.w, a.y]),
        ),
        product(
            "cross((T4)(x, y, z, w), (T4)(w, x, y, z)).z",
            |a| product_tolerance(a, 3.0),
            |a| dot([a.x, -a.y], [a.x, a.w]),
        ),
        rounded("cross((T4)(x, y, z, w), (T4)(w, x, y, z)).w", |_| 0.0),
        rounded("cross((T3)(x, y, z), (T3)(x, y, z)).x", |_| 0.0).within(|a| largest_square(a) < a.format.largest()),
        rounded("length(x)", |a| a.x.abs()),
        vector("length((T2)(x, y))", [1.25, 3.75, 7.5], |a| length(&[a.x, a.y])),
        vector("length((T3)(x, y, z))", [1.75, 4.25, 8.5], |a| length(&[a.x, a.y, a.z])),
        vector("length((T4)(x, y, z, w))", [2.25, 4.75, 9.5], |a| length(&[a.x, a.y, a.z, a.w])),
        rounded("distance(x, y)", |a| (a.x - a.y).abs()),
        vector("distance((T2)(x, y), (T2)(z, w))", [4.0, 6.5, 9.5], |a| length(&[a.x - a.z, a.y - a.w])),
        vector("distance((T3)(x, y, z), (T3)(w, x, y))", [6.0, 8.5, 11.5], |a| {
            length(&[a.x - a.w, a.y - a.x, a.z - a.y])
        }),
        vector("distance((T4)(x, y, z, w), (T4)(y, z, w, x))", [8.0, 10.5, 13.5], |a| {
            length(&[a.x - a.y, a.y - a.z, a.z - a.w, a.w - a.x])
        }),
        rounded("normalize(x)", |a| first_normalised(&[a.x])),
        vector("normalize((T2)(x, y)).x", [3.0, 4.0, 6.5], |a| first_normalised(&[a.x, a.y])),
        vector("normalize((T3)(x, y, z)).y", [4.0, 5.0, 7.5], |a| first_normalised(&[a.y, a.x, a.z])),
        vector("normalize((T4)(x, y, z, w)).w", [5.0, 6.0, 8.5], |a| first_normalised(&[a.w, a.x, a.y, a.z])),
        fast("fast_length((T3)(x, y, z))", |a| length(&[a.x, a.y, a.z])),
        fast("fast_distance((T2)(x, y), (T2)(z, w))", |a| length(&[a.x - a.z, a.y - a.w])),
        fast("fast_normalize((T4)(x, y, z, w)).x", |a| first_normalised(&[a.x, a.y, a.z, a.w])),
    ]
}

/// It is infinite if an argument is a NaN.
fn largest_square(a: Arguments) -> f64 {
    [a.x, a.y, a.z, a.w].iter().map(|x| if x.is_nan() { f64::INFINITY } else { x * x }).fold(0.0, f64::max)
}

/// Each operation may also underflow, which the specification's bound overlooks.
fn product_tolerance(a: Arguments, operations: f64) -> f64 {
    operations * (a.format.epsilon() * largest_square(a) + a.format.ulp(0.0))
}

/// As if with twice the bits of a double: the error of each product and each sum is found exactly, and added at the end.
fn dot<const N: usize>(p: [f64; N], q: [f64; N]) -> f64 {
    let (mut sum, mut errors) = (0.0, 0.0);
    for (x, y) in p.into_iter().zip(q) {
        let (before, product) = (sum, x * y);
        sum += product;
        let taken = sum - before;
        errors += x.mul_add(y, -product) + (before - (sum - taken)) + (product - taken);
    }
    sum + errors
}

fn length(vector: &[f64]) -> f64 {
    if vector.iter().any(|x| x.is_nan()) { f64::NAN } else { vector.iter().fold(0.0, |sum, &x| f_hypot(sum, x)) }
}

fn first_normalised(vector: &[f64]) -> f64 {
    let norm = length(vector);
    let again = |change: fn(f64) -> f64| first_normalised(&vector.iter().copied().map(change).collect::<Vec<_>>());
    if norm == 0.0 {
        vector[0]
    } else if norm.is_infinite() && vector.iter().any(|x| x.is_infinite()) {
        again(|x| f64::from(x.is_infinite()).copysign(x))
    } else if norm.is_infinite() {
        again(|x| x / 4.0)
    } else if norm < 1e-300 {
        again(|x| libm::ldexp(x, 100))
    } else {
        vector[0] / norm
    }
}
