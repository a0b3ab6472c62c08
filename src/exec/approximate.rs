//! The SFU's approximate functions. Upstream promises only a tolerance, so we give the double-precision value, rounded.

use crate::isa::{Format, Function};

/// Of the tanh form of GELU: the root of 2 / pi, and the weight of the cube.
const GELU_SCALE: f64 = 0.797_884_560_802_865_4;
const GELU_CUBIC: f64 = 0.044_715;

impl Function {
    pub fn apply(self, format: Format, word: u32) -> u32 {
        format.word(|part| self.of(format.value(word, part).into()) as f32)
    }

    /// Not by the host's libm, whose last bit differs from one system to the next.
    fn of(self, x: f64) -> f64 {
        let times_sigmoid_of = |y: f64| x / (1.0 + libm::exp(-y));
        match self {
            Self::Exp2 => libm::exp2(x),
            Self::Log2 => libm::log2(x),
            Self::Reciprocal => 1.0 / x,
            Self::Sqrt => x.sqrt(),
            Self::ReciprocalSqrt => 1.0 / x.sqrt(),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tanh => libm::tanh(x),
            // (1 + tanh y) / 2 is the sigmoid of 2y, which does not cancel where x is negative.
            Self::Gelu => times_sigmoid_of(2.0 * GELU_SCALE * (x + GELU_CUBIC * x * x * x)),
            Self::Silu => times_sigmoid_of(x),
        }
    }
}
