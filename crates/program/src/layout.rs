//! Where things lie in the guest's address space, and the limits that follow.

use std::ops::Range;

pub use ventus_exec::IMAGE;

/// Buffers, then each launch's arguments, private memory and metadata block.
pub const HEAP: Range<u64> = 0x9000_0000..1 << 32;
/// Unused by upstream. It holds private memory when a launch's own pool is too small.
pub const PRIVATE_SLOTS: Range<u64> = 0x1000_0000..0x7000_0000;
/// Where a program may have segments.
pub const PROGRAM_RANGES: [Range<u64>; 2] = [0..PRIVATE_SLOTS.start, IMAGE];

pub const MAX_BUFFER_BYTES: u64 = HEAP.end - HEAP.start;
pub const MAX_WORK_ITEMS: u64 = 1 << 30;
pub const MAX_GROUP_ITEMS: u64 = 1 << 15;

pub const PAGE: u64 = 4096;
