//! Mapping a range of a buffer into the program's memory, and back.

use opencl_sys::*;

use super::buffer::Buffer;
use super::place::Place;
use super::transfers::transfer;
use crate::boundary::{HostPointer, In, Out, Ref, Result, locked, require};
use crate::commands::queue::Queue;
use crate::commands::{Command, Events};

const KEEPING_FLAGS: cl_map_flags = CL_MAP_READ | CL_MAP_WRITE;

pub struct Mapping {
    pointer: HostPointer,
    place: Place,
    size: usize,
    may_write: bool,
}

pub fn map(
    queue: Ref<Queue>,
    buffer: Ref<Buffer>,
    is_blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    waits: In<cl_event>,
    own_event: Out<cl_event>,
) -> Result<HostPointer> {
    let events = Events::new(wait_count, waits, own_event)?;
    let place = buffer.range(&queue, offset, size)?;
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(size > 0 && (discards || flags & !KEEPING_FLAGS == 0), CL_INVALID_VALUE)?;
    if flags & CL_MAP_READ != 0 {
        buffer.check_host_reads()?;
    }
    if flags & !CL_MAP_READ != 0 {
        buffer.check_host_writes()?;
    }
    let pointer = buffer.storage.host_view().map_err(|_| CL_MAP_FAILURE)?.offset(buffer.origin + offset);
    let command = if discards {
        Command::empty(CL_COMMAND_MAP_BUFFER)
    } else {
        transfer(CL_COMMAND_MAP_BUFFER, buffer.clone(), [place, Place::Host(pointer)], size)
    };
    command.blocking(is_blocking).enqueue(&queue, events)?;
    locked(&buffer.mappings).push(Mapping { pointer, place, size, may_write: flags != CL_MAP_READ });
    Ok(pointer)
}

pub fn unmap(queue: Ref<Queue>, buffer: Ref<Buffer>, pointer: HostPointer, events: Events) -> Result {
    buffer.context.check_same(&queue.context)?;
    events.check_context(&queue)?;
    let mut mappings = locked(&buffer.mappings);
    let index = mappings.iter().rposition(|mapping| mapping.pointer == pointer).ok_or(CL_INVALID_VALUE)?;
    let Mapping { place, size, may_write, .. } = mappings.remove(index);
    drop(mappings);
    let command = if may_write {
        transfer(CL_COMMAND_UNMAP_MEM_OBJECT, buffer, [Place::Host(pointer), place], size)
    } else {
        Command::empty(CL_COMMAND_UNMAP_MEM_OBJECT)
    };
    command.enqueue(&queue, events)
}
