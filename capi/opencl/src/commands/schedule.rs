//! Takes commands into their queues, and runs each when its turn has come.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys::*;
use ventus_base::Error;
use ventus_device::Device;

use super::event::{self, Event};
use super::queue::Queue;
use crate::boundary::{In, Out, Ref, Result, Shared, locked, require};
use crate::gpu::Gpu;

/// It returns the cycles that it took. It is only borrowed, so that what it holds is dropped after the device's lock.
type Work = dyn Fn(&mut Device) -> std::result::Result<u64, Error> + Send;

/// The events that a command waits for, and the place where the program wants the command's own.
pub struct Events {
    pub waits: Vec<Ref<Event>>,
    pub own: Out<cl_event>,
}

pub struct Command {
    command_type: cl_command_type,
    work: Option<Box<Work>>,
    is_blocking: bool,
}

struct Pending {
    work: Option<Box<Work>>,
    waits: Vec<Ref<Event>>,
    event: Ref<Event>,
}

/// The commands of one queue that have not begun.
#[derive(Default)]
pub struct Schedule {
    line: Mutex<Line>,
    /// A command has failed on the device, and no call has returned that yet.
    has_untold_failure: AtomicBool,
}

#[derive(Default)]
struct Line {
    pending: VecDeque<Pending>,
    /// A thread is running this queue's commands, or an event will take it up again.
    is_taken: bool,
}

impl Events {
    pub fn new(count: cl_uint, waits: In<cl_event>, own: Out<cl_event>) -> Result<Self> {
        let handles = waits.optional_list(count).ok_or(CL_INVALID_EVENT_WAIT_LIST)?;
        let waits = handles.into_iter().map(Shared::find).collect::<Result<_>>();
        Ok(Self { waits: waits.map_err(|_| CL_INVALID_EVENT_WAIT_LIST)?, own })
    }

    pub fn none() -> Self {
        Self { waits: Vec::new(), own: Out::NOWHERE }
    }

    pub fn check_context(&self, queue: &Queue) -> Result {
        self.waits.iter().try_for_each(|event| event.context.check_same(&queue.context))
    }
}

impl Command {
    pub fn new(
        command_type: cl_command_type,
        work: impl Fn(&mut Device) -> std::result::Result<u64, Error> + Send + 'static,
    ) -> Self {
        Self { work: Some(Box::new(work)), ..Self::empty(command_type) }
    }

    /// A command that only takes its place in the order.
    pub fn empty(command_type: cl_command_type) -> Self {
        Self { command_type, work: None, is_blocking: false }
    }

    pub fn blocking(self, is_blocking: cl_bool) -> Self {
        Self { is_blocking: is_blocking != CL_FALSE, ..self }
    }

    /// A blocking command also returns the failure of an earlier one, which most programs would never ask for.
    pub fn enqueue(self, queue: &Ref<Queue>, events: Events) -> Result {
        events.check_context(queue)?;
        let event = Event::of_command(queue, self.command_type);
        let mut line = locked(&queue.schedule.line);
        line.pending.push_back(Pending { work: self.work, waits: events.waits, event: event.clone() });
        let was_taken = std::mem::replace(&mut line.is_taken, true);
        drop(line);
        if !was_taken {
            advance(vec![queue.clone()]);
        }
        if self.is_blocking {
            let has_completed = event.wait();
            require(!queue.schedule.has_untold_failure.swap(false, Ordering::SeqCst), CL_OUT_OF_RESOURCES)?;
            require(has_completed, event.status())?;
        }
        if !events.own.is_null() {
            events.own.put(event.hand_out());
        }
        Ok(())
    }
}

/// Runs what can be run of these queues, which the caller has taken, and of all that they release in turn.
pub fn advance(mut queues: Vec<Ref<Queue>>) {
    while let Some(queue) = queues.pop() {
        while let Some(Pending { work, waits, event }) = take_next(&queue) {
            let status = if waits.iter().all(|awaited| awaited.status() == CL_COMPLETE) {
                event::set_status(&event, CL_RUNNING);
                run(work, &event, &queue)
            } else {
                drop(work);
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            };
            queues.extend(event::set_status(&event, status).unwrap_or_default());
        }
    }
}

fn take_next(queue: &Ref<Queue>) -> Option<Pending> {
    let mut line = locked(&queue.schedule.line);
    let Some(next) = line.pending.front() else {
        line.is_taken = false;
        return None;
    };
    if next.waits.iter().any(|awaited| awaited.holds_back(queue)) { None } else { line.pending.pop_front() }
}

/// Returns the command's final status.
fn run(work: Option<Box<Work>>, event: &Event, queue: &Queue) -> cl_int {
    let gpu = Gpu::get();
    let Some(work) = work else {
        let now = gpu.clock.now();
        event.set_times(now, now);
        return CL_COMPLETE;
    };
    let on_device = || {
        let mut device = gpu.device();
        let started_at = gpu.clock.now();
        gpu.clock.pass(work(&mut device)?);
        event.set_times(started_at, gpu.clock.now());
        Ok(())
    };
    let ended = catch_unwind(AssertUnwindSafe(on_device));
    let Err(error) = ended.unwrap_or_else(|_| Err(Error::new("this is a bug in ventus-emu"))) else {
        return CL_COMPLETE;
    };
    queue.schedule.has_untold_failure.store(true, Ordering::SeqCst);
    queue.context.notify(&error.to_string());
    CL_OUT_OF_RESOURCES
}
