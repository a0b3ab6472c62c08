//! Local memory (`ShareMem.scala`). In each pass a bank serves its lowest waiting lane, even if others want the same
//! word, and each pass is answered on its own.

use std::collections::VecDeque;

use super::{Answer, Request};
use crate::exec::{Lanes, MAX_LANES, lanes_in};
use crate::machine::Machine;
use crate::timing::message::Kind;

/// The cycles between a pass and its answer entering the queue.
const STAGES: usize = 2;

pub struct LocalMemory {
    bank_mask: u32,
    /// Requests are refused only while exactly this many answers wait. The RTL's queue can overflow; ours grows.
    almost_full: usize,
    /// The lanes that are left after a conflict.
    waiting: Answer,
    banks: [u8; MAX_LANES],
    writes: bool,
    /// A write has the port for a cycle after each of its passes.
    writing: bool,
    stages: [Option<Answer>; STAGES],
    answers: VecDeque<Answer>,
}

impl LocalMemory {
    pub fn new(machine: &Machine) -> Self {
        Self {
            bank_mask: machine.local_memory_banks - 1,
            almost_full: machine.lanes as usize - STAGES,
            waiting: Answer::default(),
            banks: [0; MAX_LANES],
            writes: false,
            writing: false,
            stages: [None; STAGES],
            answers: VecDeque::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.stages.iter().any(Option::is_some)
    }

    pub fn takes_request(&self) -> bool {
        self.waiting.lanes == 0 && !self.writing && self.answers.len() != self.almost_full
    }

    pub fn start(&mut self, request: Request, addresses: &Lanes) {
        self.banks = addresses.map(|address| (address >> 2 & self.bank_mask) as u8);
        (self.waiting, self.writes) = (request.answer, request.kind == Kind::Write);
    }

    pub fn answer(&self) -> Option<Answer> {
        self.answers.front().copied()
    }

    pub fn pop_answer(&mut self) {
        self.answers.pop_front();
    }

    #[inline]
    pub fn tick(&mut self) {
        if self.waiting.lanes == 0 && !self.is_busy() {
            return;
        }
        let pass = (self.waiting.lanes != 0).then(|| self.pass());
        self.writing = self.writes && pass.is_some();
        self.answers.extend(self.stages[1]);
        self.stages = [pass, self.stages[0]];
    }

    fn pass(&mut self) -> Answer {
        let (mut busy_banks, mut served) = (0u64, 0);
        for lane in lanes_in(self.waiting.lanes) {
            served |= u32::from(busy_banks >> self.banks[lane] & 1 == 0) << lane;
            busy_banks |= 1 << self.banks[lane];
        }
        self.waiting.lanes &= !served;
        Answer { lanes: served, ..self.waiting }
    }
}
