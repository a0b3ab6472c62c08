//! Streams a trace for ui.perfetto.dev, in which a nanosecond stands for a cycle. A slice is written when it ends;
//! Perfetto sorts them as it loads.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use prost::Message;
use ventus_base::Error;
use ventus_base::output::{Batch, Draft};
use ventus_exec::Launch;
use ventus_machine::Machine;
use ventus_timing::{Event, Kind, Port, Stage, members};

use super::perfetto_format::*;
use super::window::View;
use crate::cause::Cause;
use crate::sites::{Site, Sites};
use crate::sources::Source;
use crate::span::{Residency, Span};

/// Counters are means over this many cycles.
const PERIOD: u64 = 16;
const PC_ANNOTATION: u64 = 1;
const FIRST_INSTRUCTION_NAME: u64 = Cause::ALL.len() as u64 + 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Chip,
    Launches,
    Flushes,
    L2Requests,
    DramBytes,
    Sm(u8),
    ResidentWarps(u8),
    Issues(u8),
    CacheRequests(u8),
    Groups(u8, usize),
    Warps(u8, usize),
    Instructions(u8, usize),
}

impl Track {
    /// Returns the track's parent, its place among its siblings, and its name.
    fn describe(self) -> (Option<Self>, usize, String) {
        let of_chip = |rank: usize, name: &str| (Some(Self::Chip), rank, name.to_owned());
        let of_sm = |sm: u8, rank: usize, name: &str| (Some(Self::Sm(sm)), rank, name.to_owned());
        match self {
            Self::Chip => (None, 0, "Ventus".to_owned()),
            Self::Launches => of_chip(1, "launches"),
            Self::Flushes => of_chip(2, "L2 flushes"),
            Self::L2Requests => of_chip(3, "L2 requests per cycle"),
            Self::DramBytes => of_chip(4, "DRAM bytes per cycle"),
            Self::Sm(sm) => of_chip(5 + usize::from(sm), &format!("SM {sm}")),
            Self::ResidentWarps(sm) => of_sm(sm, 1, "resident warps"),
            Self::Issues(sm) => of_sm(sm, 2, "issues per cycle"),
            Self::CacheRequests(sm) => of_sm(sm, 3, "L1 requests per cycle"),
            Self::Groups(sm, row) => of_sm(sm, 4 + row, &format!("groups {row}")),
            Self::Warps(sm, slot) => of_sm(sm, 100 + 2 * slot, &format!("slot {slot}")),
            Self::Instructions(sm, slot) => of_sm(sm, 101 + 2 * slot, &format!("slot {slot} instructions")),
        }
    }

    /// The id is kept small, because every event repeats it.
    fn uuid(self) -> u64 {
        let (kind, sm, index) = match self {
            Self::Chip => (1, 0, 0),
            Self::Launches => (1, 0, 1),
            Self::Flushes => (1, 0, 2),
            Self::L2Requests => (1, 0, 3),
            Self::DramBytes => (1, 0, 4),
            Self::Sm(sm) => (2, sm, 0),
            Self::ResidentWarps(sm) => (2, sm, 1),
            Self::Issues(sm) => (2, sm, 2),
            Self::CacheRequests(sm) => (2, sm, 3),
            Self::Groups(sm, row) => (3, sm, row),
            Self::Warps(sm, slot) => (4, sm, slot),
            Self::Instructions(sm, slot) => (5, sm, slot),
        };
        (u64::from(sm) * 64 + index as u64) * 8 + kind
    }

    fn is_counter(self) -> bool {
        use Track::*;
        matches!(self, L2Requests | DramBytes | ResidentWarps(_) | Issues(_) | CacheRequests(_))
    }
}

#[derive(Clone, Copy, Default)]
struct Counter {
    /// This is the sum over the present period.
    sum: u64,
    written: Option<f64>,
}

#[derive(Clone, Default)]
struct SmState {
    resident: u64,
    resident_warps: Counter,
    issues: Counter,
    cache_requests: Counter,
    /// Groups that are resident at the same time are drawn in different rows.
    rows: Vec<Option<ResidentGroup>>,
}

#[derive(Clone, Copy)]
struct ResidentGroup {
    group: u32,
    from: u64,
    warps_left: u32,
}

pub struct Perfetto {
    draft: Draft,
    written: io::Result<()>,
    buffer: Vec<u8>,
    /// This cycle is time 0 in the trace.
    origin: Option<u64>,
    declared: HashSet<u64>,

    launch: Option<Launch>,
    source: Rc<Source>,
    line_bytes: u64,
    /// Each of this launch's sites has the id of its interned name here, or 0 if it has none yet.
    names: Vec<u64>,
    next_name: u64,
    sms: Vec<SmState>,
    l2_requests: Counter,
    dram_bytes: Counter,
    /// The counters have summed these cycles.
    period: Range<u64>,
    flush_began: Option<u64>,
}

