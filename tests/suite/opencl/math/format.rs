//! The three floating-point types, and how far a value of one is from an exact result.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Half,
    Float,
    Double,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Half, Self::Float, Self::Double];

    /// The type's name in OpenCL C.
    pub fn name(self) -> &'static str {
        ["half", "float", "double"][self as usize]
    }

    pub fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    pub fn max_exponent(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    pub fn epsilon(self) -> f64 {
        self.ulp(1.0)
    }

    pub fn largest(self) -> f64 {
        libm::ldexp(2.0 - self.epsilon(), self.max_exponent())
    }

    pub fn least_normal(self) -> f64 {
        libm::ldexp(1.0, 1 - self.max_exponent())
    }

    /// The distance from one value of the type to the next, at this magnitude.
    pub fn ulp(self, x: f64) -> f64 {
        let exponent = libm::ilogb(x).clamp(1 - self.max_exponent(), self.max_exponent());
        libm::ldexp(1.0, exponent - self.fraction_bits())
    }

    /// Rounds to the nearest value of the type, and a tie to the even one.
    pub fn round(self, x: f64) -> f64 {
        let rounded = (x / self.ulp(x)).round_ties_even() * self.ulp(x);
        if rounded.abs() > self.largest() { f64::INFINITY.copysign(x) } else { rounded }
    }

    pub fn size(self) -> usize {
        2 << self as usize
    }

    /// The bits of a value of the type. A negative NaN stands for the signalling one that is next to an infinity.
    pub fn bits(self, x: f64) -> u64 {
        match self {
            _ if x.is_nan() && x.is_sign_negative() => self.bits(f64::NEG_INFINITY) + 1,
            Self::Half => half::f16::from_f64(x).to_bits().into(),
            Self::Float => (x as f32).to_bits().into(),
            Self::Double => x.to_bits(),
        }
    }

    /// The error as OpenCL measures it, in which an infinity stands for the number after the largest.
    pub fn ulps_between(self, found: f64, exact: f64) -> f64 {
        let ulp = self.ulp(exact);
        let in_ulps = |x: f64| {
            let limit = self.largest() / ulp + 1.0;
            (x / ulp).clamp(-limit, limit)
        };
        (in_ulps(found) - in_ulps(exact)).abs()
    }
}
