//! How many warps were resident, and what kept there from being more.

use serde::Serialize;
use ventus_exec::Launch;
use ventus_machine::Machine;
use ventus_timing::group_limits;

use crate::counts::share;

/// [`Occupancy::limit`] has this value when the launch has too few groups to fill the machine.
pub const GRID: &str = "grid";

#[derive(Debug, Clone, Serialize)]
pub struct Occupancy {
    /// This is the share of the warp slots that were in use, as a mean over the launch.
    pub achieved: f64,
    pub mean_warps_per_sm: f64,
    /// The tightest limit allows this many warps.
    pub possible_warps_per_sm: f64,
    pub warps_per_sm: u32,
    /// This is the key of the tightest of `limits`, or of the first among several that are equally tight.
    pub limit: &'static str,
    pub limits: Vec<Limit>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Limit {
    pub key: &'static str,
    /// An SM has this much of the resource, and a group takes `per_group` of it.
    pub capacity: u32,
    pub per_group: u32,
    /// This resource alone would allow this many groups on an SM.
    pub groups: f64,
}

impl Occupancy {
    pub fn new(machine: &Machine, launch: &Launch, warp_cycles: u64, cycles: u64) -> Self {
        let limit = |(key, capacity, per_group): (_, u32, u32)| {
            Some(Limit { key, capacity, per_group, groups: capacity.checked_div(per_group)?.into() })
        };
        let groups = f64::from(launch.group_count()) / f64::from(machine.sms);
        let grid = Limit { key: GRID, capacity: launch.group_count(), per_group: 1, groups };
        let limits: Vec<_> = group_limits(machine, launch).into_iter().filter_map(limit).chain([grid]).collect();
        let tightest =
            limits.iter().fold(&limits[0], |least, limit| if limit.groups < least.groups { limit } else { least });
        let mean_warps_per_sm = share(warp_cycles, cycles * u64::from(machine.sms));
        Self {
            achieved: mean_warps_per_sm / f64::from(machine.warps_per_sm),
            mean_warps_per_sm,
            possible_warps_per_sm: tightest.groups * f64::from(launch.warps_per_group),
            warps_per_sm: machine.warps_per_sm,
            limit: tightest.key,
            limits,
        }
    }

    pub fn tightest(&self) -> &Limit {
        self.limits.iter().find(|limit| limit.key == self.limit).unwrap_or(&self.limits[0])
    }

    pub fn limit_in_words(&self) -> &'static str {
        match self.limit {
            "warps_per_sm" => "warp slots",
            "groups_per_sm" => "group slots",
            "local_memory_bytes" => "local memory",
            "vector_registers" => "vector registers",
            "scalar_registers" => "scalar registers",
            _ => "the number of groups",
        }
    }
}
