//! L2's response stage (`SourceD`). It works on one job at a time, for at least a cycle after taking it.

use crate::detail::Level;
use crate::message::{Kind, Message};

#[derive(Clone, Copy, Default)]
pub struct Job {
    answer: Option<Message>,
    memory_write: Option<u32>,
    /// A write hit has yet to reach the data store.
    stores: bool,
    /// No miss may read memory until this line has been written there (`mshr_wait`).
    holds_fetches: bool,
}

impl Job {
    pub fn after_hit(request: Message) -> Self {
        let answer = Some(Message { level: Level::L2, ..request });
        Self { answer, stores: request.kind == Kind::Write, ..Self::default() }
    }

    /// A write that missed has read its line, and now writes it through.
    pub fn after_miss(request: Message) -> Self {
        let memory_write = (request.kind == Kind::Write).then_some(request.line);
        Self { answer: Some(Message { level: Level::Dram, ..request }), memory_write, ..Self::default() }
    }

    pub fn eviction(line: u32) -> Self {
        Self { memory_write: Some(line), holds_fetches: true, ..Self::default() }
    }

    pub fn in_sweep(flush: Option<Message>, dirty_line: Option<u32>, hit: bool) -> Self {
        Self { answer: flush, memory_write: dirty_line, stores: false, holds_fetches: dirty_line.is_some() && !hit }
    }

    pub fn is_write(&self) -> bool {
        self.answer.is_some_and(|answer| answer.kind == Kind::Write)
    }
}

#[derive(Default)]
pub struct Responder {
    job: Job,
}

impl Responder {
    pub fn is_free(&self) -> bool {
        self.job.answer.is_none() && self.job.memory_write.is_none()
    }

    pub fn has_answer(&self) -> bool {
        self.job.answer.is_some()
    }

    pub fn has_memory_write(&self) -> bool {
        self.job.memory_write.is_some()
    }

    pub fn holds_fetches(&self) -> bool {
        self.job.holds_fetches && !self.is_free()
    }

    pub fn answer(&self) -> Option<Message> {
        self.job.answer.filter(|_| !self.job.stores)
    }

    pub fn take_memory_write(&mut self) -> Option<u32> {
        self.job.memory_write.take()
    }

    /// A fill has the data store's write port before a write hit does.
    pub fn tick(&mut self, answer_taken: bool, fill_offered: bool) {
        self.job.stores &= fill_offered;
        if answer_taken {
            self.job.answer = None;
        }
    }

    pub fn start(&mut self, job: Job, fill_offered: bool) {
        self.job = Job { stores: job.stores && fill_offered, ..job };
    }
}
