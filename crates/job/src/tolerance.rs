//! When a number that was found counts as the expected one.

use ventus_program::Element;

/// How far a float may be from the expected one. Any one bound suffices; the default asks for the same bits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tolerance {
    pub ulps: u64,
    pub absolute: f64,
    /// This bound is a fraction of the expected value.
    pub relative: f64,
}

impl Tolerance {
    pub(super) fn is_exact(&self) -> bool {
        *self == Self::default()
    }

    /// Integers must be equal. Under any tolerance, a NaN matches any NaN, the two zeros match, and an infinity matches
    /// only itself.
    pub(super) fn accepts(&self, element: Element, expected_bits: u64, found_bits: u64) -> bool {
        if expected_bits == found_bits {
            return true;
        }
        let (Some(expected), Some(found)) = (element.float(expected_bits), element.float(found_bits)) else {
            return false;
        };
        if self.is_exact() {
            return false;
        }
        if !expected.is_finite() || !found.is_finite() {
            return expected.is_nan() && found.is_nan();
        }
        // The distance between two doubles can overflow, and then must not pass a bound that overflows too.
        let bound = self.absolute.max(self.relative * expected.abs()).min(f64::MAX);
        element.ulps_between(expected_bits, found_bits) <= self.ulps || (expected - found).abs() <= bound
    }
}
