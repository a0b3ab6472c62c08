//! Every warp's causes over time, in a fixed amount of memory: when the bins run out, pairs of them merge.

use std::ops::Range;

use serde_json::{Value, json};
use ventus_timing::members;

use super::window::View;
use crate::cause::{Cause, Family};
use crate::sites::SiteId;
use crate::span::{Residency, Span};

/// All of a page's tracks together have this many cells, which keeps the page near 2 MB.
const CELLS: usize = 1 << 17;
const BINS: Range<usize> = 64..1 << 14;
/// A timeline gets fewer cells when the page has many launches, but never fewer than this fraction of them.
const MAX_DIVISOR: usize = 4;
/// In the page, a family's share of a bin is one character: `ZERO` plus so many steps.
const STEPS: u64 = 32;
const ZERO: u8 = b']';

#[derive(Clone, Copy, Default)]
struct Cell {
    cycles: [u32; Family::ALL.len()],
    /// This is the instruction of the latest span in the cell.
    site: SiteId,
}

#[derive(Clone, Default)]
struct Track {
    cells: Vec<Cell>,
    /// These are the cycles, group and number of the warps that used the slot. At most one is kept for each bin.
    residencies: Vec<(Range<u64>, u32, u32)>,
}

#[derive(Clone, Copy, Default)]
struct MemoryCell {
    dram_transfers: u32,
    flush_cycles: u32,
}

pub struct Timeline {
    view: View,
    end: u64,
    max_bins: usize,
    /// A bin has two to this power of cycles.
    shift: u32,
    slots: usize,
    tracks: Vec<Track>,
    memory: Vec<MemoryCell>,
}

impl Timeline {
    /// `launches` is the number of launches that get a timeline.
    pub fn new(view: &View, launches: usize) -> Self {
        let shown = (view.sms.count_ones() * view.slots.count_ones()) as usize * (launches / 2).clamp(1, MAX_DIVISOR);
        let slots = view.slots.ilog2() as usize + 1;
        Self {
            view: view.clone(),
            end: view.cycles.start,
            max_bins: (CELLS / shown).clamp(BINS.start, BINS.end),
            shift: 0,
            slots,
            tracks: vec![Track::default(); (view.sms.ilog2() as usize + 1) * slots],
            memory: Vec::new(),
        }
    }

    #[inline]
    pub fn span(&mut self, span: &Span, cycles: Range<u64>) {
        let (from, to) = (cycles.start - self.view.cycles.start, cycles.end - self.view.cycles.start);
        let track = usize::from(span.sm) * self.slots + span.slot;
        if ((to - 1) >> self.shift) as usize >= self.tracks[track].cells.len() {
            self.grow(track, cycles.end - 1);
        }
        let (shift, cells) = (self.shift, &mut self.tracks[track].cells);
        let family = if span.cause == Cause::Issued { Family::Collector } else { span.cause.family() };
        let issues = u64::from(span.cause == Cause::Issued && cycles.start == span.from);
        let first = &mut cells[(from >> shift) as usize];
        first.cycles[Family::Issued as usize] += issues as u32;
        first.site = span.site;
        let mut cycle = from + issues;
        while cycle < to {
            let (cell, end) = (&mut cells[(cycle >> shift) as usize], to.min(((cycle >> shift) + 1) << shift));
            cell.cycles[family as usize] += (end - cycle) as u32;
            (cell.site, cycle) = (span.site, end);
        }
    }

    #[cold]
    fn grow(&mut self, track: usize, cycle: u64) {
        let bins = self.bin_of(cycle) + 1;
        let cells = &mut self.tracks[track].cells;
        cells.resize(bins.max(cells.len()), Cell::default());
    }

    pub fn residency(&mut self, sm: u8, slot: usize, residency: Residency, cycles: Range<u64>) {
        let track = &mut self.tracks[usize::from(sm) * self.slots + slot];
        if track.residencies.last().is_none_or(|(last, ..)| cycles.start - last.start >= 1 << self.shift) {
            track.residencies.push((cycles, residency.group, residency.warp));
        }
    }

