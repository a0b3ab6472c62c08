//! The contents of a buffer, with what is known of their type and shape.

use super::element::Element;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Array {
    pub layout: Layout,
    /// Little-endian.
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Layout {
    /// Raw and hexadecimal files have none.
    pub element: Option<Element>,
    /// `None` is flat.
    pub shape: Option<Vec<u64>>,
}

impl Layout {
    pub fn flat(element: Element) -> Self {
        Self { element: Some(element), shape: None }
    }

    /// Untyped data is taken as words where it can be.
    pub fn element_for(&self, bytes: usize) -> Element {
        self.element.unwrap_or(if bytes.is_multiple_of(4) { Element::U32 } else { Element::U8 })
    }
}

impl Array {
    pub fn untyped(bytes: Vec<u8>) -> Self {
        Self { layout: Layout::default(), bytes }
    }

    pub fn collect<E>(element: Element, values: impl Iterator<Item = Result<u64, E>>) -> Result<Self, E> {
        let mut bytes = Vec::new();
        for bits in values {
            bytes.extend_from_slice(&bits?.to_le_bytes()[..element.bytes]);
        }
        Ok(Self { layout: Layout::flat(element), bytes })
    }
}

/// The bits of each element.
pub fn elements(bytes: &[u8], element: Element) -> impl Iterator<Item = u64> {
    bytes.chunks(element.bytes).map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}
