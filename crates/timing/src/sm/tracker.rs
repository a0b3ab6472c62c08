//! The LSU's table of loads and stores in flight (`pipeline/MSHR.scala`). In a cycle it either takes answers and new
//! entries, or retires one entry.

use super::completion::{Completion, Ports, claim_own};
use crate::detail::Path;
use crate::l1::Answer;
use crate::parts::{Table, assign_bit, bit, first_bits, lowest};
use ventus_machine::Machine;

#[derive(Clone, Copy, Default)]
pub struct PendingAccess {
    /// The access's instruction. It stays here after the entry has retired, and the RTL goes on looking at it.
    pub completion: Option<Completion>,
    pub lanes_left: u32,
}

#[derive(Clone, Copy)]
enum State {
    Open,
    /// A new entry came with an answer, and is written a cycle late.
    Adding,
    Retiring,
}

pub struct Tracker {
    entries: Table<PendingAccess>,
    free: u64,
    complete: u64,
    state: State,
    late_entry: PendingAccess,
}

impl Tracker {
    pub fn new(machine: &Machine) -> Self {
        let entries = Table::filled(PendingAccess::default());
        Self {
            entries,
            free: first_bits(machine.lsu_entries),
            complete: 0,
            state: State::Open,
            late_entry: PendingAccess::default(),
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open)
    }

    /// Whether it has nothing to do until it is given something.
    pub fn is_waiting(&self) -> bool {
        self.is_open() && self.complete == 0
    }

    /// Where a new entry would go, if it takes one now.
    pub fn vacancy(&self) -> Option<usize> {
        if self.is_open() { lowest(self.free) } else { None }
    }

    pub fn next_to_retire(&self) -> usize {
        lowest(self.complete).unwrap_or(0)
    }

    /// Runs a cycle in which the tracker is open and gets an answer, and perhaps also a `new` entry.
    #[inline(always)]
    pub fn take_answer(&mut self, answer: Answer, new: Option<PendingAccess>, ports: &Ports) {
        let next = self.next_to_retire();
        let completes = self.count_off(answer);
        if let Some(entry) = new {
            (self.state, self.late_entry) = (State::Adding, entry);
        } else if completes && self.retirable(next, ports).is_some() {
            self.state = State::Retiring;
        }
    }

    /// Runs a cycle without an answer. Returns the instruction that retires, which then has its writeback port if it
    /// needs one.
    #[inline(always)]
    pub fn tick(&mut self, new: Option<PendingAccess>, ports: &mut Ports) -> Option<Completion> {
        let retiring = lowest(self.complete).and_then(|next| Some((next, self.retirable(next, ports)?)));
        let retires_if = |condition: bool| if condition { State::Retiring } else { State::Open };
        if !matches!(self.state, State::Retiring) {
            let added = if self.is_open() { new } else { Some(self.late_entry) };
            if let Some(entry) = added {
                let vacancy = self.free.trailing_zeros() as usize;
                self.entries[vacancy] = entry;
                self.free &= !bit(vacancy);
            }
            self.state = retires_if(retiring.is_some());
            return None;
        }
        // To see whether more are complete, the RTL leaves out the first free entry, not the one that retires. So it
        // stays a cycle too long, unless the table is full and that reads as entry 0.
        let others = self.complete & !u64::from(self.free == 0);
        self.state = retires_if(retiring.is_some() && others != 0);
        let (entry, retired) = retiring?;
        self.complete &= !bit(entry);
        self.free |= bit(entry);
        if retired.register().file().is_some() {
            claim_own(ports, &mut Some(retired));
        }
        Some(retired)
    }

    /// An entry's instruction, if its port is free or it needs none. Until an entry is complete, the one that is tested
    /// is the first entry's last instruction.
    #[inline(always)]
    fn retirable(&self, entry: usize, [scalar, vector]: &Ports) -> Option<Completion> {
        let completion = self.entries[entry].completion?;
        let has_port = match completion.register().file() {
            Some(Path::Scalar) => scalar.is_none(),
            Some(Path::Vector) => vector.is_none(),
            None => true,
        };
        if has_port { Some(completion) } else { None }
    }

    /// Crosses off the lanes of an answer, and returns whether they were the entry's last. A flush's answer has no
    /// lanes, and so seems to complete a free entry.
    #[inline(always)]
    fn count_off(&mut self, answer: Answer) -> bool {
        let index = usize::from(answer.entry);
        let lanes_left = &mut self.entries[index].lanes_left;
        let last = *lanes_left == answer.lanes;
        *lanes_left &= !answer.lanes;
        assign_bit(&mut self.complete, index, *lanes_left == 0 && self.free & bit(index) == 0);
        last
    }
}
