//! L2's response stage (`SourceD`). It works on one task at a time, for at least a cycle after taking it.

use crate::message::{Kind, Level, Message};

/// One piece of the responder's work: an answer for an SM, a line to write to memory, or both.
#[derive(Clone, Copy, Default)]
pub struct Task {
    answer: Option<Message>,
    memory_write: Option<u32>,
    /// Whether a write hit has yet to reach the data store.
    stores: bool,
    /// Whether misses must not read memory until this line has been written there (`mshr_wait`).
    holds_fetches: bool,
}

impl Task {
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
    task: Task,
}

impl Responder {
    pub fn is_free(&self) -> bool {
        self.task.answer.is_none() && self.task.memory_write.is_none()
    }

    pub fn has_answer(&self) -> bool {
        self.task.answer.is_some()
    }

    pub fn has_memory_write(&self) -> bool {
        self.task.memory_write.is_some()
    }

    pub fn holds_fetches(&self) -> bool {
        self.task.holds_fetches && !self.is_free()
    }

    pub fn answer(&self) -> Option<Message> {
        if self.task.stores { None } else { self.task.answer }
    }

    pub fn take_memory_write(&mut self) -> Option<u32> {
        self.task.memory_write.take()
    }

    /// Runs a cycle. A fill gets the data store's write port before a write hit does.
    pub fn tick(&mut self, answer_taken: bool, fill_offered: bool) {
        self.task.stores &= fill_offered;
        if answer_taken {
            self.task.answer = None;
        }
    }

    pub fn start(&mut self, task: Task, fill_offered: bool) {
        self.task = Task { stores: task.stores && fill_offered, ..task };
    }
}
