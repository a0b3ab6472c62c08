//! What the OpenCL C specification asks of each floating-point built-in function.
//!
//! The values come from `pxfm`, whose functions of doubles are correctly rounded, and from `libm` and the host where a
//! result is exact. Only the special cases that OpenCL adds to C99 are written out here.

use std::f64::consts::PI;

use pxfm::*;

use super::format::Format;
use super::geometry;
use super::inputs::Arguments;

pub struct Requirement {
    /// OpenCL C in the variables of `Arguments`. `T` is the type, and `t` and `k` take results of it and of `int`.
    pub expression: String,
    pub formats: &'static [Format],
    pub bound: Bound,
    pub exact: Oracle,
    /// The result is undefined for other arguments.
    pub domain: fn(Arguments) -> bool,
}

type Oracle = fn(Arguments) -> f64;

#[derive(Clone, Copy)]
pub enum Bound {
    /// The exact result, rounded to the type.
    Rounded,
    /// An integer, or a value of another type.
    Equal,
    /// Ulps for half, float and double. A result for a zero, an infinity or a NaN must still be the rounded one.
    Ulps([f64; 3]),
    /// Ulps with no such exception.
    PlainUlps([f64; 3]),
    Absolute(Oracle),
}

use Bound::*;

impl Requirement {
    pub fn new(expression: &str, bound: Bound, exact: Oracle) -> Self {
        Self { expression: expression.to_owned(), formats: &Format::ALL, bound, exact, domain: |_| true }
    }

    pub fn only_for(self, formats: &'static [Format]) -> Self {
        Self { formats, ..self }
    }

    pub fn within(self, domain: fn(Arguments) -> bool) -> Self {
        Self { domain, ..self }
    }
}

pub fn requirements() -> Vec<Requirement> {
    let mut all = transcendental();
    all.extend(exact());
    all.extend(common());
    all.extend(geometry::requirements());
    all.extend(reduced_accuracy("half"));
    // OpenCL asks nothing of these, and the manual promises the same.
    all.extend(reduced_accuracy("native"));
    all
}

fn ulps(expression: &str, half: f64, others: f64, exact: Oracle) -> Requirement {
    Requirement::new(expression, Ulps([half, others, others]), exact)
}

pub fn rounded(expression: &str, exact: Oracle) -> Requirement {
    Requirement::new(expression, Rounded, exact)
}

fn equal(expression: &str, exact: Oracle) -> Requirement {
    Requirement::new(expression, Equal, exact)
}

