//! Runs jobs on many shapes of machine. `docs/sweeps.md` has the overview.

mod application;
mod axis;
mod fingerprint;
mod journal;
mod launches;
mod merge;
mod plan;
mod point;
mod remarks;
mod results;
mod run;
mod shard;
mod table;
mod totals;

pub use axis::Axis;
pub use journal::Journal;
pub use plan::Plan;
pub use point::{Point, Status};
pub use remarks::SharedNote;
pub use results::Results;
pub use shard::Shard;
pub use table::Table;
