//! Work-item ids and shuffles, whose patterns over the lanes are known when compiling.

use std::mem::offset_of;

use iced_x86::Register::{EAX, ECX, RAX};

use super::assembler::emit;
use super::compiler::Compiler;
use super::frame::{CONSTANTS, in_context, in_warp};
use super::opcodes::*;
use super::registers::Target;
use super::value::Value;
use crate::fast::Op;
use crate::lanes::Lanes;
use crate::native::context::Context;
use crate::rtl_faults::{Watch, by_grid};
use crate::warp::{Place, Warp};
use ventus_isa::{ShuffleKind, csr};

impl Compiler<'_> {
    /// An id is what it would be in the first group, plus a multiple of each of the group's coordinates.
    pub(super) fn work_item_ids(&mut self, op: &Op, number: Value, target: Target) -> bool {
        let Value::Constant(number) = number else { return false };
        let has_caveat = op.watch != Watch::Never && by_grid(&self.place, number).is_some();
        if has_caveat || !csr::is_per_lane(number) || self.place.lanes != self.shape.all_lanes().count_ones() {
            return false;
        }
        let (place, table) = (self.place, self.constants.len() * size_of::<Lanes>());
        let ids = |warp, group| Place { warp, group, ..place }.ids(number);
        self.constants.extend((0..place.warps).map(|warp| ids(warp, [0; 3])));
        self.load(EAX, Value::Constant(0));
        for axis in (0..3).filter(|&axis| place.grid.groups[axis] > 1) {
            let step = ids(0, std::array::from_fn(|it| u32::from(it == axis)))[0].wrapping_sub(ids(0, [0; 3])[0]);
            self.load(ECX, Value::Scalar(in_warp(offset_of!(Warp, place.group) + 4 * axis)));
            emit!(self, Imul_r32_rm32_imm32, ECX, ECX, step);
            emit!(self, Add_r32_rm32, EAX, ECX);
        }
        emit!(self, Mov_rm32_r32, in_context!(scalar), EAX);
        self.load(EAX, Value::Scalar(in_warp(offset_of!(Warp, place.warp))));
        emit!(self, Imul_r32_rm32_imm32, EAX, EAX, size_of::<Lanes>() as u32);
        emit!(self, Add_r64_rm64, RAX, CONSTANTS);
        // Inactive lanes get theirs too.
        self.for_each_chunk(|it| {
            it.binary(ADD, target.first + it.chunk, Value::Scalar(in_context!(scalar)), Value::Lanes(RAX, table));
        });
        true
    }

    /// Each chunk is put together from the chunks that its lanes read.
    pub(super) fn shuffle(&mut self, kind: ShuffleKind, [values, amount, _]: [Value; 3], target: Target) -> bool {
        let (Value::Constant(amount), false) = (amount, self.masked) else { return false };
        let (width, all) = (self.shape.host_lanes, self.shape.all_lanes());
        let source = |lane: u32| kind.source(lane as usize, amount, all) as u32;
        let (copy, indices) = (in_context!(lanes values), self.lanes(source));
        self.for_each_chunk(|it| it.store(copy, values));
        self.write(target, |it, out| {
            let mut chunks: Vec<_> = (0..width).map(|lane| source(it.chunk * width + lane) / width).collect();
            chunks.sort_unstable();
            chunks.dedup();
            for (index, &chunk) in chunks.iter().enumerate() {
                let offset =
                    offset_of!(Context, values) + (4 * width * chunk) as usize - (4 * width * it.chunk) as usize;
                let moved = it.binary(PERMUTE, 2, indices, Value::Lanes(super::frame::CONTEXT, offset));
                let wanted = it.lanes(|lane| u32::from(source(lane) / width == chunk).wrapping_neg());
                let kept = it.binary(AND, if index == 0 { out } else { 2 }, moved, wanted);
                if index > 0 {
                    it.binary(OR, out, Value::Host(out), kept);
                }
            }
        });
        true
    }
}
