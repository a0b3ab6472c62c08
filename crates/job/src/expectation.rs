//! What memory must hold at the end, and the comparison with what it does hold.

use std::ops::Range;

use ventus_base::Error;
use ventus_exec::Memory;
use ventus_program::{Element, Kind};
use ventus_report::{Comparison, Finding};

use crate::contents::{Contents, chunks};
use crate::item::{Item, Scalar};
use crate::origins::{Origin, Origins};
use crate::tolerance::Tolerance;

#[derive(Debug, Clone)]
pub struct Expectation {
    /// The place is spelled as the user named it.
    pub place: String,
    pub address: u32,
    pub contents: Contents,
    /// The type as which both sides are compared.
    pub item: Item,
    /// Nothing gives the type, and only the tolerance suggests `f32`.
    pub is_type_assumed: bool,
    pub tolerance: Tolerance,
    /// The size of the buffer from `address` to its end.
    pub room: u64,
    pub rest: Rest,
    /// What to add to a mismatch, where the expected data is not of the type that the kernel declares.
    pub remark: Option<String>,
    /// Why it cannot be met, whatever the kernels do.
    pub objection: Option<String>,
}

/// What is asked of the part of a buffer that lies after the expected data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    /// The user has asked for only a part to be compared.
    Ignored,
    /// The buffer is only so much room, so the result is taken to end with the last byte that is not zero.
    MustBeZero,
    /// The user has given an address in a dump. What follows is ignored, but the report tells if it holds anything.
    Unclaimed,
}

/// One number whose bits are not the expected ones.
#[derive(Clone, Copy)]
struct Difference<'a> {
    index: usize,
    scalar: &'a Scalar,
    expected: u64,
    found: u64,
}

impl Expectation {
    /// Whether the outcome may depend on which words are floats, which only their origins can tell.
    pub fn needs_origins(&self, memory: &Memory) -> Result<bool, Error> {
        if !self.is_type_assumed || self.objection.is_some() {
            return Ok(false);
        }
        for range in chunks(self.contents.size(), 1) {
            if *self.contents.read(range.clone())? != self.found(memory, range)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns how much was compared, and a finding unless the expectation is met. Without `origins`, words of no known
    /// type must be exact.
    pub fn check(&self, memory: &Memory, origins: Option<&Origins>) -> Result<(Comparison, Option<Finding>), Error> {
        let size = self.contents.size();
        let used = if self.rest == Rest::Ignored { self.room } else { self.used_bytes(memory)? };
        let count = |bytes: u64| bytes.div_ceil(self.item.bytes as u64);

        let mismatch = if let Some(objection) = &self.objection {
            Some((self.address, objection.clone()))
        } else if let Some(difference) = self.difference(memory, origins)? {
            Some(difference)
        } else if self.rest == Rest::MustBeZero && used > size {
            Some((self.address + size as u32, too_short(size, used, &self.item)))
        } else {
            None
        };
        let mut comparison = Comparison::default();
        comparison.place.clone_from(&self.place);
        comparison.r#type = self.item.to_string();
        comparison.is_type_assumed = self.is_type_assumed;
        comparison.compared = if self.objection.is_some() { 0 } else { count(size) };
        comparison.elements = count(if self.rest == Rest::Unclaimed { used } else { self.room });
        comparison.is_met = mismatch.is_none();
        let finding = mismatch.map(|(address, text)| {
            let remark = self.remark.as_ref().map(|remark| format!("\n  {remark}")).unwrap_or_default();
            let message = format!("{}: {text}{remark}", self.place);
            let mut finding = Finding::new(ventus_report::Kind::Mismatch, message);
            finding.address = Some(address);
            finding
        });
        Ok((comparison, finding))
    }

    /// The size of the expected data, or the distance to the end of the buffer's last byte that is not zero if that is
    /// more.
    fn used_bytes(&self, memory: &Memory) -> Result<u64, Error> {
        let size = self.contents.size();
        for range in chunks(self.room - size, 1).rev() {
            let start = size + range.start;
            if let Some(last) = self.found(memory, start..size + range.end)?.iter().rposition(|&byte| byte != 0) {
                return Ok(start + last as u64 + 1);
            }
        }
        Ok(size)
    }

    fn found(&self, memory: &Memory, range: Range<u64>) -> Result<Vec<u8>, Error> {
        memory.read(self.address + range.start as u32, range.end - range.start)
    }

    /// The address of the first number that differs, and a description of the first and the worst.
    fn difference(&self, memory: &Memory, origins: Option<&Origins>) -> Result<Option<(u32, String)>, Error> {
        // Memory in which no word comes from float arithmetic holds nothing that could have been rounded.
        let origins =
            origins.filter(|origins| self.is_type_assumed && origins.has_floats(self.address, self.contents.size()));
        let mut wrong_items = 0;
        let mut first_and_worst: Option<(Difference, Difference)> = None;
        for range in chunks(self.contents.size(), self.item.bytes) {
            let first_index = range.start as usize / self.item.bytes;
            let (expected, found) = (self.contents.read(range.clone())?, self.found(memory, range)?);
            if *expected == found {
                continue;
            }
            let items = expected.chunks(self.item.bytes).zip(found.chunks(self.item.bytes));
            for (index, (expected, found)) in (first_index..).zip(items) {
                let differences = self.differences_in_item(index, expected, found);
                let mut differences = differences.filter(|it| !self.tolerates(it, origins)).peekable();
                wrong_items += usize::from(differences.peek().is_some());
                for difference in differences {
                    let (_, worst) = first_and_worst.get_or_insert((difference, difference));
                    if difference.distance() > worst.distance() {
                        *worst = difference;
                    }
                }
            }
        }

        let Some((first, worst)) = first_and_worst else { return Ok(None) };
        let total = self.contents.size() / self.item.bytes as u64;
        let mut text = format!("{wrong_items} of {total} elements differ. The first is {}", self.describe(&first));
        if self.address_of(&worst) != self.address_of(&first) {
            text += &format!("\n  The worst is {}", self.describe(&worst));
        } else if wrong_items > 1 {
            text += "\n  No other is worse";
        }
        Ok(Some((self.address_of(&first), text)))
    }

    fn differences_in_item<'a>(
        &'a self,
        index: usize,
        expected: &[u8],
        found: &[u8],
    ) -> impl Iterator<Item = Difference<'a>> {
        self.item.scalars.iter().filter_map(move |scalar| {
            let [expected, found] = [expected, found].map(|item| Element::bits_of(&item[scalar.range()]));
            (expected != found).then_some(Difference { index, scalar, expected, found })
        })
    }