fn transcendental() -> Vec<Requirement> {
    vec![
        ulps("acos(x)", 2.0, 4.0, |a| f_acos(a.x)),
        ulps("acosh(x)", 2.0, 4.0, |a| f_acosh(a.x)),
        ulps("acospi(x)", 2.0, 5.0, |a| f_acospi(a.x)),
        ulps("asin(x)", 2.0, 4.0, |a| f_asin(a.x)),
        ulps("asinh(x)", 2.0, 4.0, |a| f_asinh(a.x)),
        ulps("asinpi(x)", 2.0, 5.0, |a| f_asinpi(a.x)),
        ulps("atan(x)", 2.0, 5.0, |a| f_atan(a.x)),
        ulps("atan2(x, y)", 2.0, 6.0, |a| f_atan2(a.x, a.y)),
        ulps("atan2pi(x, y)", 2.0, 6.0, |a| f_atan2pi(a.x, a.y)),
        ulps("atanh(x)", 2.0, 5.0, |a| f_atanh(a.x)),
        ulps("atanpi(x)", 2.0, 5.0, |a| f_atanpi(a.x)),
        ulps("cbrt(x)", 2.0, 2.0, |a| f_cbrt(a.x)),
        ulps("cos(x)", 2.0, 4.0, |a| f_cos(a.x)),
        ulps("cosh(x)", 2.0, 4.0, |a| f_cosh(a.x)),
        ulps("cospi(x)", 2.0, 4.0, |a| f_cospi(a.x) + 0.0),
        ulps("erf(x)", 4.0, 16.0, |a| f_erf(a.x)),
        ulps("erfc(x)", 4.0, 16.0, |a| f_erfc(a.x)),
        ulps("exp(x)", 2.0, 3.0, |a| f_exp(a.x)),
        ulps("exp10(x)", 2.0, 3.0, |a| f_exp10(a.x)),
        ulps("exp2(x)", 2.0, 3.0, |a| f_exp2(a.x)),
        ulps("expm1(x)", 2.0, 3.0, |a| f_expm1(a.x)),
        ulps("hypot(x, y)", 2.0, 4.0, |a| f_hypot(a.x, a.y)),
        // OpenCL sets no bound for lgamma. Near its negative zeros only the absolute error is small.
        ulps("lgamma(x)", 4.0, 16.0, lgamma).within(|a| !has_lgamma_near_zero(a)),
        Requirement::new("lgamma_r(x, &k)", Absolute(|a| 32.0 * a.format.epsilon()), lgamma)
            .within(has_lgamma_near_zero),
        equal("(lgamma_r(x, &k), k)", sign_of_gamma).within(|a| a.x.is_finite()),
        ulps("log(x)", 2.0, 3.0, |a| f_log(a.x)),
        ulps("log10(x)", 2.0, 3.0, |a| f_log10(a.x)),
        ulps("log1p(x)", 2.0, 2.0, |a| f_log1p(a.x)),
        ulps("log2(x)", 2.0, 3.0, |a| f_log2(a.x)),
        ulps("pow(x, y)", 4.0, 16.0, |a| f_pow(a.x, a.y)),
        ulps("pown(x, n)", 4.0, 16.0, |a| f_pow(a.x, a.n.into())),
        ulps("powr(x, y)", 4.0, 16.0, powr),
        ulps("rootn(x, n)", 4.0, 16.0, rootn),
        ulps("rsqrt(x)", 1.0, 2.0, rsqrt),
        ulps("sin(x)", 2.0, 4.0, |a| f_sin(a.x)),
        ulps("sincos(x, &t)", 2.0, 4.0, |a| f_sin(a.x)),
        ulps("(sincos(x, &t), t)", 2.0, 4.0, |a| f_cos(a.x)),
        ulps("sinh(x)", 2.0, 4.0, |a| f_sinh(a.x)),
        ulps("sinpi(x)", 2.0, 4.0, sinpi),
        ulps("tan(x)", 2.5, 5.0, |a| f_tan(a.x)),
        ulps("tanh(x)", 2.0, 5.0, |a| f_tanh(a.x)),
        ulps("tanpi(x)", 2.0, 6.0, tanpi),
        ulps("tgamma(x)", 4.0, 16.0, |a| f_tgamma(a.x)),
    ]
}

/// `pxfm` gives a NaN for the very largest numbers.
fn lgamma(a: Arguments) -> f64 {
    if a.x.abs() > 1e299 { libm::lgamma(a.x) } else { f_lgamma(a.x) }
}

fn has_lgamma_near_zero(a: Arguments) -> bool {
    a.x < 0.0 && f_lgamma(a.x).abs() < 4.0
}

fn sign_of_gamma(a: Arguments) -> f64 {
    if a.x <= 0.0 && a.x.fract() == 0.0 { 0.0 } else { libm::lgamma_r(a.x).1.into() }
}

fn rsqrt(a: Arguments) -> f64 {
    if a.x > 0.0 { f_rsqrt(a.x) } else { 1.0 / a.x.sqrt() }
}

fn sinpi(a: Arguments) -> f64 {
    if a.x.fract() == 0.0 { 0f64.copysign(a.x) } else { f_sinpi(a.x) }
}

fn tanpi(a: Arguments) -> f64 {
    let is_even = a.x.floor() % 2.0 == 0.0;
    match a.x.fract().abs() {
        0.0 => 0f64.copysign(if is_even { a.x } else { -a.x }),
        0.5 if is_even => f64::INFINITY,
        0.5 => f64::NEG_INFINITY,
        _ => f_tanpi(a.x),
    }
}

