//! Local memory (`ShareMem.scala`). In each pass a bank serves its lowest waiting lane, even if others want the same
//! word, and each pass is answered on its own.

use std::collections::VecDeque;

use super::{Answer, Request};
use crate::message::Kind;
use crate::parts::Table;
use ventus_exec::{Lanes, MAX_LANES, lanes_in};
use ventus_machine::Machine;

/// The cycles between a pass and its answer entering the queue.
const STAGES: usize = 2;

pub struct LocalMemory {
    bank_mask: u32,
    /// Requests are refused only while exactly this many answers wait. The RTL's queue can overflow; ours grows.
    almost_full: usize,
    /// The current request's LSU entry, with the lanes that no pass has served yet.
    waiting: Answer,
    /// The lanes of each pass of the current request. A pass's set is emptied as it is made.
    passes: Table<u32, MAX_LANES>,
    next_pass: usize,
    writes: bool,
    /// Whether a write holds the port, as it does for a cycle after each of its passes.
    writing: bool,
    /// The pipeline between a pass and the queue. An empty stage has no lanes.
    stages: [Answer; STAGES],
    answers: VecDeque<Answer>,
}

impl LocalMemory {
    pub fn new(machine: &Machine) -> Self {
        Self {
            bank_mask: machine.local_memory_banks - 1,
            almost_full: machine.lanes as usize - STAGES,
            waiting: Answer::default(),
            passes: Table::filled(0),
            next_pass: 0,
            writes: false,
            writing: false,
            stages: Default::default(),
            answers: VecDeque::new(),
        }
    }

    fn is_busy(&self) -> bool {
        self.stages[0].lanes | self.stages[1].lanes != 0
    }

    pub fn takes_request(&self) -> bool {
        self.waiting.lanes == 0 && !self.writing && self.answers.len() != self.almost_full
    }

    /// Takes a request, and divides its lanes into passes that have no bank conflict.
    pub fn start(&mut self, request: Request, addresses: &Lanes) {
        (self.waiting, self.writes, self.next_pass) = (request.answer, request.kind == Kind::Write, 0);
        let (lanes, bank_mask) = (request.answer.lanes, self.bank_mask);
        let first = lanes.trailing_zeros() as usize % MAX_LANES;
        let base = addresses[first].wrapping_sub(4 * first as u32);
        let is_consecutive = || !Lanes::any(|lane| addresses[lane] != base.wrapping_add(4 * lane as u32));
        if lanes.is_power_of_two() || lanes.ilog2() - first as u32 <= bank_mask && is_consecutive() {
            self.passes[0] = lanes;
            return;
        }
        let mut lanes_in_bank = Table::<u8>::filled(0);
        for lane in lanes_in(lanes) {
            let earlier = &mut lanes_in_bank[(addresses[lane] >> 2 & bank_mask) as usize];
            self.passes[usize::from(*earlier)] |= 1 << lane;
            *earlier += 1;
        }
    }

    pub fn is_idle(&self) -> bool {
        !self.is_busy() && self.answers.is_empty()
    }

    pub fn has_answer(&self) -> bool {
        !self.answers.is_empty()
    }

    pub fn pop_answer(&mut self) -> Answer {
        self.answers.pop_front().unwrap_or_default()
    }

    /// Runs a cycle. Returns whether a pass is still in the pipeline.
    #[inline(always)]
    pub fn tick(&mut self) -> bool {
        if self.waiting.lanes == 0 && !self.is_busy() {
            return false;
        }
        let served = std::mem::take(&mut self.passes[self.next_pass]);
        self.next_pass += 1;
        self.waiting.lanes &= !served;
        self.writing = self.writes && served != 0;
        if self.stages[1].lanes != 0 {
            self.answers.push_back(self.stages[1]);
        }
        self.stages = [Answer { lanes: served, ..self.waiting }, self.stages[0]];
        self.is_busy()
    }
}
