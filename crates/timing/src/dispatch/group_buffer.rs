//! The work-groups that wait for an SM (`wg_buffer.scala`). One that does not fit goes back and the next is tried, so
//! they can start out of order.

use crate::parts::{RoundRobin, bit, first_bits};
use ventus_machine::Machine;

/// The allocator's word on the group in an entry.
#[derive(Clone, Copy)]
pub enum Verdict {
    Placed(usize),
    Rejected(usize),
}

/// The free and the untried entries, the last that was read, and the candidate.
pub type Position = (u64, u64, usize, Option<usize>);

pub struct GroupBuffer {
    groups: Box<[u32]>,
    free: u64,
    untried: u64,
    writer: RoundRobin,
    reader: RoundRobin,
    candidate: Option<usize>,
    /// The group that has a place and waits for the splitter.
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

    pub fn position(&self) -> Position {
        (self.free, self.untried, self.reader.last, self.candidate)
    }

    pub fn take_candidate(&mut self) -> Option<usize> {
        self.candidate.take()
    }

    /// Returns whether it took the host's group.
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
