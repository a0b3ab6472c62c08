//! Arguments: special values, the ends of the functions' ranges, hard cases and seeded random numbers.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG10_2, PI};

use fastrand::Rng;

use super::format::Format;

/// The variables that an expression may use. All but `n` are values of the type.
#[derive(Clone, Copy, Debug)]
pub struct Arguments {
    pub format: Format,
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
    pub n: i32,
}

const SPECIAL_INTEGERS: [i32; 12] = [0, 1, -1, 2, -2, 3, -3, 4, i32::MAX, i32::MIN, (1 << 24) + 1, -(1 << 24) - 1];

/// The magnitudes at which each function of one float was furthest off, among 15 million arguments or more.
const HARDEST_FLOATS: [u32; 32] = [
    0x4179c781, 0x42fcf986, 0x41d2eca6, 0x4187e227, 0x3fc8a2d6, 0x3fb50000, 0x3faa5412, 0x3eff9017, 0x40392d1e,
    0x3e80cab3, 0x5d7c5f85, 0x46fa4f92, 0x4ba49f8b, 0x3da3ef07, 0x3fb5b6da, 0x403023a5, 0x3f12cf49, 0x3f0f92ac,
    0x3f9412bc, 0x3f1322d1, 0x3f6de9ac, 0x3f5fe2ff, 0x410b18cd, 0x40ffcb3c, 0x3c7c79f2, 0x3ed23b18, 0x3f8d516a,
    0x3e4c5c8e, 0x3f762430, 0x40cc1eb8, 0x407fa272, 0x4052a1eb,
];

/// Every pair of special values, each landmark with its neighbours, and `count` random cases, in random order.
pub fn cases(format: Format, count: usize, seed: u64) -> Vec<Arguments> {
    let mut source = Source { format, random: Rng::with_seed(seed), specials: special_values(format) };
    let mut cases = Vec::new();
    for x in source.specials.clone() {
        for (index, y) in source.specials.clone().into_iter().enumerate() {
            let n = SPECIAL_INTEGERS[index % SPECIAL_INTEGERS.len()];
            cases.push(Arguments { y, n, ..source.case_for(x) });
        }
    }
    for landmark in landmarks(format) {
        for steps in -2..=2 {
            let x = format.round(landmark + f64::from(steps) * format.ulp(landmark));
            cases.extend([source.case_for(x), source.case_for(-x)]);
        }
    }
    if format == Format::Half && count > u16::MAX.into() {
        let every_half = (0..=u16::MAX).map(half::f16::from_bits).filter(|half| !half.is_nan());
        cases.extend(every_half.map(|x| source.case_for(x.to_f64())));
    }
    if format == Format::Half {
        // Rounding this fused multiply-add to a float first makes a false tie.
        let [x, y, z] = [0x3e00, 0x3c01, 0x8001].map(|bits| half::f16::from_bits(bits).to_f64());
        cases.push(Arguments { y, z, ..source.case_for(x) });
    }
    // A power is least accurate where it nearly overflows or underflows, and its base is far from a power of two.
    let [x, y] = [0.726_031_184, -264.103_607].map(|hardest| format.round(hardest));
    cases.push(Arguments { y, ..source.case_for(x) });
    for _ in 0..count / 16 {
        let x = format.round(FRAC_1_SQRT_2 * f64::from(source.random.u8(1..=2)) * source.between(0.98, 1.02));
        let exponent = f64::from(format.max_exponent()) * source.between(0.9, 1.0) / x.log2();
        let y = source.signed(exponent);
        cases.push(Arguments { y, n: y as i32, ..source.case_for(x) });
    }
    let total = (cases.len() + count).next_multiple_of(64);
    while cases.len() < total {
        let x = source.number();
        cases.push(source.case_for(x));
    }
    source.random.shuffle(&mut cases);
    cases
}

fn special_values(format: Format) -> Vec<f64> {
    let (least, normal, first_whole) = (format.ulp(0.0), format.least_normal(), 1.0 / format.epsilon());
    let near_one = [1.0 - format.epsilon() / 2.0, 1.0 + format.epsilon()];
    let ends = [least, normal - least, normal, first_whole - 0.5, first_whole + 1.0, format.largest(), f64::INFINITY];
    let magnitudes = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0].into_iter().chain(near_one).chain(ends);
    magnitudes.chain([f64::NAN]).flat_map(|x| [x, -x]).collect()
}