fn powr(Arguments { x, y, .. }: Arguments) -> f64 {
    let is_indeterminate = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || is_indeterminate { f64::NAN } else { f_pow(x.abs(), y) }
}

fn rootn(Arguments { x, n, .. }: Arguments) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let exponent = 1.0 / f64::from(n);
    let mut root = f_pow(x.abs(), exponent);
    if root.is_normal() {
        // This makes up for the rounding of the exponent.
        let missing = (-exponent).mul_add(n.into(), 1.0) * exponent;
        root = root.mul_add(missing * x.abs().ln(), root);
    }
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn exact() -> Vec<Requirement> {
    vec![
        rounded("ceil(x)", |a| a.x.ceil()),
        rounded("copysign(x, y)", |a| a.x.copysign(a.y)),
        rounded("fabs(x)", |a| a.x.abs()),
        rounded("fdim(x, y)", |a| libm::fdim(a.x, a.y)),
        rounded("floor(x)", |a| a.x.floor()),
        rounded("fma(x, y, z)", fma),
        rounded("mad(x, y, z)", fma).only_for(&[Format::Float, Format::Double]),
        // The packed instruction rounds to a float first.
        Requirement::new("mad(x, y, z)", PlainUlps([0.501; 3]), fma).only_for(&[Format::Half]),
        // Of two zeros either may be chosen, so a zero is added to clear the sign.
        rounded("fmax(x, y) + 0", |a| libm::fmax(a.x, a.y) + 0.0),
        rounded("fmin(x, y) + 0", |a| libm::fmin(a.x, a.y) + 0.0),
        rounded("maxmag(x, y) + 0", |a| libm::fmax(by_magnitude(a.x, a.y)[1], by_magnitude(a.y, a.x)[1]) + 0.0),
        rounded("minmag(x, y) + 0", |a| libm::fmin(by_magnitude(a.x, a.y)[0], by_magnitude(a.y, a.x)[0]) + 0.0),
        rounded("fmod(x, y)", |a| libm::fmod(a.x, a.y)),
        rounded("fract(x, &t)", fract),
        rounded("(fract(x, &t), t)", |a| a.x.floor()),
        rounded("frexp(x, &k)", |a| libm::frexp(a.x).0),
        equal("(frexp(x, &k), k)", |a| libm::frexp(a.x).1.into()),
        equal("ilogb(x)", |a| if a.x.is_nan() { i32::MAX } else { libm::ilogb(a.x) }.into()),
        rounded("ldexp(x, n)", |a| libm::ldexp(a.x, a.n)),
        rounded("logb(x)", |a| if a.x != 0.0 && a.x.is_finite() { libm::ilogb(a.x).into() } else { a.x.abs().log2() }),
        rounded("modf(x, &t)", |a| libm::modf(a.x).0),
        rounded("(modf(x, &t), t)", |a| libm::modf(a.x).1),
        rounded("nan((Bits)n)", |_| f64::NAN),
        rounded("nextafter(x, y)", nextafter),
        rounded("remainder(x, y)", |a| libm::remainder(a.x, a.y)),
        rounded("remquo(x, y, &k)", |a| libm::remainder(a.x, a.y)),
        equal("(remquo(x, y, &k), k)", |a| (libm::remquo(a.x, a.y).1 % 128).into()),
        rounded("rint(x)", |a| a.x.round_ties_even()),
        rounded("round(x)", |a| a.x.round()),
        rounded("sqrt(x)", |a| a.x.sqrt()),
        rounded("trunc(x)", |a| a.x.trunc()),
    ]
}

/// A double holds a half's result well enough to be rounded again, but not a float's.
fn fma(Arguments { format, x, y, z, .. }: Arguments) -> f64 {
    if format == Format::Float { (x as f32).mul_add(y as f32, z as f32).into() } else { x.mul_add(y, z) }
}

