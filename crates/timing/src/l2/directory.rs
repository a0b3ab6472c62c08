//! L2's tags, its choice of victims and the sweep that a flush starts (`Directory_test.scala`).

use crate::message::{Kind, Message};
use crate::parts::{assign_bit, bit, first_bits, one_hot_index, positions_of};
use ventus_machine::{L2Replacement, Machine};

/// The wipe after reset starts a cycle late (`wipeOff`), and then takes a cycle for each set.
const WIPE_DELAY: u64 = 1;

#[derive(Clone, Copy)]
pub struct Fill {
    pub line: u32,
    pub way: usize,
}

/// What made the directory produce an outcome.
#[derive(Clone, Copy)]
pub enum Source {
    Lookup(Message),
    /// The sweep reached a dirty line or the last line. The last line comes with the flush that is to be answered.
    Sweep {
        dirty: bool,
        flush: Option<Message>,
    },
}

/// What the directory shows in a cycle. `hit` gates the next lookup even when there is no `source`.
#[derive(Default)]
pub struct DirectoryOutcome {
    pub source: Option<Source>,
    pub hit: bool,
    pub line: u32,
    pub way: usize,
}

/// The valid ways and the dirty ways of one set.
#[derive(Clone, Copy, Default)]
struct SetStatus {
    valid: u64,
    dirty: u64,
}

/// The state of the replacement policy.
enum Victims {
    Lfsr(u16),
    Lru { last_use: Box<[u64]>, uses: u64 },
}

pub struct Directory {
    set_bits: u32,
    ways: usize,
    opens_at: u64,
    tags: Box<[u32]>,
    status: Box<[SetStatus]>,
    victims: Victims,

    /// The tags that the SRAM last read, the line that they are compared with, and the ways that match.
    read_tags: Box<[u32]>,
    compared_line: u32,
    matching_ways: u64,
    /// The line of the last lookup, or the last line that the sweep stopped at.
    line: u32,
    /// The way at which the sweep last stopped.
    swept_way: usize,
    /// Why there is an outcome that has yet to be acted on, if there is one.
    source: Option<Source>,
    /// The line that was at the input in the last cycle.
    offered_line: u32,
    /// The way into which that line was filled in the last cycle, if it was.
    just_filled: Option<usize>,

    /// The flush whose sweep is under way.
    sweep: Option<Message>,
    /// The entry under the sweep. The RTL never clears this counter, and its extra bit makes a sweep pass over all
    /// entries twice.
    sweep_count: usize,
    sweep_overruns: bool,
}

/// The way that `fill` writes, if it brings this line.
#[inline(always)]
fn way_filled_with(line: u32, fill: Option<Fill>) -> Option<usize> {
    match fill {
        Some(fill) if fill.line == line => Some(fill.way),
        _ => None,
    }
}

impl Directory {
    pub fn new(machine: &Machine) -> Self {
        let (sets, ways) = (machine.l2_sets as usize, machine.l2_ways as usize);
        Self {
            set_bits: machine.l2_sets.ilog2(),
            ways,
            opens_at: if machine.reset_wait { WIPE_DELAY + sets as u64 } else { 0 },
            tags: vec![0; sets * ways].into(),
            status: vec![SetStatus::default(); sets].into(),
            victims: match machine.l2_replacement {
                L2Replacement::Random => Victims::Lfsr(0),
                L2Replacement::Lru => Victims::Lru { last_use: vec![0; sets * ways].into(), uses: 0 },
            },
            read_tags: vec![0; ways].into(),
            compared_line: 0,
            matching_ways: 0,
            line: 0,
            swept_way: 0,
            source: None,
            offered_line: 0,
            just_filled: None,
            sweep: None,
            sweep_count: 0,
            sweep_overruns: machine.l2_sweep_overrun,
        }
    }

    pub fn is_open(&self, now: u64) -> bool {
        now >= self.opens_at && self.sweep.is_none()
    }

    pub fn is_sweeping(&self) -> bool {
        self.sweep.is_some()
    }

    pub fn has_outcome(&self) -> bool {
        self.source.is_some()
    }

    /// Whether an outcome that has to wait gets another victim in each cycle, so that L2 cannot sleep through the wait.
    pub fn stall_moves_victim(&self) -> bool {
        self.has_outcome() && matches!(self.victims, Victims::Lru { .. })
    }

    pub fn forget_lines(&mut self) {
        self.status.fill(SetStatus::default());
    }

    fn set_of(&self, line: u32) -> usize {
        line as usize & (self.status.len() - 1)
    }

    fn line_in(&self, set: usize, way: usize) -> u32 {
        self.read_tags[way] << self.set_bits | set as u32
    }

    #[inline(always)]
    pub fn outcome(&self, fill: Option<Fill>) -> DirectoryOutcome {
        let set = self.set_of(self.line);
        let hits = self.matching_ways & self.status[self.set_of(self.compared_line)].valid;
        let found = if hits != 0 {
            Some(one_hot_index(hits))
        } else {
            self.just_filled.or(way_filled_with(self.offered_line, fill))
        };
        let way = match self.source {
            Some(Source::Sweep { .. }) => self.swept_way,
            _ => found.unwrap_or_else(|| self.victim(set)),
        };
        // This also undoes the hit on a line that arrives in this very cycle.
        let overwritten = fill.is_some_and(|fill| self.set_of(fill.line) == set && fill.way == way);
        DirectoryOutcome { source: self.source, hit: found.is_some() && !overwritten, line: self.line, way }
    }

    fn victim(&self, set: usize) -> usize {
        match &self.victims {
            Victims::Lfsr(bits) => usize::from(*bits) & (self.ways - 1),
            Victims::Lru { last_use, .. } => {
                (0..self.ways).min_by_key(|way| last_use[set * self.ways + way]).unwrap_or_default()
            }
        }
    }

