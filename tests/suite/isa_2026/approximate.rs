//! The approximate functions, against the host's own mathematics library.

use ventus_isa::{Format, Meaning, Row};

use super::{BF16, F16, map_one};
use crate::support::awkward_word;

/// A name, the exact function, and Spike's way to it in f32.
type Definition = (&'static str, fn(f64) -> f64, fn(f32) -> f32);

const FUNCTIONS: [Definition; 10] = [
    ("vex2", f64::exp2, f32::exp2),
    ("vrcp", f64::recip, f32::recip),
    ("vsqrt", f64::sqrt, f32::sqrt),
    ("vrsqrt", |x| x.sqrt().recip(), |x| x.sqrt().recip()),
    ("vtanh", f64::tanh, f32::tanh),
    ("vgelu", gelu, |x| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh())),
    ("vsilu", |x| x / (1.0 + (-x).exp()), |x| x / (1.0 + (-x).exp())),
    ("vlg2", f64::log2, f32::log2),
    ("vsin", f64::sin, f32::sin),
    ("vcos", f64::cos, f32::cos),
];
const PACKED: usize = 7;

fn gelu(x: f64) -> f64 {
    let y = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3));
    // 1 + tanh y cancels below zero.
    0.5 * x * if (-300.0..0.0).contains(&y) { y.exp() / y.cosh() } else { 1.0 + y.tanh() }
}

/// Spike's result must pass for ours, or `diff` would raise a false alarm. A slightly wrong one must not.
fn assert_tolerance(name: &str, ours: f32, spikes: f32) {
    let Meaning::Approximate(format, function) = Row::named(name).unwrap().meaning else { panic!("{name}") };
    let are_same = ours == spikes || ours.is_nan() && spikes.is_nan();
    assert!(are_same || function.tolerates(format, ours, spikes), "{name}: {ours:e}, and in Spike {spikes:e}");
    let wrong = ours * if format == Format::F32 { 1.0001 } else { 1.02 };
    assert!(ours.abs() < 0.1 || !function.tolerates(format, ours, wrong), "{name}: {ours:e}");
}

#[test]
fn f32_results_are_within_one_step_of_the_exact_value() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut inputs: Vec<_> = (0..8192).map(|_| awkward_word(&mut random)).collect();
    inputs.extend((0..8192).map(|_| (40.0 * random.f32() - 20.0).to_bits()));
    for (name, exact, in_spike) in FUNCTIONS {
        let name = format!("{name}.approx.f32");
        for (x, result) in inputs.iter().map(|&bits| f32::from_bits(bits)).zip(map_one(&name, &inputs)) {
            let expected = exact(x.into()) as f32;
            let is_right =
                if expected.is_nan() { result == 0x7fc0_0000 } else { result.abs_diff(expected.to_bits()) <= 1 };
            assert!(is_right, "{name} of {x:e} is {result:#010x}, not {expected:e}");
            assert_tolerance(&name, f32::from_bits(result), in_spike(x));
        }
    }
}

#[test]
fn packed_results_are_within_one_step_on_every_input() {
    let inputs: Vec<_> = (0..1 << 15).map(|bits: u32| bits | !bits << 16).collect();
    for (half, (name, exact, in_spike)) in
        [F16, BF16].into_iter().flat_map(|half| FUNCTIONS[..PACKED].iter().map(move |it| (half, it)))
    {
        let name = format!("{name}.approx.{}x2", half.name);
        for (input, result) in inputs.iter().zip(map_one(&name, &inputs)) {
            for shift in [0, 16] {
                let (x, bits) = ((half.value)(input >> shift), result >> shift & 0xffff);
                let (expected, ours) = (exact(x.into()) as f32, (half.value)(bits));
                let is_right =
                    if expected.is_nan() { ours.is_nan() } else { bits.abs_diff((half.bits)(expected)) <= 1 };
                assert!(is_right, "{name} of {x:e} is {ours:e}, not {expected:e}");
                assert_tolerance(&name, ours, (half.value)((half.bits)(in_spike(x))));
            }
        }
    }
}
