//! The result of one input on one machine. Reports and journals hold it, so fields are only ever added.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ventus_base::Error;
use ventus_report::{Kind, Report, Verdict};

use crate::launches::Launches;
use crate::totals::Totals;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Point {
    pub index: usize,
    pub input: String,
    pub set: Map<String, Value>,
    pub status: Status,
    /// A point has either an error, or totals and launches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) launches: Option<Launches>,
    pub findings: Vec<Value>,
    pub notes: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The machine cannot be built, or cannot hold the launch.
    Refused,
    Ok,
    /// Checking found something, and no expected result differs.
    Flagged,
    Mismatch,
    Fault,
}

impl Point {
    /// Returns `None` if the run was interrupted.
    pub(super) fn new(
        index: usize,
        input: &str,
        set: Map<String, Value>,
        outcome: Result<(Report, Totals), Error>,
    ) -> Option<Self> {
        let (input, status, findings, notes) = (input.to_owned(), Status::Refused, Vec::new(), Vec::new());
        let mut point = Self { index, input, set, status, error: None, totals: None, launches: None, findings, notes };
        let (report, totals) = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return Some(Self { error: Some(error.to_string()), ..point }),
        };
        point.findings = report.findings.iter().map(|finding| json!(finding)).collect();
        point.notes = report.notes.iter().map(|note| json!(note)).collect();
        point.status = match report.verdict() {
            Verdict::Interrupted => return None,
            Verdict::Success => Status::Ok,
            Verdict::Mismatch if report.findings.iter().any(|finding| finding.kind == Kind::Mismatch) => {
                Status::Mismatch
            }
            Verdict::Mismatch => Status::Flagged,
            _ => Status::Fault,
        };
        if point.status == Status::Fault {
            return Some(Self { error: point.problem(), ..point });
        }
        Some(Self { totals: Some(totals), launches: Some(Launches::of(&report.launches)), ..point })
    }

    /// The finding that gave the point its status.
    pub fn worst_finding(&self) -> Option<&Value> {
        // A fault ends the run, so it is the last.
        if self.status == Status::Fault {
            return self.findings.last();
        }
        self.findings.iter().find(|finding| finding["kind"] == "mismatch").or(self.findings.first())
    }

    /// The local sizes of the launches in words. They are empty if the point did not run.
    pub(super) fn local_sizes(&self) -> String {
        self.launches.as_ref().map(Launches::local_sizes_text).unwrap_or_default()
    }

    /// What went wrong, in one line.
    pub fn problem(&self) -> Option<String> {
        let message = self.error.as_deref().or_else(|| self.worst_finding()?["message"].as_str())?;
        message.lines().next().map(str::to_owned)
    }

    /// Returns the totals only if the run went right, since a run that went wrong may be fast because of that.
    pub(super) fn comparable_totals(&self) -> Option<&Totals> {
        self.totals.as_ref().filter(|_| self.status == Status::Ok)
    }
}
