//! Our events in the words of the RTL's timelines, and the first cycle in which the two differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use flate2::read::GzDecoder;
use ventus_device::{Until, raw};
use ventus_emu::{Error, Options};
use ventus_job::Job;
use ventus_timing::{Event, Kind, Observer, Port, Stage};

/// The events of each cycle, counted from the first work-group's acceptance.
#[derive(Default)]
pub struct Timeline(pub BTreeMap<u64, BTreeSet<String>>);

impl Timeline {
    /// Reads `STEM.tsv.gz`, `STEM.fetch.tsv.gz` and `STEM.ports.tsv.gz`.
    pub fn read(stem: &Path) -> io::Result<Self> {
        let mut timeline = Self::default();
        for ending in ["tsv.gz", "fetch.tsv.gz", "ports.tsv.gz"] {
            let path = stem.with_extension(ending);
            for line in BufReader::new(GzDecoder::new(File::open(path)?)).lines().skip(1) {
                let line = line?;
                let (cycle, event) = line.split_once('\t').unwrap_or_default();
                timeline.add(cycle.parse().map_err(io::Error::other)?, comparable(event));
            }
        }
        Ok(timeline)
    }

    /// Of the job's last launch.
    pub fn record(job: &Job, options: &Options, line_bytes: u32) -> Result<Self, Error> {
        let mut timeline = Self::default();
        let mut run = job.start(options)?;
        while let Some(mut running) = run.next_launch()? {
            let mut recorder = Recorder { timeline: Self::default(), first_cycle: None, line_bytes };
            raw::run_observed(&mut running, Until::End, &mut recorder)?;
            timeline = recorder.timeline;
        }
        Ok(timeline)
    }

    fn add(&mut self, cycle: u64, event: String) {
        self.0.entry(cycle).or_default().insert(event);
    }

    pub fn at(&self, cycle: u64) -> BTreeSet<&str> {
        self.0.get(&cycle).into_iter().flatten().map(String::as_str).collect()
    }

    pub fn last_cycle(&self) -> u64 {
        self.0.keys().next_back().copied().unwrap_or(0)
    }

    /// Up to our last cycle: the RTL's ports go on past the launch's end.
    pub fn first_difference(&self, rtl: &Self) -> Option<u64> {
        (0..=self.last_cycle()).find(|&cycle| self.at(cycle) != rtl.at(cycle))
    }
}

/// Leaves out the tags that only route an answer, and the address of memory's answers, which the RTL does not carry.
fn comparable(event: &str) -> String {
    let kept = |word: &&str| !["-", "source", "lsu_entry", "set"].contains(&word.split('=').next().unwrap_or_default());
    let mut words: Vec<_> = event.split_whitespace().filter(kept).collect();
    if words.starts_with(&["l2_mem", "rsp"]) {
        words.truncate(3);
    }
    words.join(" ")
}

struct Recorder {
    timeline: Timeline,
    first_cycle: Option<u64>,
    line_bytes: u32,
}

impl Observer for Recorder {
    fn observe(&mut self, cycle: u64, event: Event) {
        let first_cycle = *self.first_cycle.get_or_insert(cycle);
        let transfer = |port: Port, direction: &str, kind: Kind, line: u32| {
            let address = format!(" {:#010x}", line.wrapping_mul(self.line_bytes));
            let address = if matches!(port, Port::LocalMemory { .. }) { "" } else { &address };
            let what = match kind {
                Kind::Read => format!("read{address}"),
                Kind::Write => format!("write{address}"),
                Kind::Flush => (if direction == "req" { "invalidate" } else { "hint" }).to_owned(),
            };
            format!("{} {direction} {what}", port_name(port))
        };
        let text = match event {
            Event::GroupAccepted(group) => format!("host wg_accept group={group}"),
            Event::GroupDone(group) => format!("host wg_done group={group}"),
            Event::Warp { sm, slot, stage: stage @ (Stage::End | Stage::FellThrough), .. } => {
                format!("{sm} {slot} {}", stage_name(stage))
            }
            Event::Warp { sm, slot, pc, stage } => format!("{sm} {slot} {pc:#010x} {}", stage_name(stage)),
            Event::Request { port, kind, line } => transfer(port, "req", kind, line),
            Event::Answer { port, kind, line } => transfer(port, "rsp", kind, line),
            Event::Served { port, lanes } => format!("{} rsp lanes={lanes:#010x}", port_name(port)),
        };
        self.timeline.add(cycle - first_cycle, comparable(&text));
    }
}

fn port_name(port: Port) -> String {
    match port {
        Port::DataCache { sm } => format!("l1d_sm{sm}"),
        Port::LocalMemory { sm } => format!("lds_sm{sm}"),
        Port::L2 => "l2_in".to_owned(),
        Port::Memory => "l2_mem".to_owned(),
    }
}

fn stage_name(stage: Stage) -> &'static str {
    use ventus_timing::Path::{Scalar, Vector};
    match stage {
        Stage::Start => "warp_start",
        Stage::Fetch => "fetch",
        Stage::Fetched => "fetch_ok",
        Stage::FetchMissed => "fetch_miss",
        Stage::FetchRefused => "fetch_full",
        Stage::Issue(Scalar) => "issue_x",
        Stage::Issue(Vector) => "issue_v",
        Stage::Execute(Scalar) => "exec_x",
        Stage::Execute(Vector) => "exec_v",
        Stage::Writeback(Scalar) => "writeback_x",
        Stage::Writeback(Vector) => "writeback_v",
        Stage::AccessDone => "lsu_done",
        Stage::Resolved { jumps: true } => "branch_taken",
        Stage::Resolved { jumps: false } => "branch_not_taken",
        Stage::FellThrough => "simt_done",
        Stage::End => "warp_end",
    }
}
