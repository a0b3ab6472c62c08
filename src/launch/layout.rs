//! Where things lie in the guest's address space, and the limits that follow.

use std::ops::Range;

use crate::Error;
pub use crate::exec::IMAGE;
use crate::exec::{Launch, Memory};
pub use crate::isa::metadata;

/// Buffers, then each launch's arguments, private memory and metadata block.
pub const HEAP: Range<u64> = 0x9000_0000..1 << 32;
/// Unused by upstream. It holds private memory when a launch's own pool is too small.
pub const PRIVATE_SLOTS: Range<u64> = 0x1000_0000..0x7000_0000;

pub const MAX_BUFFER_BYTES: u64 = HEAP.end - HEAP.start;
pub const MAX_WORK_ITEMS: u64 = 1 << 30;
pub const MAX_GROUP_ITEMS: u64 = 1 << 15;

pub const PAGE: u64 = 4096;

/// What messages call the buffers that every launch has.
pub const ARGUMENTS_NAME: &str = "the arguments";
pub const METADATA_NAME: &str = "the metadata block";
pub const PRIVATE_NAME: &str = "the private memory";
pub const PRINT_NAME: &str = "the printf buffer";

/// Hands out the heap upward, as upstream's driver does, but leaves a page free after each buffer so that an overrun
/// faults instead of landing in the next.
#[derive(Debug, Clone, Copy)]
pub struct Heap {
    pub next: u64,
}

impl Default for Heap {
    fn default() -> Self {
        Self { next: HEAP.start }
    }
}

impl Heap {
    pub fn room(self) -> u64 {
        HEAP.end.saturating_sub(self.next)
    }

    /// Refuses buffers that leave no room for a launch's own blocks: those of these sizes, and its metadata.
    pub fn check_room_for_launch(self, sizes: &[u64]) -> Result<(), Error> {
        let blocks = sizes.iter().filter(|&&size| size > 0).map(|size| size.next_multiple_of(PAGE) + PAGE);
        // A private pool takes a page even when it is empty, and the metadata block takes another.
        let needed = blocks.sum::<u64>() + 2 * PAGE;
        if needed > self.room() {
            let (limit, excess) = (MAX_BUFFER_BYTES >> 20, self.next + needed - HEAP.end);
            return Err(Error::new(format!(
                "the buffers are {excess} bytes too large: guest memory is limited to {limit} MiB, which must also hold \
                 a free page after each buffer, and {needed} bytes for the launch's arguments and other data"
            )));
        }
        Ok(())
    }

    pub fn take(&mut self, size: u64) -> Result<u32, Error> {
        if size.max(1) > self.room() {
            let (limit, room) = (MAX_BUFFER_BYTES >> 20, self.room());
            return Err(Error::new(format!(
                "{size} bytes do not fit: guest memory is limited to {limit} MiB, and {room} bytes are left"
            )));
        }
        let base = self.next;
        self.next = (base + size).next_multiple_of(PAGE) + PAGE;
        Ok(base as u32)
    }
}

/// Gives each of `slots` resident groups private memory of its own, unless the launch's pool has room enough.
pub fn prepare_private_memory(launch: &mut Launch, slots: u32, memory: &mut Memory) -> Result<(), Error> {
    memory.release(PRIVATE_SLOTS);
    let per_group = launch.private_bytes_per_group();
    let shares = if launch.private_slots == Some(launch.private_base) { slots } else { launch.group_count() };
    if per_group == 0 || memory.holds(launch.private_base, per_group.saturating_mul(shares.into())) {
        return Ok(());
    }
    let size = per_group.saturating_mul(slots.min(launch.group_count()).into());
    let limit = PRIVATE_SLOTS.end - PRIVATE_SLOTS.start;
    if size > limit {
        return Err(Error::new(format!(
            "the resident groups need {size} bytes of private memory; the limit is {} MiB",
            limit >> 20
        )));
    }
    launch.private_slots = Some(PRIVATE_SLOTS.start as u32);
    memory.allocate(PRIVATE_NAME, PRIVATE_SLOTS.start as u32, size)
}
