//! The instruction set: the tables in `isa/`, and the decoding, encoding and printing that follow from them.

pub mod csr;
mod field;
mod foreign;
mod instruction;
mod meaning;
pub mod metadata;
mod mma;
mod print;
mod table;

pub use field::{Field, Segment};
pub use foreign::Foreign;
pub use instruction::{Instruction, Operand, Prefix};
pub use meaning::{
    Addressing, Condition, CsrOp, FloatOp, Format, Function, IntOp, Meaning, PackedOp, PrefixKind, ShuffleKind,
    Specialise, Unit, Width,
};
pub use mma::{Matrix, Mma};
pub use print::{ROUNDING_NAMES, SCALAR_NAMES};
pub use table::{Argument, ROWS, Row, RtlSupport};
