//! How a warp's lanes map to host vectors, and where a value for each lane can be.

use iced_x86::MemoryOperand;
use iced_x86::Register::{self};

use crate::lanes::first_lanes;

pub(super) const SCRATCH: u32 = 4;

/// How a warp maps to the host's vectors.
#[derive(Clone, Copy)]
pub(in crate::native) struct Shape {
    pub(super) host_lanes: u32,
    pub(super) chunks: u32,
}

impl Shape {
    pub fn new(host_lanes: usize, lanes: u32) -> Self {
        Self { host_lanes: host_lanes as u32, chunks: (lanes + host_lanes as u32 - 1) >> host_lanes.trailing_zeros() }
    }

    /// The mask under which no chunk needs masking. A warp narrower than its chunks never has it.
    pub fn all_lanes(self) -> u32 {
        first_lanes(self.host_lanes * self.chunks)
    }

    pub(super) fn is_avx512(self) -> bool {
        self.host_lanes == 16
    }
}

/// Where a value for each lane is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    /// It is in the host vectors from this one on, with one for each chunk.
    Group(u32),
    /// Only its current chunk is there, in this host vector.
    Host(u32),
    /// It is in memory, at an offset from a host register.
    Lanes(Register, usize),
    /// It is one word in memory, which all lanes share.
    Scalar(MemoryOperand),
    Constant(u32),
}
