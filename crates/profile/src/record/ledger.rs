//! Gives every cycle of every warp on one SM exactly one cause.
//!
//! A warp's wait is booked when it ends, because only then is it known which result came last and who served it. Most
//! waits are only added to a few sums, which are charged at the next issue. Those that are drawn, that a flush may have
//! lengthened, or that are rare, are booked in full as spans.

use std::hint::select_unpredictable;

use ventus_isa::Unit;
use ventus_timing::{Exposure, Level, Path, Standing, Step, Table, assign_bit, bit, members};

use super::Books;
use super::divergence::Splits;
use super::flush_clock::{FlushClock, Held, Reading};
use super::sites::{SiteId, Sites};
use super::wait::{Wait, Waits};
use crate::cause::{Cause, Stalls};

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

struct Warp {
    wait: Wait,
    since: u64,
    /// Since the last issue: the cycles by wait, and those of the last wait for a register.
    spent: [u64; Wait::CODES],
    for_register: (Cause, u64),
    /// The instruction that issued last, and the one whose result last ended a wait.
    current: SiteId,
    producer: SiteId,
    /// The load or store that retired last.
    access: (SiteId, Level),
    /// Where the executor goes on.
    pc: u32,
    splits: Splits,
    /// What else the next instruction will be charged, if there is any.
    ahead: Option<Box<Ahead>>,
    flush_reading: Reading,
}

#[derive(Default)]
struct Ahead {
    stalls: Stalls,
    /// The part of those which no other instruction has been blamed for.
    cost: Stalls,
}

pub struct Ledger {
    sm: u8,
    warps: Table<Warp>,
    resident: u64,
    waits: Waits,
    /// The warps that have issued in this cycle, of which `waits` does not know yet.
    issued: u64,
    /// The waits that are booked in full.
    in_full: u64,
    /// The warps held in the last cycle, on each path.
    held: [u64; 2],
    held_by_lsu: u64,
    held_by_sfu: u64,
    /// The instructions that hold those two units.
    in_lsu: Option<SiteId>,
    in_sfu: SiteId,
    /// By wait, the cycles of all warps. Those for the two units have yet to be blamed on these instructions.
    spent: [u64; Wait::CODES],
    exposure: Exposure,
    flush_clock: FlushClock,
    /// The warps in whose wait that clock has run. Only they have a reading of it.
    exposed: u64,
}

impl Ledger {
    pub fn new(sm: u8, is_drawn: bool) -> Self {
        let warp = |_| Warp {
            wait: Wait::Fetch,
            since: 0,
            spent: [0; _],
            for_register: (Cause::Alu, 0),
            current: SiteId::default(),
            producer: SiteId::default(),
            access: Default::default(),
            pc: 0,
            splits: Splits::default(),
            ahead: None,
            flush_reading: Reading::default(),
        };
        Self {
            sm,
            warps: Table::from_fn(warp),
            resident: 0,
            waits: Waits::default(),
            issued: 0,
            // Until the LSU has sent a request, a warp that it holds has only itself to blame.
            in_full: bit(Wait::Fence as usize) | bit(Wait::BusyLsu as usize) | if is_drawn { !0 } else { 0 },
            held: [0; 2],
            held_by_lsu: 0,
            held_by_sfu: 0,
            in_lsu: None,
            in_sfu: SiteId::default(),
            spent: [0; _],
            exposure: Exposure::default(),
            flush_clock: FlushClock::default(),
            exposed: 0,
        }
    }

    pub fn resident(&self) -> u64 {
        self.resident
    }

    pub fn wait_of(&self, slot: usize) -> Wait {
        self.warps[slot].wait
    }

    /// The warp is resident from `first_cycle` on.
    pub fn start(&mut self, slot: usize, first_cycle: u64, pc: u32, mask: u32) {
        self.resident |= bit(slot);
        let warp = &mut self.warps[slot];
        (warp.current, warp.pc, warp.splits) = (SiteId::default(), pc, Splits::new(mask));
        self.open_in_full(slot, Wait::Fetch, first_cycle);
        self.waits.set(slot, Wait::Fetch);
    }

