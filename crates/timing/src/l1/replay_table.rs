//! Requests that have stepped out of the replaying data cache's pipeline, in order (`L1RTAB.scala`).

use std::collections::VecDeque;

use super::Request;
use crate::message::{Kind, Message};

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// Only for its turn.
    Turn,
    FreeMshr,
    Fill {
        entry: usize,
    },
    Write {
        entry: usize,
    },
}

struct Entry {
    request: Request,
    wait: Wait,
    slot: usize,
}

pub struct ReplayTable {
    /// A stalled stage 1 can add one to a full table. The RTL then overwrites the oldest.
    entries: VecDeque<Entry>,
    capacity: usize,
    next_slot: usize,
}

impl ReplayTable {
    pub fn new(capacity: u32) -> Self {
        Self { entries: VecDeque::new(), capacity: capacity as usize, next_slot: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn free_slots(&self) -> usize {
        self.capacity.saturating_sub(self.entries.len())
    }

    pub fn next_slot(&self) -> usize {
        self.next_slot
    }

    pub fn holds(&self, line: u32) -> bool {
        self.entries.iter().any(|entry| entry.request.line == line)
    }

    pub fn due(&self, mshr_is_free: bool) -> Option<Request> {
        let oldest = self.entries.front()?;
        (oldest.wait == Wait::Turn || oldest.wait == Wait::FreeMshr && mshr_is_free).then_some(oldest.request)
    }

    pub fn pop(&mut self) {
        self.entries.pop_front();
    }

    pub fn push(&mut self, request: Request, wait: Wait) {
        self.entries.push_back(Entry { request, wait, slot: self.next_slot });
        self.next_slot = (self.next_slot + 1) % self.capacity;
    }

    /// The answer to a flush passes for a fill of the first MSHR.
    pub fn wake(&mut self, response: Message) {
        let entry = response.entry.into();
        let over = if response.kind == Kind::Write { Wait::Write { entry } } else { Wait::Fill { entry } };
        for waiting in self.entries.iter_mut().filter(|waiting| waiting.wait == over) {
            waiting.wait = Wait::Turn;
        }
    }

    /// Every write that leaves makes the slot that was next when it was queued wait for it, in place of any other
    /// write.
    pub fn redirect(&mut self, slot: usize, write_entry: usize) {
        for waiting in self.entries.iter_mut().filter(|waiting| waiting.slot == slot) {
            if let Wait::Write { entry } = &mut waiting.wait {
                *entry = write_entry;
            }
        }
    }
}
