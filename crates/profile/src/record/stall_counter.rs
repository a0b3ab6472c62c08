//! Gives every cycle of every warp on one SM exactly one cause.
//!
//! A wait is counted when it ends, because only then is it known which result came last and which level of memory
//! served it. Most waits take a fast path: they are added to a few sums, which are charged to an instruction at the
//! warp's next issue. A wait that is traced, that a flush may have lengthened, or that is rare takes the slow path,
//! which makes a [`Span`] of it.

use std::hint::select_unpredictable;

use ventus_isa::Unit;
use ventus_timing::{Exposure, Level, Path, Standing, Step, Table, assign_bit, bit, members};

use super::divergence::DivergenceCounter;
use super::flush_clock::{Blocked, FlushClock, Reading};
use super::sink::Sink;
use crate::cause::{Cause, Stalls};
use crate::sites::{SiteId, Sites};
use crate::span::Span;
use crate::wait::{Wait, Waits};

struct Warp {
    wait: Wait,
    since: u64,
    /// These are the cycles in each wait since the warp's last issue.
    spent: [u64; Wait::CODES],
    /// This is the cause and the length of the latest wait for a register since that issue.
    for_register: (Cause, u64),
    /// This instruction issued last.
    current: SiteId,
    /// The result of this instruction was the last to end a wait.
    producer: SiteId,
    /// This load or store retired last, and this level of memory served it.
    access: (SiteId, Level),
    /// This is the address of the next instruction to execute.
    pc: u32,
    divergence: DivergenceCounter,
    pending: Option<Box<Pending>>,
    flush_reading: Reading,
}

/// The cycles of rare waits, which will be charged to the warp's next instruction.
#[derive(Default)]
struct Pending {
    stalls: Stalls,
    /// This is the part of the stalls for which no other instruction has been blamed.
    cost: Stalls,
}

/// A set of warps is a `u64` with a bit for each slot.
pub struct StallCounter {
    sm: u8,
    warps: Table<Warp>,
    resident: u64,
    waits: Waits,
    /// These warps have issued in this cycle, which `waits` does not show yet.
    issued: u64,
    /// This has a bit for each kind of wait that takes the slow path.
    slow_waits: u64,
    /// For each path, these warps could not enter their unit in the last cycle.
    held: [u64; 2],
    held_by_lsu: u64,
    held_by_sfu: u64,
    /// The instruction that occupies a unit is to blame for the warps that wait for the unit.
    in_lsu: Option<SiteId>,
    in_sfu: SiteId,
    /// These are the cycles of all warps in each wait. Those for the LSU and the SFU have yet to be blamed on anything.
    spent: [u64; Wait::CODES],
    exposure: Exposure,
    flush_clock: FlushClock,
    /// The flush clock has run during the present waits of these warps. Only they have a valid `flush_reading`.
    exposed: u64,
}

