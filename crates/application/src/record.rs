//! What the platform tells `exec`.

use serde::{Deserialize, Serialize};
use ventus_profile::ProfileSums;
use ventus_program::Program;
use ventus_report::{Finding, LaunchReport};

const MAX_QUOTE_CHARS: usize = 120;

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    /// A launch has been running for a while.
    Running {
        number: usize,
        kernel: String,
    },
    /// A launch has ended, well or not.
    Launch(LaunchReport),
    Profile(Box<Profiled>),
    /// This ended a launch, or kept it from starting.
    Fault(Finding),
    /// The checker found this, and the kernel ran on.
    Checked(Finding),
    /// The notes of a launch.
    Notes {
        number: usize,
        notes: Vec<Finding>,
    },
    /// A launch has had the same notes as the one with this number.
    SameNotes(usize),
    /// A call was refused for this reason.
    Refusal(String),
    /// The platform could not do what an option of `exec` asks.
    Failure(String),
    /// The machine has changed, and these are its keys.
    Machine(serde_json::Map<String, serde_json::Value>),
}

/// What the profiler made of one launch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Profiled {
    pub number: usize,
    pub kernel: String,
    pub cycles: u64,
    pub sums: ProfileSums,
    pub detail: Option<serde_json::Value>,
}

/// Adds the launch to a finding, and its source line. The line is quoted, since the user has no file to look it up in.
pub fn placed(mut finding: Finding, program: &Program, kernel: &str, number: usize) -> Finding {
    if let Some(line) = finding.pc.filter(|_| finding.source.is_none()).and_then(|pc| program.source_map().line_at(pc))
    {
        let mut lines: Vec<String> = finding.message.lines().map(str::to_owned).collect();
        let text = program.source_text(line.file).unwrap_or_default();
        if let Some(code) = text.lines().nth(line.line as usize - 1) {
            let code: String = code.trim().replace('\t', " ").chars().take(MAX_QUOTE_CHARS).collect();
            lines.insert(1, format!("  {} | {code}", line.line));
        }
        finding.message = format!("{line}: {}", lines.join("\n"));
        finding.source = Some(line.to_string());
    }
    finding.message += &format!("\n  in launch {number}, of {kernel}");
    (finding.kernel, finding.launch) = (Some(kernel.to_owned()), Some(number));
    finding
}
