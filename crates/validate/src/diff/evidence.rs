//! The lines of a log that belong to one instruction.

use ventus_log::Fact;

/// What a log says of one instruction.
pub struct Evidence {
    /// The number of the instruction's first line.
    pub line: u64,
    /// Each line's copy of the instruction.
    pub words: Vec<(u64, u32)>,
    pub facts: Vec<(u64, Fact)>,
}