impl StallCounter {
    pub fn new(sm: u8, is_traced: bool) -> Self {
        let warp = |_| Warp {
            wait: Wait::Fetch,
            since: 0,
            spent: [0; _],
            for_register: (Cause::Alu, 0),
            current: SiteId::default(),
            producer: SiteId::default(),
            access: Default::default(),
            pc: 0,
            divergence: DivergenceCounter::default(),
            pending: None,
            flush_reading: Reading::default(),
        };
        Self {
            sm,
            warps: Table::from_fn(warp),
            resident: 0,
            waits: Waits::default(),
            issued: 0,
            // Until the LSU has sent a request, a warp that it holds has only itself to blame.
            slow_waits: bit(Wait::Fence as usize) | bit(Wait::BusyLsu as usize) | if is_traced { !0 } else { 0 },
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

    /// Starts counting for a warp that is resident from `first_cycle` on.
    pub fn start(&mut self, slot: usize, first_cycle: u64, pc: u32, mask: u32) {
        self.resident |= bit(slot);
        let warp = &mut self.warps[slot];
        (warp.current, warp.pc, warp.divergence) = (SiteId::default(), pc, DivergenceCounter::new(mask));
        self.open_span(slot, Wait::Fetch, first_cycle);
        self.waits.set(slot, Wait::Fetch);
    }

    /// Stops counting for a warp before cycle `end`. If the launch was cut short, the warp may be in any wait.
    pub fn end(&mut self, slot: usize, end: u64, sink: &mut Sink) {
        self.warps[slot].divergence.charge(&mut sink.sites);
        self.close_span(slot, end, sink);
        let warp = &mut self.warps[slot];
        warp.charge(warp.current, &mut sink.sites);
        self.blame_units(&mut sink.sites);
        self.resident &= !bit(slot);
        self.exposed &= !bit(slot);
    }

    #[inline(always)]
    pub fn issue(&mut self, slot: usize, site: SiteId, now: u64, sink: &mut Sink) {
        self.issued |= bit(slot);
        if self.takes_slow_path(slot) {
            self.change_span(slot, Wait::Collecting, now, sink);
            return self.warps[slot].charge(site, &mut sink.sites);
        }
        // The last wait goes straight to its site. The host would be slow to read the sums just after adding to one.
        let warp = &mut self.warps[slot];
        let (wait, cycles) = (warp.wait as usize, now - warp.since);
        let spent_at = select_unpredictable(wait < Wait::FIRST_AT_NEXT, warp.current, site);
        warp.charge(site, &mut sink.sites);
        sink.sites[spent_at].spent[wait] += cycles;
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
            _ => {
                for word in 0..words {
                    count(pc.wrapping_add(4 * word), lanes / words);
                }
            }
        }
        warp.divergence.add_instructions(warp.current, words, next_mask, sites);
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
        let takes_slow_path = self.takes_slow_path(slot);
        let (warp, site) = (&mut self.warps[slot], &mut sites[producer]);
        warp.producer = producer;
        if warp.wait == Wait::Register && !takes_slow_path {
            let cause = site.result.unwrap_or_else(|| from_memory(warp.access.1).0);
            let cycles = now + 1 - std::mem::replace(&mut warp.since, now + 1);
            site.tally.cost[cause] += cycles;
            if let (earlier, cycles @ 1..) = std::mem::replace(&mut warp.for_register, (cause, cycles)) {
                warp.pending.get_or_insert_default().stalls[earlier] += cycles;
            }
        }
    }

    #[inline]
    pub fn retire(&mut self, slot: usize, site: SiteId, level: Level) {
        self.warps[slot].access = (site, level);
    }

    /// `site` has sent a request in cycle `now`, so from the next on it is to blame for a busy LSU.
    #[inline(always)]
    pub fn enter_lsu(&mut self, site: SiteId, now: u64, sink: &mut Sink) {
        if Some(site) != self.in_lsu {
            self.count_waits_for_unit(Wait::BusyLsu, now + 1, sink);
            self.in_lsu = Some(site);
            assign_bit(&mut self.slow_waits, Wait::BusyLsu as usize, sink.traces.is_some());
        }
    }

    pub fn enter_sfu(&mut self, site: SiteId, now: u64, sink: &mut Sink) {
        self.count_waits_for_unit(Wait::BusySfu, now + 1, sink);
        self.in_sfu = site;
    }

    /// Counts the cycles so far of the warps that wait for the LSU or the SFU, before another instruction enters it.
    #[inline(always)]
    fn count_waits_for_unit(&mut self, wait: Wait, end: u64, sink: &mut Sink) {
        for slot in members(self.waits.warps_in(wait) & self.resident) {
            self.change_wait(slot, wait, end, sink);
        }
        self.blame_units(&mut sink.sites);
    }

    #[inline(always)]
    fn blame_units(&mut self, sites: &mut Sites) {
        let mut take = |wait: Wait| std::mem::take(&mut self.spent[wait as usize]);
        sites[self.in_lsu.unwrap_or_default()].tally.cost[Cause::BusyLsu] += take(Wait::BusyLsu);
        sites[self.in_sfu].tally.cost[Cause::BusySfu] += take(Wait::BusySfu);
    }

    /// Notes that L2 has begun or ended a flush. An SM that is awake reports its new exposure in the same cycle.
    pub fn l2_changed(&mut self, now: u64, is_flushing: bool) {
        self.set_exposure(now, self.exposure, is_flushing);
    }

    #[inline(always)]
    pub fn set_exposure(&mut self, now: u64, exposure: Exposure, l2_is_flushing: bool) {
        self.exposure = exposure;
        self.flush_clock.set(now, exposure, l2_is_flushing);
        if self.flush_clock.is_running() && self.exposed != self.resident {
            let reading = self.flush_clock.read(now);
            for slot in members(self.resident & !self.exposed) {
                self.warps[slot].flush_reading = reading;
            }
            self.exposed = self.resident;
        }
    }

    #[inline(always)]
    pub fn update_waits(&mut self, now: u64, standing: &Standing, sink: &mut Sink) {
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
        for slot in members(changed) {
            self.change_wait(slot, waits.of(slot), now, sink);
        }
    }

    #[inline(always)]
    fn takes_slow_path(&self, slot: usize) -> bool {
        (self.exposed >> slot | self.slow_waits >> self.warps[slot].wait as usize) & 1 != 0
    }

    /// Ends a warp's wait before cycle `now`, and begins the `next`.
    #[inline(always)]
    fn change_wait(&mut self, slot: usize, next: Wait, now: u64, sink: &mut Sink) {
        if self.takes_slow_path(slot) {
            return self.change_span(slot, next, now, sink);
        }
        let warp = &mut self.warps[slot];
        let (wait, cycles) = (warp.wait as usize % Wait::CODES, now - warp.since);
        warp.spent[wait] += cycles;
        self.spent[wait] += cycles;
        (warp.wait, warp.since) = (next, now);
    }

    #[inline(never)]
    fn change_span(&mut self, slot: usize, next: Wait, now: u64, sink: &mut Sink) {
        self.close_span(slot, now, sink);
        self.open_span(slot, next, now);
    }

    #[inline(always)]
    fn open_span(&mut self, slot: usize, wait: Wait, from: u64) {
        let warp = &mut self.warps[slot];
        (warp.wait, warp.since) = (wait, from);
        assign_bit(&mut self.exposed, slot, self.flush_clock.is_running());
        if self.flush_clock.is_running() {
            warp.flush_reading = self.flush_clock.read(from);
        }
    }

    #[inline(always)]
    fn close_span(&mut self, slot: usize, to: u64, sink: &mut Sink) {
        let warp = &mut self.warps[slot];
        let mut span = Span { sm: self.sm, slot, from: warp.since, to, cause: Cause::Issued, site: warp.current };
        if span.from == to {
            return;
        }
        if warp.wait == Wait::Collecting {
            warp.spent[Wait::Collecting as usize] += to - span.from;
            return sink.trace(span);
        }
        let memory = |site: SiteId| (from_memory(warp.access.1).0, Some(site), Some(from_memory(warp.access.1).1));
        let (cause, blamed, blocked) = match warp.wait {
            Wait::BusyLsu => (Cause::BusyLsu, self.in_lsu, Some(Blocked::Lsu)),
            Wait::BusySfu => (Cause::BusySfu, Some(self.in_sfu), None),
            Wait::Register => match sink.sites[warp.producer].result {
                Some(cause) => (cause, Some(warp.producer), None),
                None => memory(warp.producer),
            },
            Wait::Fence => memory(warp.access.0),
            // Instructions that wait for a stuck LSU can fill the collectors.
            Wait::NoCollector => (Cause::Collector, None, Some(Blocked::Lsu)),
            Wait::Fetch => (Cause::Fetch, None, Some(Blocked::CodeMiss)),
            wait => (wait.cause().unwrap_or(Cause::NotChosen), None, None),
        };
        // A timeline shows the flush first, since a request is served once the flush is over.
        if let Some(blocked) = blocked
            && self.exposed & bit(slot) != 0
        {
            let middle = span.from + self.flush_clock.read(to)[blocked as usize] - warp.flush_reading[blocked as usize];
            warp.add_span(Span { to: middle, cause: Cause::Flush, ..span }, blamed, sink);
            span.from = middle;
        }
        warp.add_span(Span { cause, ..span }, blamed, sink);
    }
}

/// Returns the cause of a wait for data from this level, and what a flush must block to lengthen that wait.
fn from_memory(level: Level) -> (Cause, Blocked) {
    match level {
        Level::LocalMemory => (Cause::LocalMemory, Blocked::Lsu),
        Level::L1 => (Cause::L1, Blocked::Lsu),
        Level::L2 => (Cause::L2, Blocked::DataMiss),
        Level::Dram => (Cause::Dram, Blocked::DataMiss),
    }
}

impl Warp {
    #[inline(always)]
    fn add_span(&mut self, span: Span, blamed: Option<SiteId>, sink: &mut Sink) {
        let (cause, cycles, site) = (span.cause, span.to - span.from, blamed.unwrap_or(self.current));
        if cycles == 0 {
            return;
        }
        let counts_at_next = self.wait as usize >= Wait::FIRST_AT_NEXT;
        if blamed.is_none() && cause != Cause::Flush && self.wait != Wait::BusyLsu {
            self.spent[self.wait as usize] += cycles;
        } else if !counts_at_next {
            sink.sites[self.current].tally.stalls[cause] += cycles;
            sink.sites[site].tally.cost[cause] += cycles;
        } else if blamed.is_some() && self.for_register.1 == 0 {
            self.for_register = (cause, cycles);
            sink.sites[site].tally.cost[cause] += cycles;
        } else {
            let pending = self.pending.get_or_insert_default();
            pending.stalls[cause] += cycles;
            if blamed.is_some() {
                sink.sites[site].tally.cost[cause] += cycles;
            } else {
                pending.cost[cause] += cycles;
            }
        }
        sink.trace(Span { site, ..span });
    }

    /// Charges the warp's cycles to its current instruction and to the `next`, which then becomes the current one.
    #[inline(always)]
    fn charge(&mut self, next: SiteId, sites: &mut Sites) {
        let mut add = |sums: &mut [u64; Wait::COUNT], waits: std::ops::Range<usize>| {
            for wait in waits {
                sums[wait] += std::mem::take(&mut self.spent[wait]);
            }
        };
        add(&mut sites[self.current].spent, 0..Wait::FIRST_AT_NEXT);
        let site = &mut sites[next];
        add(&mut site.spent, Wait::NoCollector as usize..Wait::COUNT);
        site.tally.stalls[self.for_register.0] += std::mem::take(&mut self.for_register.1);
        if let Some(pending) = self.pending.take() {
            site.tally.stalls += pending.stalls;
            site.tally.cost += pending.cost;
        }
        self.current = next;
    }
}
