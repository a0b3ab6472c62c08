//! What travels between the caches. Only addresses do: the data stays in the executor's memory.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Write,
    Read,
    /// A request to write back and invalidate every line.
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
    /// The entry that tracks this write in the atomic unit.
    pub tracking: u8,
    /// In an answer, the level of memory that served the request. Only profiles look at it.
    pub level: Level,
}

/// The nearest memory that could serve a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    LocalMemory,
    #[default]
    L1,
    L2,
    Dram,
}
