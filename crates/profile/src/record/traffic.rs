//! Counts loads, stores and the traffic that follows from them, by instruction and by buffer.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;
use ventus_exec::{Buffers, LOCAL_WINDOW, Lanes, MAX_LANES, lanes_in};
use ventus_machine::Machine;
use ventus_timing::{Kind, Level};

use crate::counts::{Global, L2AndDram};
use crate::sites::{Site, SiteId, Sites, Stride};

#[derive(Debug, Clone, Default, Serialize)]
pub struct BufferTraffic {
    pub name: String,
    pub bytes: u32,
    /// This orders the buffers by when they were made. The two that are not in global memory have no number.
    #[serde(skip)]
    pub serial: Option<u64>,
    #[serde(flatten)]
    pub global: Global,
    #[serde(flatten)]
    pub l2_and_dram: L2AndDram,
}

const NO_BUFFER: usize = 0;
const LOCAL_BUFFERS: usize = 1;

/// A load or store that the LSU is tracking.
#[derive(Clone, Default)]
struct LsuEntry {
    site: SiteId,
    /// This is the farthest level of memory that has served any of its requests.
    level: Option<Level>,
    /// The buffer of each request is stored at the request's first lane.
    buffers: [u32; MAX_LANES],
}

pub struct Traffic {
    /// These buffers have been accessed so far. The first stands for all addresses outside the others.
    pub buffers: Vec<BufferTraffic>,
    /// A job may have thousands of buffers, so each is looked up here only when it is first accessed.
    in_memory: Buffers,
    index_of_serial: HashMap<u64, usize>,
    /// These ranges have been accessed, and each has the index of its buffer. They are disjoint and sorted.
    extents: Vec<(Range<u64>, usize)>,
    /// This extent was found last, and the next access most likely lies in it too.
    recent: (Range<u64>, usize),
    entries: Box<[LsuEntry]>,
    entries_per_sm: usize,
    line_bytes: u32,
    lanes_per_pass: u32,
    /// The instruction caches have read this many lines from L2.
    pub code_lines: u64,
}

impl Traffic {
    pub fn new(machine: &Machine, buffers: &Buffers) -> Self {
        let named = |name: &str, bytes| BufferTraffic { name: name.to_owned(), bytes, ..Default::default() };
        Self {
            buffers: vec![named("no buffer", 0), named("local buffers", LOCAL_WINDOW.len() as u32)],
            in_memory: buffers.clone(),
            index_of_serial: HashMap::new(),
            extents: vec![(LOCAL_WINDOW.start.into()..LOCAL_WINDOW.end.into(), LOCAL_BUFFERS)],
            recent: (0..0, NO_BUFFER),
            entries: vec![LsuEntry::default(); (machine.sms * machine.lsu_entries) as usize].into(),
            entries_per_sm: machine.lsu_entries as usize,
            line_bytes: machine.line_bytes,
            lanes_per_pass: machine.local_memory_banks,
            code_lines: 0,
        }
    }

    /// Returns the index of the first buffer that has any of these bytes.
    #[inline(always)]
    fn buffer_at(&mut self, address: u64, bytes: u32) -> usize {
        if !self.recent.0.contains(&address) {
            self.recent = match self.extents.get(self.extents.partition_point(|(range, _)| range.end <= address)) {
                Some(known) if known.0.contains(&address) => known.clone(),
                _ => self.look_up(address, bytes).unwrap_or((0..0, NO_BUFFER)),
            };
        }
        self.recent.1
    }

    /// Finds the first buffer that has any of these bytes, and the range around them that belongs to it alone.
    #[cold]
    fn look_up(&mut self, address: u64, bytes: u32) -> Option<(Range<u64>, usize)> {
        let near = self.in_memory.around(address as u32);
        let later = near.iter().filter(|buffer| buffer.size > 0 && buffer.range().end > address);
        let first = later.map(|buffer| buffer.range().start.max(address)).min()?;
        // Of the buffers of a chain of dumps, which overlap, the latest counts.
        let owner = near.iter().rfind(|buffer| buffer.range().contains(&first))?;
        if first >= address + u64::from(bytes) {
            return None;
        }
        let bounds = || near.iter().flat_map(|buffer| [buffer.range().start, buffer.range().end]);
        let range = bounds().filter(|&bound| bound <= first).max()?..bounds().filter(|&bound| bound > first).min()?;
        let index = *self.index_of_serial.entry(owner.serial).or_insert_with(|| {
            let (name, bytes, serial) = (owner.name.clone(), owner.size, Some(owner.serial));
            self.buffers.push(BufferTraffic { name, bytes, serial, ..Default::default() });
            self.buffers.len() - 1
        });
        if let Err(place) = self.extents.binary_search_by_key(&range.start, |(known, _)| known.start) {
            self.extents.insert(place, (range.clone(), index));
        }
        Some((range, index))
    }

