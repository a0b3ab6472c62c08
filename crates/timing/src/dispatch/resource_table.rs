//! Who has which range of each SM's local memory and registers (`resource_table.scala`). Each resource of each SM has
//! a handler that walks a linked list, so its time grows with the groups that are there.

use std::ops::Range;

use super::{Demand, GroupSlot, Resources};
use crate::parts::{assign_bit, bit, members};
use ventus_machine::Machine;

/// A walk takes a cycle for each range, and these to fill and drain its pipeline.
const WALK_OVERHEAD: u32 = 2;
/// The cycles to link a range into the list, or out of it. A new range's base is known from the first of them.
const RELINK_CYCLES: u32 = 2;
/// A handler's first job waits this long for its table (`CONNECT_ALLOC`).
const CONNECT_CYCLES: u32 = 1;
const LOCAL_MEMORY: usize = 0;

/// The sizes of the two largest gaps.
pub type Gaps = [u32; 2];

/// What a handler tells the allocator: the largest gaps that one resource of an SM now has.
#[derive(Clone, Copy)]
pub struct GapReport {
    pub sm: usize,
    pub gaps: Gaps,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    Edit { cycles_left: u32, base: Option<u32> },
    Scan { cycles_left: u32 },
    Report,
    Reported,
}

#[derive(Clone)]
struct Handler {
    capacity: u32,
    /// The ranges in use, in order of address, each with the group slot that owns it.
    ranges: Vec<(usize, Range<u32>)>,
    state: State,
    connected: bool,
}

impl Handler {
    fn takes_allocation(&self) -> bool {
        !matches!(self.state, State::Edit { cycles_left: 2.., .. })
    }

    fn takes_release(&self) -> bool {
        self.takes_allocation() && !matches!(self.state, State::Report | State::Reported)
    }

