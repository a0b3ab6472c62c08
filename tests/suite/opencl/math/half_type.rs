//! `half` as a type: its operators, casts, arguments and printing, in software and with the instructions of 2026.

use super::format::Format;
use super::inputs::Arguments;
use super::specification::{Bound, Requirement, reduced_accuracy, requirements};
use super::{BEYOND_RTL, OPTIMISED, QUICK_CASES, Setup, Trial, UNIFORM_CASES, UNOPTIMISED};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, has_compiler};

const PRAGMA: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

fn half(x: f64) -> f64 {
    Format::Half.round(x)
}

/// The host works in doubles, which hold a sum or a product of halves exactly, and rounds after each step.
fn operators() -> Vec<Requirement> {
    let equal = |expression, exact| Requirement::new(expression, Bound::Equal, exact);
    vec![
        equal("x", |a| a.x),
        equal("-x", |a| -a.x),
        equal("x + y", |a| half(a.x + a.y)),
        equal("x - y", |a| half(a.x - a.y)),
        equal("x * y", |a| half(a.x * a.y)),
        equal("x / y", |a| half(a.x / a.y)),
        equal("x * y + z", |a| half(half(a.x * a.y) + a.z)),
        equal("(x + y) * (z - w) / x", |a| half(half(half(a.x + a.y) * half(a.z - a.w)) / a.x)),
        equal("x * (T)0.1f + 3", |a| half(half(a.x * half(0.1)) + 3.0)),
        equal("x * 0.1f", |a| (a.x as f32 * 0.1).into()),
        equal("({ x = 1.5h, y = 0x1.004p0h, z = -1.5h; x * y + z; })", |_| half(1.5 * 1025.0 / 1024.0) - 1.5),
        equal("(x *= y, x -= z, x /= 3, x += 0.1f)", |a| {
            half((half(half(half(a.x * a.y) - a.z) / 3.0) as f32 + 0.1).into())
        }),
        equal("({ T2 a = (T2)(x, y), b = (T2)(z, w); (a < b ? a / b : -a)[n & 1]; })", |a| {
            let (a, b) = if a.n & 1 == 1 { (a.y, a.w) } else { (a.x, a.z) };
            if a < b { half(a / b) } else { -a }
        }),
        equal("++x", |a| half(a.x + 1.0)),
        equal("({ for (k = 0; k < (n & 3); k++) x = x * y - z; x; })", |a| {
            (0..a.n & 3).fold(a.x, |x, _| half(half(x * a.y) - a.z))
        }),
        equal("fma(x, y, z)", |a| half(a.x.mul_add(a.y, a.z))),
        equal("(x < y) + 2 * (x >= y) + 4 * (x == y) + 8 * (x != y) + 16 * !x", |a| {
            let holds = [a.x < a.y, a.x >= a.y, a.x == a.y, a.x != a.y, a.x == 0.0];
            holds.iter().zip([1.0, 2.0, 4.0, 8.0, 16.0]).map(|(&holds, weight)| f64::from(holds) * weight).sum()
        }),
        equal("isnormal(x) + 2 * isinf(x) + 4 * isnan(x)", |a| {
            let x = half::f16::from_f64(a.x);
            f64::from(x.is_normal()) + 2.0 * f64::from(x.is_infinite()) + 4.0 * f64::from(x.is_nan())
        }),
        equal("(int)x", |a| (a.x as i32).into()).within(|a| a.x.is_finite()),
        equal("(ulong)x", |a| a.x as u64 as f64).within(|a| a.x.is_finite() && a.x > -1.0),
        equal("(T)n", |a| half(a.n.into())),
        equal("(T)(uint)n", |a| half((a.n as u32).into())),
        equal("(T)((long)n * 3)", |a| half(3.0 * f64::from(a.n))),
        equal("(T)(char)n", |a| (a.n as i8).into()),
        equal("({ T2 v = (T2)(x, y) * (T2)(z, w) - (T2)(y, x); n & 1 ? v.y : v.x; })", |a| {
            if a.n & 1 == 1 { half(half(a.y * a.w) - a.x) } else { half(half(a.x * a.z) - a.y) }
        }),
        equal("({ T3 v = (T3)(x, y, z) - (T3)(w, w, x); v[(uint)n % 3]; })", |a| {
            half([a.x - a.w, a.y - a.w, a.z - a.x][a.n as u32 as usize % 3])
        }),
        equal("({ T4 v = ((global const T4 *)in)[i]; fma(v, v.yzwx, v.zwxy)[n & 3]; })", |a| {
            let element = |offset: usize| [a.x, a.y, a.z, a.w][((a.n & 3) as usize + offset) % 4];
            half(element(0).mul_add(element(1), element(2)))
        }),
    ]
}

