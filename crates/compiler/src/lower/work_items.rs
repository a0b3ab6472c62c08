//! The built-in functions that ask the hardware: ids and sizes, barriers, and exchanges within a sub-group.

use super::Lowering;
use super::bits::ZERO;
use crate::ir::{Access, Op, Operand, Space, Words};
use Operand::Constant;
use ventus_isa::IntOp::*;
use ventus_isa::csr;
use ventus_isa::metadata::{GLOBAL_OFFSET, GLOBAL_SIZE, LOCAL_SIZE, WORK_DIM};
use ventus_machine::Revision;

/// `sp`. The warp's stack in local memory has no other use, so lanes exchange values through it.
const SCRATCH: u8 = 2;
const BOTH_FENCES: u32 = 3;

impl Lowering<'_, '_> {
    pub(super) fn built_in(&mut self, name: &str, arguments: &[Words]) -> Option<Words> {
        let first = arguments.first().and_then(|words| words.first().copied());
        let word = match (name, first) {
            ("barrier" | "work_group_barrier", Some(flags)) => {
                let flags = if let Constant(flags) = flags { flags & BOTH_FENCES } else { BOTH_FENCES };
                return Some(self.b.emit(Op::Barrier, &[Constant(flags)], &[]));
            }
            // A warp's lanes are in step already.
            ("mem_fence" | "read_mem_fence" | "write_mem_fence" | "sub_group_barrier", _) => {
                return Some(self.b.emit(Op::Fence, &[], &[]));
            }
            ("sub_group_broadcast" | "sub_group_shuffle" | "intel_sub_group_shuffle", _) => {
                let [words, lane] = arguments else { return None };
                let lane = *lane.first()?;
                return Some(words.iter().map(|&word| self.exchange(word, lane)).collect());
            }
            ("sub_group_any", Some(test)) => {
                let is_idle = self.b.int(Eq, test, 0);
                self.any_lane_has_zero(is_idle)
            }
            ("sub_group_all", Some(test)) => {
                let holds = self.b.int(Ne, test, 0);
                let any_fails = self.any_lane_has_zero(holds);
                self.b.int(Xor, any_fails, 1)
            }
            (_, Some(dimension)) => self.for_dimension(name, dimension)?,
            (_, None) => self.without_arguments(name)?,
        };
        Some(vec![word])
    }

    fn for_dimension(&mut self, name: &str, dimension: Operand) -> Option<Operand> {
        let (value, beyond): (fn(&mut Self, u32) -> Operand, u32) = match name {
            "get_global_id" => (Self::global_id, 0),
            "get_local_id" => (Self::local_id, 0),
            "get_group_id" => (|it, axis| it.csr(csr::GROUP_X + axis), 0),
            "get_global_offset" => (|it, axis| it.metadata(GLOBAL_OFFSET + 4 * axis), 0),
            "get_global_size" => (|it, axis| it.metadata(GLOBAL_SIZE + 4 * axis), 1),
            "get_local_size" | "get_enqueued_local_size" => (Self::local_size, 1),
            "get_num_groups" => (Self::group_count, 1),
            _ => return None,
        };
        let options: Vec<_> = (0..3).map(|axis| vec![value(self, axis)]).chain([vec![Constant(beyond)]]).collect();
        let index = self.b.int(Minu, dimension, 3);
        Some(self.choose(index, &options)[0])
    }

    fn without_arguments(&mut self, name: &str) -> Option<Operand> {
        Some(match name {
            "get_work_dim" => self.metadata(WORK_DIM),
            "get_local_linear_id" => self.linear_local_id(),
            "get_global_linear_id" => (0..3).rev().fold(ZERO, |outer, axis| {
                let (size, start) = (self.metadata(GLOBAL_SIZE + 4 * axis), self.group_start(axis));
                let (rows, local) = (self.b.int(Mul, outer, size), self.local_id(axis));
                let within = self.b.int(Add, start, local);
                self.b.int(Add, rows, within)
            }),
            "get_sub_group_id" => self.csr(csr::WARP),
            "get_sub_group_local_id" => self.b.value(Op::Lane, &[]),
            "get_num_sub_groups" | "get_enqueued_num_sub_groups" => self.csr(csr::WARPS),
            "get_max_sub_group_size" => self.b.value(Op::WarpWidth, &[]),
            "get_sub_group_size" => {
                let (items, before) = (self.items_below(3), self.csr(csr::FIRST_ITEM));
                let (left, width) = (self.b.int(Sub, items, before), self.b.value(Op::WarpWidth, &[]));
                self.b.int(Minu, left, width)
            }
            _ => return None,
        })
    }

