//! Finds the first place where a log departs from us.
//!
//! The log leads: each warp is stepped when its lines arrive, so memory is accessed in the log's order. A value that we
//! cannot predict is taken from the log, and all that follows from it is checked again.

mod barriers;
mod comparison;
mod completion;
mod evidence;
mod follower;
mod identity;
mod in_order;
mod known;
mod mismatch;
mod origins;
mod races;
mod reorder;
mod replay;
mod shadow;

pub use comparison::Diff;
