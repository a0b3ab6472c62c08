//! Streams a value change dump on the time scale of upstream's harness, so that it lines up with the RTL's waves.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use vcd::{IdCode, TimescaleUnit, Value, VarType, Writer};
use ventus_base::Error;
use ventus_base::output::{Batch, Draft};
use ventus_machine::Machine;
use ventus_timing::{Event, Kind, Port, Stage, members};

use super::window::View;
use crate::span::Residency;
use crate::wait::Wait;

const PICOSECONDS_PER_CYCLE: u64 = 10;

/// The names of a warp's states are in the order of [`Wait`], followed by those of an issue and of an empty slot.
const STATES: [&str; 13] = [
    "busy_lsu",
    "busy_sfu",
    "busy_other",
    "collector",
    "branch",
    "barrier",
    "dependence",
    "fence",
    "collector",
    "fetch",
    "not_chosen",
    "issued",
    "-",
];
const ISSUED: u64 = 11;
const EMPTY: u64 = 12;

/// The names are those of the RTL's timelines.
const STAGES: [&str; 11] = [
    "fetch",
    "fetch_ok",
    "fetch_miss",
    "issue_x",
    "issue_v",
    "exec_x",
    "exec_v",
    "writeback_x",
    "writeback_v",
    "lsu_done",
    "branch_taken",
];

/// Signals that go together. Except in `Chip` and `Warp`, the first is a `valid` signal that is high for one cycle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Bundle {
    Chip,
    Accepted,
    Done,
    Request(Port),
    Answer(Port),
    Stage(u8, usize),
    Warp(u8, usize),
}

struct Signal {
    id: IdCode,
    /// A signal that shows the name of a state has no width.
    bits: Option<u32>,
    value: u64,
    written: Option<u64>,
}

pub struct Vcd {
    draft: Draft,
    written: io::Result<()>,
    /// The cycle `origin`, which is the first of the first launch, is shown at this time.
    start_time: u64,
    origin: u64,
    launch_start: u64,
    line_bytes: u32,
    clock: IdCode,
    signals: Vec<Signal>,
    /// This has the index of each bundle's first signal.
    bundles: HashMap<Bundle, usize>,
    /// This is the cycle whose events are coming in, if it is in the view.
    shown_cycle: Option<u64>,
    /// These signals have been set in this cycle.
    touched: Vec<usize>,
    /// The next cycle begins by giving these signals these values.
    next_values: Vec<(usize, u64)>,
}

impl Vcd {
    pub fn create(path: &Path, start_time: u64) -> Result<Self, Error> {
        Ok(Self {
            draft: Draft::new(path)?,
            written: Ok(()),
            start_time,
            origin: 0,
            launch_start: 0,
            line_bytes: 0,
            clock: IdCode::FIRST,
            signals: Vec::new(),
            bundles: HashMap::new(),
            shown_cycle: None,
            touched: Vec::new(),
            next_values: Vec::new(),
        })
    }

    pub fn finish(self, batch: &mut Batch) -> Result<(), Error> {
        self.draft.finish(self.written, batch)
    }

    pub fn begin_launch(&mut self, machine: &Machine, view: &View) {
        (self.launch_start, self.line_bytes) = (view.launch_start, machine.line_bytes);
        if self.signals.is_empty() {
            self.origin = view.launch_start;
            self.written = self.declare(view);
        }
    }

    pub fn end_launch(&mut self, end: u64) {
        let is_in_view = self.shown_cycle.is_some();
        self.begin_cycle(end, false, is_in_view);
        self.end_cycle();
    }

    pub fn begin_cycle(&mut self, now: u64, l2_is_flushing: bool, is_in_view: bool) {
        self.end_cycle();
        self.shown_cycle = is_in_view.then_some(now);
        self.set(Bundle::Chip, 0, &[now.saturating_sub(self.launch_start), l2_is_flushing.into()]);
    }

    pub fn start_warp(&mut self, sm: u8, slot: usize, residency: Residency) {
        self.set(Bundle::Warp(sm, slot), 2, &[residency.group.into(), residency.warp.into()]);
    }

    #[inline(never)]
    pub fn wait(&mut self, sm: u8, slot: usize, wait: Wait) {
        if let Some(&state) = self.bundles.get(&Bundle::Warp(sm, slot))
            && (self.signals[state].value != ISSUED || wait != Wait::Collecting)
        {
            self.set(Bundle::Warp(sm, slot), 0, &[wait as u64]);
        }
    }

    pub fn event(&mut self, event: Event) {
        let transfer = |kind: Kind, line: u32| {
            [(kind == Kind::Write).into(), (kind == Kind::Flush).into(), line.wrapping_mul(self.line_bytes).into()]
        };
        match event {
            Event::GroupAccepted(group) => self.pulse(Bundle::Accepted, &[group.into()]),
            Event::GroupDone(group) => self.pulse(Bundle::Done, &[group.into()]),
            Event::Request { port, kind, line } => self.pulse(Bundle::Request(port), &transfer(kind, line)),
            Event::Answer { port, kind, line } => self.pulse(Bundle::Answer(port), &transfer(kind, line)),
            Event::Served { port, lanes } => self.pulse(Bundle::Answer(port), &[lanes.into()]),
            Event::Warp { sm, slot, pc, stage } => self.stage(sm, slot.into(), pc.into(), stage),
        }
    }

