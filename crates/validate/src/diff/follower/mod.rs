//! One warp of ours, which follows a warp of the log and compares each instruction with what the log says of it.

mod accesses;
mod control;
mod results;
mod retire;
mod state;

pub use state::Follower;
