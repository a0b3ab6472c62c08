//! The built-in functions that ask the hardware: ids and sizes, and barriers.
//!
//! The metadata block has the local size that was enqueued. Where a launch may have partial groups, a group works out
//! its own from what is left of the global size, and numbers its work-items by that, as `crt0/start.s` does.

use super::Lowering;
use super::bits::ZERO;
use crate::RUNTIME_PREFIX;
use crate::ir::{Access, Op, Operand, Space, Words};
use Operand::Constant;
use ventus_isa::IntOp::*;
use ventus_isa::csr;
use ventus_isa::metadata::{GLOBAL_OFFSET, GLOBAL_SIZE, LOCAL_SIZE, WORK_DIM};
use ventus_machine::Revision;

const BOTH_FENCES: u32 = 3;

impl Lowering<'_, '_> {
    pub(super) fn built_in(&mut self, name: &str, arguments: &[Words]) -> Option<Words> {
        // The library uses reserved names, since a program may define a function of the plain name for itself.
        let name = name.strip_prefix(RUNTIME_PREFIX).unwrap_or(name);
        if let Some(words) =
            self.sub_group_function(name, arguments).or_else(|| self.address_space_query(name, arguments))
        {
            return Some(words);
        }
        let first = arguments.first().and_then(|words| words.first().copied());
        let word = match (name, first) {
            ("barrier" | "work_group_barrier", Some(flags)) => {
                let flags = if let Constant(flags) = flags { flags & BOTH_FENCES } else { BOTH_FENCES };
                return Some(self.b.emit(Op::Barrier, &[Constant(flags)], &[]));
            }
            // A warp's lanes are in step already.
            (
                "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" | "sub_group_barrier",
                _,
            ) => {
                return Some(self.b.emit(Op::Fence, &[], &[]));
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
            "get_local_size" => (Self::local_size, 1),
            "get_enqueued_local_size" => (Self::enqueued_size, 1),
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
            "get_num_sub_groups" if self.program.allows_partial_groups => {
                let (items, width) = (self.items_below(3), self.b.value(Op::WarpWidth, &[]));
                self.divide_rounding_up(items, width)
            }
            "get_num_sub_groups" | "get_enqueued_num_sub_groups" => self.csr(csr::WARPS),
            "get_max_sub_group_size" => self.b.value(Op::WarpWidth, &[]),
            "get_sub_group_size" => self.sub_group_size(),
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

    pub(super) fn sub_group_size(&mut self) -> Operand {
        let (items, before) = (self.items_below(3), self.csr(csr::FIRST_ITEM));
        let (left, width) = (self.b.int(Sub, items, before), self.b.value(Op::WarpWidth, &[]));
        self.b.int(Minu, left, width)
    }

    fn enqueued_size(&mut self, axis: u32) -> Operand {
        // A launch must keep to `reqd_work_group_size`, and constant sizes spare the ids their divisions.
        let required = self.source.attachments.get("reqd_work_group_size").filter(|_| self.b.function.is_kernel);
        match required.and_then(|&node| self.module.metadata.numbers(node).get(axis as usize).copied()) {
            Some(size) => Constant(size),
            None => self.metadata(LOCAL_SIZE + 4 * axis),
        }
    }

    fn local_size(&mut self, axis: u32) -> Operand {
        let enqueued = self.enqueued_size(axis);
        if !self.program.allows_partial_groups {
            return enqueued;
        }
        let (global, start) = (self.metadata(GLOBAL_SIZE + 4 * axis), self.group_start(axis));
        let left = self.b.int(Sub, global, start);
        self.b.int(Minu, left, enqueued)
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

    /// The CSRs of the global ids are not used, because the RTL cuts the offsets and sizes that go into them. Those of
    /// the local ids know nothing of partial groups.
    pub(super) fn read_local_ids(&mut self) {
        let has_ids = self.program.settings.revision == Revision::Ventus2026 && !self.program.allows_partial_groups;
        if self.b.function.is_kernel && has_ids {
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
        let (group, size) = (self.csr(csr::GROUP_X + axis), self.enqueued_size(axis));
        self.b.int(Mul, group, size)
    }

    fn global_id(&mut self, axis: u32) -> Operand {
        let (start, offset) = (self.group_start(axis), self.metadata(GLOBAL_OFFSET + 4 * axis));
        let (first, local) = (self.b.int(Add, start, offset), self.local_id(axis));
        self.b.int(Add, first, local)
    }

    fn group_count(&mut self, axis: u32) -> Operand {
        let (global, local) = (self.metadata(GLOBAL_SIZE + 4 * axis), self.enqueued_size(axis));
        if self.program.allows_partial_groups {
            self.divide_rounding_up(global, local)
        } else {
            self.b.int(Divu, global, local)
        }
    }

    /// A launch is too small to overflow this, or to meet the fault of the RTL's divider.
    fn divide_rounding_up(&mut self, items: Operand, size: Operand) -> Operand {
        let last = self.b.int(Sub, items, 1);
        let full = self.b.int(Divu, last, size);
        self.b.int(Add, full, 1)
    }
}
