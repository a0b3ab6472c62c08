//! Counts ended warps until their group is done, and gives back what it held (the second half of
//! `cu_interface.scala`).

use std::collections::VecDeque;

use super::{Demand, GroupSlot};
use crate::parts::{RoundRobin, assign_bit, bit};
use ventus_machine::Machine;

#[derive(Clone, Copy, Default)]
struct RunningGroup {
    group: u32,
    warps_left: u32,
    demand: Demand,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    Count(GroupSlot),
    Release {
        place: GroupSlot,
        late: bool,
    },
    /// A release that had to wait takes a cycle more to be noticed.
    Released,
}

pub struct Gatherer {
    state: State,
    /// For each SM, the group slots of its ended warps (`CTArsp_fifo`).
    ended: Box<[VecDeque<usize>]>,
    sms_with_ended: u64,
    arbiter: RoundRobin,
    running_groups: Box<[Box<[RunningGroup]>]>,
}

impl Gatherer {
    pub fn new(machine: &Machine) -> Self {
        let slots: Box<[_]> = vec![RunningGroup::default(); machine.groups_per_sm as usize].into();
        Self {
            state: State::Idle,
            ended: vec![VecDeque::new(); machine.sms as usize].into(),
            sms_with_ended: 0,
            arbiter: RoundRobin::default(),
            running_groups: vec![slots; machine.sms as usize].into(),
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle) && self.sms_with_ended == 0
    }

    /// Records a group that is about to start, so that its warps can be counted as they end.
    pub fn expect(&mut self, place: GroupSlot, group: u32, demand: Demand) {
        self.running_groups[place.sm][place.slot] = RunningGroup { group, warps_left: demand.warps, demand };
    }

    pub fn warp_ended(&mut self, place: GroupSlot) {
        self.ended[place.sm].push_back(place.slot);
        self.sms_with_ended |= bit(place.sm);
    }

    /// Begins the cycle by counting one ended warp. Returns its group if that is now done.
    pub fn count(&mut self) -> Option<u32> {
        let State::Count(place) = self.state else { return None };
        let running_group = &mut self.running_groups[place.sm][place.slot];
        running_group.warps_left -= 1;
        if running_group.warps_left > 0 {
            return None;
        }
        self.state = State::Release { place, late: false };
        Some(running_group.group)
    }

    /// The slot and the resources that a finished group is waiting to give back.
    pub fn release(&self) -> Option<(GroupSlot, Demand)> {
        let State::Release { place, .. } = self.state else { return None };
        Some((place, self.running_groups[place.sm][place.slot].demand))
    }

    pub fn tick(&mut self, released: bool) {
        self.state = match self.state {
            State::Idle => self.next_ended().map_or(State::Idle, State::Count),
            State::Release { place, .. } if !released => State::Release { place, late: true },
            State::Release { late: true, .. } => State::Released,
            State::Count(_) | State::Release { .. } | State::Released => State::Idle,
        };
    }

    fn next_ended(&mut self) -> Option<GroupSlot> {
        let sm = self.arbiter.grant(self.sms_with_ended)?;
        let slot = self.ended[sm].pop_front()?;
        assign_bit(&mut self.sms_with_ended, sm, !self.ended[sm].is_empty());
        Some(GroupSlot { sm, slot })
    }
}
