//! Views of a launch over time: the page's timeline, and the two trace files.

mod perfetto;
mod perfetto_format;
mod timeline;
mod vcd;
mod window;

use std::rc::Rc;

use ventus_exec::Launch;
use ventus_machine::Machine;
use ventus_timing::{Event, Port};

pub use self::perfetto::Perfetto;
pub use self::timeline::Timeline;
pub use self::vcd::Vcd;
pub use self::window::{CycleRange, Selection, View, Window};
use crate::sites::Sites;
use crate::sources::Source;
use crate::span::{Residency, Span};
use crate::wait::Wait;

/// The traces that record one launch.
pub struct Traces<'a> {
    pub view: View,
    pub timeline: Option<&'a mut Timeline>,
    pub perfetto: Option<&'a mut Perfetto>,
    pub vcd: Option<&'a mut Vcd>,
}

impl Traces<'_> {
    /// Returns `None` if there is no trace to record, so that the recorder can take its fast paths.
    pub fn begin_launch(mut self, launch: &Launch, machine: &Machine, source: &Rc<Source>) -> Option<Self> {
        if let Some(perfetto) = &mut self.perfetto {
            perfetto.begin_launch(launch, machine, source.clone(), &self.view);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.begin_launch(machine, &self.view);
        }
        (self.timeline.is_some() || self.writes_files()).then_some(self)
    }

    #[inline]
    pub fn span(&mut self, span: Span, sites: &Sites) {
        if !self.view.has_warp(span.sm, span.slot) {
            return;
        }
        let Some(cycles) = self.view.clip(span.from..span.to) else { return };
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
        let is_in_view = self.view.cycles.contains(&now);
        if l2_is_flushing
            && is_in_view
            && let Some(timeline) = &mut self.timeline
        {
            timeline.flush_cycle(now);
        }
        if let Some(perfetto) = &mut self.perfetto {
            perfetto.begin_cycle(now, l2_is_flushing, &self.view);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.begin_cycle(now, l2_is_flushing, is_in_view);
        }
    }

    #[inline(never)]
    fn draw_event(&mut self, now: u64, event: Event) {
        let is_in_view = self.view.cycles.contains(&now);
        if is_in_view
            && matches!(event, Event::Request { port: Port::Memory, .. })
            && let Some(timeline) = &mut self.timeline
        {
            timeline.dram_transfer(now);
        }
        if is_in_view && let Some(perfetto) = &mut self.perfetto {
            perfetto.count(event);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.event(event);
        }
    }

    #[inline]
    pub fn waits(&mut self, sm: u8, waits: impl Iterator<Item = (usize, Wait)>) {
        if let Some(vcd) = &mut self.vcd {
            for (slot, wait) in waits {
                vcd.wait(sm, slot, wait);
            }
        }
    }

    pub fn start_warp(&mut self, sm: u8, slot: usize, residency: Residency) {
        if self.view.has_sm(sm)
            && let Some(perfetto) = &mut self.perfetto
        {
            perfetto.start_warp(sm, residency);
        }
        if let Some(vcd) = &mut self.vcd {
            vcd.start_warp(sm, slot, residency);
        }
    }

    pub fn end_warp(&mut self, sm: u8, slot: usize, residency: Residency, end: u64) {
        let shown = if self.view.has_warp(sm, slot) { self.view.clip(residency.from..end) } else { None };
        if let (Some(timeline), Some(cycles)) = (&mut self.timeline, shown.clone()) {
            timeline.residency(sm, slot, residency, cycles);
        }
        if self.view.has_sm(sm)
            && let Some(perfetto) = &mut self.perfetto
        {
            if let Some(cycles) = shown {
                perfetto.residency(sm, slot, residency, cycles);
            }
            perfetto.end_warp(sm, residency, end, &self.view);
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
