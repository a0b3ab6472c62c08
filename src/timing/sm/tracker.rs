//! The LSU's table of loads and stores in flight (`pipeline/MSHR.scala`). In a cycle it either takes answers and new
//! entries, or retires one entry.

use super::units::{Completion, Ports};
use crate::machine::Machine;
use crate::timing::l1::Answer;
use crate::timing::parts::{assign_bit, bit, first_bits, lowest};

#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// It stays after the entry is retired.
    pub completion: Option<Completion>,
    pub lanes_left: u32,
}

#[derive(Clone, Copy)]
enum State {
    Open,
    /// A new entry came with an answer, and is written a cycle late.
    Adding(Entry),
    Retiring,
}

pub struct Tracker {
    entries: Box<[Entry]>,
    free: u64,
    complete: u64,
    state: State,
}

impl Tracker {
    pub fn new(machine: &Machine) -> Self {
        let entries = vec![Entry::default(); machine.lsu_entries as usize].into();
        Self { entries, free: first_bits(machine.lsu_entries), complete: 0, state: State::Open }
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
        lowest(self.free).filter(|_| self.is_open())
    }

    pub fn next_to_retire(&self) -> usize {
        lowest(self.complete).unwrap_or(0)
    }

    /// Returns the instruction that retires, which then has its writeback port, if it needs one.
    pub fn tick(&mut self, answer: Option<Answer>, new: Option<Entry>, ports: &mut Ports) -> Option<Completion> {
        // Until an entry is complete, the port that is tested is that of the first entry's last instruction.
        let next = self.next_to_retire();
        let needs_port = |completion: &Completion| completion.register.file().is_some();
        let can_retire = self.entries[next].completion.filter(|next| !needs_port(next) || ports[next.port()].is_none());
        let retiring = can_retire.filter(|_| self.complete != 0);
        let retires_if = |condition: bool| if condition { State::Retiring } else { State::Open };

        match (self.state, answer, new) {
            (State::Open, Some(answer), new) => {
                let completes = self.count_off(answer);
                self.state = new.map_or(retires_if(completes && can_retire.is_some()), State::Adding);
            }
            (State::Open, None, Some(entry)) | (State::Adding(entry), ..) => {
                let vacancy = self.free.trailing_zeros() as usize;
                self.entries[vacancy] = entry;
                self.free &= !bit(vacancy);
                self.state = retires_if(retiring.is_some());
            }
            (State::Open, None, None) => self.state = retires_if(retiring.is_some()),
            (State::Retiring, ..) => {
                // To see whether more are complete, the RTL leaves out the first free entry, not the one that retires.
                // So it stays a cycle too long, unless the table is full and that reads as entry 0.
                let others = self.complete & !u64::from(self.free == 0);
                self.state = retires_if(retiring.is_some() && others != 0);
                let retired = retiring?;
                self.complete &= !bit(next);
                self.free |= bit(next);
                if needs_port(&retired) {
                    ports[retired.port()] = Some(retired);
                }
                return Some(retired);
            }
        }
        None
    }

    /// Returns whether these were the last lanes. A flush's answer has none, and so seems to complete a free entry.
    fn count_off(&mut self, answer: Answer) -> bool {
        let index = usize::from(answer.entry);
        let lanes_left = &mut self.entries[index].lanes_left;
        let last = *lanes_left == answer.lanes;
        *lanes_left &= !answer.lanes;
        assign_bit(&mut self.complete, index, *lanes_left == 0 && self.free & bit(index) == 0);
        last
    }
}
