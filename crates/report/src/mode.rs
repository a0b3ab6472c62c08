//! The choices of how to run that a report repeats.

use serde::Serialize;

/// Whether a launch goes through the timing model. The results are the same for a kernel that has no races.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Launches go through the timing model, which counts cycles.
    #[default]
    Timed,
    /// Launches give only their results, and run much faster.
    Functional,
}

/// The format of an instruction log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogFormat {
    /// The format of upstream's Spike, with its commit lines.
    #[default]
    Spike,
    /// What upstream's Chisel RTL prints.
    Rtl,
}
