//! Why a launch ended early. These are plain values, which the report crate puts into words.

use ventus_isa::Instruction;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    Fault(Box<Fault>),
    Hang { why: Hang, warps: Vec<LiveWarp> },
    Interrupted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub location: Location,
    pub trap: Trap,
}

/// A warp at an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub group: [u32; 3],
    pub warp: u32,
    pub mask: u32,
    pub pc: u32,
    pub instruction: Option<Instruction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trap {
    IllegalWord(u32),
    /// This pc is misaligned or outside every buffer.
    BadPc(u32),
    /// The instruction is one that `ventus-2025` lacks.
    Needs2026,
    MmaLacksLanes {
        active: u32,
        lanes: u32,
    },
    /// A matrix's registers run past the last.
    MmaPastRegisters {
        first: u32,
        count: u32,
    },
    UnknownCsr(u32),
    /// A scalar instruction names a CSR that has a value for each lane.
    PerLaneCsr(u32),
    ReadOnlyCsr(u32),
    InvalidRounding(u32),
    /// The warp ran `ecall` or `ebreak`.
    Requested,
    OutOfBounds(Access),
    Misaligned(Access),
    HostIsFull(Access),
    DivergentEnd {
        join_pc: u32,
        waiting: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    /// A scalar instruction has no lane.
    pub lane: Option<u32>,
    pub address: u32,
    pub bytes: u32,
    pub writes: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hang {
    StateRepeats,
    InstructionLimit(u64),
    /// The timing model stopped executing instructions, which no kernel should be able to cause.
    ModelStalled,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LiveWarp {
    pub location: Location,
    /// If the warp is at a barrier, these are the warps of its group that have not arrived.
    pub waits_for: Vec<u32>,
}

/// Why a load or a store failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BusError {
    Unmapped,
    HostIsFull,
}
