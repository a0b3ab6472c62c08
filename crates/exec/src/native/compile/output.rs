//! What compiling gives: the machine code of some blocks, and what that code relies on.

use crate::code::Code;
use crate::lanes::Lanes;
use crate::launch::Grid;
use crate::rtl_faults::Watch;

/// A run of ops, for a warp with all its lanes on or with some off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::native) struct Block {
    pub masked: bool,
    pub pc: u32,
}

impl Block {
    /// Returns the block's place in the table of entries. Rotating sends a misaligned pc past the end.
    pub fn index(self, first_pc: u32) -> usize {
        2 * self.pc.wrapping_sub(first_pc).rotate_right(2) as usize + usize::from(self.masked)
    }
}

/// An op that the interpreter may be asked to run.
#[derive(Clone, Copy)]
pub(in crate::native) struct Assist {
    pub op: usize,
    /// The number of words in the op's block, up to and including the op.
    pub words: u32,
    /// Whether it was compiled to ask more often, because its caveat had not been noted yet.
    pub was_watched: bool,
}

pub(in crate::native) struct MachineCode {
    pub bytes: Vec<u8>,
    /// The blocks, each with its offset in `bytes`.
    pub blocks: Vec<(Block, usize)>,
    /// The blocks start within this many words from `first_pc`.
    pub words: u32,
    pub first_pc: u32,
    pub constants: Vec<Lanes>,
    pub assists: Vec<Assist>,
    pub assumptions: Assumptions,
}

/// What an image has built in that may be otherwise in a later launch.
#[derive(PartialEq, Eq)]
pub(in crate::native) struct Assumptions {
    /// The ops whose caveats had been noted, so that the image does not watch for them. They are in ascending order.
    pub unwatched_ops: Vec<usize>,
    /// The grid is present if the image computes work-item ids.
    pub grid: Option<Grid>,
}

impl Assumptions {
    pub fn hold(&self, code: &Code, grid: Grid) -> bool {
        self.grid.is_none_or(|own| own == grid)
            && self.unwatched_ops.iter().all(|&op| code.ops[op].watch == Watch::Never)
    }
}