    /// The warp is resident before cycle `end`. Only in a launch that is cut short can it be between instructions.
    pub fn end(&mut self, slot: usize, end: u64, books: &mut Books) {
        self.warps[slot].splits.settle(&mut books.sites);
        self.close_in_full(slot, end, books);
        let warp = &mut self.warps[slot];
        warp.charge(warp.current, &mut books.sites);
        self.blame_units(&mut books.sites);
        self.resident &= !bit(slot);
        self.exposed &= !bit(slot);
    }

    #[inline(always)]
    pub fn issue(&mut self, slot: usize, site: SiteId, now: u64, books: &mut Books) {
        self.issued |= bit(slot);
        if self.is_in_full(slot) {
            self.change_in_full(slot, Wait::Collecting, now, books);
            return self.warps[slot].charge(site, &mut books.sites);
        }
        // The last wait goes straight to its site. The host would be slow to read the sums just after adding to one.
        let warp = &mut self.warps[slot];
        let (wait, cycles) = (warp.wait as usize, now - warp.since);
        let spent_at = select_unpredictable(wait < Wait::FIRST_AHEAD, warp.current, site);
        warp.charge(site, &mut books.sites);
        books.sites[spent_at].spent[wait] += cycles;
        self.spent[wait] += cycles;
        (warp.wait, warp.since) = (Wait::Collecting, now);
    }

    #[inline(always)]
    pub fn execute(&mut self, slot: usize, Step { words, lanes, next_pc, next_mask }: Step, sites: &mut Sites) {
        let warp = &mut self.warps[slot];
        let pc = std::mem::replace(&mut warp.pc, next_pc);
        let mut count = |pc: u32, lanes: u32| {
            let tally = &mut sites.at(pc).tally;
            tally.executed += 1;
            tally.thread_instructions += u64::from(lanes);
        };
        match words {
            1 => count(pc, lanes),
            _ => (0..words).for_each(|word| count(pc.wrapping_add(4 * word), lanes / words)),
        }
        warp.splits.run(warp.current, words, next_mask, sites);
    }

    #[inline]
    pub fn hold(&mut self, path: Path, warps: u64, by: Option<Unit>) {
        let only_if = |condition: bool| if condition { warps } else { 0 };
        self.held[path as usize] = warps;
        if path == Path::Vector {
            (self.held_by_lsu, self.held_by_sfu) = (only_if(by == Some(Unit::Lsu)), only_if(by == Some(Unit::Sfu)));
        }
    }

    /// The `producer` has written the last register that the warp awaited, so a wait for that ends with cycle `now`.
    #[inline(always)]
    pub fn release(&mut self, slot: usize, producer: SiteId, now: u64, sites: &mut Sites) {
        let is_in_full = self.is_in_full(slot);
        let (warp, site) = (&mut self.warps[slot], &mut sites[producer]);
        warp.producer = producer;
        if warp.wait == Wait::Register && !is_in_full {
            let cause = site.result.unwrap_or_else(|| from_memory(warp.access.1).0);
            let cycles = now + 1 - std::mem::replace(&mut warp.since, now + 1);
            site.tally.cost[cause] += cycles;
            if let (earlier, cycles @ 1..) = std::mem::replace(&mut warp.for_register, (cause, cycles)) {
                warp.ahead.get_or_insert_default().stalls[earlier] += cycles;
            }
        }
    }

    #[inline]
    pub fn retire(&mut self, slot: usize, site: SiteId, level: Level) {
        self.warps[slot].access = (site, level);
    }

    /// `site` has sent a request in cycle `now`, so from the next on it is to blame for a busy LSU.
    #[inline(always)]
    pub fn enter_lsu(&mut self, site: SiteId, now: u64, books: &mut Books) {
        if Some(site) != self.in_lsu {
            self.rebook(Wait::BusyLsu, now + 1, books);
            self.in_lsu = Some(site);
            assign_bit(&mut self.in_full, Wait::BusyLsu as usize, books.traces.is_some());
        }
    }

