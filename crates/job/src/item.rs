//! What an array repeats: one number, or a struct of several.

use std::fmt;
use std::ops::Range;

use ventus_program::Element;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    /// The size, with any padding.
    pub bytes: usize,
    pub scalars: Vec<Scalar>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scalar {
    /// The path to a struct's field, such as `.position[1]`. It is empty for a plain number.
    pub name: String,
    pub offset: usize,
    pub element: Element,
    /// This is the order in the array's file. Guest memory is always little-endian.
    pub is_big_endian: bool,
}

impl Scalar {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.element.bytes
    }
}

impl From<Element> for Item {
    fn from(element: Element) -> Self {
        Self {
            bytes: element.bytes,
            scalars: vec![Scalar { name: String::new(), offset: 0, element, is_big_endian: false }],
        }
    }
}

impl Item {
    /// The type of its numbers, if they all have one type and there is no padding.
    pub fn uniform_element(&self) -> Option<Element> {
        let first = self.scalars.first()?.element;
        let is_uniform = self.scalars.iter().all(|scalar| scalar.element == first);
        (is_uniform && self.scalars.len() * first.bytes == self.bytes).then_some(first)
    }

    /// Whether it lacks padding that C would put between its fields or after them.
    pub fn is_packed(&self) -> bool {
        self.scalars.iter().any(|Scalar { offset, element, .. }| {
            !offset.is_multiple_of(element.bytes) || !self.bytes.is_multiple_of(element.bytes)
        })
    }

    /// Whether data of the type `given` may stand for data of this type.
    pub fn takes(&self, given: &Self) -> bool {
        match (self.scalars.as_slice(), given.scalars.as_slice()) {
            ([own], [other]) if self.uniform_element().is_some() && given.uniform_element().is_some() => {
                own.element.takes(other.element)
            }
            (own, other) => {
                self.bytes == given.bytes
                    && own.len() == other.len()
                    && own.iter().zip(other).all(|(a, b)| a.range() == b.range() && a.element.takes(b.element))
            }
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_SHOWN: usize = 8;
        if let Some(element) = self.uniform_element() {
            return write!(f, "{element}");
        }
        let types: Vec<_> = self.scalars.iter().take(MAX_SHOWN).map(|scalar| scalar.element.to_string()).collect();
        let more = if self.scalars.len() > MAX_SHOWN { ", ..." } else { "" };
        write!(f, "{}-byte structs of ({}{more})", self.bytes, types.join(", "))
    }
}
