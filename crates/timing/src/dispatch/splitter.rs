//! Turns placed work-groups into warps, one group at a time (the first half of `cu_interface.scala`).

use super::Arrival;
use crate::parts::Queue;
use ventus_machine::Machine;

const GROUP_QUEUE: usize = 2;

/// 4aa6893 computes a warp's local, global and linear ids in three steps, which run up to a warp ahead. This counts the
/// cycles of work that each step has done.
#[derive(Default)]
struct ThreadIds {
    local: u32,
    global: u32,
    linear: u32,
    /// The two stages of the multiplier between the global and the linear ids.
    multiplying: [bool; 2],
}

impl ThreadIds {
    /// Runs a cycle. Returns whether a warp's ids are ready, in which case they leave with that warp.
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
    /// The next warp of the first group in the queue. It is `None` until the cycle that loads that group has passed.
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

    /// Runs a cycle, and then queues the newly `placed` group. Returns the warp that leaves for its SM, if any.
    pub fn tick(&mut self, warps_per_group: u32, placed: Option<Arrival>) -> Option<Arrival> {
        let arrival = match self.groups.front() {
            Some(&group) => self.split(group, warps_per_group),
            None => None,
        };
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
        if let Some(cycles) = self.id_cycles_per_warp
            && !self.ids.tick(cycles)
        {
            return None;
        }
        if warp + 1 < warps_per_group {
            self.next_warp = Some(warp + 1);
        } else {
            self.next_warp = None;
            self.groups.pop();
        }
        Some(Arrival { warp, ..group })
    }
}
