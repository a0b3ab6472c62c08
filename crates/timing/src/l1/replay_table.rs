//! Requests that have stepped out of the replaying data cache's pipeline, in order (`L1RTAB.scala`).

use std::collections::VecDeque;

use super::Request;
use crate::message::{Kind, Message};

/// What a request waits for before it can be replayed.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// It waits only to become the oldest in the table.
    Turn,
    FreeMshr,
    /// It waits for the line that this MSHR awaits.
    Fill {
        entry: usize,
    },
    /// It waits for L2 to acknowledge the write in this entry.
    Write {
        entry: usize,
    },
}

struct Replay {
    request: Request,
    wait: Wait,
    slot: usize,
}

pub struct ReplayTable {
    /// The requests, oldest first. A stalled stage 1 can add one to a full table, and the RTL then overwrites the
    /// oldest.
    entries: VecDeque<Replay>,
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

    /// The oldest request, if its wait is over.
    pub fn due(&self, mshr_is_free: bool) -> Option<Request> {
        let oldest = self.entries.front()?;
        (oldest.wait == Wait::Turn || oldest.wait == Wait::FreeMshr && mshr_is_free).then_some(oldest.request)
    }

    pub fn pop(&mut self) {
        self.entries.pop_front();
    }

    pub fn push(&mut self, request: Request, wait: Wait) {
        self.entries.push_back(Replay { request, wait, slot: self.next_slot });
        self.next_slot = (self.next_slot + 1) % self.capacity;
    }

    /// Ends the waits that `response` satisfies. As in the RTL, the answer to a flush passes for a fill of the first
    /// MSHR.
    pub fn wake(&mut self, response: Message) {
        let entry = response.entry.into();
        let over = if response.kind == Kind::Write { Wait::Write { entry } } else { Wait::Fill { entry } };
        for waiting in &mut self.entries {
            if waiting.wait == over {
                waiting.wait = Wait::Turn;
            }
        }
    }

    /// Copies an oddity of the RTL. When a write leaves for L2, the request in the `slot` that was next when that write
    /// was queued waits for this write, in place of any other write that it waited for.
    pub fn redirect(&mut self, slot: usize, write_entry: usize) {
        for waiting in &mut self.entries {
            if waiting.slot == slot
                && let Wait::Write { entry } = &mut waiting.wait
            {
                *entry = write_entry;
            }
        }
    }
}