    fn stage(&mut self, sm: u8, slot: usize, pc: u64, stage: Stage) {
        let Some(&state) = self.bundles.get(&Bundle::Warp(sm, slot)) else { return };
        let index = match stage {
            Stage::Fetch => 0,
            Stage::Fetched => 1,
            Stage::FetchMissed => 2,
            Stage::Issue(path) => {
                self.set(Bundle::Warp(sm, slot), 0, &[ISSUED, pc]);
                self.next_values.push((state, Wait::Collecting as u64));
                3 + path as usize
            }
            Stage::Execute(path) => 5 + path as usize,
            Stage::Writeback(path) => 7 + path as usize,
            Stage::AccessDone => 9,
            Stage::Resolved { jumps: true } => 10,
            Stage::End => return self.next_values.push((state, EMPTY)),
            _ => return,
        };
        self.pulse(Bundle::Stage(sm, index), &[slot as u64, pc]);
    }

    fn pulse(&mut self, bundle: Bundle, values: &[u64]) {
        if let Some(&valid) = self.bundles.get(&bundle) {
            self.set(bundle, 0, &[1]);
            self.set(bundle, 1, values);
            self.next_values.push((valid, 0));
        }
    }

    fn set(&mut self, bundle: Bundle, offset: usize, values: &[u64]) {
        let Some(&first) = self.bundles.get(&bundle) else { return };
        for (index, &value) in (first + offset..).zip(values) {
            self.signals[index].value = value;
            self.touched.push(index);
        }
    }

    fn end_cycle(&mut self) {
        if let Some(cycle) = self.shown_cycle.take()
            && self.written.is_ok()
        {
            self.written = self.write_cycle(cycle);
        }
        self.touched.clear();
        for (index, value) in self.next_values.drain(..) {
            self.signals[index].value = value;
            self.touched.push(index);
        }
    }

    fn write_cycle(&mut self, cycle: u64) -> io::Result<()> {
        // The first signal counts cycles. If it skips, anything may have changed unseen.
        if self.signals[0].written.is_none_or(|last| last + 1 != self.signals[0].value) {
            self.touched.extend(0..self.signals.len());
        }
        let mut writer = Writer::new(&mut self.draft.writer);
        let time = self.start_time + (cycle - self.origin) * PICOSECONDS_PER_CYCLE;
        writer.timestamp(time)?;
        writer.change_scalar(self.clock, true)?;
        for &index in &self.touched {
            let Signal { id, bits, value, ref mut written } = self.signals[index];
            match bits {
                _ if written.replace(value) == Some(value) => {}
                None => writer.change_string(id, STATES[value as usize])?,
                Some(1) => writer.change_scalar(id, value != 0)?,
                Some(_) => {
                    let digits = (0..=value.max(1).ilog2()).rev();
                    writer.change_vector(id, digits.map(|digit| Value::from(value >> digit & 1 != 0)))?;
                }
            }
        }
        writer.timestamp(time + PICOSECONDS_PER_CYCLE / 2)?;
        writer.change_scalar(self.clock, false)
    }

    fn declare(&mut self, view: &View) -> io::Result<()> {
        const GROUP: &[(&str, u32)] = &[("valid", 1), ("group", 32)];
        const TRANSFER: &[(&str, u32)] = &[("valid", 1), ("write", 1), ("flush", 1), ("address", 32)];
        const LANES: &[(&str, u32)] = &[("valid", 1), ("lanes", 32)];
        const STAGE: &[(&str, u32)] = &[("valid", 1), ("warp", 6), ("pc", 32)];
        const WARP: &[(&str, u32)] = &[("state", 0), ("pc", 32), ("group", 32), ("number", 6)];

        let mut writer = Writer::new(&mut self.draft.writer);
        let mut add = |writer: &mut Writer<_>, bundle: Bundle, prefix: &str, fields: &[(&str, u32)]| {
            self.bundles.insert(bundle, self.signals.len());
            for &(name, bits) in fields {
                let kind = if bits == 0 { VarType::String } else { VarType::Wire };
                let id = writer.add_var(kind, bits.max(1), &format!("{prefix}{name}"), None)?;
                let value = if bits == 0 { EMPTY } else { 0 };
                self.signals.push(Signal { id, bits: (bits > 0).then_some(bits), value, written: None });
            }
            io::Result::Ok(())
        };
        writer.version(concat!("ventus-emu ", env!("CARGO_PKG_VERSION")))?;
        writer.timescale(1, TimescaleUnit::PS)?;
        writer.add_module("ventus")?;
        self.clock = writer.add_wire(1, "clock")?;
        add(&mut writer, Bundle::Chip, "", &[("cycle", 64), ("l2_flushing", 1)])?;
        add(&mut writer, Bundle::Accepted, "wg_accept_", GROUP)?;
        add(&mut writer, Bundle::Done, "wg_done_", GROUP)?;
        for (port, name) in [(Port::L2, "l2_in"), (Port::Memory, "l2_mem")] {
            add(&mut writer, Bundle::Request(port), &format!("{name}_req_"), TRANSFER)?;
            add(&mut writer, Bundle::Answer(port), &format!("{name}_rsp_"), TRANSFER)?;
        }
        for sm in members(view.sms).map(|sm| sm as u8) {
            writer.add_module(&format!("sm{sm}"))?;
            for (index, name) in STAGES.iter().enumerate() {
                add(&mut writer, Bundle::Stage(sm, index), &format!("{name}_"), STAGE)?;
            }
            for (port, name) in [(Port::DataCache { sm }, "l1d"), (Port::LocalMemory { sm }, "lds")] {
                add(&mut writer, Bundle::Request(port), &format!("{name}_req_"), TRANSFER)?;
                add(&mut writer, Bundle::Answer(port), &format!("{name}_rsp_"), LANES)?;
            }
            for slot in members(view.slots) {
                writer.add_module(&format!("warp{slot}"))?;
                add(&mut writer, Bundle::Warp(sm, slot), "", WARP)?;
                writer.upscope()?;
            }
            writer.upscope()?;
        }
        writer.upscope()?;
        writer.enddefinitions()
    }
}
