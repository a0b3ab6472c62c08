//! Gives every cycle of every warp on one SM exactly one cause.
//!
//! A warp's wait is booked when it ends, because only then is it known which result came last and who served it.

use super::Books;
use super::flush_clock::{FlushClock, Held, Reading};
use super::sites::SiteId;
use crate::isa::Unit;
use crate::profile::cause::{Cause, Stalls};
use crate::timing::{Exposure, Level, Path, Standing, assign_bit, bit, members};

/// What can be said of a warp's cycle while it lasts. Where several hold, the first counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Wait {
    // These are spent at the instruction that issued last.
    BusyLsu,
    BusySfu,
    BusyOther,
    Collecting,
    Branch,
    Barrier,
    // These are spent at the one that will issue next.
    Register,
    Fence,
    NoCollector,
    #[default]
    Fetch,
    NotChosen,
}

const WAITS: [Wait; 11] = {
    use Wait::*;
    [BusyLsu, BusySfu, BusyOther, Collecting, Branch, Barrier, Register, Fence, NoCollector, Fetch, NotChosen]
};

/// Some cycles of one warp with one cause. Of an `Issued` span only the first cycle is the issue, and the rest are in
/// the collector.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub sm: u8,
    pub slot: usize,
    pub from: u64,
    pub to: u64,
    pub cause: Cause,
    /// The instruction that is waited for, or else the warp's latest.
    pub site: SiteId,
}

#[derive(Clone, Default)]
struct Warp {
    wait: Wait,
    since: u64,
    flush_reading: Reading,
    /// The instruction that issued last, and the one whose result last ended a wait.
    current: SiteId,
    producer: SiteId,
    /// The load or store that retired last.
    access: (SiteId, Level),
    /// What the next instruction will be charged, and the set of its causes.
    ahead: Stalls,
    ahead_causes: u64,
    /// The part of that which no other instruction has been blamed for.
    ahead_cost: Stalls,
}

pub struct Ledger {
    sm: u8,
    warps: Box<[Warp]>,
    resident: u64,
    /// Bit n of every warp's [`Wait`], so that a few operations find those that changed.
    planes: [u64; 4],
    /// The warps held in the last cycle, on each path.
    held: [u64; 2],
    held_by_lsu: u64,
    held_by_sfu: u64,
    /// The instructions that hold those two units.
    in_lsu: Option<SiteId>,
    in_sfu: SiteId,
    exposure: Exposure,
    flush_clock: FlushClock,
}

impl Ledger {
    pub fn new(sm: u8, slots: u32) -> Self {
        Self {
            sm,
            warps: vec![Warp::default(); slots as usize].into(),
            resident: 0,
            planes: [0; 4],
            held: [0; 2],
            held_by_lsu: 0,
            held_by_sfu: 0,
            in_lsu: None,
            in_sfu: SiteId::default(),
            exposure: Exposure::default(),
            flush_clock: FlushClock::default(),
        }
    }

    pub fn resident(&self) -> u64 {
        self.resident
    }

    pub fn wait_of(&self, slot: usize) -> Wait {
        self.warps[slot].wait
    }

    pub fn current(&self, slot: usize) -> SiteId {
        self.warps[slot].current
    }

    /// The warp is resident from `first_cycle` on.
    pub fn start(&mut self, slot: usize, first_cycle: u64) {
        self.resident |= bit(slot);
        self.warps[slot].current = SiteId::default();
        self.open(slot, Wait::Fetch, first_cycle);
        self.set_planes(slot, Wait::Fetch);
    }

    /// The warp is resident before cycle `end`. Only in a launch that is cut short can it be between instructions.
    pub fn end(&mut self, slot: usize, end: u64, books: &mut Books) {
        self.close(slot, end, books);
        self.charge_ahead(slot, self.warps[slot].current, books);
        self.resident &= !bit(slot);
    }

    #[inline]
    pub fn issue(&mut self, slot: usize, site: SiteId, now: u64, books: &mut Books) {
        self.close(slot, now, books);
        self.charge_ahead(slot, site, books);
        let warp = &mut self.warps[slot];
        (warp.current, warp.wait, warp.since) = (site, Wait::Collecting, now);
        self.set_planes(slot, Wait::Collecting);
    }

