//! A data cache's way to L2: a queue (`memReq_Q`), the writes that await acknowledgement (`DCacheWSHR`), and an
//! output register.

use super::Answer;
use crate::message::{Cache, Kind, Level, Message};
use crate::parts::{Queue, bit, find_among, first_bits, lowest};
use ventus_machine::{DataCacheDesign, Machine};

const QUEUE: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Outgoing {
    pub kind: Kind,
    pub line: u32,
    /// The MSHR of a read. A write gets its write entry as it leaves the queue.
    pub entry: usize,
    /// What to tell the LSU about a write miss, which is answered as it leaves the queue.
    pub answer: Option<Answer>,
    /// The replay table's next slot when this was queued.
    pub replay_slot: usize,
}

impl Outgoing {
    pub const fn flush(line: u32) -> Self {
        Self { kind: Kind::Flush, ..Self::write(line, None) }
    }

    pub const fn write(line: u32, answer: Option<Answer>) -> Self {
        Self { kind: Kind::Write, line, entry: 0, answer, replay_slot: 0 }
    }

    pub const fn write_through(line: u32, answer: Answer) -> Self {
        Self::write(line, Some(Answer { level: Level::L2, ..answer }))
    }

    pub const fn read(line: u32, entry: usize) -> Self {
        Self { kind: Kind::Read, entry, ..Self::write(line, None) }
    }
}

pub struct Outbound {
    sm: u8,
    queue: Queue<Outgoing, QUEUE>,
    written_lines: Box<[u32]>,
    /// The set of the write entries that await L2's acknowledgement.
    writes: u64,
    /// Whether each request is recorded and compared under the line of the request before it, as in f585380.
    lags: bool,
    previous_line: u32,
    output: Option<Message>,
}

impl Outbound {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        Self {
            sm,
            queue: Queue::new(),
            written_lines: vec![0; machine.l1d_write_entries as usize].into(),
            writes: 0,
            lags: machine.l1d_design == DataCacheDesign::Stalling,
            previous_line: 0,
            output: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.output.is_none()
    }

    /// Whether room on the way to L2 could move anything.
    pub fn needs_l2(&self) -> bool {
        self.output.is_some() || !self.queue.is_empty() && !self.awaits_acknowledgement()
    }

    pub fn has_room(&self) -> bool {
        self.queue.has_room()
    }

    pub fn push(&mut self, outgoing: Outgoing) {
        self.queue.push(outgoing);
    }

    pub fn has_request(&self) -> bool {
        self.output.is_some()
    }

    pub fn request(&self) -> Option<Message> {
        self.output
    }

    pub fn awaits_writes(&self) -> bool {
        self.writes != 0
    }

    #[inline(always)]
    pub fn write_entry_of(&self, line: u32) -> Option<usize> {
        if self.awaits_writes() { find_among(self.writes, &self.written_lines, line) } else { None }
    }

    fn recorded_line(&self, outgoing: &Outgoing) -> u32 {
        if self.lags { self.previous_line } else { outgoing.line }
    }

    fn free_entry(&self) -> Option<usize> {
        lowest(first_bits(self.written_lines.len() as u32) & !self.writes)
    }

    /// Whether the first request in the queue waits for an earlier write to its line, or is a write that finds no free
    /// entry.
    #[inline(always)]
    pub fn awaits_acknowledgement(&self) -> bool {
        let Some(first) = self.queue.front() else { return false };
        if first.kind == Kind::Flush {
            return false;
        }
        self.write_entry_of(self.recorded_line(first)).is_some()
            || first.kind == Kind::Write && self.free_entry().is_none()
    }

    /// Runs a cycle, and returns what left the queue. Nothing leaves while a fill is answering the LSU.
    #[inline(always)]
    pub fn tick(
        &mut self,
        l2_has_room: bool,
        fill_answers: bool,
        may_answer: bool,
        response: Option<Message>,
    ) -> Option<Outgoing> {
        let acknowledged = match response {
            Some(Message { kind: Kind::Write, entry, .. }) => Some(usize::from(entry)),
            _ => None,
        };
        let leaves = l2_has_room
            && self.queue.front().is_some_and(|first| !fill_answers && (may_answer || first.answer.is_none()))
            && !self.awaits_acknowledgement();
        if l2_has_room {
            self.output = None;
        }
        if let Some(entry) = acknowledged {
            self.writes &= !bit(entry);
        }
        if leaves { Some(self.send(acknowledged)) } else { None }
    }

    /// Moves the first request to the output. A write takes over the entry that is `acknowledged` in the same cycle.
    #[inline(always)]
    fn send(&mut self, acknowledged: Option<usize>) -> Outgoing {
        let mut outgoing = self.queue.pop();
        if outgoing.kind == Kind::Write
            && let Some(entry) = acknowledged.or_else(|| self.free_entry())
        {
            outgoing.entry = entry;
            self.written_lines[entry] = self.recorded_line(&outgoing);
            self.writes |= bit(entry);
        }
        let Outgoing { kind, line, entry, .. } = outgoing;
        self.previous_line = line;
        let (sm, entry) = (self.sm, entry as u8);
        self.output = Some(Message { kind, line, sm, cache: Cache::Data, entry, ..Message::default() });
        outgoing
    }
}