    pub fn flush_cycle(&mut self, now: u64) {
        self.memory_cell(now).flush_cycles += 1;
    }

    pub fn dram_transfer(&mut self, now: u64) {
        self.memory_cell(now).dram_transfers += 1;
    }

    pub fn end(&mut self, end: u64) {
        if end > self.end {
            self.end = end;
            self.memory_cell(end - 1);
        }
    }

    fn memory_cell(&mut self, cycle: u64) -> &mut MemoryCell {
        let bin = self.bin_of(cycle);
        self.memory.resize(self.memory.len().max(bin + 1), MemoryCell::default());
        &mut self.memory[bin]
    }

    #[inline]
    fn bin_of(&mut self, cycle: u64) -> usize {
        while (cycle - self.view.cycles.start) >> self.shift >= self.max_bins as u64 {
            self.merge_pairs();
        }
        ((cycle - self.view.cycles.start) >> self.shift) as usize
    }

    #[cold]
    fn merge_pairs(&mut self) {
        self.shift += 1;
        for track in &mut self.tracks {
            let merge = |pair: &[Cell]| Cell {
                cycles: std::array::from_fn(|family| pair.iter().map(|cell| cell.cycles[family]).sum()),
                site: pair.iter().rfind(|cell| cell.cycles != [0; _]).unwrap_or(&pair[0]).site,
            };
            track.cells = track.cells.chunks(2).map(merge).collect();
            track.residencies.dedup_by(|later, earlier| later.0.start - earlier.0.start < 1 << self.shift);
        }
        let merge = |pair: &[MemoryCell]| MemoryCell {
            dram_transfers: pair.iter().map(|cell| cell.dram_transfers).sum(),
            flush_cycles: pair.iter().map(|cell| cell.flush_cycles).sum(),
        };
        self.memory = self.memory.chunks(2).map(merge).collect();
    }

    /// The value has the type that `web/types.d.ts` declares. `row_of` gives each site's index in `by_pc`.
    pub fn to_json(&self, row_of: &[usize]) -> Value {
        let relative = |cycle: u64| cycle - self.view.launch_start;
        let places = members(self.view.sms).flat_map(|sm| members(self.view.slots).map(move |slot| (sm, slot)));
        let tracks = places.map(|(sm, slot)| {
            let Track { cells, residencies } = &self.tracks[sm * self.slots + slot];
            let residency = |(cycles, group, warp): &(Range<u64>, u32, u32)| {
                [relative(cycles.start), relative(cycles.end), (*group).into(), (*warp).into()]
            };
            json!({
                "sm": sm,
                "slot": slot,
                "shares": cells.iter().flat_map(|cell| self.shares(cell)).collect::<String>(),
                "rows": cells.iter().map(|cell| row_of[cell.site.0 as usize]).collect::<Vec<_>>(),
                "residences": residencies.iter().map(residency).collect::<Vec<_>>(),
            })
        });
        json!({
            "from": relative(self.view.cycles.start),
            "to": relative(self.end),
            "bin_cycles": 1u64 << self.shift,
            "steps": STEPS,
            "zero": ZERO,
            "tracks": tracks.collect::<Vec<_>>(),
            "dram_transfers": self.memory.iter().map(|cell| cell.dram_transfers).collect::<Vec<_>>(),
            "flush_cycles": self.memory.iter().map(|cell| cell.flush_cycles).collect::<Vec<_>>(),
        })
    }

    /// Encodes each family's share of a cell. It rounds the running sum, so that the steps of a full bin add up.
    fn shares(&self, cell: &Cell) -> [char; Family::ALL.len()] {
        let (mut sum, mut steps) = (0, 0);
        cell.cycles.map(|cycles| {
            sum += u64::from(cycles);
            let before = std::mem::replace(&mut steps, (sum * STEPS + (1 << self.shift >> 1)) >> self.shift);
            char::from(ZERO + (steps - before) as u8)
        })
    }
}
