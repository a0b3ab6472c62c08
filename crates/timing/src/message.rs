//! What travels between the caches. Only addresses do: the data stays in the executor's memory.

use super::detail::Level;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Write,
    Read,
    /// Write back and invalidate everything.
    Flush,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cache {
    #[default]
    Instruction,
    Data,
}

/// A request from an L1 cache to L2, and equally the answer to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Message {
    pub kind: Kind,
    /// The address divided by the line size.
    pub line: u32,
    pub sm: u8,
    pub cache: Cache,
    /// The MSHR or write entry that awaits the answer.
    pub entry: u8,
    /// A write's entry in the atomic unit.
    pub tracking: u8,
    /// Who served it, in an answer. Only profiles look at it.
    pub level: Level,
}
