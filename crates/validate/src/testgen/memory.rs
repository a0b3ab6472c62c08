//! Accesses that cannot race. A warp writes only its own regions, and reads another's only between two barriers.

use ventus_isa::{Addressing, Field, Meaning, Row, Width};

use super::choices::immediate;
use super::frame::{PRIVATE_BYTES, ROWS, WARP_STRIDE, v, x};
use super::generator::Generator;
use super::program::{Node, Op, Part, add_constant, op};

/// `ROWS` rows of memory, from a register plus an offset.
#[derive(Clone, Copy)]
struct Region {
    base: u32,
    offset: u32,
}

impl Region {
    fn at(base: u32) -> Self {
        Self { base, offset: 0 }
    }

    fn is_local(self) -> bool {
        [x::OWN_LOCAL, x::GROUP_LOCAL].contains(&self.base)
    }
}

impl Generator<'_> {
    pub fn access(&mut self, row: &'static Row) -> Vec<Op> {
        let regions = [x::OWN_GLOBAL, x::OWN_LOCAL, x::OWN_GLOBAL, x::INTEGERS];
        let choices = if matches!(row.meaning, Meaning::Load(..)) { 4 } else { 2 };
        let region = Region::at(regions[self.random.usize(..choices)]);
        self.access_in(row, region)
    }

    /// A store, a barrier, loads from the regions of any warps of the group, and a barrier.
    pub fn exchange(&mut self, is_local: bool) -> Vec<Node> {
        let [own, shared] = if is_local { [x::OWN_LOCAL, x::GROUP_LOCAL] } else { [x::OWN_GLOBAL, x::GROUP_GLOBAL] };
        let store = self.any_row(|meaning| matches!(meaning, Meaning::Store(how, _) if how != Addressing::Private));
        let mut ops = store.map_or_else(Vec::new, |row| self.access_in(row, Region::at(own)));
        // Its operand is the fence's scope, and these are what the compiler emits.
        let barrier = op("barrier", &[self.random.u32(1..4)]);
        ops.push(barrier.clone());
        let mut warps_needed = 1;
        for _ in 0..self.random.u8(1..4) {
            let warp = self.random.u32(..self.frame.warps);
            let load = self.any_row(|meaning| matches!(meaning, Meaning::Load(how, _) if how != Addressing::Private));
            ops.extend(
                load.map_or_else(Vec::new, |row| {
                    self.access_in(row, Region { base: shared, offset: warp * WARP_STRIDE })
                }),
            );
            warps_needed = warps_needed.max(warp + 1);
        }
        ops.push(barrier);
        self.node(ops.into_iter().map(Part::Op).collect())
            .into_iter()
            .map(|node| Node { warps_needed, ..node })
            .collect()
    }

    fn access_in(&mut self, row: &'static Row, region: Region) -> Vec<Op> {
        let mut access = self.random_op(row);
        let ([t, other], [address, _], row_bytes) = (x::TEMPORARY, v::TEMPORARY, self.frame.row_bytes());
        let (addressing, width) = match row.meaning {
            Meaning::Load(addressing, width) | Meaning::Store(addressing, width) => (addressing, width),
            _ => (Addressing::Flat, Width::U32),
        };
        let may_collide = !matches!(row.meaning, Meaning::Store(..));
        let [base_field, second_field, _] = row.sources;
        let base_of = |start: u32| add_constant(t, region.base, region.offset.wrapping_add(start));
        let mut ops = match (addressing, base_field, second_field) {
            (Addressing::Private, ..) => return self.private_access(access, width),
            (Addressing::Consecutive, ..) => base_of(self.offset_within((ROWS - 1) * row_bytes, width)),
            (Addressing::Strided, ..) => {
                let stride =
                    [4, 8, 12, -4, -12, 0][self.random.usize(..if may_collide && !region.is_local() { 6 } else { 5 })];
                let start = self.offset_within(row_bytes, width) + (-stride).max(0) as u32 * (self.frame.lanes - 1);
                access.set(Field::Rs2, other);
                [base_of(start), add_constant(other, 0, stride as u32)].concat()
            }
            (_, Field::Rs1, Field::Vs2) => {
                let (mut ops, offsets) = self.lane_offsets(may_collide, region);
                access.set(Field::Vs2, offsets);
                ops.extend(base_of(self.offset_within(row_bytes, width)));
                ops
            }
            _ => {
                let displacement =
                    if second_field == Field::None { 0 } else { immediate(second_field, &mut self.random) };
                let span = if base_field == Field::Rs1 { ROWS * row_bytes } else { row_bytes };
                let mut ops = base_of(self.offset_within(span, width).wrapping_sub(displacement));
                access.set(second_field, displacement);
                if base_field == Field::Vs1 {
                    let (more, offsets) = self.lane_offsets(may_collide, region);
                    ops.extend(more.into_iter().chain([op("vadd.vx", &[address, offsets, t])]));
                }
                ops
            }
        };
        access.set(base_field, if base_field == Field::Rs1 { t } else { address });
        if row.meaning == Meaning::StoreConditional && self.repertoire.has("lr.w") && self.random.u8(..4) > 0 {
            ops.push(op("lr.w", &[0, self.register(Field::Vd, false), address]));
        }
        ops.push(access);
        ops
    }

    /// Picks a register that has a word's offset for each lane, within all rows but the last. It also returns the ops
    /// that set it.
    fn lane_offsets(&mut self, may_collide: bool, region: Region) -> (Vec<Op>, u32) {
        // Lanes that collide in local memory could meet `RtlFault::LocalAnswerQueue`.
        match self.random.usize(..if may_collide && !region.is_local() { 5 } else { 3 }) {
            pattern @ 0..4 => (Vec::new(), v::PATTERNS[pattern]),
            _ => {
                let ([_, mask], [offsets, _]) = (x::TEMPORARY, v::TEMPORARY);
                let span = 1 << (2 * self.frame.row_bytes()).ilog2();
                let data = self.register(Field::Vs2, false);
                (vec![op("addi", &[mask, 0, span - 4]), op("vand.vx", &[offsets, data, mask])], offsets)
            }
        }
    }

    fn private_access(&mut self, mut access: Op, width: Width) -> Vec<Op> {
        let ([base, _], field) = (v::TEMPORARY, access.row.sources[1]);
        let displacement = immediate(field, &mut self.random);
        let start = self.offset_within(PRIVATE_BYTES / 2, width).wrapping_sub(displacement);
        let spread = if self.random.bool() { PRIVATE_BYTES / 2 - 4 } else { 0 };
        access.set(Field::Vs1, base);
        access.set(field, displacement);
        let [t, _] = x::TEMPORARY;
        vec![self.few_bits(0, spread), op("addi", &[t, 0, start]), op("vadd.vx", &[base, base, t]), access]
    }

    /// Picks an offset. Half of them are at the start of a word, where a store does not meet
    /// `RtlFault::NarrowLocalStore`.
    fn offset_within(&mut self, bytes: u32, width: Width) -> u32 {
        let step = if self.random.bool() { 4 } else { width.bytes() };
        self.random.u32(..bytes / step) * step
    }
}
