//! The commands that move a box of rows and slices.

use std::sync::Arc;

use opencl_sys::*;

use super::buffer::Buffer;
use super::place::{Place, transfer_cycles};
use super::transfers::host_place;
use crate::boundary::{HostPointer, In, Ref, Result, require};
use crate::commands::queue::Queue;
use crate::commands::{Command, Events};

/// A box within a buffer or within the program's memory. Its rows do not overlap, and are in ascending order.
#[derive(Clone, Copy)]
struct Layout {
    /// Bytes in a row, rows in a slice, and slices.
    region: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
    start: usize,
    /// The bytes from the start of the first row to the end of the last.
    extent: usize,
}

impl Layout {
    fn new(origin: In<usize>, region: In<usize>, row_pitch: usize, slice_pitch: usize) -> Result<Self> {
        let triple = |values: In<usize>| values.cast::<[usize; 3]>().list(1).map(|list| list[0]);
        Self::checked(triple(origin)?, triple(region)?, row_pitch, slice_pitch).ok_or(CL_INVALID_VALUE)
    }

    fn checked(origin: [usize; 3], region: [usize; 3], row_pitch: usize, slice_pitch: usize) -> Option<Self> {
        let [width, height, depth] = region;
        let row_pitch = if row_pitch == 0 { width } else { row_pitch };
        let least_slice_pitch = row_pitch.checked_mul(height)?;
        let slice_pitch = if slice_pitch == 0 { least_slice_pitch } else { slice_pitch };
        if region.contains(&0) || row_pitch < width || slice_pitch < least_slice_pitch {
            return None;
        }
        let offset_of =
            |[x, y, z]: [usize; 3]| z.checked_mul(slice_pitch)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(x);
        let (start, extent) = (offset_of(origin)?, offset_of([width, height - 1, depth - 1])?);
        let is_regular = slice_pitch.is_multiple_of(row_pitch);
        is_regular.then_some(Self { region, row_pitch, slice_pitch, start, extent })
    }

    /// The offset of each row from the first.
    fn rows(self) -> impl Iterator<Item = usize> {
        let [_, height, depth] = self.region;
        (0..depth).flat_map(move |z| (0..height).map(move |y| z * self.slice_pitch + y * self.row_pitch))
    }

    fn in_buffer(self, buffer: &Buffer, queue: &Queue) -> Result<(Place, Self)> {
        Ok((buffer.range(queue, self.start, self.extent)?, self))
    }

    fn in_host(self, pointer: HostPointer) -> Result<(Place, Self)> {
        Ok((host_place(pointer)?.offset(self.start), self))
    }
}

/// Whether two boxes of one region share a byte, given the offsets of their buffers in one storage.
fn overlap(boxes: [(usize, Layout); 2]) -> bool {
    let width = boxes[0].1.region[0];
    let [mut first, mut second] =
        boxes.map(|(origin, layout)| layout.rows().map(move |row| origin + layout.start + row).peekable());
    while let (Some(&a), Some(&b)) = (first.peek(), second.peek()) {
        if a.abs_diff(b) < width {
            return true;
        }
        if a < b { &mut first } else { &mut second }.next();
    }
    false
}

/// The command keeps the `buffers`, in which the boxes lie, until it has run.
fn transfer(command_type: cl_command_type, buffers: impl Send + 'static, boxes: [(Place, Layout); 2]) -> Command {
    let [(source, from), (target, to)] = boxes;
    Command::new(command_type, move |device| {
        let _kept = &buffers;
        for (source_row, target_row) in from.rows().zip(to.rows()) {
            source.offset(source_row).copy_to(target.offset(target_row), from.region[0], device)?;
        }
        Ok(transfer_cycles(from.region.iter().product()))
    })
}

/// Reads the box if `READS`, and writes it otherwise.
pub fn exchange<const READS: bool>(
    queue: Ref<Queue>,
    buffer: Ref<Buffer>,
    is_blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    events: Events,
) -> Result {
    let own = Layout::new(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch)?.in_buffer(&buffer, &queue)?;
    let host = Layout::new(host_origin, region, host_row_pitch, host_slice_pitch)?.in_host(host)?;
    let command = if READS {
        buffer.check_host_reads()?;
        transfer(CL_COMMAND_READ_BUFFER_RECT, buffer, [own, host])
    } else {
        buffer.check_host_writes()?;
        transfer(CL_COMMAND_WRITE_BUFFER_RECT, buffer, [host, own])
    };
    command.blocking(is_blocking).enqueue(&queue, events)
}

pub fn copy(
    queue: Ref<Queue>,
    source: Ref<Buffer>,
    target: Ref<Buffer>,
    source_origin: In<usize>,
    target_origin: In<usize>,
    region: In<usize>,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    events: Events,
) -> Result {
    let from = Layout::new(source_origin, region, source_row_pitch, source_slice_pitch)?;
    let to = Layout::new(target_origin, region, target_row_pitch, target_slice_pitch)?;
    let boxes = [from.in_buffer(&source, &queue)?, to.in_buffer(&target, &queue)?];
    let shares_a_pitch = from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch;
    require(shares_a_pitch || !Arc::ptr_eq(&source, &target), CL_INVALID_VALUE)?;
    let shares_storage = Arc::ptr_eq(&source.storage, &target.storage);
    require(!(shares_storage && overlap([(source.origin, from), (target.origin, to)])), CL_MEM_COPY_OVERLAP)?;
    transfer(CL_COMMAND_COPY_BUFFER_RECT, [source, target], boxes).enqueue(&queue, events)
}
