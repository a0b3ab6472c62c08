//! Runs groups on several threads, with the results of running them one by one in index order.
//!
//! A launch is a series of waves. In a wave real memory stands still, and each batch of groups runs on a draft of it.
//! The batches before the first that read a stale word are committed. A group that fails runs on real memory, and
//! where waves lose time, all do for a while.

mod budget;
mod commit_queue;
mod pool;
mod team;
mod wave;
mod worker;

pub use pool::HostThreads;
pub(super) use worker::HelperCode;
