//! The observer that watches one launch, and hands each thing that it sees to whoever counts or draws it.

mod divergence;
mod flush_clock;
mod sink;
mod stall_counter;
mod traffic;

use std::ops::Range;

use ventus_base::Error;
use ventus_device::{Running, Until, raw};
use ventus_exec::{Buffers, Execution, Launch};
use ventus_isa::Meaning;
use ventus_machine::Machine;
use ventus_timing::{Decode, Detail, Event, Observer, Port, Stage, members};

use self::sink::Sink;
use self::stall_counter::StallCounter;
use self::traffic::Traffic;
use crate::sites::{Site, Sites};
use crate::span::Residency;
use crate::trace::Traces;

pub use self::traffic::BufferTraffic;

/// What is counted over a whole launch.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    /// This is counted from when warps start and end, so it is a check on the sum of the stalls.
    pub warp_cycles: u64,
    /// The issues on the scalar path come first, and then those on the vector path.
    pub issues: [u64; 2],
    /// These fetches reached their warp's instruction buffer.
    pub fetches: u64,
    /// These fetches found the buffer full.
    pub refused_fetches: u64,
    pub code_lines: u64,
    /// This counts the requests to local memory as well as those to the data cache.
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
    sink: Sink<'a>,
    stall_counters: Box<[StallCounter]>,
    residencies: Box<[Box<[Residency]>]>,
    traffic: Traffic,
    totals: Totals,
    l2_is_flushing: bool,
    writes_vcd: bool,
}

impl<'a> Recorder<'a> {
    /// Runs a timed launch to its end, and leaves it for the caller to finish.
    pub fn record(running: &mut Running, traces: Option<Traces<'a>>) -> Result<Recording, Error> {
        let (machine, launch) = (raw::machine(raw::device(running)).clone(), raw::launch(running).clone());
        let mut recorder = Recorder::new(&machine, &launch, raw::memory(raw::device(running)).buffers(), traces);
        raw::run_observed(running, Until::End, &mut recorder)?;
        let end = raw::now(running).expect("the launch is timed");
        Ok(raw::with_execution(running, |execution| recorder.finish(end, execution)))
    }

    pub fn new(machine: &Machine, launch: &Launch, buffers: &Buffers, traces: Option<Traces<'a>>) -> Self {
        let (is_traced, writes_vcd) = (traces.is_some(), traces.as_ref().is_some_and(|traces| traces.vcd.is_some()));
        Self {
            writes_vcd,
            sink: Sink { sites: Sites::new(launch.start_pc), traces },
            stall_counters: (0..machine.sms as u8).map(|sm| StallCounter::new(sm, is_traced)).collect(),
            residencies: vec![vec![Residency::default(); machine.warps_per_sm as usize].into(); machine.sms as usize]
                .into(),
            traffic: Traffic::new(machine, buffers),
            totals: Totals::default(),
            l2_is_flushing: false,
        }
    }

    /// `end` is the first cycle that did not run.
    pub fn finish(mut self, end: u64, execution: &mut Execution) -> Recording {
        for sm in 0..self.stall_counters.len() {
            for slot in members(self.stall_counters[sm].resident()) {
                self.end_warp(sm as u8, slot, end);
            }
        }
        if let Some(traces) = &mut self.sink.traces {
            traces.end_launch(end);
        }
        let mut sites = self.sink.sites.all;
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

    fn start_warp(&mut self, sm: u8, slot: usize, residency: Residency) {
        self.residencies[usize::from(sm)][slot] = residency;
        if let Some(traces) = &mut self.sink.traces {
            traces.start_warp(sm, slot, residency);
        }
    }

    fn end_warp(&mut self, sm: u8, slot: usize, end: u64) {
        let residency = self.residencies[usize::from(sm)][slot];
        self.totals.warp_cycles += end - residency.from;
        self.stall_counters[usize::from(sm)].end(slot, end, &mut self.sink);
        if let Some(traces) = &mut self.sink.traces {
            traces.end_warp(sm, slot, residency, end);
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
            for stall_counter in &mut self.stall_counters {
                stall_counter.l2_changed(now, l2_is_flushing);
            }
        }
        if let Some(traces) = &mut self.sink.traces {
            for now in cycles {
                traces.begin_cycle(now, l2_is_flushing);
            }
        }
    }

    #[inline(always)]
    fn observe(&mut self, now: u64, event: Event) {
        if let Some(traces) = &mut self.sink.traces {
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
        let id = self.sink.sites.id(pc);
        let site = &mut self.sink.sites[id];
        if site.instruction.is_none() {
            site.identify(decode());
        }
        site.issues += 1;
        self.stall_counters[usize::from(sm)].issue(slot, id, now, &mut self.sink);
    }

    #[inline(always)]
    fn detail(&mut self, now: u64, sm: u8, detail: Detail) {
        let (stall_counter, sink) = (&mut self.stall_counters[usize::from(sm)], &mut self.sink);
        match detail {
            Detail::Admitted { slot, group, warp, pc, mask } => {
                stall_counter.start(slot, now + 1, pc, mask);
                self.start_warp(sm, slot, Residency { from: now + 1, group, warp })
            }
            Detail::Fetch { hit, is_taken } => {
                self.totals.fetches += u64::from(is_taken);
                self.totals.refused_fetches += u64::from(hit & !is_taken);
            }
            Detail::Standing(standing) => {
                stall_counter.update_waits(now, &standing, sink);
                if self.writes_vcd
                    && let Some(traces) = &mut sink.traces
                {
                    traces.waits(sm, members(stall_counter.resident()).map(|slot| (slot, stall_counter.wait_of(slot))));
                }
            }
            Detail::Held { path, warps, by } => stall_counter.hold(path, warps, by),
            Detail::Executed { slot, step } => stall_counter.execute(slot, step, &mut sink.sites),
            Detail::Accesses { pc, addresses, lanes, is_local } => {
                self.traffic.access(sink.sites.at(pc), addresses, lanes, is_local);
            }
            Detail::Divides { pc, cycles } => {
                let site = sink.sites.id(pc);
                sink.sites[site].sfu_cycles += u64::from(cycles);
                stall_counter.enter_sfu(site, now, sink);
            }
            Detail::Requested { entry, pc, kind, address, lanes, is_local } => {
                let site = sink.sites.id(pc);
                self.totals.lsu_requests += 1;
                stall_counter.enter_lsu(site, now, sink);
                let buffer =
                    if is_local { 0 } else { self.traffic.request(&mut sink.sites[site], kind, address, lanes) };
                self.traffic.track(sm, entry, site, lanes, buffer);
            }
            Detail::Unsent { pc, kind, address, lanes } => {
                _ = self.traffic.request(sink.sites.at(pc), kind, address, lanes)
            }
            Detail::Served { entry, lanes, level } => self.traffic.serve(sm, entry, lanes, level, &mut sink.sites),
            Detail::Retired { entry, slot } => {
                let (site, level) = self.traffic.retire(sm, entry);
                stall_counter.retire(slot, site, level);
            }
            Detail::Released { slot, pc } => stall_counter.release(slot, sink.sites.id(pc), now, &mut sink.sites),
            Detail::Exposure(exposure) => stall_counter.set_exposure(now, exposure, self.l2_is_flushing),
            Detail::L2Answered { line, is_code, level } => self.traffic.l2_answer(line, is_code, level),
        }
    }
}
