//! The stretches of a warp's time that the recorder hands to the traces.

use crate::cause::Cause;
use crate::sites::SiteId;

/// Consecutive cycles of one warp that have one cause. In an `Issued` span, the first cycle is the issue and the rest
/// are spent in the operand collector.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub sm: u8,
    pub slot: usize,
    pub from: u64,
    pub to: u64,
    pub cause: Cause,
    /// This is the instruction that the warp waits for, or else the one that it issued last.
    pub site: SiteId,
}

/// Which warp occupies a slot, and since which cycle.
#[derive(Debug, Clone, Copy, Default)]
pub struct Residency {
    pub from: u64,
    pub group: u32,
    /// This is the warp's number within its group.
    pub warp: u32,
}
