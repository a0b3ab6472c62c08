//! The observer that watches one launch, and hands each thing that it sees to whoever counts or draws it.

mod divergence;
mod flush_clock;
mod ledger;
mod sites;
mod traffic;
mod wait;

use std::ops::Range;

use ventus_exec::{Buffers, Execution, Launch};
use ventus_isa::Meaning;
use ventus_machine::Machine;
use ventus_timing::{Decode, Detail, Event, Observer, Port, Stage, members};

use self::ledger::Ledger;
use self::traffic::Traffic;
use crate::trace::{Residence, Traces};

pub use self::ledger::Span;
pub use self::sites::{Site, SiteId, Sites, Stride};
pub use self::traffic::BufferTraffic;
pub use self::wait::Wait;

/// Where a booked span goes.
struct Books<'a> {
    sites: Sites,
    traces: Option<Traces<'a>>,
}

impl Books<'_> {
    #[inline(always)]
    fn show(&mut self, span: Span) {
        if let Some(traces) = &mut self.traces {
            traces.span(span, &self.sites);
        }
    }
}

/// What is counted over a whole launch.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    /// From when warps come and go, and so independent of the ledgers.
    pub warp_cycles: u64,
    /// On the scalar path, and on the vector path.
    pub issues: [u64; 2],
    /// Those that reached a buffer, and those that found it full.
    pub fetches: u64,
    pub refused_fetches: u64,
    pub code_lines: u64,
    /// To the data cache and to local memory.
    pub lsu_requests: u64,
    pub flushes: u64,
    pub flush_cycles: u64,
}

pub struct Recording {
    pub sites: Vec<Site>,
    pub buffers: Vec<BufferTraffic>,
    pub totals: Totals,
}

pub struct Recorder<'a> {
    books: Books<'a>,
    ledgers: Box<[Ledger]>,
    residences: Box<[Box<[Residence]>]>,
    traffic: Traffic,
    totals: Totals,
    l2_is_flushing: bool,
    writes_vcd: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(machine: &Machine, launch: &Launch, buffers: &Buffers, traces: Option<Traces<'a>>) -> Self {
        let (is_drawn, writes_vcd) = (traces.is_some(), traces.as_ref().is_some_and(|traces| traces.vcd.is_some()));
        Self {
            writes_vcd,
            books: Books { sites: Sites::new(launch.start_pc), traces },
            ledgers: (0..machine.sms as u8).map(|sm| Ledger::new(sm, is_drawn)).collect(),
            residences: vec![vec![Residence::default(); machine.warps_per_sm as usize].into(); machine.sms as usize]
                .into(),
            traffic: Traffic::new(machine, buffers),
            totals: Totals::default(),
            l2_is_flushing: false,
        }
    }

    /// `end` is the first cycle that did not run.
    pub fn finish(mut self, end: u64, execution: &mut Execution) -> Recording {
        for sm in 0..self.ledgers.len() {
            members(self.ledgers[sm].resident()).for_each(|slot| self.end_warp(sm as u8, slot, end));
        }
        if let Some(traces) = &mut self.books.traces {
            traces.end_launch(end);
        }
        let mut sites = self.books.sites.all;
        for site in &mut sites {
            site.complete_tally();
            site.instruction = site.instruction.or_else(|| execution.instruction_at(site.pc));
            if site.instruction.is_some_and(|instruction| matches!(instruction.meaning(), Meaning::SimtBranch(_))) {
                site.tally.branch.executed = site.tally.executed;
            }
        }
        let totals = Totals { code_lines: self.traffic.code_lines, ..self.totals };
        Recording { sites, buffers: self.traffic.buffers, totals }
    }

    fn start_warp(&mut self, sm: u8, slot: usize, residence: Residence) {
        self.residences[usize::from(sm)][slot] = residence;
        if let Some(traces) = &mut self.books.traces {
            traces.start_warp(sm, slot, residence);
        }
    }

    fn end_warp(&mut self, sm: u8, slot: usize, end: u64) {
        let residence = self.residences[usize::from(sm)][slot];
        self.totals.warp_cycles += end - residence.from;
        self.ledgers[usize::from(sm)].end(slot, end, &mut self.books);
        if let Some(traces) = &mut self.books.traces {
            traces.end_warp(sm, slot, residence, end);
        }
    }
}