    pub fn enter_sfu(&mut self, site: SiteId, now: u64, books: &mut Books) {
        self.rebook(Wait::BusySfu, now + 1, books);
        self.in_sfu = site;
    }

    /// Books the cycles so far of the warps that wait for one of the two units.
    #[inline(always)]
    fn rebook(&mut self, wait: Wait, end: u64, books: &mut Books) {
        members(self.waits.warps_in(wait) & self.resident).for_each(|slot| self.change(slot, wait, end, books));
        self.blame_units(&mut books.sites);
    }

    #[inline(always)]
    fn blame_units(&mut self, sites: &mut Sites) {
        let mut take = |wait: Wait| std::mem::take(&mut self.spent[wait as usize]);
        sites[self.in_lsu.unwrap_or_default()].tally.cost[Cause::BusyLsu] += take(Wait::BusyLsu);
        sites[self.in_sfu].tally.cost[Cause::BusySfu] += take(Wait::BusySfu);
    }

    /// An SM that is awake corrects this in the same cycle.
    pub fn l2_changed(&mut self, now: u64, is_flushing: bool) {
        self.expose(now, self.exposure, is_flushing);
    }

    #[inline(always)]
    pub fn expose(&mut self, now: u64, exposure: Exposure, l2_is_flushing: bool) {
        self.exposure = exposure;
        self.flush_clock.set(now, exposure, l2_is_flushing);
        if self.flush_clock.is_running() && self.exposed != self.resident {
            let reading = self.flush_clock.read(now);
            members(self.resident & !self.exposed).for_each(|slot| self.warps[slot].flush_reading = reading);
            self.exposed = self.resident;
        }
    }

    #[inline(always)]
    pub fn stand(&mut self, now: u64, standing: &Standing, books: &mut Books) {
        let waits = Waits::first_of([
            self.held_by_lsu,
            self.held_by_sfu,
            self.held[0] | self.held[1],
            standing.collecting,
            standing.resolving,
            standing.at_barrier,
            standing.awaits_register,
            standing.fenced,
            standing.lacks_collector,
            standing.unfetched,
        ]);
        let changed = waits.differences(&self.waits) & self.resident & !std::mem::take(&mut self.issued);
        self.waits = waits;
        members(changed).for_each(|slot| self.change(slot, waits.of(slot), now, books));
    }

    #[inline(always)]
    fn is_in_full(&self, slot: usize) -> bool {
        (self.exposed >> slot | self.in_full >> self.warps[slot].wait as usize) & 1 != 0
    }

    /// Ends a warp's wait before cycle `now`, and begins the `next`.
    #[inline(always)]
    fn change(&mut self, slot: usize, next: Wait, now: u64, books: &mut Books) {
        if self.is_in_full(slot) {
            return self.change_in_full(slot, next, now, books);
        }
        let warp = &mut self.warps[slot];
        let (wait, cycles) = (warp.wait as usize % Wait::CODES, now - warp.since);
        warp.spent[wait] += cycles;
        self.spent[wait] += cycles;
        (warp.wait, warp.since) = (next, now);
    }

    #[inline(never)]
    fn change_in_full(&mut self, slot: usize, next: Wait, now: u64, books: &mut Books) {
        self.close_in_full(slot, now, books);
        self.open_in_full(slot, next, now);
    }

    #[inline(always)]
    fn open_in_full(&mut self, slot: usize, wait: Wait, from: u64) {
        let warp = &mut self.warps[slot];
        (warp.wait, warp.since) = (wait, from);
        assign_bit(&mut self.exposed, slot, self.flush_clock.is_running());
        if self.flush_clock.is_running() {
            warp.flush_reading = self.flush_clock.read(from);
        }
    }

