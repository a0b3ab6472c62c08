//! What turns one work-item's code into a warp's: which values and branches differ between lanes, and where the lanes
//! of a divergent branch meet again.

mod divergence;
mod reconvergence;

pub use divergence::Divergence;
pub use reconvergence::restructure;
