//! The instruction cache's tags and MSHRs (`ICache.scala`, `ICacheMSHR.scala`). A fill wakes nobody: a warp that
//! misses simply fetches again.

use super::RESPONSE_QUEUE;
use crate::message::{Cache, Kind, Message};
use crate::parts::{Queue, assign_bit, bit, find_among, first_bits, lowest, wrap};
use ventus_machine::Machine;

const NO_LINE: u32 = u32::MAX;

pub struct InstructionCache {
    sm: u8,
    set_mask: usize,
    /// The number of ways in use. The RTL reads the valid bits in reverse, so its search for an empty way always gives
    /// the first.
    ways: usize,
    /// The line in each place: the first way of every set, then the second way, and so on.
    lines: Box<[u32]>,
    next_victim: usize,
    /// The place and the line of this cycle's fill. The place reads as garbage until the next cycle.
    being_written: Option<(usize, u32)>,
    /// Whether a fill or an MSHR has work to do in the next cycle.
    is_busy: bool,

    /// The line that each MSHR awaits.
    awaited_lines: Box<[u32]>,
    /// For each MSHR, the set of its targets in use. A target records one fetch that missed.
    targets: Box<[u64]>,
    all_targets: u64,
    /// The set of the MSHRs in use.
    used: u64,
    /// The set of the MSHRs whose request has yet to go to L2.
    unsent: u64,
    responses: Queue<Message, RESPONSE_QUEUE>,
    /// The MSHR that has been filled and still has targets to drop, one in each cycle.
    draining: Option<usize>,
}

impl InstructionCache {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        let ways = if machine.l1i_fills_one_way { 1 } else { machine.l1i_ways as usize };
        Self {
            sm,
            set_mask: machine.l1i_sets as usize - 1,
            ways,
            lines: vec![NO_LINE; machine.l1i_sets as usize * ways].into(),
            next_victim: 0,
            being_written: None,
            is_busy: false,
            awaited_lines: vec![0; machine.l1i_mshrs as usize].into(),
            targets: vec![0; machine.l1i_mshrs as usize].into(),
            all_targets: first_bits(machine.l1i_mshr_targets),
            used: 0,
            unsent: 0,
            responses: Queue::new(),
            draining: None,
        }
    }

    pub fn forget_lines(&mut self) {
        self.lines.fill(NO_LINE);
        self.being_written = None;
    }

    fn places_for(&self, line: u32) -> impl Iterator<Item = usize> + Clone + use<> {
        (line as usize & self.set_mask..self.lines.len()).step_by(self.set_mask + 1)
    }

    /// The line in the first way of this line's set. Call it after [`InstructionCache::tick`].
    #[inline(always)]
    pub fn first_way_for(&self, line: u32) -> u32 {
        self.lines[line as usize & self.set_mask]
    }

    /// Whether any way holds this line. Call it after [`InstructionCache::tick`].
    #[cold]
    pub fn holds(&self, line: u32) -> bool {
        self.places_for(line).any(|place| self.lines[place] == line)
    }

    #[inline]
    pub fn request(&self) -> Option<Message> {
        let entry = lowest(self.unsent)?;
        let (line, entry) = (self.awaited_lines[entry], entry as u8);
        Some(Message { kind: Kind::Read, line, sm: self.sm, cache: Cache::Instruction, entry, ..Message::default() })
    }

    pub fn has_request(&self) -> bool {
        self.unsent != 0
    }

    pub fn awaits_l2(&self) -> bool {
        self.used != 0
    }

    pub fn takes_response(&self) -> bool {
        self.responses.has_room() || self.draining.is_none()
    }

    /// Takes an answer from L2. Call it after [`InstructionCache::tick`].
    pub fn respond(&mut self, response: Message) {
        self.responses.push(response);
    }

    /// Runs a cycle. Returns whether anything moved.
    #[inline]
    pub fn tick(&mut self, missed_line: Option<u32>, l2_has_room: bool) -> bool {
        (self.is_busy || missed_line.is_some()) && self.serve_misses(missed_line, l2_has_room)
    }

    #[cold]
    fn serve_misses(&mut self, missed_line: Option<u32>, l2_has_room: bool) -> bool {
        if let Some((place, line)) = self.being_written.take() {
            self.lines[place] = line;
        }
        let sends = l2_has_room && self.unsent != 0;
        if sends {
            self.unsent &= self.unsent - 1;
        }
        let watched = self.draining.unwrap_or(self.responses.output().entry.into());
        let drains = self.draining.is_some() || !self.responses.is_empty();
        if let Some(line) = missed_line
            && (!drains || line != self.awaited_lines[watched])
        {
            self.record_miss(line, watched);
        }
        if drains {
            if self.draining.is_none() {
                self.responses.pop();
                self.fill(self.awaited_lines[watched]);
            }
            let left = self.targets[watched] & (self.targets[watched] - 1);
            self.targets[watched] = left;
            self.draining = (left != 0).then_some(watched);
            assign_bit(&mut self.used, watched, left != 0);
        }
        self.is_busy = self.used != 0 || drains;
        sends || drains
    }

    /// The RTL looks for a free target in the MSHR that the response queue shows, not in the one that matches.
    fn record_miss(&mut self, line: u32, watched: usize) {
        if let Some(entry) = find_among(self.used, &self.awaited_lines, line) {
            self.targets[entry] |= lowest(self.all_targets & !self.targets[watched]).map_or(0, bit);
        } else if let Some(entry) = lowest(first_bits(self.targets.len() as u32) & !self.used) {
            (self.awaited_lines[entry], self.targets[entry]) = (line, 1);
            self.used |= bit(entry);
            self.unsent |= bit(entry);
        }
    }

    fn fill(&mut self, line: u32) {
        let places = self.places_for(line);
        let holding = |wanted: u32| places.clone().find(|&place| self.lines[place] == wanted);
        let place = holding(line).or_else(|| holding(NO_LINE)).unwrap_or_else(|| {
            self.next_victim = wrap(self.next_victim + 1, self.ways);
            self.next_victim * (self.set_mask + 1) + (line as usize & self.set_mask)
        });
        (self.lines[place], self.being_written) = (NO_LINE, Some((place, line)));
    }
}