    #[inline(always)]
    fn close_in_full(&mut self, slot: usize, to: u64, books: &mut Books) {
        let warp = &mut self.warps[slot];
        let mut span = Span { sm: self.sm, slot, from: warp.since, to, cause: Cause::Issued, site: warp.current };
        if span.from == to {
            return;
        }
        if warp.wait == Wait::Collecting {
            warp.spent[Wait::Collecting as usize] += to - span.from;
            return books.show(span);
        }
        let memory = |site: SiteId| (from_memory(warp.access.1).0, Some(site), Some(from_memory(warp.access.1).1));
        let (cause, culprit, held) = match warp.wait {
            Wait::BusyLsu => (Cause::BusyLsu, self.in_lsu, Some(Held::Lsu)),
            Wait::BusySfu => (Cause::BusySfu, Some(self.in_sfu), None),
            Wait::Register => match books.sites[warp.producer].result {
                Some(cause) => (cause, Some(warp.producer), None),
                None => memory(warp.producer),
            },
            Wait::Fence => memory(warp.access.0),
            // Instructions that wait for a stuck LSU can fill the collectors.
            Wait::NoCollector => (Cause::Collector, None, Some(Held::Lsu)),
            Wait::Fetch => (Cause::Fetch, None, Some(Held::CodeMiss)),
            wait => (wait.cause().unwrap_or(Cause::NotChosen), None, None),
        };
        // A timeline shows the flush first, since a request is served once the flush is over.
        if let Some(held) = held.filter(|_| self.exposed & bit(slot) != 0) {
            let middle = span.from + self.flush_clock.read(to)[held as usize] - warp.flush_reading[held as usize];
            warp.book(Span { to: middle, cause: Cause::Flush, ..span }, culprit, books);
            span.from = middle;
        }
        warp.book(Span { cause, ..span }, culprit, books);
    }
}

/// The cause of waiting for what came from a level, and how a flush would lengthen that.
fn from_memory(level: Level) -> (Cause, Held) {
    match level {
        Level::LocalMemory => (Cause::LocalMemory, Held::Lsu),
        Level::L1 => (Cause::L1, Held::Lsu),
        Level::L2 => (Cause::L2, Held::DataMiss),
        Level::Dram => (Cause::Dram, Held::DataMiss),
    }
}

impl Warp {
    #[inline(always)]
    fn book(&mut self, span: Span, culprit: Option<SiteId>, books: &mut Books) {
        let (cause, cycles, site) = (span.cause, span.to - span.from, culprit.unwrap_or(self.current));
        if cycles == 0 {
            return;
        }
        let is_ahead = self.wait as usize >= Wait::FIRST_AHEAD;
        if culprit.is_none() && cause != Cause::Flush && self.wait != Wait::BusyLsu {
            self.spent[self.wait as usize] += cycles;
        } else if !is_ahead {
            books.sites[self.current].tally.stalls[cause] += cycles;
            books.sites[site].tally.cost[cause] += cycles;
        } else if culprit.is_some() && self.for_register.1 == 0 {
            self.for_register = (cause, cycles);
            books.sites[site].tally.cost[cause] += cycles;
        } else {
            let ahead = self.ahead.get_or_insert_default();
            ahead.stalls[cause] += cycles;
            (if culprit.is_some() { &mut books.sites[site].tally.cost } else { &mut ahead.cost })[cause] += cycles;
        }
        books.show(Span { site, ..span });
    }

    /// Charges what it has spent to its current instruction and to the `next`, which then is the current one.
    #[inline(always)]
    fn charge(&mut self, next: SiteId, sites: &mut Sites) {
        let mut add = |sums: &mut [u64; Wait::COUNT], waits: std::ops::Range<usize>| {
            waits.for_each(|wait| sums[wait] += std::mem::take(&mut self.spent[wait]));
        };
        add(&mut sites[self.current].spent, 0..Wait::FIRST_AHEAD);
        let site = &mut sites[next];
        add(&mut site.spent, Wait::NoCollector as usize..Wait::COUNT);
        site.tally.stalls[self.for_register.0] += std::mem::take(&mut self.for_register.1);
        if let Some(ahead) = self.ahead.take() {
            site.tally.stalls += ahead.stalls;
            site.tally.cost += ahead.cost;
        }
        self.current = next;
    }
}
