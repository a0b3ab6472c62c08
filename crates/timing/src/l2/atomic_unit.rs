//! The table of writes in flight that 4aa6893's atomic unit keeps before L2 (`inFlightWrite`). It stops writes when
//! it is full, and otherwise costs no time.

use crate::message::{Kind, Message};
use crate::parts::{bit, first_bits, lowest};
use ventus_machine::Machine;

pub struct AtomicUnit {
    entries: u32,
    /// Whether every answer frees the first entry. In the RTL it does, because L2 drops the bits that name a write's
    /// entry.
    leaks: bool,
    used: u64,
    next: usize,
    /// Whether a write took an entry in this cycle.
    tracks: bool,
    /// The entry that an answer freed in this cycle.
    released: Option<usize>,
}

impl AtomicUnit {
    pub fn new(machine: &Machine) -> Self {
        Self {
            entries: machine.l2_tracked_writes,
            leaks: machine.l2_tracked_writes_leak,
            used: 0,
            next: 0,
            tracks: false,
            released: None,
        }
    }

    pub fn has_room(&self) -> bool {
        self.entries == 0 || self.used != first_bits(self.entries)
    }

    /// Takes an entry for a write, and returns its number.
    pub fn track(&mut self) -> u8 {
        self.tracks = self.entries != 0;
        self.next as u8
    }

    pub fn release(&mut self, answer: &Message) {
        self.released = (answer.kind == Kind::Write).then_some(if self.leaks { 0 } else { answer.tracking.into() });
    }

    pub fn tick(&mut self) {
        if std::mem::take(&mut self.tracks) {
            self.used |= bit(self.next);
            // A release holds the pointer back, so the next write shares this entry.
            if self.released.is_none() {
                self.next = lowest(first_bits(self.entries) & !self.used).unwrap_or(self.entries as usize - 1);
            }
        }
        if let Some(entry) = self.released.take() {
            self.used &= !bit(entry);
        }
    }
}
