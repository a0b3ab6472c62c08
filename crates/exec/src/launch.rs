//! What the host tells the hardware to start one kernel.

use ventus_machine::Needs;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub kernel: String,
    pub start_pc: u32,
    /// The address of the kernel metadata block.
    pub metadata: u32,
    pub groups: [u32; 3],
    /// The work-items of a group along each axis. Lanes past their product start inactive.
    pub local_size: [u32; 3],
    pub global_offset: [u32; 3],
    pub lanes: u32,
    pub warps_per_group: u32,
    /// The local memory of a group. Like the register counts, it decides occupancy and is not enforced.
    pub local_bytes: u32,
    /// The numbers of registers that each warp declares.
    pub scalar_registers: u32,
    pub vector_registers: u32,
    /// The private memory of each work-item.
    pub private_bytes: u32,
    pub private_base: u32,
    /// Where each resident group's private memory lies, if the pool at `private_base` cannot hold every group's.
    pub private_slots: Option<u32>,
    /// The contents that every group's local memory starts with, each with its address.
    pub local_contents: Vec<(u32, Vec<u8>)>,
}

/// What a work-item's ids follow from, besides its group and its place there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Grid {
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
    pub offset: [u32; 3],
}

impl Grid {
    /// Work-items are numbered with x fastest. Past the group's last, z goes on counting.
    pub fn local_id(&self, item: u32) -> [u32; 3] {
        let [x, y, _] = self.local_size.map(|size| size.max(1));
        [item % x, item / x % y, item / x / y]
    }
}

impl Launch {
    pub fn grid(&self) -> Grid {
        Grid { groups: self.groups, local_size: self.local_size, offset: self.global_offset }
    }

    pub fn group_count(&self) -> u32 {
        self.groups.iter().product()
    }

    pub fn items_per_group(&self) -> u32 {
        self.local_size.iter().product()
    }

    pub fn private_bytes_per_group(&self) -> u64 {
        u64::from(self.private_bytes) * u64::from(self.lanes * self.warps_per_group)
    }

    /// Groups are numbered with x fastest.
    pub fn group_at(&self, index: u32) -> [u32; 3] {
        let [x, y, _] = self.groups;
        [index % x, index / x % y, index / x / y]
    }
}

impl From<&Launch> for Needs {
    fn from(launch: &Launch) -> Self {
        Self {
            lanes: launch.lanes,
            warps: launch.warps_per_group,
            vector_registers: launch.vector_registers.saturating_mul(launch.warps_per_group),
            scalar_registers: launch.scalar_registers.saturating_mul(launch.warps_per_group),
            local_bytes: launch.local_bytes,
        }
    }
}
