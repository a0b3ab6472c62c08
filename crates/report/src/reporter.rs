//! Builds a report launch by launch. What repeats is folded, so only the list of launches grows.

use std::time::Duration;

use ventus_exec::{Counts, Launch};
use ventus_machine::Machine;

use crate::mode::Mode;
use crate::report::{Finding, LaunchReport, Report, SCHEMA};

/// Collects the launches, findings and notes of a device into a [`Report`].
#[derive(Debug, Clone)]
pub struct Reporter {
    report: Report,
    /// The number of launches so far, counting those of reports that have been taken.
    launches: usize,
}

impl Reporter {
    /// Starts an empty report.
    pub fn new(mode: Mode, machine: &Machine) -> Self {
        Self { report: empty_report(mode, keys_of(machine)), launches: 0 }
    }

    /// Returns the report so far.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Returns the report, and goes on with an empty one.
    pub fn take(&mut self) -> Report {
        let empty = empty_report(self.report.mode, self.report.machine.clone());
        std::mem::replace(&mut self.report, empty)
    }

    /// Forgets the launches, findings and notes so far, which costs less than [`Self::take`].
    pub fn clear(&mut self) {
        self.report.launches.clear();
        self.report.findings.clear();
        self.report.notes.clear();
    }

    /// The number of launches so far.
    pub fn launches(&self) -> usize {
        self.launches
    }

    /// Records that later launches run on another machine.
    pub fn set_machine(&mut self, machine: &Machine) {
        self.report.machine = keys_of(machine);
    }

    /// Returns the launch's record, for the caller to complete.
    pub fn add_launch(&mut self, launch: &Launch, counts: Counts, host_time: Duration) -> &mut LaunchReport {
        self.push(LaunchReport {
            number: 0,
            kernel: launch.kernel.clone(),
            groups: launch.groups,
            local_size: launch.local_size,
            lanes: launch.lanes,
            warps_per_group: launch.warps_per_group,
            groups_finished: counts.groups_finished,
            warp_instructions: counts.warp_instructions,
            thread_instructions: counts.thread_instructions,
            cycles: None,
            cycles_are_estimate: false,
            host_seconds: host_time.as_secs_f64(),
            printed: None,
            printed_bytes: Vec::new(),
        })
    }

    fn push(&mut self, record: LaunchReport) -> &mut LaunchReport {
        self.launches += 1;
        self.report.launches.push(LaunchReport { number: self.launches, ..record });
        self.report.launches.last_mut().expect("a launch has just been added")
    }

    /// Adds a note, or counts it if the report already has it.
    pub fn note(&mut self, note: Finding) {
        fold(&mut self.report.notes, note);
    }

    /// Adds what the checker found while the kernel ran on.
    pub fn add_checked(&mut self, finding: Finding) {
        let list = if finding.kind.is_quiet() { &mut self.report.notes } else { &mut self.report.findings };
        fold(list, Finding { is_from_check: true, ..finding });
    }

    /// Adds what ended a launch.
    pub fn add_fault(&mut self, fault: Finding) {
        fold(&mut self.report.findings, fault);
    }

    /// Adds the launches, findings and notes of a later report, and takes on its machine and mode.
    pub fn append(&mut self, later: Report) {
        (self.report.mode, self.report.machine) = (later.mode, later.machine);
        for record in later.launches {
            self.push(record);
        }
        for finding in later.findings {
            fold(&mut self.report.findings, finding);
        }
        for note in later.notes {
            self.note(note);
        }
    }
}

fn empty_report(mode: Mode, machine: serde_json::Map<String, serde_json::Value>) -> Report {
    Report {
        schema: SCHEMA,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        mode,
        machine,
        launches: Vec::new(),
        expectations_met: 0,
        comparisons: Vec::new(),
        log: None,
        coverage: None,
        findings: Vec::new(),
        notes: Vec::new(),
    }
}

fn keys_of(machine: &Machine) -> serde_json::Map<String, serde_json::Value> {
    match serde_json::to_value(machine) {
        Ok(serde_json::Value::Object(keys)) => keys,
        _ => unreachable!("a machine is a struct of plain values"),
    }
}

fn fold(list: &mut Vec<Finding>, new: Finding) {
    match list.iter_mut().find(|old| is_repeat(old, &new)) {
        Some(old) => old.count += new.count,
        None => list.push(new),
    }
}

/// A repeat has the same kind and place, or the same message if it has no pc. All programs are linked for the same
/// addresses, so a pc alone does not tell two places apart.
fn is_repeat(old: &Finding, new: &Finding) -> bool {
    (old.kind, old.pc, old.is_from_check) == (new.kind, new.pc, new.is_from_check)
        && (&old.instruction, &old.symbol, &old.source) == (&new.instruction, &new.symbol, &new.source)
        && (old.pc.is_some() || old.message == new.message)
}
