//! The SFU's approximate functions. Upstream promises only a tolerance, so we give the double-precision value, rounded.

use crate::{Format, Function};

/// The square root of 2 / pi, in the tanh form of GELU.
const GELU_SCALE: f64 = 0.797_884_560_802_865_4;
/// The weight of the cube in the tanh form of GELU.
const GELU_CUBIC: f64 = 0.044_715;

const F32_TOLERANCE: f32 = 1.0 / 1_048_576.0;

impl Function {
    pub fn apply(self, format: Format, word: u32) -> u32 {
        format.word(|part| self.of(format.value(word, part).into()) as f32)
    }

    /// Whether another model's result is close enough to ours. The tolerance is relative, with an absolute floor near
    /// zero.
    pub fn tolerates(self, format: Format, ours: f32, theirs: f32) -> bool {
        let (share, least) = match format {
            Format::F32 | Format::Tf32 => (F32_TOLERANCE, f32::MIN_POSITIVE),
            Format::F16 => (1.0 / 1024.0, 1.0 / 16_777_216.0),
            Format::Bf16 => (1.0 / 128.0, f32::MIN_POSITIVE),
        };
        // Near their zeros these lose relative accuracy when they are computed in f32.
        let cancels = matches!(self, Self::Log2 | Self::Sin | Self::Cos | Self::Gelu | Self::Silu);
        ours.is_finite()
            && (ours - theirs).abs() <= (share * ours.abs()).max(if cancels { F32_TOLERANCE } else { least })
    }

    /// Evaluates the function. It avoids the host's libm, whose last bit differs from one system to the next.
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
