//! Views of a launch over time: the page's timeline, and the two trace files.

mod perfetto;
mod perfetto_format;
mod timeline;
mod vcd;
mod window;

pub use self::perfetto::Perfetto;
pub use self::timeline::Timeline;
pub use self::vcd::Vcd;
pub use self::window::{CycleRange, Selection, View, Window};
use ventus_timing::{Event, Port};

use crate::record::{Sites, Span, Wait};

/// A warp's stay in its slot.
#[derive(Debug, Clone, Copy, Default)]
pub struct Residence {
    pub from: u64,
    pub group: u32,
    /// Its number in the group.
    pub warp: u32,
}

/// Those that were asked for, during one launch.
pub struct Traces<'a> {
    pub view: View,
    pub timeline: Option<&'a mut Timeline>,
    pub perfetto: Option<&'a mut Perfetto>,
    pub vcd: Option<&'a mut Vcd>,
}

impl Traces<'_> {
    #[inline]
    pub fn span(&mut self, span: Span, sites: &Sites) {
        let Some(cycles) = self.view.clip(span.from..span.to).filter(|_| self.view.has_warp(span.sm, span.slot)) else {
            return;
        };
        if let Some(timeline) = &mut self.timeline {
            timeline.span(&span, cycles.clone());
        }
        if let Some(perfetto) = &mut self.perfetto {
            perfetto.span(&span, cycles, sites);
        }
    }

    #[inline(always)]
    pub fn begin_cycle(&mut self, now: u64, l2_is_flushing: bool) {
        if l2_is_flushing || self.writes_files() {
            self.draw_cycle(now, l2_is_flushing);
        }
    }

    #[inline(always)]
    pub fn event(&mut self, now: u64, event: Event) {
        if matches!(event, Event::Request { port: Port::Memory, .. }) || self.writes_files() {
            self.draw_event(now, event);
        }
    }

    /// The timeline needs little of each cycle, so the rest is kept out of the model's loop.
    #[inline(always)]
    fn writes_files(&self) -> bool {
        self.perfetto.is_some() | self.vcd.is_some()
    }

    #[inline(never)]
    fn draw_cycle(&mut self, now: u64, l2_is_flushing: bool) {
        let shows = self.view.cycles.contains(&now);
        if let Some(timeline) = self.timeline.as_mut().filter(|_| l2_is_flushing && shows) {
            timeline.flush_cycle(now);
        }
        if let Some(perfetto) = &mut self.perfetto {
            perfetto.begin_cycle(now, l2_is_flushing, &self.view);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.begin_cycle(now, l2_is_flushing, shows);
        }
    }

    #[inline(never)]
    fn draw_event(&mut self, now: u64, event: Event) {
        let shows = self.view.cycles.contains(&now);
        if let (Some(timeline), Event::Request { port: Port::Memory, .. }, true) = (&mut self.timeline, event, shows) {
            timeline.dram_transfer(now);
        }
        if let Some(perfetto) = self.perfetto.as_mut().filter(|_| shows) {
            perfetto.count(event);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.event(event);
        }
    }

    #[inline]
    pub fn waits(&mut self, sm: u8, waits: impl Iterator<Item = (usize, Wait)>) {
        if let Some(vcd) = &mut self.vcd {
            waits.for_each(|(slot, wait)| vcd.wait(sm, slot, wait));
        }
    }

    pub fn start_warp(&mut self, sm: u8, slot: usize, residence: Residence) {
        if let Some(perfetto) = self.perfetto.as_mut().filter(|_| self.view.has_sm(sm)) {
            perfetto.start_warp(sm, residence);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.start_warp(sm, slot, residence);
        }
    }

    pub fn end_warp(&mut self, sm: u8, slot: usize, residence: Residence, end: u64) {
        let shown = self.view.clip(residence.from..end).filter(|_| self.view.has_warp(sm, slot));
        if let (Some(timeline), Some(cycles)) = (&mut self.timeline, shown.clone()) {
            timeline.residence(sm, slot, residence, cycles);
        }
        if let Some(perfetto) = self.perfetto.as_mut().filter(|_| self.view.has_sm(sm)) {
            if let Some(cycles) = shown {
                perfetto.residence(sm, slot, residence, cycles);
            }
            perfetto.end_warp(sm, residence, end, &self.view);
        }
    }

    pub fn end_launch(&mut self, end: u64) {
        if let Some(timeline) = &mut self.timeline {
            timeline.end(end.min(self.view.cycles.end));
        }
        if let Some(perfetto) = &mut self.perfetto {
            perfetto.end_launch(end, &self.view);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.end_launch(end);
        }
    }
}
