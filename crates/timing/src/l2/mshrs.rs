//! L2's miss registers (`L2cache/MSHR.scala`) and the lists of requests that wait in them (`ListBuffer`).

use std::collections::VecDeque;

use super::directory::Fill;
use crate::memory::Transfer;
use crate::message::{Kind, Message};
use crate::parts::{RoundRobin, assign_bit, bit, first_bits, lowest, members};
use ventus_machine::Machine;

#[derive(Clone, Default)]
struct Mshr {
    line: u32,
    way: usize,
    waiting: VecDeque<Message>,
}

/// What the one MSHR that is chosen in a cycle would like to do.
#[derive(Default)]
pub struct Turn {
    pub mshr: usize,
    pub fetch: Option<Transfer>,
    pub answers: bool,
    pub fill: Option<Fill>,
}

impl Turn {
    pub fn is_taken(&self) -> bool {
        self.fetch.is_some() || self.answers || self.fill.is_some()
    }
}

/// Each flag of the MSHRs is kept as a set, with one bit for each MSHR.
pub struct Mshrs {
    mshrs: Box<[Mshr]>,
    /// The number of requests in all the lists. There is room for as many requests as there are MSHRs.
    waiting: usize,
    occupied: u64,
    to_fetch: u64,
    returned: u64,
    /// The MSHRs that will put their line in the cache, because they began with a read and have seen only reads.
    allocating: u64,
    to_fill: u64,
    /// The MSHRs that were allocated or filled in this cycle. A line that returns to one of them now is not put in the
    /// cache.
    just_cleared: u64,
    arbiter: RoundRobin,
}

impl Mshrs {
    pub fn new(machine: &Machine) -> Self {
        Self {
            mshrs: vec![Mshr::default(); machine.l2_mshrs as usize].into(),
            waiting: 0,
            occupied: 0,
            to_fetch: 0,
            returned: 0,
            allocating: 0,
            to_fill: 0,
            just_cleared: 0,
            arbiter: RoundRobin::FROM_FIRST,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.occupied | self.to_fetch | self.to_fill == 0
    }

    pub fn has_room(&self) -> bool {
        self.waiting < self.mshrs.len()
    }

    pub fn awaiting(&self, line: u32) -> Option<usize> {
        members(self.occupied).find(|&mshr| self.mshrs[mshr].line == line)
    }

    /// Chooses among the MSHRs that can do something. The chosen one offers all that it has, possible or not.
    pub fn take_turn(&mut self, may_fetch: bool, may_answer: bool, may_fill: bool) -> Turn {
        let only_if = |condition: bool, set: u64| if condition { set } else { 0 };
        let to_fetch = only_if(may_fetch, self.to_fetch);
        let to_answer = self.occupied & self.returned & !self.to_fetch;
        let able = to_fetch | only_if(may_answer, to_answer) | only_if(may_fill, self.to_fill);
        let Some(mshr) = self.arbiter.grant(able) else { return Turn::default() };
        let Mshr { line, way, .. } = self.mshrs[mshr];
        Turn {
            mshr,
            fetch: (to_fetch & bit(mshr) != 0).then_some(Transfer { line, reader: Some(mshr as u8) }),
            answers: to_answer & bit(mshr) != 0,
            fill: (self.to_fill & bit(mshr) != 0).then_some(Fill { line, way }),
        }
    }

    /// Sets up the lowest MSHR that was free when the cycle began. It stays free until a request is pushed.
    pub fn allocate(&mut self, request: Message, way: usize) -> Option<usize> {
        let mshr = lowest(first_bits(self.mshrs.len() as u32) & !self.occupied)?;
        (self.mshrs[mshr].line, self.mshrs[mshr].way) = (request.line, way);
        self.just_cleared |= bit(mshr);
        self.to_fetch |= bit(mshr);
        self.returned &= !bit(mshr);
        self.to_fill &= !bit(mshr);
        assign_bit(&mut self.allocating, mshr, request.kind == Kind::Read);
        Some(mshr)
    }

    pub fn push(&mut self, mshr: usize, request: Message) {
        self.mshrs[mshr].waiting.push_back(request);
        self.occupied |= bit(mshr);
        self.waiting += 1;
    }

    pub fn pop(&mut self, mshr: usize) -> Message {
        self.waiting -= 1;
        self.mshrs[mshr].waiting.pop_front().expect("an MSHR answers only while it holds a request")
    }

    /// Ends the cycle, given the MSHRs whose turn it was, whose read went to memory, and whose line came back.
    pub fn tick(&mut self, turn: usize, fetched: Option<u8>, returned: Option<u8>) {
        let [fetched, returned] = [fetched, returned].map(|mshr| mshr.map_or(0, |mshr| bit(mshr.into())));
        assign_bit(&mut self.occupied, turn, !self.mshrs[turn].waiting.is_empty());
        self.to_fetch &= !fetched;
        self.returned |= returned;
        self.to_fill |= returned & self.allocating & !std::mem::take(&mut self.just_cleared);
    }

    pub fn filled(&mut self, mshr: usize) {
        self.just_cleared |= bit(mshr);
        self.to_fill &= !bit(mshr);
    }

    /// Notes that an MSHR has seen something other than a read, so that its line is not put in the cache.
    pub fn mark_mixed(&mut self, mshr: usize) {
        self.allocating &= !bit(mshr);
        self.to_fill &= !bit(mshr);
    }
}
