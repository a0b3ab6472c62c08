//! The memory that a launch has to itself: its arguments, private memory, printf buffer and metadata block. They are
//! laid out as upstream's PoCL does it.

use ventus_base::{Error, ErrorKind};
use ventus_exec::{Launch, Memory, Role};
use ventus_machine::Machine;
use ventus_program::{Invocation, MAX_BUFFER_BYTES, PAGE, PRINT_BUFFER_BYTES, PRIVATE_SLOTS};

use crate::allocator::{Allocator, Placement};

const POCL_MAX_POOL_BYTES: u64 = 256 << 20;

/// Global memory, and which of its addresses are free.
#[derive(Default)]
pub(crate) struct Heap {
    pub memory: Memory,
    pub allocator: Allocator,
    /// The addresses of the allocations that end with the launch in progress.
    pub staged: Vec<u32>,
}

impl Heap {
    /// Makes a buffer of zeros.
    pub fn allocate(&mut self, role: Role, name: &str, size: u64, placement: Placement) -> Result<u32, Error> {
        let address = self.allocator.allocate(size, placement)?;
        self.memory.allocate(role, name, address, size).inspect_err(|_| _ = self.allocator.free(address))?;
        Ok(address)
    }

    /// Returns whether a buffer started at `address`.
    pub fn free(&mut self, address: u32) -> bool {
        let Some(range) = self.allocator.free(address) else { return false };
        self.memory.release(range);
        true
    }

    /// Gives `launch` the addresses of its blocks, and fills them.
    pub fn stage(&mut self, invocation: &Invocation, launch: &mut Launch, machine: &Machine) -> Result<(), Error> {
        // An earlier launch may have been stopped while it held a lock.
        if let Some(locks) = invocation.program.atomic_locks {
            self.memory.write(locks, &[0; ventus_compiler::ATOMIC_LOCK_BYTES])?;
        }
        let arguments = invocation.argument_bytes(launch.warps_per_group)?;
        let print_bytes = if invocation.prints() { PRINT_BUFFER_BYTES.into() } else { 0 };
        self.check_room(&[arguments.len() as u64, print_bytes])?;
        let arguments = if arguments.is_empty() { 0 } else { self.stage_bytes(Role::Arguments, &arguments)? };

        let by_slot = invocation.is_sized_by_record() && machine.private_memory_by_slot;
        let shares = if by_slot { machine.sms * machine.groups_per_sm } else { launch.group_count() };
        let pool_bytes = launch.private_bytes_per_group().saturating_mul(shares.into());
        if pool_bytes <= POCL_MAX_POOL_BYTES && pool_bytes + print_bytes + 4 * PAGE < self.allocator.room() {
            launch.private_base = self.stage_zeros(Role::Private, pool_bytes)?;
            launch.private_slots = by_slot.then_some(launch.private_base);
        } else {
            // The pool is too large, so it gets only an address, and private memory goes by resident slot.
            launch.private_base = self.allocator.allocate(0, Placement::Guarded)?;
            self.staged.push(launch.private_base);
        }

        let print_buffer = (print_bytes > 0).then(|| self.stage_zeros(Role::Print, print_bytes)).transpose()?;
        launch.metadata =
            self.stage_bytes(Role::Metadata, &invocation.metadata_block(launch, arguments, print_buffer))?;
        Ok(())
    }

    /// Refuses buffers that leave no room for a launch's own blocks: those of these sizes, and its metadata.
    fn check_room(&self, sizes: &[u64]) -> Result<(), Error> {
        let blocks = sizes.iter().filter(|&&size| size > 0).map(|size| size.next_multiple_of(PAGE) + PAGE);
        // A private pool takes a page even when it is empty, and the metadata block takes another.
        let needed = blocks.sum::<u64>() + 2 * PAGE;
        if needed <= self.allocator.room() {
            return Ok(());
        }
        let (limit, excess) = (MAX_BUFFER_BYTES >> 20, self.allocator.shortfall(needed));
        let why = format!(
            "the buffers are {excess} bytes too large: guest memory is limited to {limit} MiB, which must also hold a \
             free page after each buffer, and {needed} bytes for the launch's arguments and other data"
        );
        Err(Error::new(why).of_kind(ErrorKind::OutOfMemory))
    }

    fn stage_zeros(&mut self, role: Role, size: u64) -> Result<u32, Error> {
        let address = self.allocate(role, role.name(), size, Placement::Guarded)?;
        self.staged.push(address);
        Ok(address)
    }

    fn stage_bytes(&mut self, role: Role, bytes: &[u8]) -> Result<u32, Error> {
        let address = self.stage_zeros(role, bytes.len() as u64)?;
        self.memory.write(address, bytes)?;
        Ok(address)
    }

    /// Gives each group that the machine can hold private memory of its own, unless the launch's pool has room enough.
    pub fn stage_private_slots(&mut self, launch: &mut Launch, machine: &Machine) -> Result<(), Error> {
        // A group keeps its slot until its end is collected, when another may already have its warps' places.
        let slots = machine.sms * machine.groups_per_sm.min(2 * (machine.warps_per_sm / launch.warps_per_group));
        let shares = if launch.private_slots == Some(launch.private_base) { slots } else { launch.group_count() };
        if launch.private_bytes == 0 || self.has_private_memory(launch, launch.private_base, shares) {
            return Ok(());
        }
        launch.private_slots = Some(PRIVATE_SLOTS.start as u32);
        self.provide_private_slots(launch, slots.min(launch.group_count()))
    }

    /// Makes sure of private memory for this many resident groups. A caller that steps warps may start more of them than
    /// the machine could hold.
    pub fn provide_private_slots(&mut self, launch: &Launch, slots: u32) -> Result<(), Error> {
        let Some(pool) = launch.private_slots.filter(|_| launch.private_bytes > 0) else { return Ok(()) };
        if self.has_private_memory(launch, pool, slots) {
            return Ok(());
        }
        let size = launch.private_bytes_per_group().saturating_mul(slots.into());
        let limit = PRIVATE_SLOTS.end - PRIVATE_SLOTS.start;
        let why = if u64::from(pool) != PRIVATE_SLOTS.start {
            format!("the launch has private memory for fewer than {slots} resident groups")
        } else if size > limit {
            format!("the resident groups need {size} bytes of private memory; the limit is {} MiB", limit >> 20)
        } else {
            return self.memory.allocate(Role::Private, Role::Private.name(), pool, size);
        };
        Err(Error::new(why).of_kind(ErrorKind::OutOfMemory))
    }

    fn has_private_memory(&self, launch: &Launch, pool: u32, groups: u32) -> bool {
        self.memory.holds(pool, launch.private_bytes_per_group().saturating_mul(groups.into()))
    }

    /// Frees all that was staged for a launch.
    pub fn unstage(&mut self) {
        while let Some(address) = self.staged.pop() {
            self.free(address);
        }
        self.memory.release(PRIVATE_SLOTS);
    }
}
