//! What the compiler expands or does in software, against the host's own arithmetic on awkward operands.

use fastrand::Rng;

use super::{Built, at_level};
use crate::support::sandbox::Sandbox;
use crate::support::{awkward_word, has_compiler};

const CASES: usize = 4096;

/// An expression in the `ulong`s a, b and c, or in the doubles x, y and z or the floats p and q with the same bits.
type Case = (&'static str, fn(Operands) -> u64);

#[derive(Clone, Copy, Debug)]
struct Operands {
    a: u64,
    b: u64,
    x: f64,
    y: f64,
    z: f64,
    p: f32,
    q: f32,
}

fn double(value: f64) -> u64 {
    if value.is_nan() { 1 } else { value.to_bits() }
}

fn float(value: f32) -> u64 {
    if value.is_nan() { 1 } else { value.to_bits().into() }
}

fn awkward_long(random: &mut Rng) -> u64 {
    let fraction =
        [0, u64::MAX >> random.u32(12..64), 1 << random.u32(..52), random.u64(..) << random.u32(..52), random.u64(..)];
    let exponent = [
        random.u64(..3),
        random.u64(2044..2048),
        random.u64(1015..1090),
        random.u64(1021..1026),
        random.u64(860..1160),
    ];
    match random.u8(..8) {
        0 => random.u64(..) >> random.u32(..64),
        1 => (random.i64(..) >> random.u32(..64)) as u64,
        2 => u64::from(awkward_word(random)) << 32 | u64::from(awkward_word(random)),
        _ => random.u64(..2) << 63 | exponent[random.usize(..5)] << 52 | fraction[random.usize(..5)] & u64::MAX >> 12,
    }
}

/// Each case runs with operands in lanes, and again with one work-item to a group, so in scalar registers.
fn check(cases: &[Case]) {
    if !has_compiler() {
        return;
    }
    let mut random = Rng::with_seed(5);
    let mut triple = || {
        let [a, b, c] = [(); 3].map(|()| awkward_long(&mut random));
        match random.u8(..8) {
            0 => [a, a ^ random.u64(..4) ^ random.u64(..2) << 63, c],
            1 => [a, b, (-f64::from_bits(a) * f64::from_bits(b)).to_bits() ^ random.u64(..2)],
            2 | 3 => [a, b]
                .map(|high| high << 32 | u64::from(awkward_word(&mut random)))
                .into_iter()
                .chain([c])
                .collect::<Vec<_>>()
                .try_into()
                .unwrap(),
            _ => [a, b, c],
        }
    };
    let triples: Vec<[u64; 3]> = (0..CASES).map(|_| triple()).collect();
    let stores: String = cases.iter().zip(0..).map(|(case, index)| format!("out[{index}] = {};\n", case.0)).collect();
    let kernel = |name: &str, id: &str| {
        format!(
            "kernel void {name}(global const ulong *in, global ulong *out) {{\nin += 3 * {id}(0); out += {} * {id}(0);\n\
             ulong a = in[0], b = in[1]; double x = as_double(a), y = as_double(b), z = as_double(in[2]);\n\
             float p = as_float((uint)a), q = as_float((uint)b);\n{stores}}}\n",
            cases.len()
        )
    };
    let bits = "static ulong D(double x) { return x != x ? 1 : as_ulong(x); }\nstatic ulong F(float x) { return x != x ? 1 : as_uint(x); }\n";
    let sandbox = Sandbox::new();
    sandbox.write("all.cl", bits.to_owned() + &kernel("lanes", "get_global_id") + &kernel("scalar", "get_group_id"));
    sandbox.write("in.bin", triples.as_flattened().iter().flat_map(|long| long.to_le_bytes()).collect::<Vec<_>>());
    let built = Built::new(&sandbox.path("all.cl"), &at_level("2")).unwrap();
    let arguments = [format!("in:{}", sandbox.path("in.bin").display()), format!("zero:{}", 8 * CASES * cases.len())];
    for (name, items, local) in [("lanes", CASES, 64), ("scalar", CASES / 8, 1)] {
        let out = built.run(name, [&[items as u32], &[local], &[]], &arguments).unwrap().buffer("arg1").unwrap();
        for (&[a, b, c], results) in triples[..items].iter().zip(out.as_chunks().0.chunks(cases.len())) {
            let ([x, y, z], [p, q]) = ([a, b, c].map(f64::from_bits), [a, b].map(|long| f32::from_bits(long as u32)));
            let operands = Operands { a, b, x, y, z, p, q };
            for ((text, expected), found) in cases.iter().zip(results) {
                assert_eq!(u64::from_le_bytes(*found), expected(operands), "{text} in {name} on {operands:x?}");
            }
        }
    }
}

#[test]
fn doubles_are_ieee() {
    check(&[
        ("D(x + y)", |o| double(o.x + o.y)),
        ("D(x - y)", |o| double(o.x - o.y)),
        ("D(x * y)", |o| double(o.x * o.y)),
        ("D(x / y)", |o| double(o.x / o.y)),
        ("D(fma(x, y, z))", |o| double(o.x.mul_add(o.y, o.z))),
        ("D(sqrt(x))", |o| double(o.x.sqrt())),
        ("D(floor(x))", |o| double(o.x.floor())),
        ("D(ceil(x))", |o| double(o.x.ceil())),
        ("D(trunc(x))", |o| double(o.x.trunc())),
        ("D(round(x))", |o| double(o.x.round())),
        ("D(rint(x))", |o| double(o.x.round_ties_even())),
        ("D(copysign(x, -y))", |o| double(o.x.copysign(-o.y))),
        ("D(fmin(x, y) + 0.0)", |o| double(if o.x.is_nan() || o.y < o.x { o.y } else { o.x } + 0.0)),
        ("(x < y) + 2 * (x <= y) + 4 * (x != y)", |o| {
            u64::from(o.x < o.y) + 2 * u64::from(o.x <= o.y) + 4 * u64::from(o.x != o.y)
        }),
        ("isnormal(x) + 2 * isinf(y)", |o| u64::from(o.x.is_normal()) + 2 * u64::from(o.y.is_infinite())),
        ("F((float)x)", |o| float(o.x as f32)),
        ("D(p)", |o| double(o.p.into())),
        ("D((long)a)", |o| double(o.a as i64 as f64)),
        ("D(a)", |o| double(o.a as f64)),
        ("D((int)a)", |o| double((o.a as i32).into())),
        ("fabs(x) < 0x1p63 ? (long)x : 0", |o| if o.x.abs() < 2f64.powi(63) { o.x as i64 as u64 } else { 0 }),
        ("x >= 0 && x < 0x1p64 ? (ulong)x : 0", |o| if o.x < 2f64.powi(64) { o.x as u64 } else { 0 }),
    ]);
}

#[test]
fn floats_round_without_a_rounding_mode() {
    check(&[
        ("F(floor(p))", |o| float(o.p.floor())),
        ("F(ceil(p))", |o| float(o.p.ceil())),
        ("F(trunc(p))", |o| float(o.p.trunc())),
        ("F(round(p))", |o| float(o.p.round())),
        ("F(rint(p))", |o| float(o.p.round_ties_even())),
        ("F(fmax(p, q) + 0.0f)", |o| float(if o.p.is_nan() || o.q > o.p { o.q } else { o.p } + 0.0)),
        ("F(fma(-p, q, -q))", |o| float((-o.p).mul_add(o.q, -o.q))),
        ("F(p / q)", |o| float(o.p / o.q)),
        ("(p != q) + 2 * islessgreater(p, q)", |o| {
            u64::from(o.p != o.q) + 2 * u64::from(o.p.partial_cmp(&o.q).is_some_and(|it| it.is_ne()))
        }),
        ("F((long)a)", |o| float(o.a as i64 as f32)),
        ("F(a)", |o| float(o.a as f32)),
        ("fabs(p) < 0x1p63f ? (long)p : 0", |o| if o.p.abs() < 2f32.powi(63) { o.p as i64 as u64 } else { 0 }),
        ("fabs(p) < 0x1p31f ? (int)p : 0", |o| if o.p.abs() < 2f32.powi(31) { o.p as i64 as u64 } else { 0 }),
        ("({ ushort h; vstore_half(p, 0, (half *)&h); F(vload_half(0, (half *)&h)); })", |o| {
            float(half::f16::from_f32(o.p).into())
        }),
    ]);
}

#[test]
fn integers_of_every_width() {
    check(&[
        ("a + b", |o| o.a.wrapping_add(o.b)),
        ("a - b", |o| o.a.wrapping_sub(o.b)),
        ("a * b", |o| o.a.wrapping_mul(o.b)),
        ("a / (b | 1)", |o| o.a / (o.b | 1)),
        ("a % (b | 2)", |o| o.a % (o.b | 2)),
        ("(long)a / (long)(b & ~1UL | 2)", |o| (o.a as i64 / (o.b & !1 | 2) as i64) as u64),
        ("(long)a % (long)(b & ~1UL | 4)", |o| (o.a as i64 % (o.b & !1 | 4) as i64) as u64),
        ("a << b", |o| o.a.wrapping_shl(o.b as u32)),
        ("a >> b", |o| o.a.wrapping_shr(o.b as u32)),
        ("(long)a >> b", |o| (o.a as i64).wrapping_shr(o.b as u32) as u64),
        ("rotate(a, b)", |o| o.a.rotate_left(o.b as u32)),
        ("rotate((uchar)a, (uchar)b)", |o| (o.a as u8).rotate_left(o.b as u32).into()),
        ("clz(a) + 100 * popcount(b)", |o| (o.a.leading_zeros() + 100 * o.b.count_ones()).into()),
        ("clz((uint)a) + 100 * clz((ushort)b)", |o| {
            ((o.a as u32).leading_zeros() + 100 * (o.b as u16).leading_zeros()).into()
        }),
        ("max((long)a, (long)b) ^ min((uint)a, (uint)b)", |o| {
            (o.a as i64).max(o.b as i64) as u64 ^ u64::from((o.a as u32).min(o.b as u32))
        }),
        ("add_sat((long)a, (long)b)", |o| (o.a as i64).saturating_add(o.b as i64) as u64),
        ("sub_sat((uint)a, (uint)b)", |o| (o.a as u32).saturating_sub(o.b as u32).into()),
        ("mad_hi(a, b, a)", |o| o.a.wrapping_add(((u128::from(o.a) * u128::from(o.b)) >> 64) as u64)),
        ("(long)(int)a * (int)b", |o| (i64::from(o.a as i32) * i64::from(o.b as i32)) as u64),
        ("(uint)a / ((uint)b | 1)", |o| (o.a as u32 / (o.b as u32 | 1)).into()),
        ("(int)a % (int)(b & 3 | 1)", |o| (o.a as i32 % (o.b & 3 | 1) as i32) as u64),
        ("(uint)a / 7 + (ulong)((uint)b / 10)", |o| u64::from(o.a as u32 / 7) + u64::from(o.b as u32 / 10)),
        ("(uint)a % 0x7ffffffdU", |o| (o.a as u32 % 0x7fff_fffd).into()),
        ("(long)((int)a / -7) + (int)b / 16", |o| (i64::from(o.a as i32 / -7) + i64::from(o.b as i32 / 16)) as u64),
        ("(short)a / 3", |o| (o.a as i16 / 3) as u64),
    ]);
}
