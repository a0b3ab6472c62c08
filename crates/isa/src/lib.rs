//! The instruction set: the tables in `isa/`, and the decoding, encoding and printing that follow from them.

pub mod csr;
mod field;
mod foreign;
mod instruction;
mod lane;
mod meaning;
pub mod metadata;
mod mma;
mod print;
mod table;

pub use field::{Field, Segment};
pub use foreign::Foreign;
pub use instruction::{Instruction, Operand, Prefix};
pub use lane::{DefaultFloatMode, rounding_loses_bf16_nan, softfloat};
pub use meaning::{
    Addressing, Condition, CsrOp, FloatOp, Format, Function, IntOp, Meaning, PackedOp, PrefixKind, ShuffleKind,
    Specialise, Unit, Width,
};
pub use mma::{Matrix, Mma};
pub use print::{ROUNDING_NAMES, SCALAR_NAMES};
pub use table::{Argument, ROWS, Row, RtlSupport};

/// The addresses that mean a work-group's local memory.
pub const LOCAL_WINDOW: std::ops::Range<u32> = 0x7000_0000..0x8000_0000;
