//! The floating-point built-in functions, run in the emulator and held to the bounds of the OpenCL C specification.

mod format;
mod geometry;
mod half_type;
mod inputs;
mod overloads;
mod specification;

use format::Format;
use inputs::Arguments;
use specification::{Bound, Requirement, requirements};

use super::built_ins::rig::{BEYOND_RTL, Rig, Setup};
use crate::support::{has_compiler, seeds};

const QUICK_CASES: usize = 3000;
const MANY_CASES: usize = 250_000;
/// A case costs a whole warp when its operands are uniform, and a copy of the function when they are constants.
const UNIFORM_CASES: usize = 200;
const CONSTANT_CASES: usize = 8;

const OPTIMISED: Setup = Setup::in_lanes("-O2");
const UNOPTIMISED: Setup = Setup::in_lanes("-O0");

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
/// `head` sets `in` and `integers`, and starts a block for the case `i`.
fn source(format: Format, requirements: &[&Requirement], head: &str) -> String {
    let (name, bits) = (format.name(), ["ushort", "uint", "ulong"][format as usize]);
    let mut text = format!("typedef {bits} Bits;\n");
    for width in ["", "2", "3", "4", "8"] {
        text += &format!("typedef {name}{width} T{width};\n");
    }
    for (index, Requirement { expression, .. }) in requirements.iter().enumerate() {
        text += &format!(
            "kernel void k{index}(global void *operands, global void *ints, global void *out) {{\n{head}\n\
             T x = in[4 * i], y = in[4 * i + 1], z = in[4 * i + 2], w = in[4 * i + 3], t;\n\
             int n = integers[i], k;\n\
             ((global double *)out)[i] = {expression};\n}} }}\n"
        );
    }
    text
}

/// The cases of one type, and how they reach the kernels.
struct Trial {
    format: Format,
    setup: Setup,
    cases: Vec<Arguments>,
    /// The cases are written into the source, so that the optimiser works on them.
    are_constants: bool,
}

impl Trial {
    /// All the special cases, and `count` random ones.
    fn new(format: Format, setup: Setup, count: usize, seed: u64) -> Self {
        Self { format, setup, cases: inputs::cases(format, count, seed), are_constants: false }
    }

    fn cut_to(mut self, count: usize) -> Self {
        self.cases.truncate(count);
        self
    }

    fn operand_bits(&self) -> impl Iterator<Item = u64> {
        self.cases.iter().flat_map(|case| [case.x, case.y, case.z, case.w]).map(|value| self.format.bits(value))
    }

    fn head(&self) -> String {
        if !self.are_constants {
            return "global T *in = operands; global int *integers = ints; size_t i = ITEM; {".to_owned();
        }
        let operands: String = self.operand_bits().map(|bits| format!("{bits}ul,")).collect();
        let integers: String = self.cases.iter().map(|case| format!("{},", case.n)).collect();
        format!(
            "constant Bits bits[] = {{{operands}}}; constant int integers[] = {{{integers}}};\n\
             constant T *in = (constant T *)bits;\n#pragma unroll\nfor (int i = 0; i < {}; i++) {{",
            self.cases.len()
        )
    }

    /// Checks those of the requirements that concern the format, and returns the worst error of each.
    fn check<'a>(&self, requirements: impl IntoIterator<Item = &'a Requirement>) -> Vec<(&'a str, f64)> {
        let Self { format, setup, cases, are_constants } = self;
        let requirements: Vec<_> = requirements.into_iter().filter(|it| it.formats.contains(format)).collect();
        let operands: Vec<_> =
            self.operand_bits().flat_map(|bits| bits.to_le_bytes().into_iter().take(format.size())).collect();
        let integers: Vec<_> = cases.iter().flat_map(|case| case.n.to_le_bytes()).collect();
        let mut rig = Rig::new(&source(*format, &requirements, &self.head()), *setup);
        let items = if *are_constants { 1 } else { cases.len() };

        let (mut worst_errors, mut failures) = (Vec::new(), Vec::new());
        for (index, requirement) in requirements.into_iter().enumerate() {
            let expression = requirement.expression.as_str();
            let results = rig.run(&format!("k{index}"), items, &[&operands, &integers], 8 * cases.len());
            let results = results.unwrap_or_else(|why| panic!("{expression} with {setup:?}: {why}"));
            let (mut worst, mut wrong) = (0f64, Vec::new());
            for (&case, bytes) in cases.iter().zip(results.as_chunks().0) {
                if !(requirement.domain)(case) || self.leaves_open(requirement, case) {
                    continue;
                }
                let found = f64::from_le_bytes(*bytes);
                let (error, is_too_much) = requirement.judge(case, found);
                worst = worst.max(error);
                if is_too_much {
                    wrong.push((case, found));
                }
            }
            let in_domain = cases.iter().filter(|&&case| (requirement.domain)(case)).count();
            assert!(in_domain >= cases.len() / 500, "only {in_domain} cases are in the domain of {expression}");
            if let Some(&(case, found)) = wrong.first() {
                let (exact, times) = ((requirement.exact)(case), wrong.len());
                failures.push(format!("{expression} is {found:e}, not {exact:e}, for {case:?}, one of {times} misses"));
            }
            worst_errors.push((expression, worst));
        }
        assert!(failures.is_empty(), "with {setup:?}, and constants {are_constants}:\n{}", failures.join("\n"));
        worst_errors
    }

    /// Relaxed math frees the program's own code from infinities, NaNs and the signs of zeros.
    fn leaves_open(&self, requirement: &Requirement, case: Arguments) -> bool {
        let is_ordinary = |value: f64| value != 0.0 && value.abs() < self.format.largest();
        self.setup.options.contains("relaxed")
            && ![case.x, case.y, case.z, case.w, (requirement.exact)(case)].into_iter().all(is_ordinary)
    }
}

/// Each of the less usual ways to build and launch checks one requirement in `rarity`.
fn check_in_every_setup(format: Format, rarity: usize, seed: u64) {
    let (all, mut random) = (requirements(), fastrand::Rng::with_seed(seed));
    let trial = |setup| Trial::new(format, setup, QUICK_CASES, seed);
    trial(OPTIMISED).check(&all);
    for trial in [
        trial(UNOPTIMISED),
        trial(Setup::uniform("-O2")).cut_to(UNIFORM_CASES),
        trial(Setup::in_lanes("-O2 -cl-fast-relaxed-math")),
        Trial { are_constants: true, ..trial(OPTIMISED).cut_to(CONSTANT_CASES) },
    ] {
        trial.check(all.iter().filter(|_| random.usize(..rarity) == 0));
    }
}

fn check_sample(format: Format) {
    if has_compiler() {
        seeds(1).for_each(|seed| check_in_every_setup(format, 6, seed));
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
#[ignore = "it builds every function five times in each type"]
fn every_function_meets_its_bounds_in_every_setup() {
    if has_compiler() {
        for format in Format::ALL {
            seeds(1).for_each(|seed| check_in_every_setup(format, 1, 100 + seed));
        }
    }
}

#[test]
#[ignore = "it takes a minute, and prints the worst errors for the manual"]
fn worst_errors_on_many_arguments() {
    if !has_compiler() {
        return;
    }
    let all = requirements();
    for format in Format::ALL {
        for (expression, error) in Trial::new(format, OPTIMISED, MANY_CASES, 14).check(&all) {
            println!("{}\t{expression}\t{error:.3}", format.name());
        }
    }
    Trial::new(Format::Half, Setup::in_lanes(BEYOND_RTL), 1 << 16, 14).check(&all);
}
