//! Keeps guest vector registers in groups of host vectors.
//!
//! The most used are pinned: they stay there from block to block. The other groups hold recent results until the end
//! of their block. A float result keeps the host's own kind of NaN until something could notice, so that one test
//! serves for several results, and none is needed for one that is overwritten.

use std::collections::BTreeMap;
use std::mem::offset_of;

use super::frame::WARP;
use super::vectors::{SCRATCH, Shape, Test, Value};
use super::{Block, Compiler};
use crate::code::Code;
use crate::fast::Op;
use crate::inspector::only_computes;
use crate::lanes::Lanes;
use crate::warp::{REGISTERS, Warp};
use ventus_isa::softfloat::CANONICAL_NAN;
use ventus_isa::{Meaning, Operand};

const UNPINNED_GROUPS: usize = 3;

/// The host vectors that together hold one guest register, from `first` on.
#[derive(Clone, Copy)]
struct Group {
    first: u32,
    guest: Option<u8>,
    /// Whether the group differs from the warp's register in memory. For a pinned group, it says whether that can ever
    /// be so.
    dirty: bool,
    /// Whether the group may hold NaNs that are not canonical.
    raw_nans: bool,
}

#[derive(Clone)]
pub(super) struct Registers {
    groups: Vec<Group>,
    pinned: usize,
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

    fn index_of(&self, register: u8) -> Option<usize> {
        self.groups.iter().position(|group| group.guest == Some(register))
    }

    fn with_raw_nans(&self) -> Vec<u32> {
        self.groups.iter().filter(|group| group.raw_nans).map(|group| group.first).collect()
    }
}

impl Compiler<'_> {
    /// Finds a group for a result, and spills the register that the `later` ops need last if none is free. Until the
    /// result is written, the group still has its old value.
    pub(super) fn claim(&mut self, register: u8, later: &[Op]) -> Target {
        let old = self.registers.value(register);
        let index = self.registers.index_of(register).unwrap_or_else(|| {
            let Registers { groups, pinned } = &self.registers;
            let next_use = |guest| later.iter().position(|op| vector_registers(op).any(|it| it == guest));
            let idleness = |&index: &usize| {
                groups[index].guest.map_or((usize::MAX, 1), |it| (next_use(it).unwrap_or(usize::MAX), 0))
            };
            let index = (*pinned..groups.len()).max_by_key(idleness).expect("some groups are never pinned");
            if groups[index].raw_nans {
                self.settle_nans();
            }
            self.write_back(&[self.registers.groups[index]]);
            let group = &mut self.registers.groups[index];
            (group.guest, group.dirty) = (Some(register), false);
            index
        });
        Target { first: self.registers.groups[index].first, old }
    }

    /// Writes the active lanes of a target. For each chunk, `compute` is given a host vector, which it must write last.
    /// Before that, it may use host vectors 0 to 2.
    pub(super) fn write(&mut self, target: Target, mut compute: impl FnMut(&mut Self, u32)) {
        self.for_each_chunk(|it| {
            let out = target.first + it.chunk;
            compute(it, if it.masked { 3 } else { out });
            if it.masked {
                it.blend(out, target.old, Value::Host(3));
            }
        });
    }

    /// Makes every NaN in the groups canonical. The common path only tests whether there is any.
    pub(super) fn settle_nans(&mut self) {
        let (firsts, settled) = (self.registers.with_raw_nans(), self.assembler.label());
        if firsts.is_empty() {
            return;
        }
        let mend = self.aside(|it| {
            for &first in &firsts {
                it.for_each_chunk(|it| it.canonicalise_nans(first + it.chunk));
            }
            it.assembler.jump(settled);
        });
        for pair in firsts.chunks(2) {
            let (a, b) = (Value::Group(pair[0]), Value::Group(pair[pair.len() - 1]));
            self.jump_if_any(mend, |it| it.compare(Test::UNORDERED, a, b));
        }
        self.assembler.bind(settled);
        for group in &mut self.registers.groups {
            group.raw_nans = false;
        }
    }

    pub(super) fn canonicalise_nans(&mut self, vector: u32) {
        let is_nan = self.compare(Test::UNORDERED, Value::Host(vector), Value::Host(vector));
        self.replace_if(vector, is_nan, CANONICAL_NAN);
    }

    /// Stores all but the pinned registers to the warp.
    pub(super) fn flush(&mut self) {
        self.settle_nans();
        self.put_away(&self.registers.clone());
        for group in &mut self.registers.groups[self.registers.pinned..] {
            group.dirty = false;
        }
    }

    /// Stores the unpinned registers as [`Self::flush`] does, but for a rare path, on which the groups are as `then`
    /// describes them.
    pub(super) fn put_away(&mut self, then: &Registers) {
        for first in then.with_raw_nans() {
            self.for_each_chunk(|it| it.canonicalise_nans(first + it.chunk));
        }
        self.write_back(&then.groups[then.pinned..]);
    }

    pub(super) fn store_pinned(&mut self) {
        self.write_back(&self.registers.groups.clone()[..self.registers.pinned]);
    }

    pub(super) fn load_pinned(&mut self) {
        self.reload(&self.registers.groups.clone()[..self.registers.pinned]);
    }

    pub(super) fn load_unpinned(&mut self) {
        self.reload(&self.registers.groups.clone()[self.registers.pinned..]);
    }

    fn write_back(&mut self, groups: &[Group]) {
        for group in groups {
            if group.dirty
                && let Some(guest) = group.guest
            {
                self.for_each_chunk(|it| it.store(home(guest), Value::Group(group.first)));
            }
        }
    }

    fn reload(&mut self, groups: &[Group]) {
        for group in groups {
            if let Some(guest) = group.guest {
                self.for_each_chunk(|it| it.copy(group.first + it.chunk, home(guest)));
            }
        }
    }
}

/// Where a vector register lies in the warp.
fn home(register: u8) -> Value {
    Value::Lanes(WARP, offset_of!(Warp, v) + usize::from(register) * size_of::<Lanes>())
}

fn vector_registers(op: &Op) -> impl Iterator<Item = u8> {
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
