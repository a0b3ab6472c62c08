//! The state of one compilation. The other files add the methods that write each kind of op.

use super::assembler::{Assembler, Label};
use super::frame::Routines;
use super::output::{Assist, Block};
use super::registers::Registers;
use super::value::Shape;
use crate::code::Code;
use crate::lanes::{Lanes, MAX_LANES};
use crate::warp::Place;
use std::collections::{BTreeMap, HashMap};

pub(super) struct Compiler<'a> {
    pub code: &'a Code,
    /// The place of one warp, of which only what all warps share is used.
    pub place: Place,
    pub shape: Shape,
    pub is_inspected: bool,
    pub assembler: Assembler,
    pub routines: Routines,
    pub labels: BTreeMap<Block, Label>,
    pub first_pc: u32,
    pub words: u32,
    pub registers: Registers,
    pub constants: Vec<Lanes>,
    pub constant_indices: HashMap<[u32; MAX_LANES], usize>,
    pub assists: Vec<Assist>,
    /// Whether the block that is being written is for a warp with some lanes off.
    pub masked: bool,
    pub following: Option<Block>,
    /// Where the op that is being written jumps for assistance, if it has asked.
    pub assistance: Option<Label>,
    pub chunk: u32,
}

impl Compiler<'_> {
    /// Returns where to jump to have the interpreter run this op. Its destination must not have been written yet.
    pub fn assistance(&mut self) -> Label {
        *self.assistance.get_or_insert_with(|| self.assembler.label())
    }

    /// Writes a rare path, which must end with a jump.
    pub fn aside(&mut self, write: impl FnOnce(&mut Self)) -> Label {
        let label = self.assembler.label();
        self.aside_at(label, write);
        label
    }

    pub fn aside_at(&mut self, label: Label, write: impl FnOnce(&mut Self)) {
        self.assembler.depth += 1;
        self.assembler.bind(label);
        write(self);
        self.assembler.depth -= 1;
    }
}
