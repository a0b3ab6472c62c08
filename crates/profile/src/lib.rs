//! The profiler, which says where a launch's cycles went. `docs/profiling.md` defines each figure.
//!
//! `profiler` runs a job's launches one by one. While a launch runs, `record` counts its events and `trace` draws them
//! over time. `launch` turns the counts into figures, and `rules` turns the figures into advice.

mod advice;
mod application;
mod baseline;
mod cause;
mod comparison;
mod counts;
pub mod html;
mod json;
mod launch;
mod occupancy;
mod page;
mod profile;
mod profiler;
mod record;
mod rules;
mod sites;
mod sources;
mod span;
mod sums;
mod throughput;
mod trace;
mod wait;
pub mod words;

pub use advice::{Advice, Problem};
pub use application::{KernelRow, RecordedLaunch, page_of_kernels};
pub use baseline::Baseline;
pub use cause::{Cause, Family, Stalls};
pub use comparison::Comparison;
pub use counts::{Global, L2AndDram, Tally, ratio, share};
pub use json::{JsonEncoder, for_each_element, open_report};
pub use launch::{LaunchProfile, LineRow, PcRow};
pub use page::legend;
pub use profile::Profile;
pub use profiler::{ProfileOptions, Profiler};
pub use sums::ProfileSums;
pub use trace::{CycleRange, Selection, Window};
