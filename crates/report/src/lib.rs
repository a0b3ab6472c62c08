//! What a run reports, and how faults are put into words.

pub mod explain;
mod mode;
mod report;
mod reporter;

pub use explain::{Explainer, lanes};
pub use mode::{LogFormat, Mode};
pub use report::{Comparison, Finding, Kind, LaunchReport, LogReport, Report, Verdict};
pub use reporter::Reporter;