    /// The gap before each range, and the one after the last.
    fn gaps(&self) -> impl Iterator<Item = Range<u32>> {
        let starts = std::iter::once(0).chain(self.ranges.iter().map(|(_, range)| range.end));
        let ends = self.ranges.iter().map(|(_, range)| range.start).chain([self.capacity]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    fn largest_gaps(&self) -> Gaps {
        let sizes = self.gaps().map(|gap| gap.len() as u32);
        sizes.fold([0, 0], |[first, second], size| [first.max(size), second.max(first.min(size))])
    }

    fn walk_cycles(&self) -> u32 {
        self.ranges.len() as u32 + WALK_OVERHEAD
    }

    /// Gives a group the start of the smallest gap that fits.
    fn allocate(&mut self, slot: usize, size: u32) {
        if size == 0 {
            return self.edit(1, Some(0));
        }
        let fitting = self.gaps().enumerate().filter(|(_, gap)| gap.len() >= size as usize);
        let (index, gap) = fitting.min_by_key(|(_, gap)| gap.len()).unwrap_or_default();
        self.edit(self.walk_cycles(), Some(gap.start));
        self.ranges.insert(index, (slot, gap.start..gap.start + size));
    }

    fn release(&mut self, slot: usize) {
        self.edit(0, None);
        self.ranges.retain(|&(owner, _)| owner != slot);
    }

    fn edit(&mut self, search_cycles: u32, base: Option<u32>) {
        let connect = if std::mem::replace(&mut self.connected, true) { 0 } else { CONNECT_CYCLES };
        self.state = State::Edit { cycles_left: connect + search_cycles + RELINK_CYCLES, base };
    }

    /// Runs a cycle in which no job starts. Returns a new range's base if the next cycle shows it.
    fn advance(&mut self, reported: bool) -> Option<u32> {
        self.state = match self.state {
            State::Edit { cycles_left: 1, .. } => State::Scan { cycles_left: self.walk_cycles() },
            State::Edit { cycles_left, base } => State::Edit { cycles_left: cycles_left - 1, base },
            State::Scan { cycles_left: 1 } => State::Report,
            State::Scan { cycles_left } => State::Scan { cycles_left: cycles_left - 1 },
            State::Report if reported => State::Reported,
            State::Report => State::Report,
            State::Reported | State::Idle => State::Idle,
        };
        if let State::Edit { cycles_left: RELINK_CYCLES, base } = self.state { base } else { None }
    }
}

pub struct ResourceTables {
    handlers: Box<[[Handler; 3]]>,
    busy_sms: u64,
    /// Which of the three handlers have taken the allocation that is now offered, and which have taken the release
    /// (`DecoupledIO_1_to_3`).
    allocated: [bool; 3],
    released: [bool; 3],
    /// Whether an allocation's bases have yet to be taken. Until they are, no other allocation starts.
    bases_owed: bool,
    bases: [Option<u32>; 3],
}

impl ResourceTables {
    pub fn new(machine: &Machine, capacity: Resources) -> Self {
        let handlers =
            capacity.map(|capacity| Handler { capacity, ranges: Vec::new(), state: State::Idle, connected: false });
        Self {
            handlers: vec![handlers; machine.sms as usize].into(),
            busy_sms: 0,
            allocated: [false; 3],
            released: [false; 3],
            bases_owed: false,
            bases: [None; 3],
        }
    }

    pub fn is_idle(&self) -> bool {
        self.busy_sms == 0
    }

    /// Where the newest group's local memory lies, once all three of its bases are known.
    pub fn local_offset(&self) -> Option<u32> {
        if self.bases.contains(&None) { None } else { self.bases[LOCAL_MEMORY] }
    }

    pub fn take_bases(&mut self) {
        (self.bases, self.bases_owed) = ([None; 3], false);
    }

    /// For each resource, the fresh gaps of one SM, if the allocator `listens` to that SM.
    pub fn reports(&self, listens: impl Fn(usize) -> bool) -> [Option<GapReport>; 3] {
        if self.is_idle() {
            return [None; 3];
        }
        std::array::from_fn(|resource| {
            let reporting = members(self.busy_sms).filter(|&sm| self.handlers[sm][resource].state == State::Report);
            // The handlers are numbered by their SM's bits in reverse.
            let sm = reporting.min_by_key(|sm| sm.reverse_bits())?;
            if !listens(sm) {
                return None;
            }
            Some(GapReport { sm, gaps: self.handlers[sm][resource].largest_gaps() })
        })
    }

    /// Returns whether all three handlers have now taken the allocation, and whether they have taken the release.
    pub fn tick(
        &mut self,
        allocation: Option<(GroupSlot, Demand)>,
        release: Option<(GroupSlot, Demand)>,
        reports: [Option<GapReport>; 3],
    ) -> (bool, bool) {
        let allocation = if self.bases_owed { None } else { allocation };
        for (place, _) in allocation.iter().chain(&release) {
            self.busy_sms |= bit(place.sm);
        }
        if self.is_idle() {
            return (false, false);
        }
        for sm in members(self.busy_sms) {
            for (resource, handler) in self.handlers[sm].iter_mut().enumerate() {
                let offer = |offer: Option<(GroupSlot, Demand)>, taken: [bool; 3]| match offer {
                    Some((place, demand)) if place.sm == sm && !taken[resource] => {
                        Some((place.slot, demand.resources[resource]))
                    }
                    _ => None,
                };
                let (to_allocate, to_release) = (offer(allocation, self.allocated), offer(release, self.released));
                self.released[resource] |= matches!(to_release, Some((_, 0)));
                match (to_allocate, to_release) {
                    (Some((slot, size)), _) if handler.takes_allocation() => {
                        handler.allocate(slot, size);
                        self.allocated[resource] = true;
                    }
                    (None, Some((slot, 1..))) if handler.takes_release() => {
                        handler.release(slot);
                        self.released[resource] = true;
                    }
                    _ => {
                        let base = handler.advance(reports[resource].is_some_and(|report| report.sm == sm));
                        self.bases[resource] = self.bases[resource].or(base);
                    }
                }
            }
            assign_bit(&mut self.busy_sms, sm, self.handlers[sm].iter().any(|handler| handler.state != State::Idle));
        }
        let (allocated, released) = (self.allocated == [true; 3], self.released == [true; 3]);
        if allocated {
            self.allocated = [false; 3];
        }
        if released {
            self.released = [false; 3];
        }
        self.bases_owed |= allocated;
        (allocated, released)
    }
}
