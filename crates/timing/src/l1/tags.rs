//! The data cache's tags, dirty bits and choice of victims (`L1TagAccess.scala`).

use crate::parts::{assign_bit, bit, first_bits, lowest, members, one_hot_index, positions_of};
use ventus_machine::{L1Replacement, Machine};

/// The RTL's time stamps count lookups and fills, and wrap here (`accessCount`).
const STAMP_PERIOD: u64 = 1000;

/// The valid ways and the dirty ways of one set. A way can be dirty without being valid, because invalidation leaves
/// the dirty bits alone.
#[derive(Clone, Copy, Default)]
struct SetStatus {
    valid: u64,
    dirty: u64,
}

/// A record that some ways of a set were used at a time. It may have to wait for the time stamps' one write port.
#[derive(Clone, Copy)]
pub struct Stamp {
    set: usize,
    ways: u64,
    time: u64,
}

/// The way that a fill takes, and what was there before.
#[derive(Clone, Copy)]
pub struct FillWay {
    set: usize,
    way: usize,
    pub was_empty: bool,
    pub dirty_line: Option<u32>,
}

pub struct Tags {
    set_bits: u32,
    ways: usize,
    policy: L1Replacement,
    tags: Box<[u32]>,
    stamps: Box<[u64]>,
    status: Box<[SetStatus]>,
    /// A bit for each set that has a line to write back, 64 to a word. `dirty_words` has a bit for each word that is
    /// not zero.
    dirty_sets: Box<[u64]>,
    dirty_words: u64,
    clock: u64,
    /// The set of the last fill, and its victim by the stamps as they then were.
    fill_set: usize,
    victim: usize,
}

impl Tags {
    pub fn new(machine: &Machine) -> Self {
        let (sets, ways) = (machine.l1d_sets as usize, machine.l1d_ways as usize);
        Self {
            set_bits: sets.ilog2(),
            ways,
            policy: machine.l1d_replacement,
            tags: vec![0; sets * ways].into(),
            stamps: vec![0; sets * ways].into(),
            status: vec![SetStatus::default(); sets].into(),
            dirty_sets: vec![0; sets.div_ceil(64)].into(),
            dirty_words: 0,
            clock: 0,
            fill_set: 0,
            victim: 0,
        }
    }

    pub fn set_of(&self, line: u32) -> usize {
        line as usize & (self.status.len() - 1)
    }

    fn line_in(&self, set: usize, way: usize) -> u32 {
        self.tags[set * self.ways + way] << self.set_bits | set as u32
    }

    /// Returns the set of the ways that hold this line.
    #[inline(always)]
    pub fn look_up(&self, line: u32) -> u64 {
        self.compare(line, self.set_of(line))
    }

    /// Looks a line up while the SRAM shows the tags of `shown_set`, which in a stall need not be the line's own set.
    #[inline(always)]
    pub fn compare(&self, line: u32, shown_set: usize) -> u64 {
        let tags = &self.tags[shown_set * self.ways..][..self.ways];
        positions_of(tags, line >> self.set_bits) & self.status[self.set_of(line)].valid
    }

    fn change(&mut self, set: usize, change: impl FnOnce(&mut SetStatus)) {
        let (status, word) = (&mut self.status[set], &mut self.dirty_sets[set / 64]);
        change(status);
        assign_bit(word, set % 64, status.valid & status.dirty != 0);
        assign_bit(&mut self.dirty_words, set / 64, *word != 0);
    }

    pub fn mark_dirty(&mut self, set: usize, ways: u64) {
        self.change(set, |status| status.dirty |= bit(one_hot_index(ways)));
    }

    pub fn has_dirty(&self) -> bool {
        self.dirty_words != 0
    }

    /// The set and way that a flush would write back next. With none, the RTL's encoders give the last set.
    pub fn first_dirty(&self) -> (usize, usize) {
        let Some(word) = lowest(self.dirty_words) else { return (self.status.len() - 1, 0) };
        let set = 64 * word + self.dirty_sets[word].trailing_zeros() as usize;
        (set, (self.status[set].valid & self.status[set].dirty).trailing_zeros() as usize)
    }

    /// Returns the line at [`Tags::first_dirty`]. If it `cleans`, that line's dirty bit is cleared.
    pub fn next_write_back(&mut self, cleans: bool) -> u32 {
        let (set, way) = self.first_dirty();
        if cleans && self.has_dirty() {
            self.change(set, |status| status.dirty &= !bit(way));
        }
        self.line_in(set, way)
    }

    /// The line that happens to be on the address wires with a request for a sweep. It matters because L2 goes on
    /// comparing it.
    pub fn line_of_flush(&self, shown_set: usize) -> u32 {
        self.line_in(shown_set, 0) | (self.status.len() as u32 - 1)
    }

    pub fn invalidate(&mut self) {
        for status in &mut self.status {
            status.valid = 0;
        }
        self.dirty_sets.fill(0);
        self.dirty_words = 0;
    }

    pub fn forget_lines(&mut self) {
        self.status.fill(SetStatus::default());
        self.dirty_sets.fill(0);
        self.dirty_words = 0;
    }

    pub fn stamp(&self, set: usize, ways: u64) -> Stamp {
        Stamp { set, ways, time: self.clock }
    }

    #[inline]
    pub fn write_stamp(&mut self, stamp: Stamp) {
        for way in members(stamp.ways) {
            self.stamps[stamp.set * self.ways + way] = stamp.time;
        }
    }

    /// Advances the time stamps' clock. Call it at the end of a cycle that has a lookup or the start of a fill.
    #[inline]
    pub fn count_access(&mut self) {
        self.clock += 1;
        if self.clock == STAMP_PERIOD && self.policy == L1Replacement::MirroredLru {
            self.clock = 0;
        }
    }

    pub fn begin_fill(&mut self, line: u32) {
        self.fill_set = self.set_of(line);
        let stamps = &self.stamps[self.fill_set * self.ways..][..self.ways];
        let oldest = (0..self.ways).min_by_key(|&way| stamps[way]).unwrap_or_default();
        self.victim = match self.policy {
            L1Replacement::MirroredLru => self.ways - 1 - oldest,
            L1Replacement::Lru => oldest,
        };
        self.count_access();
    }

    /// The way that the last fill would take now: an empty one if there is any, or else its victim.
    pub fn fill_way(&self) -> FillWay {
        let (set, status) = (self.fill_set, self.status[self.fill_set]);
        let empty = lowest(first_bits(self.ways as u32) & !status.valid);
        let way = empty.unwrap_or(self.victim);
        let dirty_line = (status.dirty & bit(way) != 0).then(|| self.line_in(set, way));
        FillWay { set, way, was_empty: empty.is_some(), dirty_line }
    }

    /// The line that the last fill's way seems to hold while the SRAM shows the tags of `shown_set`.
    pub fn victim_as_shown(&self, shown_set: usize) -> u32 {
        self.tags[shown_set * self.ways + self.fill_way().way] << self.set_bits | self.fill_set as u32
    }

    /// Takes the way for a fill, in the cycle after [`Tags::begin_fill`]. The way becomes valid whether or not its tag
    /// is written then.
    pub fn claim(&mut self, target: FillWay) {
        self.write_stamp(self.stamp(target.set, bit(target.way)));
        self.change(target.set, |status| status.valid |= bit(target.way));
    }

    pub fn clean(&mut self, target: FillWay) {
        self.change(target.set, |status| status.dirty &= !bit(target.way));
    }

    pub fn write_tag(&mut self, target: FillWay, line: u32) {
        self.tags[target.set * self.ways + target.way] = line >> self.set_bits;
    }
}
