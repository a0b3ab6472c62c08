//! Where values can be kept.

use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    Scalar(u8),
    Vector(u8),
    /// An offset in private memory.
    Slot(u32),
    /// Nowhere: it is made afresh for each use.
    Constant(u32),
}

/// From here on, a register needs a prefix.
pub const FIRST_EXTENDED: u8 = 32;
/// Eight warps with this many fill an SM's vector registers.
pub const VECTOR_REGISTERS: u8 = 128;

/// The RTL waits for ever on the scalar register with the number of the one that `csrr.v` writes, unless that is 0.
pub const LANE_CSR_TARGET: u8 = 0;
pub const RETURN_ADDRESS: u8 = 1;
/// `t1`, which holds the function's own address for `setrpc`.
pub const ANCHOR: u8 = 6;
/// One for each source of an instruction. They hold nothing between two.
pub const SCALAR_SCRATCH: [u8; 3] = [5, 7, 28];
/// The first two serve only for what has been spilled. The FPU can write the last.
pub const VECTOR_SCRATCH: [u8; 3] = [110, 111, 31];
/// Two sources in one bank of a register file are read one after the other.
pub const BANKS: usize = 4;

/// Those that the allocator hands out, best first. The start-up code owns those below `s1`, and `a0`.
pub fn pool(is_vector: bool) -> Vec<Location> {
    if is_vector {
        (0..VECTOR_REGISTERS).filter(|number| !VECTOR_SCRATCH.contains(number)).map(Location::Vector).collect()
    } else {
        (9..=u8::MAX).filter(|number| *number != 10 && !SCALAR_SCRATCH.contains(number)).map(Location::Scalar).collect()
    }
}

impl Location {
    pub fn is_register(self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Vector(_))
    }

    pub fn bank(self) -> usize {
        match self {
            Self::Scalar(number) | Self::Vector(number) => usize::from(number) % BANKS,
            Self::Slot(_) | Self::Constant(_) => 0,
        }
    }

    pub fn is_extended(self) -> bool {
        matches!(self, Self::Scalar(FIRST_EXTENDED..) | Self::Vector(FIRST_EXTENDED..))
    }
}

/// What a caller must know of a function. A parameter that is never read, or a result never given, has no place.
#[derive(Debug, Clone, Default)]
pub struct Interface {
    pub parameters: Vec<Option<Location>>,
    pub results: Vec<Option<Location>>,
    /// The registers that it changes, itself or through its calls.
    pub changes: BTreeSet<Location>,
}

impl Interface {
    /// The most words that go to or come from a function in assembly.
    pub const EXTERNAL_WORDS: usize = 29;

    /// Upstream's convention, for a function in assembly.
    pub fn external() -> Self {
        let in_order: Vec<_> = (0..Self::EXTERNAL_WORDS as u8).map(|number| Some(Location::Vector(number))).collect();
        let temporaries = (RETURN_ADDRESS..=RETURN_ADDRESS).chain(5..8).chain(10..18).chain(28..32);
        let changes = temporaries.map(Location::Scalar).chain((0..FIRST_EXTENDED).map(Location::Vector)).collect();
        Self { parameters: in_order.clone(), results: in_order, changes }
    }

    /// How many scalar and vector registers a warp needs for it.
    pub fn register_counts(&self) -> [u32; 2] {
        self.changes.iter().fold([0; 2], |[scalars, vectors], location| match *location {
            Location::Scalar(number) => [u32::from(number) + 1, vectors],
            Location::Vector(number) => [scalars, u32::from(number) + 1],
            _ => [scalars, vectors],
        })
    }
}
