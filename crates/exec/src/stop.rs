//! Why a launch ended early. These are plain values; `report` words them.

use ventus_isa::Instruction;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    Fault(Box<Fault>),
    Hang { why: Hang, warps: Vec<LiveWarp> },
    Interrupted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub site: Site,
    pub trap: Trap,
}

/// A warp at an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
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
    /// An instruction that `ventus-2025` lacks.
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
    /// A scalar instruction names it.
    PerLaneCsr(u32),
    ReadOnlyCsr(u32),
    InvalidRounding(u32),
    /// `ecall` or `ebreak`.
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
    /// `None` for a scalar instruction.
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
    pub site: Site,
    /// At a barrier: the warps of its group that have not arrived. Empty while it runs.
    pub waits_for: Vec<u32>,
}

/// Why a load or a store failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BusError {
    Unmapped,
    HostIsFull,
}
