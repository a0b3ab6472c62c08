//! The warps and work-groups on an SM: their slots (`CTA2warp.scala`), their barriers, and the flush that each group's
//! end asks for (`warp_schedule.scala`).

use crate::dispatch::Arrival;
use crate::parts::{Table, bit, lowest, one_hot_index};
use ventus_exec::{Execution, GroupId, WarpId};
use ventus_machine::Machine;

#[derive(Clone, Copy, Default)]
struct ResidentGroup {
    id: GroupId,
    /// The slots of the group's warps that have arrived and not ended.
    live: u64,
    /// The number of its warps that have not ended, including those that have yet to arrive.
    unfinished: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Resident {
    pub id: WarpId,
    pub group_slot: usize,
}

pub struct Residents {
    flushes: bool,
    warps: Table<Resident>,
    groups: Box<[ResidentGroup]>,
    active: u64,
    at_barrier: u64,
    /// The group slots that have had a warp since their last flush.
    unflushed: u64,
    /// The group slots that have a warp now.
    occupied: u64,
    flush_requests: u64,
}

impl Residents {
    pub fn new(machine: &Machine) -> Self {
        Self {
            flushes: machine.flush_at_group_end,
            warps: Table::filled(Resident::default()),
            groups: vec![ResidentGroup::default(); machine.groups_per_sm as usize].into(),
            active: 0,
            at_barrier: 0,
            unflushed: 0,
            occupied: 0,
            flush_requests: 0,
        }
    }

    pub fn active(&self) -> u64 {
        self.active
    }

    pub fn running(&self) -> u64 {
        self.active & !self.at_barrier
    }

    pub fn at_barrier(&self) -> u64 {
        self.at_barrier
    }

    pub fn get(&self, warp: usize) -> Resident {
        self.warps[warp]
    }

    /// Gives a warp the lowest slot that is not in `taken`.
    pub fn admit(&mut self, arrival: Arrival, taken: u64, execution: &mut Execution) -> usize {
        let (warp, group_slot) = (taken.trailing_ones() as usize, arrival.place.slot);
        let group = &mut self.groups[group_slot];
        if arrival.warp == 0 {
            group.id = execution.start_group(arrival.group, arrival.local_offset);
            group.unfinished = execution.launch().warps_per_group;
        }
        group.live |= bit(warp);
        self.warps[warp] = Resident { id: WarpId { group: group.id, index: arrival.warp }, group_slot };
        self.active |= bit(warp);
        self.occupied |= bit(group_slot);
        self.unflushed |= u64::from(self.flushes) << group_slot;
        self.flush_requests = self.unflushed & !self.occupied;
        warp
    }

    pub fn reach_barrier(&mut self, warp: usize) {
        self.at_barrier |= bit(warp);
        self.release_barrier(self.warps[warp].group_slot);
    }

    pub fn end(&mut self, warp: usize, execution: &mut Execution) {
        let group_slot = self.warps[warp].group_slot;
        let group = &mut self.groups[group_slot];
        self.active &= !bit(warp);
        group.live &= !bit(warp);
        group.unfinished -= 1;
        if group.live == 0 {
            self.occupied &= !bit(group_slot);
            self.flush_requests = self.unflushed & !self.occupied;
        }
        if group.unfinished == 0 {
            execution.end_group(group.id);
        }
        self.release_barrier(group_slot);
    }

    /// Lets a group go on if all its warps are at the barrier. The RTL waits for ever for a warp that has ended. Here
    /// that warp counts as having arrived.
    fn release_barrier(&mut self, group_slot: usize) {
        let group = self.groups[group_slot];
        if (self.at_barrier & group.live).count_ones() == group.unfinished {
            self.at_barrier &= !group.live;
        }
    }

    /// The group slots that want a flush.
    pub fn flush_requests(&self) -> u64 {
        self.flush_requests
    }

    /// The LSU has taken a flush for `requests`. The RTL crosses off the OR of their numbers, which may be none of
    /// them, and then flushes again until a new group takes one of the slots. With no group to come it would hang.
    pub fn flush_taken(&mut self, requests: u64, groups_to_come: bool) {
        let named = requests & bit(one_hot_index(requests));
        let crossed_off = if named != 0 || groups_to_come { named } else { lowest(requests).map_or(0, bit) };
        self.unflushed &= !crossed_off;
        self.flush_requests = self.unflushed & !self.occupied;
    }
}
