//! A slot for a resident work-group.

use crate::memory::LocalMemory;
use crate::warp::Warp;

#[derive(Default)]
pub(crate) struct Group {
    pub resident: bool,
    pub warps: Vec<Warp>,
    pub local: LocalMemory,
}

impl Group {
    /// Frees the slot for the groups of a launch.
    pub fn vacate(&mut self, warps_per_group: u32) {
        self.resident = false;
        self.warps.resize_with(warps_per_group as usize, Warp::new);
        self.local = LocalMemory::default();
    }
}