#[test]
fn operators_round_at_each_step() {
    if !has_compiler() {
        return;
    }
    let narrowing = [Requirement::new("(half)x", Bound::Equal, |a| half(a.x))];
    let (operators, beyond_rtl) = (operators(), Setup::in_lanes(BEYOND_RTL));
    // From this count on, the cases include every half.
    for (setup, count) in [(OPTIMISED, 1 << 16), (beyond_rtl, 1 << 16)] {
        Trial::new(Format::Half, setup, count, 0).check(&operators);
        Trial::new(Format::Float, setup, 1 << 15, 0).check(&narrowing);
        Trial::new(Format::Double, setup, 1 << 15, 0).check(&narrowing);
    }
    let trial = |setup| Trial::new(Format::Half, setup, QUICK_CASES, 1);
    trial(UNOPTIMISED).check(&operators);
    trial(Setup::in_lanes("-O0 --beyond-rtl")).check(&operators);
    trial(Setup::uniform("-O2")).cut_to(UNIFORM_CASES).check(&operators);
    trial(Setup::uniform(BEYOND_RTL)).cut_to(UNIFORM_CASES).check(&operators);
}

#[test]
fn functions_meet_their_bounds_beyond_the_rtl() {
    if !has_compiler() {
        return;
    }
    let trial = |format| Trial::new(format, Setup::in_lanes(BEYOND_RTL), QUICK_CASES, 2);
    trial(Format::Half).check(&requirements());
    let is_moderate = |a: Arguments| (0.01..20.0).contains(&a.x) && (0.01..10.0).contains(&a.y.abs());
    let approximate: Vec<_> = reduced_accuracy("native").into_iter().map(|it| it.within(is_moderate)).collect();
    trial(Format::Float).check(&approximate);
}

#[test]
fn the_instructions_of_2026_are_used_only_beyond_the_rtl() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let kernel = "kernel void k(global half8 *v, global half *h) {\n size_t i = get_global_id(0);\n\
                  v[i] = mad(v[i], v[i + 64], v[i] + v[i + 128]);\n\
                  vstore_half(sub_group_reduce_add(native_exp2(vload_half(i, h))), i, h);\n}\n";
    sandbox.write("k.cl", format!("{PRAGMA}{kernel}"));
    let counts = |flags: &str| {
        let listing = sandbox.succeeds(&format!("inspect k.cl --disassemble {flags}")).stdout;
        let code: Vec<_> = listing.lines().filter(|line| line.starts_with("  8")).collect();
        let names = ["vfma.f16x2", "vadd.f16x2", "vcvt.fp32.fp16", "vcvt.fp16.fp32", "vex2.approx.f32", "shuffle."];
        names.map(|name| code.iter().filter(|line| line.contains(name)).count())
    };
    assert_eq!(counts("--machine ventus-2026 --beyond-rtl"), [4, 4, 1, 1, 1, 6]);
    for flags in ["", "--machine ventus-2026", "--machine ventus-2025 --beyond-rtl"] {
        assert_eq!(counts(flags), [0; 6], "{flags}");
    }
}

#[test]
fn halves_are_arguments_and_are_printed() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let kernel = "typedef struct { char tag; half value; } Tagged;\n\
                  __attribute__((noinline)) half3 scaled(half3 v, Tagged by) { return v * by.value; }\n\
                  kernel void k(half a, half3 v, local half *shared) {\n\
                  shared[get_local_id(0)] = a + get_local_id(0);\n barrier(CLK_LOCAL_MEM_FENCE);\n\
                  if (get_local_id(0) == 0)\n\
                  printf(\"%f %v3hg %g\\n\", shared[1], scaled(v, (Tagged){1, a}), HALF_MAX);\n}\n";
    sandbox.write("k.cl", format!("{PRAGMA}{kernel}"));
    for mode in MODES {
        for flags in ["-O0", "-O2", "--machine ventus-2026 --beyond-rtl"] {
            let arguments = "--global 2 --arg f16:0.1 --arg f16:1,-3,1000 --arg local:4";
            let ran = sandbox.succeeds(&format!("run k.cl {flags} --mode {mode} {arguments}"));
            // NumPy's float16 gives these values.
            assert_has(&ran.stdout, &["1.099609 0.0999756,-0.299805,100 65504\n"]);
        }
    }
}
