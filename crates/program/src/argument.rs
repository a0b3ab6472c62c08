//! What a kernel's parameters receive.

use crate::element::Element;

pub const MAX_ARGUMENT_BYTES: u64 = 65535;

/// What a kernel parameter receives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Argument {
    /// A struct has no element type.
    Value(Vec<u8>, Option<Element>),
    Pointer(u32),
    Local(u32),
}

/// What is known of the buffer that an argument points to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pointee {
    pub element: Option<Element>,
    /// It holds structs whose fields lack the padding that C gives them.
    pub is_packed: bool,
}