    pub fn dirty_victim(&self, outcome: &DirectoryOutcome) -> Option<u32> {
        let set = self.set_of(outcome.line);
        (self.status[set].dirty & bit(outcome.way) != 0).then(|| self.line_in(set, outcome.way))
    }

    /// Makes a fill's way valid and clean. The RTL does this as soon as the fill is offered, even if a sweep keeps the
    /// tag from being written.
    pub fn mark_filled(&mut self, fill: Fill) {
        self.set_clean(self.set_of(fill.line), fill.way, true);
    }

    fn set_clean(&mut self, set: usize, way: usize, valid: bool) {
        assign_bit(&mut self.status[set].valid, way, valid);
        self.status[set].dirty &= !bit(way);
    }

    /// Updates a set's status for an outcome. A miss that `replaces` a line empties its way at once, long before the
    /// new line comes.
    #[inline(always)]
    pub fn update(&mut self, outcome: &DirectoryOutcome, kind: Kind, replaces: bool) {
        let set = self.set_of(outcome.line);
        if replaces {
            self.set_clean(set, outcome.way, false);
        } else if outcome.hit && kind == Kind::Write {
            self.status[set].dirty |= bit(outcome.way);
        }
        if let Victims::Lru { last_use, uses } = &mut self.victims
            && (replaces || outcome.hit)
        {
            *uses += 1;
            last_use[set * self.ways + outcome.way] = *uses;
        }
    }

    /// Ends a cycle. `offered_line` was on the input wires, whether or not a request was `taken`.
    #[inline(always)]
    pub fn tick(&mut self, offered_line: u32, taken: Option<Message>, fill: Option<Fill>, outcome_done: bool) {
        if outcome_done && let Victims::Lfsr(bits) = &mut self.victims {
            const TAPS: u16 = 0b1_1011;
            *bits = if *bits == 0 { 1 } else { *bits << 1 | (*bits & TAPS).count_ones() as u16 & 1 };
        }
        let stalled = self.source.is_some() && !outcome_done;
        if outcome_done {
            self.source = None;
        }
        if let Some(fill) = fill {
            self.tags[self.set_of(fill.line) * self.ways + fill.way] = fill.line >> self.set_bits;
        }
        self.offered_line = offered_line;
        self.just_filled = way_filled_with(offered_line, fill);
        match taken {
            Some(flush) if flush.kind == Kind::Flush => self.sweep = Some(flush),
            Some(request) => {
                if self.just_filled.is_none() {
                    self.read(self.set_of(request.line));
                }
                self.compare(request.line);
                (self.line, self.source) = (request.line, Some(Source::Lookup(request)));
            }
            None => {}
        }
        if self.sweep.is_some() {
            self.sweep_entry(stalled);
        }
    }

    fn read(&mut self, set: usize) {
        self.read_tags.copy_from_slice(&self.tags[set * self.ways..][..self.ways]);
    }

    fn compare(&mut self, line: u32) {
        self.compared_line = line;
        let tag = line >> self.set_bits;
        self.matching_ways = match self.read_tags.as_chunks::<4>() {
            (fours, []) => fours.iter().rfold(0, |ways, four| ways << 4 | positions_of(four, tag)),
            _ => positions_of(&self.read_tags, tag),
        };
    }

    /// The set and way under the sweep, whether that line is dirty, and whether the sweep ends with it.
    fn under_sweep(&self) -> (usize, usize, bool, bool) {
        let set = self.set_of((self.sweep_count >> self.ways.ilog2()) as u32);
        let way = self.sweep_count & (self.ways - 1);
        (set, way, self.status[set].dirty & bit(way) != 0, self.sweep_count == self.tags.len() - 1)
    }

    #[inline(never)]
    fn sweep_entry(&mut self, stalled: bool) {
        let (set, way, dirty, last) = self.under_sweep();
        let flush = if last { self.sweep } else { None };
        self.source = if dirty || last { Some(Source::Sweep { dirty, flush }) } else { None };
        if self.source.is_some() {
            // The comparators keep working on the waiting request, so a swept line can look like a hit.
            self.read(set);
            self.compare(self.offered_line);
            (self.line, self.swept_way) = (self.line_in(set, way), way);
        }
        self.clear_swept(set, way);
        if last {
            self.sweep = None;
        }
        if last && (stalled || !self.sweep_overruns) {
            self.sweep_count = 0;
        } else if !stalled {
            self.step_sweep(1);
        }
    }

    /// Runs the cycles, up to `most`, in which a sweep passes clean lines and nothing else happens. Returns how many.
    pub fn pass_clean_lines(&mut self, most: usize) -> usize {
        let mut passed = 0;
        while self.sweep.is_some() && passed < most {
            let (set, way, ..) = self.under_sweep();
            let is_last_set = self.sweep_count | (self.ways - 1) == self.tags.len() - 1;
            let stops = self.status[set].dirty | bit(self.ways - usize::from(is_last_set));
            let lines = ((stops >> way).trailing_zeros() as usize).min(most - passed);
            if lines == 0 {
                break;
            }
            if self.sweep_count < self.tags.len() {
                self.status[set].valid &= !(first_bits(lines as u32) << way);
            }
            self.step_sweep(lines);
            passed += lines;
        }
        passed
    }

    fn clear_swept(&mut self, set: usize, way: usize) {
        if self.sweep_count < self.tags.len() {
            self.set_clean(set, way, false);
        }
    }

    fn step_sweep(&mut self, lines: usize) {
        self.sweep_count = (self.sweep_count + lines) & (2 * self.tags.len() - 1);
    }
}
