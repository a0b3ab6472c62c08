//! The contents of a buffer, with what is known of their type and shape.

use ventus_program::Element;

use crate::contents::Contents;
use crate::item::Item;
use crate::npy_header::Header;

#[derive(Debug, Clone)]
pub struct Array {
    pub layout: Layout,
    /// Numbers are little-endian, and the last index changes fastest.
    pub contents: Contents,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Layout {
    /// Raw and hexadecimal files have no element type, and nor has a struct of several types.
    pub element: Option<Element>,
    /// The header of the `.npy` file that the array came from, with which it is also written back.
    pub npy: Option<Header>,
}

impl Layout {
    pub fn flat(element: Element) -> Self {
        Self { element: Some(element), npy: None }
    }

    /// The array's type, if it has one.
    pub fn item(&self) -> Option<Item> {
        self.element.map(Item::from).or_else(|| Some(self.npy.as_ref()?.item.clone()))
    }
}

impl Array {
    pub fn untyped(bytes: Vec<u8>) -> Self {
        Self { layout: Layout::default(), contents: bytes.into() }
    }

    /// Without an element type, `count` is in bytes.
    pub fn zeros(element: Option<Element>, count: u64) -> Self {
        let size = count.saturating_mul(element.map_or(1, |element| element.bytes as u64));
        Self { layout: Layout { element, npy: None }, contents: Contents::zeros(size) }
    }

    pub fn collect<E>(element: Element, values: impl Iterator<Item = Result<u64, E>>) -> Result<Self, E> {
        let mut bytes = Vec::new();
        for bits in values {
            bytes.extend_from_slice(&bits?.to_le_bytes()[..element.bytes]);
        }
        Ok(Self { layout: Layout::flat(element), contents: bytes.into() })
    }
}
