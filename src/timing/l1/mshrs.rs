//! The lines that a data cache awaits, and the requests that wait for each (`L1MSHR.scala`).

use std::collections::VecDeque;

use super::Answer;
use crate::machine::Machine;
use crate::timing::message::Message;
use crate::timing::parts::{assign_bit, bit, lowest, positions_of};

pub struct Mshrs {
    lines: Box<[u32]>,
    targets: Box<[VecDeque<Answer>]>,
    targets_each: usize,
    used: u64,
}

impl Mshrs {
    pub fn new(machine: &Machine) -> Self {
        Self {
            lines: vec![0; machine.l1d_mshrs as usize].into(),
            targets: vec![VecDeque::new(); machine.l1d_mshrs as usize].into(),
            targets_each: machine.l1d_mshr_targets as usize,
            used: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn free_entries(&self) -> usize {
        self.lines.len() - self.used.count_ones() as usize
    }

    pub fn awaiting(&self, line: u32) -> Option<usize> {
        if self.is_empty() { None } else { lowest(positions_of(&self.lines, line) & self.used) }
    }

    pub fn line(&self, entry: usize) -> u32 {
        self.lines[entry]
    }

    pub fn targets(&self, entry: usize) -> usize {
        self.targets[entry].len()
    }

    pub fn free_targets(&self, entry: usize) -> usize {
        self.targets_each.saturating_sub(self.targets(entry))
    }

    /// Adds a target to `entry`, or else to the lowest free one, and returns which.
    pub fn add(&mut self, entry: Option<usize>, line: u32, target: Answer) -> usize {
        let entry = entry.unwrap_or(self.used.trailing_ones() as usize);
        self.lines[entry] = line;
        self.targets[entry].push_back(target);
        self.used |= bit(entry);
        entry
    }

    /// The next request that waited for the line that `fill` brings.
    pub fn release(&mut self, fill: Message) -> Option<Answer> {
        let entry = usize::from(fill.entry);
        let target = self.targets[entry].pop_front().map(|target| Answer { level: fill.level, ..target });
        assign_bit(&mut self.used, entry, !self.targets[entry].is_empty());
        target
    }
}