    #[inline]
    pub fn hold(&mut self, path: Path, warps: u64, by: Option<Unit>) {
        let only_if = |condition: bool| if condition { warps } else { 0 };
        self.held[path as usize] = warps;
        if path == Path::Vector {
            (self.held_by_lsu, self.held_by_sfu) = (only_if(by == Some(Unit::Lsu)), only_if(by == Some(Unit::Sfu)));
        }
    }

    #[inline]
    pub fn release(&mut self, slot: usize, producer: SiteId) {
        self.warps[slot].producer = producer;
    }

    #[inline]
    pub fn retire(&mut self, slot: usize, site: SiteId, level: Level) {
        self.warps[slot].access = (site, level);
    }

    /// `site` has sent a request in cycle `now`, so from the next on it is to blame for a busy LSU.
    #[inline]
    pub fn enter_lsu(&mut self, site: SiteId, now: u64, books: &mut Books) {
        if Some(site) != self.in_lsu {
            self.rebook(Wait::BusyLsu, now + 1, books);
            self.in_lsu = Some(site);
        }
    }

    pub fn enter_sfu(&mut self, site: SiteId, now: u64, books: &mut Books) {
        self.rebook(Wait::BusySfu, now + 1, books);
        self.in_sfu = site;
    }

    pub fn l2_changed(&mut self, now: u64, is_flushing: bool) {
        self.flush_clock.set(now, self.exposure, is_flushing);
    }

    #[inline]
    pub fn stand(&mut self, now: u64, standing: &Standing, l2_is_flushing: bool, books: &mut Books) {
        self.exposure = standing.exposure;
        self.flush_clock.set(now, standing.exposure, l2_is_flushing);

        let mut left = self.resident;
        let mut claim = |warps: u64| {
            let claimed = left & warps;
            left ^= claimed;
            claimed
        };
        let (lsu, sfu, other) = (self.held_by_lsu, self.held_by_sfu, self.held[0] | self.held[1]);
        let (_, sfu, other, collecting) = (claim(lsu), claim(sfu), claim(other), claim(standing.collecting));
        let (branch, barrier) = (claim(standing.resolving), claim(standing.at_barrier));
        let (register, fence) = (claim(standing.awaits_register), claim(standing.fenced));
        let (no_collector, fetch, not_chosen) = (claim(standing.lacks_collector), claim(standing.unfetched), left);
        let planes @ [ones, twos, fours, eights] = [
            sfu | collecting | barrier | fence | fetch,
            other | collecting | register | fence | not_chosen,
            branch | barrier | register | fence,
            no_collector | fetch | not_chosen,
        ];
        let old = std::mem::replace(&mut self.planes, planes);
        for slot in members((ones ^ old[0] | twos ^ old[1] | fours ^ old[2] | eights ^ old[3]) & self.resident) {
            let code =
                ones >> slot & 1 | (twos >> slot & 1) << 1 | (fours >> slot & 1) << 2 | (eights >> slot & 1) << 3;
            self.close(slot, now, books);
            self.open(slot, WAITS[code as usize], now);
        }
    }

    #[inline(always)]
    fn set_planes(&mut self, slot: usize, wait: Wait) {
        for (index, plane) in self.planes.iter_mut().enumerate() {
            assign_bit(plane, slot, wait as usize >> index & 1 != 0);
        }
    }

    /// Books the cycles so far of the warps that are in this wait.
    fn rebook(&mut self, wait: Wait, end: u64, books: &mut Books) {
        let differs = |index: usize| self.planes[index] ^ if wait as usize >> index & 1 != 0 { !0 } else { 0 };
        for slot in members((0..4).fold(self.resident, |same, index| same & !differs(index))) {
            self.close(slot, end, books);
            self.open(slot, wait, end);
        }
    }

    #[inline]
    fn open(&mut self, slot: usize, wait: Wait, from: u64) {
        let warp = &mut self.warps[slot];
        (warp.wait, warp.since) = (wait, from);
        warp.flush_reading = self.flush_clock.read(from);
    }

