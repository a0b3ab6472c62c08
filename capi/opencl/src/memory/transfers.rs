//! The commands that read, write, copy, fill and migrate a range of a buffer.

use opencl_sys::*;

use super::buffer::Buffer;
use super::place::{PIECE_BYTES, Place, transfer_cycles};
use crate::boundary::{HostPointer, In, Ref, Result, Shared, require};
use crate::commands::queue::Queue;
use crate::commands::{Command, Events};
use crate::gpu::limits;

/// The command keeps the `buffers`, in which the places lie, until it has run.
pub(super) fn transfer(
    command_type: cl_command_type,
    buffers: impl Send + 'static,
    [source, target]: [Place; 2],
    size: usize,
) -> Command {
    Command::new(command_type, move |device| {
        let _kept = &buffers;
        source.copy_to(target, size, device).map(|()| transfer_cycles(size))
    })
}

pub(super) fn host_place(pointer: HostPointer) -> Result<Place> {
    require(!pointer.is_null(), CL_INVALID_VALUE).map(|()| Place::Host(pointer))
}

pub fn read(
    queue: Ref<Queue>,
    buffer: Ref<Buffer>,
    is_blocking: cl_bool,
    offset: usize,
    size: usize,
    target: HostPointer,
    events: Events,
) -> Result {
    let places = [buffer.range(&queue, offset, size)?, host_place(target)?];
    buffer.check_host_reads()?;
    transfer(CL_COMMAND_READ_BUFFER, buffer, places, size).blocking(is_blocking).enqueue(&queue, events)
}

pub fn write(
    queue: Ref<Queue>,
    buffer: Ref<Buffer>,
    is_blocking: cl_bool,
    offset: usize,
    size: usize,
    source: HostPointer,
    events: Events,
) -> Result {
    let target = buffer.range(&queue, offset, size)?;
    let places = [host_place(source)?, target];
    buffer.check_host_writes()?;
    transfer(CL_COMMAND_WRITE_BUFFER, buffer, places, size).blocking(is_blocking).enqueue(&queue, events)
}

pub fn copy(
    queue: Ref<Queue>,
    source: Ref<Buffer>,
    target: Ref<Buffer>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    events: Events,
) -> Result {
    let places = [source.range(&queue, source_offset, size)?, target.range(&queue, target_offset, size)?];
    let distance = (source.address() as usize + source_offset).abs_diff(target.address() as usize + target_offset);
    require(distance >= size, CL_MEM_COPY_OVERLAP)?;
    transfer(CL_COMMAND_COPY_BUFFER, [source, target], places, size).enqueue(&queue, events)
}

pub fn fill(
    queue: Ref<Queue>,
    buffer: Ref<Buffer>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    events: Events,
) -> Result {
    let target = buffer.range(&queue, offset, size)?;
    require(pattern_size.is_power_of_two() && pattern_size <= limits::ALIGNMENT, CL_INVALID_VALUE)?;
    require(offset.is_multiple_of(pattern_size) && size.is_multiple_of(pattern_size), CL_INVALID_VALUE)?;
    let pattern = pattern.values(pattern_size).ok_or(CL_INVALID_VALUE)?;
    let command = Command::new(CL_COMMAND_FILL_BUFFER, move |device| {
        let _kept = &buffer;
        let piece = pattern.repeat(size.min(PIECE_BYTES) / pattern_size);
        for start in (0..size).step_by(PIECE_BYTES) {
            target.offset(start).write(&piece[..piece.len().min(size - start)], device)?;
        }
        Ok(transfer_cycles(size))
    });
    command.enqueue(&queue, events)
}

/// There is one device, so nothing has to move.
pub fn migrate(
    queue: Ref<Queue>,
    count: cl_uint,
    buffers: In<cl_mem>,
    flags: cl_mem_migration_flags,
    events: Events,
) -> Result {
    for handle in buffers.list(count)? {
        Shared::<Buffer>::find(handle)?.context.check_same(&queue.context)?;
    }
    require(flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0, CL_INVALID_VALUE)?;
    Command::empty(CL_COMMAND_MIGRATE_MEM_OBJECTS).enqueue(&queue, events)
}