/// Where a function overflows, underflows, changes its method or is hard to compute.
fn landmarks(format: Format) -> Vec<f64> {
    let mut all = vec![FRAC_1_SQRT_2, FRAC_1_SQRT_2 * 2.0 - 1.0, FRAC_PI_4, FRAC_PI_2, PI, LN_2 / 2.0, 0.5625];
    all.extend([1.0, 2.0, 3.0, 4.0, 10.0, 20.0, 64.0, 128.0, 4096.0, 65504.0, 65520.0, 65536.0, 3e9]);
    let (top, bits) = (f64::from(format.max_exponent()), f64::from(format.fraction_bits()));
    for exponent in [top + 1.0, top + 2.0, top - 1.0, top + bits - 1.0, top + bits, bits, bits + 1.0] {
        let logarithm = exponent * LN_2;
        all.extend([
            exponent,
            logarithm,
            exponent * LOG10_2,
            logarithm.sqrt(),
            exponent.exp2(),
            (exponent / 2.0).exp2(),
        ]);
    }
    // The gamma function overflows at the first three, and the others are the nearest to a multiple of pi / 2.
    all.extend([9.225, 35.040_096, 171.624_376_956_302_7]);
    all.extend([libm::ldexp(16_367_173.0, 72), libm::ldexp(6_381_956_970_095_103.0, 797)]);
    if format == Format::Float {
        all.extend(HARDEST_FLOATS.map(|bits| f64::from(f32::from_bits(bits))));
    }
    all.retain(|x| *x <= format.largest());
    all
}

struct Source {
    format: Format,
    random: Rng,
    specials: Vec<f64>,
}

impl Source {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.random.f64()
    }

    fn signed(&mut self, magnitude: f64) -> f64 {
        self.format.round(if self.random.bool() { magnitude } else { -magnitude })
    }

    fn number(&mut self) -> f64 {
        let (top, bits) = (f64::from(self.format.max_exponent()), f64::from(self.format.fraction_bits()));
        let whole = self.between(0.0, 20.0).exp2().floor() - 1.0;
        let nudge = self.between(-1.0, 1.0) * self.between(-bits, 0.0).exp2();
        let magnitude = match self.random.u8(..13) {
            0 => self.specials[self.random.usize(..self.specials.len())],
            1 | 2 => self.between(-top - bits, top + 1.0).exp2(),
            3 => self.between(-top - bits, 4.0 - top).exp2(),
            4 => self.between(-bits - 4.0, bits + 4.0).exp2(),
            5 | 6 => self.between(0.0, 1.0),
            7 => self.between(0.0, 6.0),
            8 => self.between(0.0, (top + bits) / 4.0),
            9 => self.between(0.0, top + bits + 2.0),
            10 => f64::from(self.random.u8(1..4)) + nudge,
            11 => whole * [0.5, FRAC_PI_2][self.random.usize(..2)],
            _ => {
                // This is on or near a tie between two halves.
                let half = Format::Half.round(self.between(-25.0, 15.9).exp2());
                half + Format::Half.ulp(half) / 2.0 + f64::from(self.random.i8(-1..=1)) * self.format.ulp(half)
            }
        };
        self.signed(magnitude)
    }

    /// A number that is often related to `x`: of its size, nearly equal, or an exponent that keeps its power in range.
    fn partner(&mut self, x: f64) -> f64 {
        let range = f64::from(self.format.max_exponent() + self.format.fraction_bits());
        let magnitude = match self.random.u8(..6) {
            0 => x * self.between(-8.0, 8.0).exp2(),
            1 => x + f64::from(self.random.i8(-2..=2)) * self.format.ulp(x),
            2 => self.between(0.0, range) / x.abs().log2(),
            _ => f64::NAN,
        };
        if magnitude.is_nan() { self.number() } else { self.signed(magnitude) }
    }

    fn case_for(&mut self, x: f64) -> Arguments {
        let y = self.partner(x);
        let cancels = self.random.u8(..8) == 0 && !(x * y).is_nan();
        let z = if cancels { self.format.round(-x * y) } else { self.partner(y) };
        let range = 2 * self.format.max_exponent() + self.format.fraction_bits() + 2;
        let n = match self.random.u8(..4) {
            0 => self.random.i32(-9..=9),
            1 => self.random.i32(-range..=range),
            2 => self.random.i32(..) >> self.random.u32(..32),
            _ => y as i32,
        };
        Arguments { format: self.format, x, y, z, w: self.partner(x), n }
    }
}