impl Observer for Recorder<'_> {
    const WANTS_DETAIL: bool = true;

    #[inline(always)]
    fn wants_every_stage(&self) -> bool {
        self.writes_vcd
    }

    #[inline(always)]
    fn begin_cycles(&mut self, cycles: Range<u64>, l2_is_flushing: bool) {
        let now = cycles.start;
        self.totals.flush_cycles += u64::from(l2_is_flushing) * (cycles.end - now);
        if l2_is_flushing != self.l2_is_flushing {
            self.l2_is_flushing = l2_is_flushing;
            self.totals.flushes += u64::from(l2_is_flushing);
            self.ledgers.iter_mut().for_each(|ledger| ledger.l2_changed(now, l2_is_flushing));
        }
        if let Some(traces) = &mut self.books.traces {
            cycles.for_each(|now| traces.begin_cycle(now, l2_is_flushing));
        }
    }

    #[inline(always)]
    fn observe(&mut self, now: u64, event: Event) {
        if let Some(traces) = &mut self.books.traces {
            traces.event(now, event);
        }
        match event {
            Event::Warp { sm, slot, stage, .. } => match stage {
                Stage::Issue(path) => self.totals.issues[path as usize] += 1,
                Stage::End => self.end_warp(sm, slot.into(), now + 1),
                _ => {}
            },
            Event::Request { port: Port::Memory, kind, line } => self.traffic.dram_request(line, kind),
            _ => {}
        }
    }

    #[inline(always)]
    fn issued(&mut self, now: u64, sm: u8, slot: usize, pc: u32, decode: &mut Decode) {
        let id = self.books.sites.id(pc);
        let site = &mut self.books.sites[id];
        if site.instruction.is_none() {
            site.identify(decode());
        }
        site.issues += 1;
        self.ledgers[usize::from(sm)].issue(slot, id, now, &mut self.books);
    }

    #[inline(always)]
    fn detail(&mut self, now: u64, sm: u8, detail: Detail) {
        let (ledger, books) = (&mut self.ledgers[usize::from(sm)], &mut self.books);
        match detail {
            Detail::Admitted { slot, group, warp, pc, mask } => {
                ledger.start(slot, now + 1, pc, mask);
                self.start_warp(sm, slot, Residence { from: now + 1, group, warp })
            }
            Detail::Fetch { hit, is_taken } => {
                self.totals.fetches += u64::from(is_taken);
                self.totals.refused_fetches += u64::from(hit & !is_taken);
            }
            Detail::Standing(standing) => {
                ledger.stand(now, &standing, books);
                if self.writes_vcd
                    && let Some(traces) = &mut books.traces
                {
                    traces.waits(sm, members(ledger.resident()).map(|slot| (slot, ledger.wait_of(slot))));
                }
            }
            Detail::Held { path, warps, by } => ledger.hold(path, warps, by),
            Detail::Executed { slot, step } => ledger.execute(slot, step, &mut books.sites),
            Detail::Accesses { pc, addresses, lanes, is_local } => {
                self.traffic.access(books.sites.at(pc), addresses, lanes, is_local);
            }
            Detail::Divides { pc, cycles } => {
                let site = books.sites.id(pc);
                books.sites[site].sfu_cycles += u64::from(cycles);
                ledger.enter_sfu(site, now, books);
            }
            Detail::Requested { entry, pc, kind, address, lanes, is_local } => {
                let site = books.sites.id(pc);
                self.totals.lsu_requests += 1;
                ledger.enter_lsu(site, now, books);
                let buffer =
                    if is_local { 0 } else { self.traffic.request(&mut books.sites[site], kind, address, lanes) };
                self.traffic.track(sm, entry, site, lanes, buffer);
            }
            Detail::Unsent { pc, kind, address, lanes } => {
                _ = self.traffic.request(books.sites.at(pc), kind, address, lanes)
            }
            Detail::Served { entry, lanes, level } => self.traffic.serve(sm, entry, lanes, level, &mut books.sites),
            Detail::Retired { entry, slot } => {
                let (site, level) = self.traffic.retire(sm, entry);
                ledger.retire(slot, site, level);
            }
            Detail::Released { slot, pc } => ledger.release(slot, books.sites.id(pc), now, &mut books.sites),
            Detail::Exposure(exposure) => ledger.expose(now, exposure, self.l2_is_flushing),
            Detail::L2Answered { line, is_code, level } => self.traffic.l2_answer(line, is_code, level),
        }
    }
}