    fn counts_of_line(&mut self, line: u32) -> &mut L2AndDram {
        let buffer = self.buffer_at(u64::from(line) * u64::from(self.line_bytes), self.line_bytes);
        &mut self.buffers[buffer].l2_and_dram
    }

    pub fn access(&mut self, site: &mut Site, addresses: &Lanes, lanes: u32, is_local: bool) {
        site.stride = stride_after(site.stride, addresses, lanes);
        let fewest_lines = (lanes.count_ones() * site.bytes_per_lane).div_ceil(self.line_bytes);
        if is_local {
            site.tally.local.accesses += 1;
            site.tally.local.fewest_passes +=
                u64::from(fewest_lines.max(lanes.count_ones().div_ceil(self.lanes_per_pass)));
            return;
        }
        let buffer = self.buffer_at(addresses[lanes.trailing_zeros() as usize].into(), 1);
        site.buffer = Some(buffer);
        for global in [&mut site.tally.global, &mut self.buffers[buffer].global] {
            global.accesses += 1;
            global.fewest_requests += u64::from(fewest_lines);
        }
    }

    #[inline(always)]
    pub fn track(&mut self, sm: u8, entry: usize, site: SiteId, lanes: u32, buffer: usize) {
        let entry = &mut self.entries[usize::from(sm) * self.entries_per_sm + entry];
        (entry.site, entry.buffers[lanes.trailing_zeros() as usize % MAX_LANES]) = (site, buffer as u32);
    }

    /// Counts a request to the data cache, and returns the index of the request's buffer.
    #[inline(always)]
    pub fn request(&mut self, site: &mut Site, kind: Kind, address: u32, lanes: u32) -> usize {
        let buffer = self.buffer_at(address.into(), 1);
        let bytes = u64::from(lanes.count_ones() * site.bytes_per_lane);
        for global in [&mut site.tally.global, &mut self.buffers[buffer].global] {
            global.requests += 1;
            if kind == Kind::Write {
                global.written_bytes += bytes;
            } else {
                global.read_bytes += bytes;
            }
        }
        buffer
    }

    #[inline(always)]
    pub fn serve(&mut self, sm: u8, entry: usize, lanes: u32, level: Level, sites: &mut Sites) {
        // The answer to a flush has no lanes.
        if lanes == 0 {
            return;
        }
        let entry = &mut self.entries[usize::from(sm) * self.entries_per_sm + entry];
        entry.level = entry.level.max(Some(level));
        let tally = &mut sites[entry.site].tally;
        if level == Level::LocalMemory {
            tally.local.passes += 1;
            return;
        }
        let buffer = entry.buffers[lanes.trailing_zeros() as usize] as usize;
        for global in [&mut tally.global, &mut self.buffers[buffer].global] {
            match level {
                Level::Dram => global.served_by_dram += 1,
                Level::L2 => global.served_by_l2 += 1,
                _ => global.served_by_l1 += 1,
            }
        }
    }

    #[inline(always)]
    pub fn retire(&mut self, sm: u8, entry: usize) -> (SiteId, Level) {
        let entry = &mut self.entries[usize::from(sm) * self.entries_per_sm + entry];
        (entry.site, entry.level.take().unwrap_or_default())
    }

    pub fn l2_answer(&mut self, line: u32, is_code: bool, level: Level) {
        self.code_lines += u64::from(is_code);
        let counts = self.counts_of_line(line);
        if level == Level::Dram {
            counts.l2_misses += 1;
        } else {
            counts.l2_hits += 1;
        }
    }

    pub fn dram_request(&mut self, line: u32, kind: Kind) {
        let bytes = u64::from(self.line_bytes);
        let counts = self.counts_of_line(line);
        if kind == Kind::Read {
            counts.dram_read_bytes += bytes;
        } else {
            counts.dram_written_bytes += bytes;
        }
    }
}

/// Updates an instruction's stride with one more access. Only neighbouring lanes that are both active count.
#[inline]
fn stride_after(before: Stride, addresses: &Lanes, lanes: u32) -> Stride {
    let pairs = lanes & lanes >> 1;
    if pairs == 0 || before == Stride::Uneven {
        return before;
    }
    let step = |lane: usize| addresses[lane + 1].wrapping_sub(addresses[lane]) as i32;
    let stride = if let Stride::Even(stride) = before { stride } else { step(pairs.trailing_zeros() as usize) };
    // The first test is the quick one. The second leaves out the lanes that are off.
    let is_even = (0..MAX_LANES - 1).fold(0, |differences, lane| differences | step(lane) ^ stride) == 0
        || lanes_in(pairs).all(|lane| step(lane) == stride);
    if is_even { Stride::Even(stride) } else { Stride::Uneven }
}