    fn tolerates(&self, difference: &Difference, origins: Option<&Origins>) -> bool {
        let &Difference { scalar, expected, found, .. } = difference;
        let mut tolerance = self.tolerance;
        if self.is_type_assumed {
            match origins.map(|origins| origins.of(self.address_of(difference))) {
                None => return false,
                Some(Origin::Float) => {}
                Some(Origin::Other) if found != 0 => return false,
                // A zero, or a word that no kernel wrote, is taken for a float like its neighbours if it looks like one.
                Some(Origin::Other | Origin::Unwritten) => {
                    if could_be_small_integer(expected) || could_be_small_integer(found) {
                        return false;
                    }
                    if could_be_large_integer(expected) || could_be_large_integer(found) {
                        tolerance.absolute = 0.0;
                    }
                }
            }
        }
        tolerance.accepts(scalar.element, expected, found)
    }

    fn address_of(&self, difference: &Difference) -> u32 {
        self.address + (difference.index * self.item.bytes + difference.scalar.offset) as u32
    }

    fn describe(&self, difference: &Difference) -> String {
        let &Difference { index, scalar: Scalar { name, element, .. }, expected, found } = difference;
        let floats = element.float(expected).zip(element.float(found));
        let how = match floats {
            _ if self.is_type_assumed && self.tolerance.accepts(*element, expected, found) => {
                ". No float arithmetic made this word, so these may be integers; for the tolerance to apply, give the \
                 expected data a type, as an .npy file or `type` in a job file does"
                    .to_owned()
            }
            Some((a, b)) if a.is_nan() && b.is_nan() => ", another NaN, which any tolerance accepts".to_owned(),
            Some((a, b)) if a == b => ", the other zero, which any tolerance accepts".to_owned(),
            Some((a, b)) if a.is_finite() && b.is_finite() => {
                format!(", {} ulps away", element.ulps_between(expected, found))
            }
            _ => String::new(),
        };
        format!(
            "element {index}{name}, at {:#010x}: expected {}, found {}{how}",
            self.address_of(difference),
            element.show(expected),
            element.show(found)
        )
    }
}

impl Difference<'_> {
    /// The distance between the two values. A NaN is infinitely far from any number.
    fn distance(&self) -> f64 {
        let element = self.scalar.element;
        match (element.float(self.expected), element.float(self.found)) {
            (Some(a), Some(b)) if a.is_nan() && b.is_nan() => 0.0,
            (Some(a), Some(b)) if a.is_nan() || b.is_nan() => f64::INFINITY,
            (Some(a), Some(b)) => (a - b).abs(),
            _ if element.kind == Kind::Signed => {
                element.signed(self.expected).abs_diff(element.signed(self.found)) as f64
            }
            _ => self.expected.abs_diff(self.found) as f64,
        }
    }
}

/// As an `f32`, a small positive integer is subnormal and a small negative one is a NaN, so a tolerance would take
/// almost any such integer for any other. The NaN that arithmetic gives is the exception.
fn could_be_small_integer(word: u64) -> bool {
    const QUIET_NAN: u32 = 0x7fc0_0000;
    let value = f32::from_bits(word as u32);
    value.is_subnormal() || value.is_nan() && value.abs().to_bits() != QUIET_NAN
}

/// Every integer up to about 2^29 is less than 2^-64 as an `f32`, so an absolute bound would take each for any other.
/// The rounding errors that such a bound is meant for are far greater.
fn could_be_large_integer(word: u64) -> bool {
    const TWO_TO_THE_MINUS_64: u64 = 0x1f80_0000;
    (1..TWO_TO_THE_MINUS_64).contains(&word)
}

pub(super) fn too_short(expected_bytes: u64, result_bytes: u64, item: &Item) -> String {
    let [expected, result] = [expected_bytes, result_bytes].map(|bytes| bytes.div_ceil(item.bytes as u64));
    format!(
        "the expected file has only {expected} elements of {item}, but the result has {result}; to compare just the \
         start, use --expect-start, or `partial = true` in a job file"
    )
}
