//! The work-groups that wait for an SM (`wg_buffer.scala`). One that does not fit goes back and the next is tried, so
//! they can start out of order.

use crate::parts::{RoundRobin, bit, first_bits};
use ventus_machine::Machine;

/// What the allocator has decided about the group in this entry of the buffer.
#[derive(Clone, Copy)]
pub enum Verdict {
    Placed(usize),
    Rejected(usize),
}

/// The buffer's state in a search: its free entries, its untried entries, the entry last read, and the candidate.
pub type SearchState = (u64, u64, usize, Option<usize>);

pub struct GroupBuffer {
    groups: Box<[u32]>,
    free: u64,
    untried: u64,
    writer: RoundRobin,
    reader: RoundRobin,
    candidate: Option<usize>,
    /// The group that has been given a slot, until the splitter takes it.
    pub placed: Option<u32>,
}

impl GroupBuffer {
    pub fn new(machine: &Machine) -> Self {
        Self {
            groups: vec![0; machine.pending_groups as usize].into(),
            free: first_bits(machine.pending_groups),
            untried: 0,
            writer: RoundRobin::FROM_FIRST,
            reader: RoundRobin::FROM_FIRST,
            candidate: None,
            placed: None,
        }
    }

    pub fn search_state(&self) -> SearchState {
        (self.free, self.untried, self.reader.last, self.candidate)
    }

    pub fn take_candidate(&mut self) -> Option<usize> {
        self.candidate.take()
    }

    /// Runs a cycle. Returns whether it took the group that the host `offered`.
    pub fn tick(&mut self, offered: Option<u32>, verdict: Option<Verdict>) -> bool {
        if self.candidate.is_none() {
            self.candidate = self.reader.grant(self.untried);
            self.untried &= !self.candidate.map_or(0, bit);
        }
        let written = offered.and_then(|group| Some((self.writer.grant(self.free)?, group)));
        if let Some((entry, group)) = written {
            self.groups[entry] = group;
            self.free &= !bit(entry);
            self.untried |= bit(entry);
        }
        match verdict {
            Some(Verdict::Placed(entry)) => {
                self.placed = Some(self.groups[entry]);
                self.free |= bit(entry);
            }
            Some(Verdict::Rejected(entry)) => self.untried |= bit(entry),
            None => {}
        }
        written.is_some()
    }
}
