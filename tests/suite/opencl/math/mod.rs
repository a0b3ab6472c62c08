//! The floating-point built-in functions, run in the emulator and held to the bounds of the OpenCL C specification.

mod format;
mod half_type;
mod inputs;
mod overloads;
mod specification;

use format::Format;
use inputs::Arguments;
use specification::{Bound, Requirement, requirements};
use ventus_compiler::toolchain::BuildFlags;

use super::{Built, at_level};
use crate::support::has_compiler;
use crate::support::sandbox::Sandbox;

const QUICK_CASES: usize = 3000;
const MANY_CASES: usize = 250_000;

impl Requirement {
    /// The error of a result, in ulps or as a share of an absolute tolerance, and whether that is too much.
    fn judge(&self, arguments: Arguments, found: f64) -> (f64, bool) {
        let (format, exact) = (arguments.format, (self.exact)(arguments));
        let must_be = |expected: f64| {
            let is_same = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
            (0.0, !is_same)
        };
        match self.bound {
            Bound::Equal => must_be(exact),
            Bound::Rounded => must_be(format.round(exact)),
            Bound::Absolute(tolerance) => {
                let share = (found - exact).abs() / tolerance(arguments);
                (share, share > 1.0 || share.is_nan())
            }
            _ if exact == 0.0 || !exact.is_finite() => must_be(exact),
            Bound::Ulps(_) if self.has_prescribed_result(arguments, exact) => must_be(format.round(exact)),
            Bound::Ulps(bounds) | Bound::PlainUlps(bounds) => {
                let error = format.ulps_between(found, exact);
                // For doubles the oracle's own value is rounded.
                let margin = if format == Format::Double { 0.5 } else { 0.0 };
                let has_wrong_sign = found.is_sign_negative() != exact.is_sign_negative();
                (error, error + margin > bounds[format as usize] || error.is_nan() || has_wrong_sign)
            }
        }
    }

    fn has_prescribed_result(&self, Arguments { x, y, n, .. }: Arguments, exact: f64) -> bool {
        let is_special = |value: f64| value == 0.0 || !value.is_finite();
        is_special(x)
            || (self.expression.contains(", y)") && is_special(y))
            || (self.expression.contains(", n)") && n == 0)
            || (x.abs() == 1.0 && exact.abs() == 1.0)
    }
}

/// A kernel for each requirement. It widens its result to a double, which holds every value of every type.
fn source(format: Format, requirements: &[&Requirement]) -> String {
    let (name, bits) = (format.name(), ["ushort", "uint", "ulong"][format as usize]);
    let mut text = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\ntypedef {bits} Bits;\n");
    for width in ["", "2", "3", "4", "8"] {
        text += &format!("typedef {name}{width} T{width};\n");
    }
    for (index, Requirement { expression, .. }) in requirements.iter().enumerate() {
        text += &format!(
            "kernel void k{index}(global const T *in, global const int *integers, global double *out) {{\n\
             size_t i = get_global_id(0);\n\
             T x = in[4 * i], y = in[4 * i + 1], z = in[4 * i + 2], w = in[4 * i + 3], t;\n\
             int n = integers[i], k;\n\
             out[i] = {expression};\n}}\n"
        );
    }
    text
}

/// Checks those of the requirements that concern the format, and returns the worst error of each.
fn check(requirements: &[Requirement], format: Format, flags: &BuildFlags, count: usize) -> Vec<(String, f64)> {
    let requirements: Vec<_> = requirements.iter().filter(|it| it.formats.contains(&format)).collect();
    let cases = inputs::cases(format, count);
    let sandbox = Sandbox::new();
    let values = cases.iter().flat_map(|case| [case.x, case.y, case.z, case.w]);
    sandbox.write("in.bin", values.flat_map(|value| format.bytes(value)).collect::<Vec<_>>());
    sandbox.write("integers.bin", cases.iter().flat_map(|case| case.n.to_le_bytes()).collect::<Vec<_>>());
    sandbox.write("math.cl", source(format, &requirements));
    let built = Built::new(&sandbox.path("math.cl"), flags).unwrap();
    let input = |name| format!("in:{}", sandbox.path(name).display());
    let buffers = [input("in.bin"), input("integers.bin"), format!("zero:{}", 8 * cases.len())];

    let (mut worst_errors, mut failures) = (Vec::new(), Vec::new());
    for (index, requirement) in requirements.iter().enumerate() {
        let expression = &requirement.expression;
        let outcome = built.run(&format!("k{index}"), [&[cases.len() as u32], &[64], &[]], &buffers);
        let results = outcome.unwrap_or_else(|why| panic!("{expression}: {why}")).buffer("arg2").unwrap();
        let (mut worst, mut judged, mut wrong) = (0f64, 0, Vec::new());
        for (&case, bytes) in cases.iter().zip(results.as_chunks().0) {
            if !(requirement.domain)(case) {
                continue;
            }
            let found = f64::from_le_bytes(*bytes);
            let (error, is_too_much) = requirement.judge(case, found);
            worst = worst.max(error);
            judged += 1;
            if is_too_much {
                wrong.push((case, found));
            }
        }
        assert!(judged >= 100, "only {judged} cases are in the domain of {expression}");
        if let Some(&(case, found)) = wrong.first() {
            let (exact, times) = ((requirement.exact)(case), wrong.len());
            failures.push(format!("{expression} is {found:e}, not {exact:e}, for {case:?}; it is wrong {times} times"));
        }
        worst_errors.push((expression.clone(), worst));
    }
    assert!(failures.is_empty(), "at -O{}:\n{}", flags.level, failures.join("\n"));
    worst_errors
}

fn check_sample(format: Format) {
    if has_compiler() {
        for level in ["0", "2"] {
            check(&requirements(), format, &at_level(level), QUICK_CASES);
        }
    }
}

#[test]
fn functions_of_halves_meet_their_bounds() {
    check_sample(Format::Half);
}

#[test]
fn functions_of_floats_meet_their_bounds() {
    check_sample(Format::Float);
}

#[test]
fn functions_of_doubles_meet_their_bounds() {
    check_sample(Format::Double);
}

#[test]
#[ignore = "it takes minutes, and prints the worst errors for the manual"]
fn worst_errors_on_many_arguments() {
    if !has_compiler() {
        return;
    }
    for format in Format::ALL {
        for (expression, error) in check(&requirements(), format, &at_level("2"), MANY_CASES) {
            println!("{}\t{expression}\t{error:.2}", format.name());
        }
    }
}
