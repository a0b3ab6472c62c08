//! The counts of several profiled launches together.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::cause::Stalls;
use crate::counts::{Global, L2AndDram};
use crate::launch::LaunchProfile;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct ProfileSums {
    pub global: Global,
    pub l2_and_dram: L2AndDram,
    pub stalls: Stalls,
    /// This is the sum of each launch's cycles times its occupancy.
    pub occupied_cycles: f64,
}

impl ProfileSums {
    pub fn of(launch: &LaunchProfile) -> Self {
        Self {
            global: launch.memory.global,
            l2_and_dram: launch.memory.l2_and_dram,
            stalls: launch.stalls,
            occupied_cycles: launch.occupancy.achieved * launch.cycles as f64,
        }
    }
}

impl AddAssign for ProfileSums {
    fn add_assign(&mut self, other: Self) {
        self.global += other.global;
        self.l2_and_dram += other.l2_and_dram;
        self.stalls += other.stalls;
        self.occupied_cycles += other.occupied_cycles;
    }
}
