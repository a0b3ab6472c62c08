//! Generated data, in which element i is `start + i * step`.

use std::ops::Range;

use ventus_base::Error;
use ventus_program::{Element, Kind};

#[derive(Debug, Clone, Copy)]
pub struct Ramp {
    element: Element,
    terms: Terms,
}

#[derive(Debug, Clone, Copy)]
enum Terms {
    Integer { start: i64, step: i64 },
    Float { start: f64, step: f64 },
}

impl Ramp {
    /// Refuses a ramp that leaves the range of `element` within `count` elements, of which there is at least one.
    pub fn new(element: Element, count: u64, start: &str, step: &str) -> Result<Self, Error> {
        let is_float = element.kind == Kind::Float;
        let wide = Element { bytes: 8, kind: if is_float { Kind::Float } else { Kind::Signed } };
        let (start, step) = (wide.parse(start)?, wide.parse(step)?);
        let terms = if is_float {
            Terms::Float { start: f64::from_bits(start), step: f64::from_bits(step) }
        } else {
            Terms::Integer { start: start as i64, step: step as i64 }
        };
        let ramp = Self { element, terms };
        // Every other element lies between these two.
        for index in [0, count - 1] {
            if !ramp.is_in_range(index) {
                return Err(Error::new(format!("element {index} would be outside the range of {element}")));
            }
        }
        Ok(ramp)
    }

    /// These bytes of the data, which may start or end within an element.
    pub fn bytes(&self, range: Range<u64>) -> Vec<u8> {
        let size = self.element.bytes;
        let mut bytes = Vec::with_capacity((range.end - range.start) as usize + 2 * size);
        for index in range.start / size as u64..range.end.div_ceil(size as u64) {
            bytes.extend_from_slice(&self.bits(index).to_le_bytes()[..size]);
        }
        bytes.drain(..range.start as usize % size);
        bytes.truncate((range.end - range.start) as usize);
        bytes
    }

    fn bits(&self, index: u64) -> u64 {
        match self.terms {
            Terms::Integer { start, step } => start.wrapping_add(step.wrapping_mul(index as i64)) as u64,
            Terms::Float { start, step } => self.element.of_float(start + index as f64 * step),
        }
    }

    fn is_in_range(&self, index: u64) -> bool {
        match self.terms {
            Terms::Integer { start, step } => {
                self.element.of_integer(i128::from(start) + i128::from(index) * i128::from(step)).is_some()
            }
            Terms::Float { start, step } => {
                !start.is_finite()
                    || !step.is_finite()
                    || self.element.float(self.bits(index)).is_some_and(f64::is_finite)
            }
        }
    }
}
