//! Reading and writing a warp's control and status registers.

use ventus_isa::csr::*;
use ventus_machine::Revision;

use crate::csr::stored_index;
use crate::lanes::Lanes;
use crate::launch::Grid;
use crate::stop::Trap;
use crate::warp::{Place, Warp};

impl Warp {
    pub fn read_csr(&self, number: u32) -> Result<u32, Trap> {
        let (csrs, place) = (&self.csrs, &self.place);
        Ok(match number {
            FIRST_ITEM => place.first_item(),
            WARPS => place.warps,
            LANES if place.revision == Revision::Ventus2026 => place.items(),
            LANES => place.lanes,
            METADATA => place.metadata,
            GROUP_TAG => place.group_index,
            WARP => place.warp,
            LOCAL_BASE => place.local_base,
            PRIVATE_BASE => place.private_base,
            GROUP_X..=GROUP_Z => place.group[(number - GROUP_X) as usize],
            RECONVERGENCE => csrs.reconvergence,
            FFLAGS => csrs.flags,
            FRM => csrs.rounding,
            FCSR => csrs.rounding << 5 | csrs.flags,
            VL => csrs.vector_length,
            VTYPE => csrs.vector_type,
            VLENB => 4 * place.lanes,
            _ if is_per_lane(number) => return Err(Trap::PerLaneCsr(number)),
            _ => csrs.stored[stored_index(number).ok_or(Trap::UnknownCsr(number))?],
        })
    }

    /// Returns what `csrr.v` reads. A CSR of the whole warp is the same in every lane.
    pub fn read_csr_lanes(&self, number: u32) -> Result<Lanes, Trap> {
        if is_per_lane(number) {
            return Ok(self.place.ids(number));
        }
        self.read_csr(number).map(|value| Lanes::from_fn(|_| value))
    }

    pub(super) fn write_csr(&mut self, number: u32, value: u32) -> Result<(), Trap> {
        let csrs = &mut self.csrs;
        match number {
            RECONVERGENCE => csrs.reconvergence = value,
            FFLAGS => csrs.flags = value & 0x1f,
            FRM => csrs.rounding = value & 7,
            FCSR => (csrs.rounding, csrs.flags) = (value >> 5 & 7, value & 0x1f),
            _ => csrs.stored[stored_index(number).ok_or(Trap::ReadOnlyCsr(number))?] = value,
        }
        Ok(())
    }
}

impl Place {
    /// The lanes that hold a work-item. Only a group's last warp can have fewer than all.
    pub fn items(&self) -> u32 {
        self.grid.local_size.iter().product::<u32>().saturating_sub(self.first_item()).min(self.lanes)
    }

    /// The values of a CSR that has one for each lane.
    pub fn ids(&self, number: u32) -> Lanes {
        let Grid { groups, local_size, offset } = self.grid;
        Lanes::from_fn(|lane| {
            let local = self.grid.local_id(self.first_item() + lane as u32);
            let in_launch = |axis: usize| self.group[axis] * local_size[axis] + local[axis];
            match number {
                GLOBAL_X..=GLOBAL_Z => {
                    let axis = (number - GLOBAL_X) as usize;
                    in_launch(axis).wrapping_add(offset[axis])
                }
                GLOBAL_LINEAR => (0..3).rev().fold(0, |outer: u32, axis| {
                    outer.wrapping_mul(groups[axis] * local_size[axis]).wrapping_add(in_launch(axis))
                }),
                _ => local[(number - LOCAL_X) as usize],
            }
        })
    }
}