impl Perfetto {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let mut trace = Self {
            draft: Draft::new(path)?,
            written: Ok(()),
            buffer: Vec::new(),
            origin: None,
            declared: HashSet::new(),
            launch: None,
            source: Rc::default(),
            line_bytes: 0,
            names: Vec::new(),
            next_name: FIRST_INSTRUCTION_NAME,
            sms: Vec::new(),
            l2_requests: Counter::default(),
            dram_bytes: Counter::default(),
            period: 0..0,
            flush_began: None,
        };
        let name = |cause: Cause| InternedName { iid: cause as u64 + 1, name: cause.label().to_owned() };
        let interned = InternedData {
            event_names: Cause::ALL.map(name).into(),
            debug_annotation_names: vec![InternedName { iid: PC_ANNOTATION, name: "pc".to_owned() }],
            source_locations: Vec::new(),
        };
        let sequence_flags = INCREMENTAL_STATE_CLEARED;
        trace.write(TracePacket { interned_data: Some(interned), sequence_flags, ..TracePacket::default() });
        Ok(trace)
    }

    pub fn finish(self, batch: &mut Batch) -> Result<(), Error> {
        self.draft.finish(self.written, batch)
    }

    pub fn begin_launch(&mut self, launch: &Launch, machine: &Machine, source: Rc<Source>, view: &View) {
        self.origin.get_or_insert(view.launch_start);
        (self.launch, self.source, self.line_bytes) = (Some(launch.clone()), source, machine.line_bytes.into());
        self.names.clear();
        self.sms = vec![SmState::default(); machine.sms as usize];
        self.period = view.cycles.start..view.cycles.start;
    }

    pub fn end_launch(&mut self, end: u64, view: &View) {
        self.note_flush(end, false, view);
        self.write_counters(view);
        if let Some(cycles) = view.clip(view.launch_start..end) {
            // An empty period brings the counters back to zero.
            self.period.end += 1;
            self.write_counters(view);
            let name = self.launch.take().map(|launch| launch.kernel).unwrap_or_default();
            self.slice(Track::Launches, cycles, TrackEvent { name, ..TrackEvent::default() });
        }
    }

    pub fn begin_cycle(&mut self, now: u64, l2_is_flushing: bool, view: &View) {
        self.note_flush(now, l2_is_flushing, view);
        if view.cycles.contains(&now) {
            if now - self.period.start >= PERIOD {
                self.write_counters(view);
            }
            self.period.end = now + 1;
            for sm in &mut self.sms {
                sm.resident_warps.sum += sm.resident;
            }
        }
    }

    pub fn count(&mut self, event: Event) {
        match event {
            Event::Warp { sm, stage: Stage::Issue(_), .. } => self.sms[usize::from(sm)].issues.sum += 1,
            Event::Request { kind: Kind::Flush, .. } => {}
            Event::Request { port: Port::DataCache { sm }, .. } => self.sms[usize::from(sm)].cache_requests.sum += 1,
            Event::Request { port: Port::L2, .. } => self.l2_requests.sum += 1,
            Event::Request { port: Port::Memory, .. } => self.dram_bytes.sum += self.line_bytes,
            _ => {}
        }
    }

    pub fn start_warp(&mut self, sm: u8, residency: Residency) {
        let state = &mut self.sms[usize::from(sm)];
        state.resident += 1;
        if residency.warp == 0 {
            let group = self.launch.as_ref().map(|launch| ResidentGroup {
                group: residency.group,
                from: residency.from,
                warps_left: launch.warps_per_group,
            });
            match state.rows.iter_mut().find(|row| row.is_none()) {
                Some(row) => *row = group,
                None => state.rows.push(group),
            }
        }
    }

    pub fn end_warp(&mut self, sm: u8, residency: Residency, end: u64, view: &View) {
        let state = &mut self.sms[usize::from(sm)];
        state.resident -= 1;
        let holds_group = |row: &Option<ResidentGroup>| row.is_some_and(|resident| resident.group == residency.group);
        let Some(row) = state.rows.iter().position(holds_group) else { return };
        let ended = state.rows[row].take_if(|resident| {
            resident.warps_left -= 1;
            resident.warps_left == 0
        });
        if let Some(cycles) = ended.and_then(|resident| view.clip(resident.from..end)) {
            let name = self.group_name(residency.group);
            self.slice(Track::Groups(sm, row), cycles, TrackEvent { name, ..TrackEvent::default() });
        }
    }

    pub fn residency(&mut self, sm: u8, slot: usize, residency: Residency, cycles: Range<u64>) {
        let name = format!("{} warp {}", self.group_name(residency.group), residency.warp);
        self.slice(Track::Warps(sm, slot), cycles, TrackEvent { name, ..TrackEvent::default() });
    }

    #[inline(never)]
    pub fn span(&mut self, span: &Span, cycles: Range<u64>, sites: &Sites) {
        let site = &sites[span.site];
        let index = span.site.0 as usize;
        self.names.resize(self.names.len().max(index + 1), 0);
        // The first fetch is waited for before anything is known of the first instruction.
        if self.names[index] == 0 && (span.cause == Cause::Issued || site.instruction.is_some()) {
            self.names[index] = self.intern(site);
        }
        let event = TrackEvent {
            name_iid: if span.cause == Cause::Issued { self.names[index] } else { span.cause as u64 + 1 },
            source_location_iid: self.source.map.line_at(site.pc).map_or(0, |_| self.names[index]),
            debug_annotations: vec![DebugAnnotation { name_iid: PC_ANNOTATION, pointer_value: Some(site.pc.into()) }],
            ..TrackEvent::default()
        };
        self.slice(Track::Instructions(span.sm, span.slot), cycles, event);
    }

    fn group_name(&self, group: u32) -> String {
        match self.launch.as_ref().map(|launch| (launch.groups, launch.group_at(group))) {
            Some(([_, 1, 1], _)) | None => format!("group {group}"),
            Some((_, [x, y, z])) => format!("group ({x}, {y}, {z})"),
        }
    }

    /// Gives an instruction's text and its source line one number.
    fn intern(&mut self, site: &Site) -> u64 {
        let iid = self.next_name;
        self.next_name += 1;
        let location = self.source.map.line_at(site.pc).map(|place| SourceLocation {
            iid,
            file_name: place.file.display().to_string(),
            function_name: self.source.map.function_at(site.pc).unwrap_or_default().to_owned(),
            line_number: place.line,
        });
        let interned = InternedData {
            event_names: vec![InternedName { iid, name: site.text() }],
            debug_annotation_names: Vec::new(),
            source_locations: location.into_iter().collect(),
        };
        let sequence_flags = NEEDS_INCREMENTAL_STATE;
        self.write(TracePacket { interned_data: Some(interned), sequence_flags, ..TracePacket::default() });
        iid
    }

    fn note_flush(&mut self, now: u64, is_flushing: bool, view: &View) {
        if is_flushing {
            self.flush_began.get_or_insert(now);
        } else if let Some(cycles) = self.flush_began.take().and_then(|began| view.clip(began..now)) {
            self.slice(Track::Flushes, cycles, TrackEvent { name: "flush".to_owned(), ..TrackEvent::default() });
        }
    }

    /// Ends the period, and writes the counters whose means have changed.
    fn write_counters(&mut self, view: &View) {
        let next = self.period.end..self.period.end;
        let period = std::mem::replace(&mut self.period, next);
        if period.is_empty() {
            return;
        }
        let mut changes = Vec::new();
        let mut sample = |track: Track, counter: &mut Counter| {
            let mean = std::mem::take(&mut counter.sum) as f64 / (period.end - period.start) as f64;
            if counter.written.replace(mean) != Some(mean) {
                changes.push((track, mean));
            }
        };
        sample(Track::L2Requests, &mut self.l2_requests);
        sample(Track::DramBytes, &mut self.dram_bytes);
        for sm in members(view.sms) {
            let state = &mut self.sms[sm];
            sample(Track::ResidentWarps(sm as u8), &mut state.resident_warps);
            sample(Track::Issues(sm as u8), &mut state.issues);
            sample(Track::CacheRequests(sm as u8), &mut state.cache_requests);
        }
        for (track, mean) in changes {
            let event = TrackEvent { kind: COUNTER, double_counter_value: Some(mean), ..TrackEvent::default() };
            self.event(track, period.start, event);
        }
    }

    fn slice(&mut self, track: Track, cycles: Range<u64>, begin: TrackEvent) {
        self.event(track, cycles.start, TrackEvent { kind: SLICE_BEGIN, ..begin });
        self.event(track, cycles.end, TrackEvent { kind: SLICE_END, ..TrackEvent::default() });
    }

    fn event(&mut self, track: Track, cycle: u64, event: TrackEvent) {
        self.declare(track);
        self.write(TracePacket {
            timestamp: Some(cycle - self.origin.unwrap_or(0)),
            sequence_flags: if event.name_iid != 0 { NEEDS_INCREMENTAL_STATE } else { 0 },
            track_event: Some(TrackEvent { track_uuid: track.uuid(), ..event }),
            ..TracePacket::default()
        });
    }

    fn declare(&mut self, track: Track) {
        if !self.declared.insert(track.uuid()) {
            return;
        }
        let (parent, rank, name) = track.describe();
        if let Some(parent) = parent {
            self.declare(parent);
        }
        let descriptor = TrackDescriptor {
            uuid: track.uuid(),
            name,
            parent_uuid: parent.map_or(0, Track::uuid),
            counter: track.is_counter().then_some(CounterDescriptor {}),
            child_ordering: if matches!(track, Track::Chip | Track::Sm(_)) { EXPLICIT_ORDER } else { 0 },
            sibling_order_rank: rank as i32,
        };
        self.write(TracePacket { track_descriptor: Some(descriptor), ..TracePacket::default() });
    }

    fn write(&mut self, packet: TracePacket) {
        if self.written.is_ok() {
            self.buffer.clear();
            let trace = Trace { packet: TracePacket { trusted_packet_sequence_id: 1, ..packet } };
            let encoded = trace.encode(&mut self.buffer).map_err(io::Error::other);
            self.written = encoded.and_then(|()| self.draft.writer.write_all(&self.buffer));
        }
    }
}
