//! The commands that only order others. Every queue is in order, so a barrier is no more than a marker.

use opencl_sys::*;

use super::queue::Queue;
use super::{Command, Events, event};
use crate::boundary::{In, Out, Ref, Result, require};

pub fn marker(queue: Ref<Queue>, events: Events) -> Result {
    Command::empty(CL_COMMAND_MARKER).enqueue(&queue, events)
}

pub fn barrier(queue: Ref<Queue>, events: Events) -> Result {
    Command::empty(CL_COMMAND_BARRIER).enqueue(&queue, events)
}

pub fn plain_marker(queue: Ref<Queue>, own: Out<cl_event>) -> Result {
    require(!own.is_null(), CL_INVALID_VALUE)?;
    marker(queue, Events { own, ..Events::none() })
}

pub fn plain_barrier(queue: Ref<Queue>) -> Result {
    barrier(queue, Events::none())
}

pub fn wait_for_events(queue: Ref<Queue>, count: cl_uint, handles: In<cl_event>) -> Result {
    barrier(queue, Events { waits: event::find_all(count, handles)?, ..Events::none() })
}

pub fn finish(queue: Ref<Queue>) -> Result {
    Command::empty(CL_COMMAND_MARKER).blocking(CL_TRUE).enqueue(&queue, Events::none())
}
