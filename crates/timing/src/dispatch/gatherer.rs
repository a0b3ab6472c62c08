//! Counts ended warps until their group is done, and gives back what it held (the second half of
//! `cu_interface.scala`).

use std::collections::VecDeque;

use super::{Demand, Place};
use crate::parts::{RoundRobin, assign_bit, bit};
use ventus_machine::Machine;

#[derive(Clone, Copy, Default)]
struct Resident {
    group: u32,
    warps_left: u32,
    demand: Demand,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    Count(Place),
    Release {
        place: Place,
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
    residents: Box<[Box<[Resident]>]>,
}

impl Gatherer {
    pub fn new(machine: &Machine) -> Self {
        let slots: Box<[_]> = vec![Resident::default(); machine.groups_per_sm as usize].into();
        Self {
            state: State::Idle,
            ended: vec![VecDeque::new(); machine.sms as usize].into(),
            sms_with_ended: 0,
            arbiter: RoundRobin::default(),
            residents: vec![slots; machine.sms as usize].into(),
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle) && self.sms_with_ended == 0
    }

    pub fn expect(&mut self, place: Place, group: u32, demand: Demand) {
        self.residents[place.sm][place.slot] = Resident { group, warps_left: demand.warps, demand };
    }

    pub fn warp_ended(&mut self, place: Place) {
        self.ended[place.sm].push_back(place.slot);
        self.sms_with_ended |= bit(place.sm);
    }

    /// Begins the cycle. Returns the group that the host now hears is done.
    pub fn count(&mut self) -> Option<u32> {
        let State::Count(place) = self.state else { return None };
        let resident = &mut self.residents[place.sm][place.slot];
        resident.warps_left -= 1;
        (resident.warps_left == 0).then(|| {
            self.state = State::Release { place, late: false };
            resident.group
        })
    }

    pub fn release(&self) -> Option<(Place, Demand)> {
        let State::Release { place, .. } = self.state else { return None };
        Some((place, self.residents[place.sm][place.slot].demand))
    }

    pub fn tick(&mut self, released: bool) {
        self.state = match self.state {
            State::Idle => self.next_ended().map_or(State::Idle, State::Count),
            State::Release { place, .. } if !released => State::Release { place, late: true },
            State::Release { late: true, .. } => State::Released,
            State::Count(_) | State::Release { .. } | State::Released => State::Idle,
        };
    }

    fn next_ended(&mut self) -> Option<Place> {
        let sm = self.arbiter.grant(self.sms_with_ended)?;
        let slot = self.ended[sm].pop_front()?;
        assign_bit(&mut self.sms_with_ended, sm, !self.ended[sm].is_empty());
        Some(Place { sm, slot })
    }
}
