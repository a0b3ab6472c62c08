//! What one line of a log says, in either format.

use ventus_exec::{Lanes, Seat};
use ventus_isa::Operand;

/// A line about an instruction.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub number: u64,
    pub pc: u32,
    pub word: u32,
    pub body: Body,
    /// Whether the line's text is the same as that of the line before.
    pub repeats: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Spike is about to run the instruction on this core, which is a warp's number in its group.
    Fetch {
        core: u32,
    },
    Commit {
        core: u32,
        facts: Vec<Fact>,
    },
    Exception {
        core: u32,
        name: String,
    },
    /// The RTL prints each fact when it happens.
    Rtl {
        seat: Seat,
        fact: Fact,
    },
}

/// One thing that a log says an instruction did.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    /// A register was written. A scalar's value is in lane 0, with the mask 1.
    Write {
        register: Operand,
        mask: u32,
        values: Box<Lanes>,
        printed_lanes: u32,
    },
    /// Spike wrote a float register. Ventus has none, so the write counts as one to the scalar of that number.
    FloatFile,
    /// The RTL's LSU took a request, with an address in every lane. A store also has its mask and data.
    Request {
        addresses: Box<Lanes>,
        stored: Option<(u32, Box<Lanes>)>,
    },
    StoreDone,
    /// Spike loaded from these addresses, which are those of the active lanes in order.
    Loads(Vec<u32>),
    Stores(Vec<(u32, u32)>),
    /// The RTL's warp scheduler took a branch or a jump. The target is there if the pc jumps.
    Jump(Option<u32>),
    /// The RTL ran a vector branch. `mask` has the lanes that go on at `next_pc`, and `fallen` those that do not take
    /// the branch.
    Branch {
        mask: u32,
        next_pc: u32,
        jumps: bool,
        fallen: u32,
    },
    /// The RTL ran a `join`. The mask and the pc are there if it pops the stack.
    Join(Option<(u32, u32)>),
    /// Spike's SIMT state after the instruction. `next_pc` is stale unless the instruction set it.
    Simt {
        mask: u32,
        next_pc: u32,
        depth: u32,
    },
    Reconvergence(u32),
    Barrier,
    End,
}

pub fn in_first_lane(value: u32) -> Box<Lanes> {
    Box::new(Lanes::from_fn(|lane| if lane == 0 { value } else { 0 }))
}

pub fn scalar_write(register: u8, value: u32) -> Fact {
    Fact::Write { register: Operand::Scalar(register), mask: 1, values: in_first_lane(value), printed_lanes: 1 }
}
