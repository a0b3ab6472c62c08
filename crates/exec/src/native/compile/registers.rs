//! Keeps guest vector registers in groups of host vectors.
//!
//! The most used are pinned: they stay there from block to block. The other groups hold recent results until the end
//! of their block. A float result keeps the host's own kind of NaN until something could tell, so that one test serves
//! for several results, and none is needed for one that is overwritten.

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

#[derive(Clone, Copy)]
struct Group {
    first: u32,
    guest: Option<u8>,
    /// Whether it differs from the warp's register. For a pinned one: whether it ever can.
    dirty: bool,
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
    /// A register is worth pinning if it is used more often than native code is left, which moves all that are.
    pub fn new(code: &Code, blocks: &BTreeMap<Block, u64>, shape: Shape, is_inspected: bool) -> Self {
        let (mut uses, mut written, mut departures) = ([0; REGISTERS], [false; REGISTERS], 0);
        for (op, heat) in blocks.iter().flat_map(|(block, heat)| code.ops_at(block.pc).iter().map(move |op| (op, heat)))
        {
            let instruction = &op.instruction;
            vector_registers(op).for_each(|register| uses[usize::from(register)] += heat);
            if let Operand::Vector(register) = instruction.destination {
                written[usize::from(register)] = true;
            }
            departures += if always_departs(instruction.meaning(), is_inspected) { *heat } else { 0 };
        }
        let vectors = if shape.is_avx512() { 32 } else { 16 };
        let free = |index| Group { first: SCRATCH + index * shape.chunks, guest: None, dirty: false, raw_nans: false };
        let mut groups: Vec<_> = (0..(vectors - SCRATCH) / shape.chunks).map(free).collect();
        let mut wanted: Vec<_> = (0..REGISTERS).filter(|&register| uses[register] > 2 * departures).collect();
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

    /// The next block cannot know what the unpinned groups hold.
    pub fn forget(&mut self) {
        self.groups[self.pinned..].iter_mut().for_each(|group| group.guest = None);
    }

    fn index_of(&self, register: u8) -> Option<usize> {
        self.groups.iter().position(|group| group.guest == Some(register))
    }

    fn with_raw_nans(&self) -> Vec<u32> {
        self.groups.iter().filter(|group| group.raw_nans).map(|group| group.first).collect()
    }
}

impl Compiler<'_> {
    /// Finds a group for a result, at the cost of the register that `later` ops need last. Until the result is written,
    /// that group still has its value.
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

    /// Writes the active lanes. For each chunk, `compute` gets a host vector to write last, and may use 0 to 2 before.
    pub(super) fn write(&mut self, target: Target, mut compute: impl FnMut(&mut Self, u32)) {
        self.for_each_chunk(|it| {
            let out = target.first + it.chunk;
            compute(it, if it.masked { 3 } else { out });
            if it.masked {
                it.blend(out, target.old, Value::Host(3));
            }
        });
    }

    /// Makes every NaN canonical, off the common path.
    pub(super) fn settle_nans(&mut self) {
        let (firsts, settled) = (self.registers.with_raw_nans(), self.assembler.label());
        if firsts.is_empty() {
            return;
        }
        let mend = self.aside(|it| {
            firsts.iter().for_each(|&first| it.for_each_chunk(|it| it.mend_nans(first + it.chunk)));
            it.assembler.jump(settled);
        });
        for pair in firsts.chunks(2) {
            let (a, b) = (Value::Group(pair[0]), Value::Group(pair[pair.len() - 1]));
            self.jump_if_any(mend, |it| it.compare(Test::UNORDERED, a, b));
        }
        self.assembler.bind(settled);
        self.registers.groups.iter_mut().for_each(|group| group.raw_nans = false);
    }

    pub(super) fn mend_nans(&mut self, vector: u32) {
        let is_nan = self.compare(Test::UNORDERED, Value::Host(vector), Value::Host(vector));
        self.replace_if(vector, is_nan, CANONICAL_NAN);
    }

    /// Brings the warp up to date with all but the pinned registers.
    pub(super) fn flush(&mut self) {
        self.settle_nans();
        self.put_away(&self.registers.clone());
        self.registers.groups[self.registers.pinned..].iter_mut().for_each(|group| group.dirty = false);
    }

    /// The same for a path aside, where the registers are as they were at `then`.
    pub(super) fn put_away(&mut self, then: &Registers) {
        then.with_raw_nans().into_iter().for_each(|first| self.for_each_chunk(|it| it.mend_nans(first + it.chunk)));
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
        for (first, guest) in groups.iter().filter(|group| group.dirty).filter_map(|it| Some((it.first, it.guest?))) {
            self.for_each_chunk(|it| it.store(home(guest), Value::Group(first)));
        }
    }

    fn reload(&mut self, groups: &[Group]) {
        for (first, guest) in groups.iter().filter_map(|group| Some((group.first, group.guest?))) {
            self.for_each_chunk(|it| it.copy(first + it.chunk, home(guest)));
        }
    }
}

fn home(register: u8) -> Value {
    Value::Lanes(WARP, offset_of!(Warp, v) + usize::from(register) * size_of::<Lanes>())
}

fn vector_registers(op: &Op) -> impl Iterator<Item = u8> {
    op.instruction.operands().into_iter().filter_map(|operand| match operand {
        Operand::Vector(register) => Some(register),
        _ => None,
    })
}

fn always_departs(meaning: Meaning, is_inspected: bool) -> bool {
    use Meaning::*;
    let is_inline = matches!(meaning, Load(..) | Store(..) | Fence | VectorCsr | Shuffle(_));
    !only_computes(meaning) && (is_inspected || !is_inline)
}
