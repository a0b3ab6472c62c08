//! What the user asks of a random launch.

/// What a launch is made from. The same recipe and machine give the same launch.
#[derive(Debug, Clone, Default)]
pub struct Recipe {
    pub seed: u64,
    /// About how many random instructions it has. The default is each one that may be used, at least once.
    pub instructions: Option<u32>,
    pub warps: Option<u32>,
    pub groups: Option<u32>,
    /// The instructions to add and to leave out. A name may hold a `*`, and `2026` stands for all of that year.
    pub with: Vec<String>,
    pub without: Vec<String>,
    /// Whether to keep the operands and values on which the RTL is known to be wrong.
    pub known_faults: bool,
}

impl Recipe {
    pub const MAX_INSTRUCTIONS: u32 = 20_000;
}