/// The smaller comes first. The order stays if neither is smaller.
fn by_magnitude(x: f64, y: f64) -> [f64; 2] {
    if y.abs() < x.abs() { [y, x] } else { [x, y] }
}

fn fract(Arguments { format, x, .. }: Arguments) -> f64 {
    if x == 0.0 || x.is_infinite() {
        0f64.copysign(x)
    } else {
        (x - x.floor()).clamp(0.0, 1.0 - format.epsilon() / 2.0)
    }
}

fn nextafter(Arguments { format, x, y, .. }: Arguments) -> f64 {
    let next_double = libm::nextafter(x, y);
    if x == y || next_double.is_nan() {
        return next_double;
    }
    if x.is_infinite() {
        return format.largest().copysign(x);
    }
    let step = format.ulp(x.abs().min(next_double.abs()));
    (x + step.copysign(y - x)).copysign(next_double)
}

fn common() -> Vec<Requirement> {
    let are_finite = |a: Arguments| a.x.is_finite() && a.y.is_finite();
    let mix_tolerance = Absolute(|a| 2.0 * a.format.ulp(a.x.abs() + a.y.abs()));
    vec![
        rounded("clamp(x, y, z) + 0", |a| libm::fmin(libm::fmax(a.x, a.y), a.z) + 0.0).within(|a| a.y <= a.z),
        ulps("degrees(x)", 2.0, 2.0, |a| a.x.mul_add(180.0 / PI, a.x * -1.987_849_567_057_628_3e-15).copysign(a.x))
            .within(|a| !a.x.is_infinite()),
        ulps("radians(x)", 2.0, 2.0, |a| a.x.mul_add(PI / 180.0, a.x * 2.948_652_270_870_168_7e-19)),
        rounded("max(x, y)", |a| if a.x < a.y { a.y } else { a.x }).within(are_finite),
        rounded("min(x, y)", |a| if a.y < a.x { a.y } else { a.x }).within(are_finite),
        Requirement::new("mix(x, y, z)", mix_tolerance, |a| (a.y - a.x).mul_add(a.z, a.x))
            .within(|a| (0.0..=1.0).contains(&a.z) && (a.y - a.x).abs() < a.format.largest()),
        rounded("sign(x)", |a| if a.x.is_nan() { 0.0 } else { f64::from(a.x != 0.0).copysign(a.x) }),
        Requirement::new("smoothstep(x, y, z)", Absolute(|a| 4.0 * a.format.epsilon()), smoothstep)
            .within(|a| a.x < a.y && a.y - a.x < a.format.largest() && !a.z.is_nan()),
        rounded("step(x, y)", |a| if a.y < a.x { 0.0 } else { 1.0 }),
    ]
}

fn smoothstep(a: Arguments) -> f64 {
    let t = ((a.z - a.x) / (a.y - a.x)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// The functions of floats that may be 8192 ulps off, under one of their two prefixes.
pub fn reduced_accuracy(prefix: &str) -> Vec<Requirement> {
    let calls: [(&str, Oracle); 14] = [
        ("cos(x)", |a| f_cos(a.x)),
        ("divide(x, y)", |a| a.x / a.y),
        ("exp(x)", |a| f_exp(a.x)),
        ("exp10(x)", |a| f_exp10(a.x)),
        ("exp2(x)", |a| f_exp2(a.x)),
        ("log(x)", |a| f_log(a.x)),
        ("log10(x)", |a| f_log10(a.x)),
        ("log2(x)", |a| f_log2(a.x)),
        ("powr(x, y)", powr),
        ("recip(x)", |a| 1.0 / a.x),
        ("rsqrt(x)", rsqrt),
        ("sin(x)", |a| f_sin(a.x)),
        ("sqrt(x)", |a| a.x.sqrt()),
        ("tan(x)", |a| f_tan(a.x)),
    ];
    let requirement = |(call, exact)| ulps(&format!("{prefix}_{call}"), 0.0, 8192.0, exact).only_for(&[Format::Float]);
    calls.into_iter().map(requirement).collect()
}
