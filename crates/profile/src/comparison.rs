//! What has changed in a launch since an earlier run.

use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    pub file: String,
    pub kernel: String,
    /// This is the earlier launch's cycles divided by this launch's.
    pub speedup: f64,
    pub machine: Vec<Change<Value>>,
    pub figures: Vec<Figure>,
    /// The warp cycles of each cause are listed with the largest change first.
    pub stalls: Vec<Change<u64>>,
    /// The cost of each source line is listed with the largest change first.
    pub lines: Vec<Change<u64>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change<T> {
    pub name: String,
    pub before: T,
    pub after: T,
}

#[derive(Debug, Clone, Serialize)]
pub struct Figure {
    #[serde(flatten)]
    pub change: Change<f64>,
    pub more_is_better: bool,
}