    #[inline(always)]
    fn close(&mut self, slot: usize, to: u64, books: &mut Books) {
        let warp = &mut self.warps[slot];
        let (from, current) = (warp.since, warp.current);
        if to == from {
            return;
        }
        let span = Span { sm: self.sm, slot, from, to, cause: Cause::Issued, site: current };
        if warp.wait != Wait::Collecting {
            return self.close_stall(span, books);
        }
        let tally = &mut books.sites[current].tally;
        for stalls in [&mut tally.stalls, &mut tally.cost] {
            stalls[Cause::Issued] += 1;
            stalls[Cause::Collector] += to - from - 1;
        }
        books.show(span);
    }

    fn close_stall(&mut self, span: Span, books: &mut Books) {
        let warp = &self.warps[span.slot];
        let from_memory = |site: SiteId| match warp.access.1 {
            Level::LocalMemory => (Cause::LocalMemory, Some(site), Some(Held::Lsu)),
            Level::L1 => (Cause::L1, Some(site), Some(Held::Lsu)),
            Level::L2 => (Cause::L2, Some(site), Some(Held::DataMiss)),
            Level::Dram => (Cause::Dram, Some(site), Some(Held::DataMiss)),
        };
        let (cause, culprit, held) = match warp.wait {
            Wait::BusyLsu => (Cause::BusyLsu, self.in_lsu, Some(Held::Lsu)),
            Wait::BusySfu => (Cause::BusySfu, Some(self.in_sfu), None),
            Wait::BusyOther => (Cause::BusyOther, None, None),
            // Instructions that wait for a stuck LSU can fill the collectors.
            Wait::Collecting | Wait::NoCollector => (Cause::Collector, None, Some(Held::Lsu)),
            Wait::Branch => (Cause::Branch, None, None),
            Wait::Barrier => (Cause::Barrier, None, None),
            Wait::Register => match books.sites[warp.producer].result {
                Some(cause) => (cause, Some(warp.producer), None),
                None => from_memory(warp.producer),
            },
            Wait::Fence => from_memory(warp.access.0),
            Wait::Fetch => (Cause::Fetch, None, Some(Held::CodeMiss)),
            Wait::NotChosen => (Cause::NotChosen, None, None),
        };
        let flushed =
            held.map_or(0, |held| self.flush_clock.read(span.to)[held as usize] - warp.flush_reading[held as usize]);
        // A timeline shows the flush first, since a request is served once the flush is over.
        let middle = span.from + flushed;
        if flushed > 0 {
            self.book(Span { to: middle, cause: Cause::Flush, ..span }, culprit, books);
        }
        if middle < span.to {
            self.book(Span { from: middle, cause, ..span }, culprit, books);
        }
    }

    #[inline(always)]
    fn book(&mut self, span: Span, culprit: Option<SiteId>, books: &mut Books) {
        let (warp, cause, cycles) = (&mut self.warps[span.slot], span.cause, span.to - span.from);
        let site = culprit.unwrap_or(warp.current);
        let is_ahead = warp.wait as u8 >= Wait::Register as u8;
        if is_ahead {
            warp.ahead[cause] += cycles;
            warp.ahead_causes |= bit(cause as usize);
        } else {
            books.sites[warp.current].tally.stalls[cause] += cycles;
        }
        if is_ahead && culprit.is_none() {
            warp.ahead_cost[cause] += cycles;
        } else {
            books.sites[site].tally.cost[cause] += cycles;
        }
        books.show(Span { site, ..span });
    }

    #[inline(always)]
    fn charge_ahead(&mut self, slot: usize, site: SiteId, books: &mut Books) {
        let (warp, tally) = (&mut self.warps[slot], &mut books.sites[site].tally);
        for cause in members(std::mem::take(&mut warp.ahead_causes)).map(|index| Cause::ALL[index]) {
            tally.stalls[cause] += std::mem::take(&mut warp.ahead[cause]);
            tally.cost[cause] += std::mem::take(&mut warp.ahead_cost[cause]);
        }
    }
}
