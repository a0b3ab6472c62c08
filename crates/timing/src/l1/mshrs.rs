//! The lines that a data cache awaits, and the requests that wait for each (`L1MSHR.scala`).

use std::collections::VecDeque;

use super::Answer;
use crate::message::Message;
use crate::parts::{assign_bit, bit, find_among};
use ventus_machine::Machine;

pub struct Mshrs {
    lines: Box<[u32]>,
    targets: Box<[VecDeque<Answer>]>,
    targets_each: usize,
    used: u64,
    free_entries: usize,
}

impl Mshrs {
    pub fn new(machine: &Machine) -> Self {
        Self {
            lines: vec![0; machine.l1d_mshrs as usize].into(),
            targets: vec![VecDeque::new(); machine.l1d_mshrs as usize].into(),
            targets_each: machine.l1d_mshr_targets as usize,
            used: 0,
            free_entries: machine.l1d_mshrs as usize,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn free_entries(&self) -> usize {
        self.free_entries
    }

    /// The entry that awaits this line, if any.
    #[inline(always)]
    pub fn awaiting(&self, line: u32) -> Option<usize> {
        find_among(self.used, &self.lines, line)
    }

    /// Whether a miss of this line would get an entry of its own.
    #[inline(always)]
    pub fn would_be_new(&self, line: u32) -> bool {
        self.is_empty() || self.free_entries > 0 && self.awaiting(line).is_none()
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

    /// Adds a target to `entry`, or without one to the lowest free entry. Returns the entry that it used.
    pub fn add(&mut self, entry: Option<usize>, line: u32, target: Answer) -> usize {
        let entry = entry.unwrap_or(self.used.trailing_ones() as usize);
        self.lines[entry] = line;
        self.targets[entry].push_back(target);
        self.mark(entry, true);
        entry
    }

    /// Removes and returns the next request that waited for the line that `fill` brings.
    pub fn release(&mut self, fill: Message) -> Option<Answer> {
        let entry = usize::from(fill.entry);
        let target = self.targets[entry].pop_front().map(|target| Answer { level: fill.level, ..target });
        self.mark(entry, !self.targets[entry].is_empty());
        target
    }

    fn mark(&mut self, entry: usize, is_used: bool) {
        self.free_entries = self.free_entries + usize::from(self.used & bit(entry) != 0) - usize::from(is_used);
        assign_bit(&mut self.used, entry, is_used);
    }
}
