//! Finds an SM for one work-group at a time (`allocator.scala`), by a cached copy of each resource's largest gaps.

use super::group_buffer::Verdict;
use super::resource_table::{GapReport, Gaps};
use super::{Demand, GroupSlot, Resources};
use crate::parts::{Queue, bit, first_bits, lowest, wrap};
use ventus_machine::Machine;

/// The length of the queue of groups whose slots are to be freed (`slot_dealloc`).
const RELEASE_QUEUE: usize = 2;
/// 4aa6893 multiplies out a group's first work-item ids while it looks for an SM (`threadIdx_fsm`).
const ID_BASE_CYCLES: u32 = 4;

#[derive(Clone, Copy)]
enum State {
    Idle,
    NextSm,
    Check {
        tried: u32,
    },
    /// The group has a slot. The resource tables, the group buffer and the splitter are each told so once, as soon as
    /// they can listen.
    Allocate {
        slot: usize,
        first_cycle: bool,
        told_tables: bool,
        told_buffer: bool,
        told_splitter: bool,
    },
    Reject,
}

/// What the allocator believes to be free on one SM.
#[derive(Clone)]
struct Vacancies {
    group_slots: u64,
    warps: u32,
    gaps: [Gaps; 3],
}

/// The allocator's state between two groups: the SM that it tried last, and what is left of `id_base_wait`.
pub type SearchState = (usize, u32);

pub struct Allocator {
    state: State,
    entry: usize,
    sm: usize,
    sms: Box<[Vacancies]>,
    id_base_cycles: u32,
    id_base_wait: u32,
    releases: Queue<(GroupSlot, u32), RELEASE_QUEUE>,
    /// The slot that has been found, until the splitter takes it.
    pub placed: Option<GroupSlot>,
}

impl Allocator {
    pub fn new(machine: &Machine, capacity: Resources) -> Self {
        let empty = Vacancies {
            group_slots: first_bits(machine.groups_per_sm),
            warps: machine.warps_per_sm,
            gaps: capacity.map(|size| [size, 0]),
        };
        Self {
            state: State::Idle,
            entry: 0,
            sm: machine.sms as usize - 1,
            sms: vec![empty; machine.sms as usize].into(),
            id_base_cycles: if machine.thread_ids_per_cycle > 0 { ID_BASE_CYCLES } else { 0 },
            id_base_wait: 0,
            releases: Queue::new(),
            placed: None,
        }
    }

    pub fn is_free(&self) -> bool {
        matches!(self.state, State::Idle)
    }

    pub fn is_idle(&self) -> bool {
        self.is_free() && self.releases.is_empty()
    }

    pub fn search_state(&self) -> SearchState {
        (self.sm, self.id_base_wait)
    }

    pub fn has_found_place(&self) -> bool {
        matches!(self.state, State::Allocate { .. }) || self.placed.is_some()
    }

    /// The allocation that it asks of the resource tables in this cycle, if any.
    pub fn request(&self, demand: Demand) -> Option<(GroupSlot, Demand)> {
        match self.state {
            State::Allocate { slot, told_tables: false, .. } => Some((GroupSlot { sm: self.sm, slot }, demand)),
            _ => None,
        }
    }

    /// Whether its copy of this SM's gaps can be refreshed now.
    pub fn takes_report(&self, sm: usize) -> bool {
        !matches!(self.state, State::Allocate { first_cycle, .. } if first_cycle || sm == self.sm)
    }

    pub fn can_queue_release(&self) -> bool {
        self.releases.has_room()
    }

    pub fn queue_release(&mut self, place: GroupSlot, warps: u32) {
        self.releases.push((place, warps));
    }

    /// Runs a cycle. `candidate` is the group buffer's entry to try next. Returns the verdict on a group, if one is
    /// reached.
    #[inline(always)]
    pub fn tick(
        &mut self,
        demand: Demand,
        candidate: Option<usize>,
        reports: [Option<GapReport>; 3],
        tables_listened: bool,
        buffer_listens: bool,
    ) -> Option<Verdict> {
        let claiming = matches!(self.state, State::Allocate { first_cycle: true, .. });
        let mut verdict = None;
        self.state = match self.state {
            State::Idle => match candidate {
                Some(entry) => {
                    self.entry = entry;
                    self.id_base_wait = self.id_base_cycles + 1;
                    State::NextSm
                }
                None => State::Idle,
            },
            State::NextSm => {
                self.next_sm();
                State::Check { tried: 0 }
            }
            State::Check { tried } => self.check(demand, tried, reports.iter().any(Option::is_some)),
            State::Allocate { slot, first_cycle, told_tables, told_buffer, mut told_splitter } => {
                if first_cycle {
                    self.claim(slot, demand);
                }
                if !told_buffer && buffer_listens {
                    verdict = Some(Verdict::Placed(self.entry));
                }
                if !told_splitter && self.placed.is_none() && self.id_base_wait == 0 {
                    (self.placed, told_splitter) = (Some(GroupSlot { sm: self.sm, slot }), true);
                }
                let (told_tables, told_buffer) = (told_tables || tables_listened, told_buffer || buffer_listens);
                if told_tables && told_buffer && told_splitter {
                    State::Idle
                } else {
                    State::Allocate { slot, first_cycle: false, told_tables, told_buffer, told_splitter }
                }
            }
            State::Reject => {
                verdict = Some(Verdict::Rejected(self.entry));
                State::Idle
            }
        };
        self.id_base_wait = self.id_base_wait.saturating_sub(1);

        for (resource, report) in reports.into_iter().enumerate() {
            if let Some(GapReport { sm, gaps }) = report {
                self.sms[sm].gaps[resource] = gaps;
            }
        }
        if let Some(&(place, warps)) = self.releases.front()
            && (!claiming || place.sm == self.sm)
        {
            self.sms[place.sm].group_slots |= bit(place.slot);
            self.sms[place.sm].warps += warps;
            self.releases.pop();
        }
        verdict
    }

    fn next_sm(&mut self) {
        self.sm = wrap(self.sm + 1, self.sms.len());
    }

    /// Checks whether the group fits the current SM. A refresh of any SM's gaps wastes the check, which still counts as
    /// a try.
    fn check(&mut self, demand: Demand, tried: u32, refreshed: bool) -> State {
        let sms = self.sms.len() as u32;
        let tried = (tried + 1) & ((sms + 1).next_power_of_two() - 1);
        if refreshed {
            return State::Check { tried };
        }
        let sm = &self.sms[self.sm];
        let fits = sm.warps >= demand.warps
            && sm.gaps.iter().zip(demand.resources).all(|(gaps, size)| gaps.iter().any(|&gap| gap >= size));
        if fits && let Some(slot) = lowest(sm.group_slots) {
            return State::Allocate {
                slot,
                first_cycle: true,
                told_tables: false,
                told_buffer: false,
                told_splitter: false,
            };
        }
        self.next_sm();
        if tried >= sms { State::Reject } else { State::Check { tried } }
    }

    fn claim(&mut self, slot: usize, demand: Demand) {
        let sm = &mut self.sms[self.sm];
        sm.group_slots &= !bit(slot);
        sm.warps -= demand.warps;
        for (gaps, size) in sm.gaps.iter_mut().zip(demand.resources) {
            if let Some(gap) = gaps.iter_mut().rfind(|gap| **gap >= size) {
                *gap -= size;
            }
        }
    }
}
