//! Writes the code that moves guest vector registers between the warp and the host's vectors.

use super::compiler::Compiler;
use super::registers::{Group, Registers, Target, home, vector_registers};
use super::value::Value;
use super::vectors::Test;
use crate::fast::Op;
use ventus_isa::softfloat::CANONICAL_NAN;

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
