//! Keeps guest vector registers in groups of host vectors.
//!
//! The most used are pinned: they stay there from block to block. The other groups hold recent results until the end
//! of their block. A float result keeps the host's own kind of NaN until something could notice, so that one test
//! serves for several results, and none is needed for one that is overwritten.

use std::collections::BTreeMap;
use std::mem::offset_of;

use super::frame::WARP;
use super::output::Block;
use super::value::SCRATCH;
use super::value::Shape;
use super::value::Value;
use crate::code::Code;
use crate::fast::Op;
use crate::inspector::only_computes;
use crate::lanes::Lanes;
use crate::warp::{REGISTERS, Warp};
use ventus_isa::{Meaning, Operand};

const UNPINNED_GROUPS: usize = 3;

/// The host vectors that together hold one guest register, from `first` on.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub first: u32,
    pub guest: Option<u8>,
    /// Whether the group differs from the warp's register in memory. For a pinned group, it says whether that can ever
    /// be so.
    pub dirty: bool,
    /// Whether the group may hold NaNs that are not canonical.
    pub raw_nans: bool,
}

#[derive(Clone)]
pub(super) struct Registers {
    pub groups: Vec<Group>,
    pub pinned: usize,
}

/// A destination's group, and where its old value is.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub first: u32,
    pub old: Value,
}

impl Registers {
    /// Chooses the registers to pin. Leaving native code stores and reloads all of them, so a register is worth pinning
    /// only if it is used more often than that happens.
    pub fn new(code: &Code, blocks: &BTreeMap<Block, u64>, shape: Shape, is_inspected: bool) -> Self {
        let (mut uses, mut written, mut exits) = ([0; REGISTERS], [false; REGISTERS], 0);
        for (block, &times_run) in blocks {
            for op in code.ops_at(block.pc) {
                for register in vector_registers(op) {
                    uses[usize::from(register)] += times_run;
                }
                if let Operand::Vector(register) = op.instruction.destination {
                    written[usize::from(register)] = true;
                }
                if always_exits(op.instruction.meaning(), is_inspected) {
                    exits += times_run;
                }
            }
        }
        let vectors = if shape.is_avx512() { 32 } else { 16 };
        let free = |index| Group { first: SCRATCH + index * shape.chunks, guest: None, dirty: false, raw_nans: false };
        let mut groups: Vec<_> = (0..(vectors - SCRATCH) / shape.chunks).map(free).collect();
        let mut wanted: Vec<_> = (0..REGISTERS).filter(|&register| uses[register] > 2 * exits).collect();
        wanted.sort_by_key(|&register| std::cmp::Reverse(uses[register] * (1 + u64::from(written[register]))));
        wanted.truncate(groups.len() - UNPINNED_GROUPS);
        for (group, &register) in groups.iter_mut().zip(&wanted) {
            (group.guest, group.dirty) = (Some(register as u8), written[register]);
        }
        Self { groups, pinned: wanted.len() }
    }

    pub fn value(&self, register: u8) -> Value {
        self.index_of(register).map_or(home(register), |index| Value::Group(self.groups[index].first))
    }

    pub fn has_raw_nans(&self, register: u8) -> bool {
        self.index_of(register).is_some_and(|index| self.groups[index].raw_nans)
    }

    pub fn note_write(&mut self, register: u8, raw_nans: bool) {
        if let Some(index) = self.index_of(register) {
            (self.groups[index].dirty, self.groups[index].raw_nans) = (true, raw_nans);
        }
    }

    /// Empties the unpinned groups at the end of a block, since the next block cannot know what they hold.
    pub fn forget(&mut self) {
        for group in &mut self.groups[self.pinned..] {
            group.guest = None;
        }
    }

    pub fn index_of(&self, register: u8) -> Option<usize> {
        self.groups.iter().position(|group| group.guest == Some(register))
    }

    pub fn with_raw_nans(&self) -> Vec<u32> {
        self.groups.iter().filter(|group| group.raw_nans).map(|group| group.first).collect()
    }
}

/// Where a vector register lies in the warp.
pub(super) fn home(register: u8) -> Value {
    Value::Lanes(WARP, offset_of!(Warp, v) + usize::from(register) * size_of::<Lanes>())
}

pub(super) fn vector_registers(op: &Op) -> impl Iterator<Item = u8> {
    op.instruction.operands().into_iter().filter_map(|operand| match operand {
        Operand::Vector(register) => Some(register),
        _ => None,
    })
}

/// Whether an instruction always leaves native code, for the interpreter or for good.
fn always_exits(meaning: Meaning, is_inspected: bool) -> bool {
    use Meaning::*;
    let is_inline = matches!(meaning, Load(..) | Store(..) | Fence | VectorCsr | Shuffle(_));
    !only_computes(meaning) && (is_inspected || !is_inline)
}