    pub(super) fn csr(&mut self, number: u32) -> Operand {
        self.b.value(Op::Csr(number), &[])
    }

    pub(super) fn metadata(&mut self, offset: u32) -> Operand {
        let block = self.csr(csr::METADATA);
        self.b.value(Op::Load(Access::word(Space::Launch)), &[block, Constant(offset)])
    }

    fn local_size(&mut self, axis: u32) -> Operand {
        self.metadata(LOCAL_SIZE + 4 * axis)
    }

    /// The work-items of a group that differ only in the dimensions before `axis`.
    fn items_below(&mut self, axis: u32) -> Operand {
        (0..axis).fold(Constant(1), |items, inner| {
            let size = self.local_size(inner);
            self.b.int(Mul, items, size)
        })
    }

    pub(super) fn linear_local_id(&mut self) -> Operand {
        let (first, lane) = (self.csr(csr::FIRST_ITEM), self.b.value(Op::Lane, &[]));
        self.b.int(Add, first, lane)
    }

    /// The CSRs of the global ids are not used, because the RTL cuts the offsets and sizes that go into them.
    pub(super) fn read_local_ids(&mut self) {
        if self.b.function.is_kernel && self.program.settings.revision == Revision::Ventus2026 {
            self.local_ids =
                Some([csr::LOCAL_X, csr::LOCAL_Y, csr::LOCAL_Z].map(|it| self.b.value(Op::LaneCsr(it), &[])));
        }
    }

    fn local_id(&mut self, axis: u32) -> Operand {
        if let Some(ids) = self.local_ids {
            return ids[axis as usize];
        }
        let (linear, step, size) = (self.linear_local_id(), self.items_below(axis), self.local_size(axis));
        let steps = self.b.divide(Divu, linear, step);
        if axis == 2 { steps } else { self.b.divide(Remu, steps, size) }
    }

    fn group_start(&mut self, axis: u32) -> Operand {
        let (group, size) = (self.csr(csr::GROUP_X + axis), self.local_size(axis));
        self.b.int(Mul, group, size)
    }

    fn global_id(&mut self, axis: u32) -> Operand {
        let (start, offset) = (self.group_start(axis), self.metadata(GLOBAL_OFFSET + 4 * axis));
        let (first, local) = (self.b.int(Add, start, offset), self.local_id(axis));
        self.b.int(Add, first, local)
    }

    /// A launch is too small to meet the fault of the RTL's divider.
    fn group_count(&mut self, axis: u32) -> Operand {
        let (global, local) = (self.metadata(GLOBAL_SIZE + 4 * axis), self.local_size(axis));
        self.b.int(Divu, global, local)
    }

    fn scratch_word(&mut self, index: Operand) -> (Access, Operand) {
        let (base, offset) = (self.b.value(Op::Register(SCRATCH), &[]), self.b.int(Sll, index, 2));
        (Access { is_volatile: true, ..Access::word(Space::Local) }, self.b.int(Add, base, offset))
    }

    /// The word that lane `source` has. If that lane is the same for all, so is the result, in a scalar register.
    fn exchange(&mut self, word: Operand, source: Operand) -> Operand {
        let (lane, source) = (self.b.value(Op::Lane, &[]), self.b.int(And, source, 31));
        let ((access, own), (_, other)) = (self.scratch_word(lane), self.scratch_word(source));
        self.b.store(access, own, word);
        self.b.load(access, other)
    }

    /// `flag` is 0 or 1, and picks which of two words a lane marks.
    fn any_lane_has_zero(&mut self, flag: Operand) -> Operand {
        let ((access, first), (_, picked)) = (self.scratch_word(ZERO), self.scratch_word(flag));
        self.b.store(access, first, ZERO);
        self.b.store(access, picked, Constant(1));
        self.b.load(access, first)
    }
}
