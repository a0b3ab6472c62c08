//! Turns placed work-groups into warps, one group at a time (the first half of `cu_interface.scala`).

use super::Arrival;
use crate::parts::Queue;
use ventus_machine::Machine;

const GROUP_QUEUE: usize = 2;

/// How far 4aa6893's three steps towards work-item ids have come, in cycles of work. They run up to a warp ahead.
#[derive(Default)]
struct ThreadIds {
    local: u32,
    global: u32,
    linear: u32,
    /// The two stages of the multiplier between the global and the linear ids.
    multiplying: [bool; 2],
}

impl ThreadIds {
    /// Returns whether a warp's ids are ready, in which case they leave.
    fn tick(&mut self, cycles_per_warp: u32) -> bool {
        let ready = self.linear >= cycles_per_warp;
        let sent = if ready { cycles_per_warp } else { 0 };
        let has_room = |done: u32| u32::from(done < 2 * cycles_per_warp || ready);
        let global_works = has_room(self.global) == 1 && self.global < self.local;
        *self = Self {
            local: self.local + has_room(self.local) - sent,
            global: self.global + u32::from(global_works) - sent,
            linear: self.linear + u32::from(self.multiplying[1]) - sent,
            multiplying: [global_works, self.multiplying[0]],
        };
        ready
    }
}

pub struct Splitter {
    groups: Queue<Arrival, GROUP_QUEUE>,
    /// The next warp of the first group, after the cycle that it takes to load it.
    next_warp: Option<u32>,
    id_cycles_per_warp: Option<u32>,
    ids: ThreadIds,
}

impl Splitter {
    pub fn new(machine: &Machine) -> Self {
        let ids_per_cycle = machine.thread_ids_per_cycle;
        Self {
            groups: Queue::new(),
            next_warp: None,
            id_cycles_per_warp: (ids_per_cycle > 0).then(|| machine.lanes.div_ceil(ids_per_cycle)),
            ids: ThreadIds::default(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.groups.has_room()
    }

    pub fn tick(&mut self, warps_per_group: u32, placed: Option<Arrival>) -> Option<Arrival> {
        let arrival = self.groups.front().copied().and_then(|group| self.split(group, warps_per_group));
        if let Some(group) = placed {
            self.groups.push(group);
        }
        arrival
    }

    fn split(&mut self, group: Arrival, warps_per_group: u32) -> Option<Arrival> {
        let Some(warp) = self.next_warp else {
            (self.next_warp, self.ids) = (Some(0), ThreadIds::default());
            return None;
        };
        if self.id_cycles_per_warp.is_some_and(|cycles| !self.ids.tick(cycles)) {
            return None;
        }
        self.next_warp = Some(warp + 1).filter(|&next| next < warps_per_group);
        if self.next_warp.is_none() {
            self.groups.pop();
        }
        Some(Arrival { warp, ..group })
    }
}
