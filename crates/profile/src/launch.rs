//! One launch's profile, which is also its part of the JSON report.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use ventus_exec::Launch;
use ventus_isa::Meaning;
use ventus_machine::Machine;
use ventus_program::SourceLine;
use ventus_report::LaunchReport;

use crate::advice::Advice;
use crate::cause::{Cause, Stalls};
use crate::comparison::Comparison;
use crate::counts::{Branching, L2AndDram, Memory, Tally, ratio, share};
use crate::occupancy::Occupancy;
use crate::record::{BufferTraffic, Recording};
use crate::sites::{Site, Stride};
use crate::sources::Source;
use crate::throughput::{self, Roofline, UnitUse};

#[derive(Debug, Clone, Serialize)]
pub struct LaunchProfile {
    #[serde(flatten)]
    pub report: LaunchReport,
    /// This repeats the report's cycles, which a profile always has.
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
    /// Buffers without any traffic are left out.
    pub buffers: Vec<BufferTraffic>,
    pub roofline: Roofline,
    pub advice: Vec<Advice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    pub by_function: Vec<FunctionRow>,
    pub by_line: Vec<LineRow>,
    pub by_pc: Vec<PcRow>,
    /// This has each site's index in `by_pc`.
    #[serde(skip)]
    pub(crate) row_of_site: Vec<usize>,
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
    /// This is the distance in bytes between the addresses of neighbouring lanes, if it was always the same.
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
    /// A line has no text if its file cannot be found.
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
    /// The profile has no advice and no comparison yet, since those are made from it.
    pub(crate) fn new(
        report: LaunchReport,
        recording: &Recording,
        launch: &Launch,
        machine: &Machine,
        source: &Source,
    ) -> Self {
        let Recording { sites, buffers, totals } = recording;
        let cycles = report.cycles.expect("only a timed launch is recorded");
        let mut order: Vec<_> = (0..sites.len()).collect();
        order.sort_by_key(|&site| sites[site].pc);
        let mut row_of_site = vec![0; sites.len()];
        let mut by_pc = Vec::new();
        for site in order {
            row_of_site[site] = by_pc.len();
            by_pc.push(PcRow::new(&sites[site], buffers, source));
        }

        let whole: Tally = by_pc.iter().map(|row| &row.tally).sum();
        let mut l2_and_dram = L2AndDram::default();
        let mut used_buffers = Vec::new();
        for buffer in buffers {
            l2_and_dram += buffer.l2_and_dram;
            if !buffer.global.is_empty() || !buffer.l2_and_dram.is_empty() {
                used_buffers.push(buffer.clone());
            }
        }
        used_buffers.sort_by_key(|buffer| buffer.serial);
        let memory = Memory {
            global: whole.global,
            l2_and_dram,
            local: whole.local,
            fetches: totals.fetches,
            refused_fetches: totals.refused_fetches,
            l1i_hit_rate: ratio(totals.fetches.saturating_sub(totals.code_lines), totals.fetches),
            code_lines_from_l2: totals.code_lines,
            flushes: totals.flushes,
            flush_cycles: totals.flush_cycles,
        };
        let functions = sum_by(&by_pc, |row| row.function.clone());
        let lines = sum_by(&by_pc, |row| source.map.line_at(row.pc));
        Self {
            report,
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
            buffers: used_buffers,
            advice: Vec::new(),
            baseline: None,
            by_function: functions.into_iter().map(|(function, tally)| FunctionRow { function, tally }).collect(),
            by_line: lines.into_iter().map(|(place, tally)| LineRow::new(place, tally, source)).collect(),
            by_pc,
            row_of_site,
        }
    }

    /// The share of the launch's warp cycles that these causes have.
    pub fn share(&self, causes: &[Cause]) -> f64 {
        share(self.stalls.sum(causes), self.warp_cycles)
    }

    /// The kernel's own file, which is taken to be the one with the most cycles outside the start-up code.
    pub fn main_file(&self) -> Option<&str> {
        let own = self.by_pc.iter().filter(|row| !row.is_start_up && row.file.is_some());
        let files = sum_by(own, |row| row.file.as_deref());
        files.into_iter().max_by_key(|(_, tally)| tally.cost.total()).and_then(|(file, _)| file)
    }
}

impl LineRow {
    fn new(place: Option<SourceLine>, tally: Tally, source: &Source) -> Self {
        let Some(SourceLine { file, line }) = place else { return Self { file: None, line: None, text: None, tally } };
        let text = source.lines(file).get(line as usize - 1).map(|text| text.trim().to_owned());
        Self { file: Some(file.display().to_string()), line: Some(line), text, tally }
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
    for row in rows {
        *sums.entry(key(row)).or_default() += &row.tally;
    }
    sums
}

fn hexadecimal<S: Serializer>(pc: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{pc:#010x}"))
}
