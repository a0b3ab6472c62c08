//! What memory must hold at the end.

use super::array::{Array, elements};
use super::element::Element;

/// How far a float may be from the expected one. Any one bound suffices; the default asks for the same bits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tolerance {
    pub ulps: u64,
    pub absolute: f64,
    /// As a fraction of the expected value.
    pub relative: f64,
}

impl Tolerance {
    fn is_exact(&self) -> bool {
        *self == Self::default()
    }

    fn accepts(&self, element: Element, expected: u64, found: u64) -> bool {
        match (element.float(expected), element.float(found)) {
            _ if expected == found => true,
            (Some(a), Some(b)) if !self.is_exact() && a.is_finite() && b.is_finite() => {
                element.ulps_between(expected, found) <= self.ulps
                    || (a - b).abs() <= self.absolute.max(self.relative * a.abs())
            }
            (Some(a), Some(b)) => !self.is_exact() && a.is_nan() && b.is_nan(),
            _ => false,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Expectation {
    /// As the user named it.
    pub place: String,
    pub address: u32,
    pub values: Array,
    pub tolerance: Tolerance,
}

impl Expectation {
    /// The address of the first element that differs, and a description of the difference.
    pub fn difference(&self, found: &[u8]) -> Option<(u32, String)> {
        let Array { layout, bytes } = &self.values;
        if bytes == found {
            return None;
        }
        let element = match layout.element_for(bytes.len()) {
            // A tolerance on untyped words can only mean floats.
            Element::U32 if layout.element.is_none() && !self.tolerance.is_exact() => Element::F32,
            element => element,
        };
        let pairs = elements(bytes, element).zip(elements(found, element)).enumerate();
        let mut wrong = pairs.filter(|&(_, (expected, found))| !self.tolerance.accepts(element, expected, found));
        let (index, (expected, found)) = wrong.next()?;
        let address = self.address + (index * element.bytes) as u32;
        let both_finite = [expected, found].iter().all(|&bits| element.float(bits).is_some_and(f64::is_finite));
        let distance =
            if both_finite { format!(", {} ulps away", element.ulps_between(expected, found)) } else { String::new() };
        let message = format!(
            "{}: {} of {} elements differ. The first is element {index}, at {address:#010x}: expected {}, found {}{distance}",
            self.place,
            1 + wrong.count(),
            bytes.len() / element.bytes,
            element.show(expected),
            element.show(found),
        );
        Some((address, message))
    }
}
