//! One launch's profile, which is also its part of the JSON report.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use ventus_exec::Launch;
use ventus_isa::Meaning;
use ventus_machine::Machine;

use crate::advice::{self, Advice};
use crate::baseline::Comparison;
use crate::cause::{Cause, Stalls};
use crate::counts::{Backing, Branching, Global, Local, Tally, ratio, share};
use crate::occupancy::Occupancy;
use crate::record::{BufferTraffic, Recording, Site, Stride};
use crate::sources::Source;
use crate::throughput::{self, Roofline, UnitUse};

#[derive(Debug, Clone, Serialize)]
pub struct LaunchProfile {
    /// The report has it already.
    #[serde(skip)]
    pub cycles: u64,
    pub warp_cycles: u64,
    pub stalls: Stalls,
    pub ipc: f64,
    pub lane_use: f64,
    pub branch: Branching,
    pub occupancy: Occupancy,
    pub units: Vec<UnitUse>,
    pub memory: Memory,
    /// Those that saw any traffic.
    pub buffers: Vec<BufferTraffic>,
    pub roofline: Roofline,
    pub advice: Vec<Advice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    pub by_function: Vec<FunctionRow>,
    pub by_line: Vec<LineRow>,
    pub by_pc: Vec<PcRow>,
    /// Each site's place in `by_pc`.
    #[serde(skip)]
    pub(super) row_of_site: Vec<usize>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Memory {
    #[serde(flatten)]
    pub global: Global,
    #[serde(flatten)]
    pub backing: Backing,
    pub local: Local,
    pub fetches: u64,
    /// They found their warp's buffer full, and were made again.
    pub refused_fetches: u64,
    /// A warp that misses asks again every few cycles, so this is of lines from L2 over fetches.
    pub l1i_hit_rate: Option<f64>,
    pub code_lines_from_l2: u64,
    pub flushes: u64,
    pub flush_cycles: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct PcRow {
    #[serde(serialize_with = "hexadecimal")]
    pub pc: u32,
    pub instruction: String,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(flatten)]
    pub tally: Tally,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer: Option<String>,
    /// In bytes, if the addresses of neighbouring lanes always lay so far apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<i32>,
    #[serde(skip)]
    pub is_private: bool,
    #[serde(skip)]
    pub is_atomic: bool,
    #[serde(skip)]
    pub is_start_up: bool,
}

/// One row, with neither file nor line, has all the instructions that have no line.
#[derive(Debug, Clone, Serialize)]
pub struct LineRow {
    pub file: Option<String>,
    pub line: Option<u32>,
    /// If the file was to be found.
    pub text: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Clone, Serialize)]
pub struct FunctionRow {
    pub function: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
}

impl LaunchProfile {
    pub(super) fn new(recording: &Recording, cycles: u64, launch: &Launch, machine: &Machine, source: &Source) -> Self {
        let Recording { sites, buffers, totals } = recording;
        let mut order: Vec<_> = (0..sites.len()).collect();
        order.sort_by_key(|&site| sites[site].pc);
        let mut row_of_site = vec![0; sites.len()];
        order.iter().enumerate().for_each(|(row, &site)| row_of_site[site] = row);
        let by_pc: Vec<_> = order.iter().map(|&site| PcRow::new(&sites[site], buffers, source)).collect();

        let whole: Tally = by_pc.iter().map(|row| &row.tally).sum();
        let mut backing = Backing::default();
        buffers.iter().for_each(|buffer| backing += buffer.backing);
        let memory = Memory {
            global: whole.global,
            backing,
            local: whole.local,
            fetches: totals.fetches,
            refused_fetches: totals.refused_fetches,
            l1i_hit_rate: ratio(totals.fetches.saturating_sub(totals.code_lines), totals.fetches),
            code_lines_from_l2: totals.code_lines,
            flushes: totals.flushes,
            flush_cycles: totals.flush_cycles,
        };
        let line_row = |(place, tally): (Option<ventus_program::SourceLine>, _)| LineRow {
            file: place.map(|place| place.file.display().to_string()),
            line: place.map(|place| place.line),
            text: place
                .and_then(|place| Some(source.lines(place.file).get(place.line as usize - 1)?.trim().to_owned())),
            tally,
        };
        let function_row = |(function, tally): (Option<String>, _)| FunctionRow { function, tally };
        let mut profile = Self {
            cycles,
            warp_cycles: totals.warp_cycles,
            stalls: whole.stalls,
            ipc: share(whole.executed, cycles),
            lane_use: share(whole.thread_instructions, whole.executed * u64::from(launch.lanes)),
            branch: whole.branch,
            occupancy: Occupancy::new(machine, launch, totals.warp_cycles, cycles),
            units: throughput::unit_use(recording, &memory, machine, cycles),
            roofline: Roofline::new(sites, &memory, machine, launch.lanes, cycles),
            memory,
            buffers: buffers.iter().filter(|it| !it.global.is_empty() || !it.backing.is_empty()).cloned().collect(),
            advice: Vec::new(),
            baseline: None,
            by_function: sum_by(&by_pc, |row| row.function.clone()).into_iter().map(function_row).collect(),
            by_line: sum_by(&by_pc, |row| source.map.line_at(row.pc)).into_iter().map(line_row).collect(),
            by_pc,
            row_of_site,
        };
        profile.buffers.sort_by_key(|buffer| buffer.serial);
        profile.advice = advice::advise(&profile, launch, machine, source);
        profile
    }

    pub(super) fn drop_rows(&mut self) {
        (self.by_function, self.by_line, self.by_pc, self.row_of_site, self.advice) = Default::default();
    }

    /// Of all warp cycles.
    pub fn share(&self, causes: &[Cause]) -> f64 {
        share(self.stalls.sum(causes), self.warp_cycles)
    }

    /// The file of the kernel itself: the one, outside the start-up code, in which most cycles went.
    pub fn main_file(&self) -> Option<&str> {
        let own = self.by_pc.iter().filter(|row| !row.is_start_up && row.file.is_some());
        let files = sum_by(own, |row| row.file.as_deref());
        files.into_iter().max_by_key(|(_, tally)| tally.cost.total()).and_then(|(file, _)| file)
    }
}

impl PcRow {
    fn new(site: &Site, buffers: &[BufferTraffic], source: &Source) -> Self {
        use Meaning::{Load, Store};
        let (place, meaning) = (source.map.line_at(site.pc), site.instruction.map(|instruction| instruction.meaning()));
        Self {
            pc: site.pc,
            instruction: site.text(),
            function: source.map.function_at(site.pc).map(str::to_owned),
            file: place.map(|place| place.file.display().to_string()),
            line: place.map(|place| place.line),
            tally: site.tally,
            buffer: site.buffer.map(|buffer| buffers[buffer].name.clone()),
            stride: if let Stride::Even(bytes) = site.stride { Some(bytes) } else { None },
            is_private: meaning.is_some_and(Meaning::is_private_access),
            is_atomic: meaning
                .is_some_and(|meaning| meaning.accesses_memory() && !matches!(meaning, Load(..) | Store(..))),
            is_start_up: source.is_start_up(site.pc),
        }
    }
}

fn sum_by<'a, K: Ord>(rows: impl IntoIterator<Item = &'a PcRow>, key: impl Fn(&'a PcRow) -> K) -> BTreeMap<K, Tally> {
    let mut sums = BTreeMap::<K, Tally>::new();
    rows.into_iter().for_each(|row| *sums.entry(key(row)).or_default() += &row.tally);
    sums
}

pub(super) fn hexadecimal<S: Serializer>(pc: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{pc:#010x}"))
}
