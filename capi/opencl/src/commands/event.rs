//! Events: the status of a command, or one that the program sets itself.

use std::ffi::c_void;
use std::sync::{Condvar, Mutex, PoisonError};

use opencl_sys::*;

use super::callbacks::{self, Callback};
use super::queue::Queue;
use super::schedule;
use crate::boundary::{HostPointer, In, Info, Object, Ref, Result, Shared, locked, require};
use crate::gpu::Gpu;
use crate::platform::context::Context;

type StatusCallback = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);

pub struct Event {
    pub context: Ref<Context>,
    /// A user event has none.
    queue: Option<Ref<Queue>>,
    command_type: cl_command_type,
    queued_at: u64,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// It only falls. `CL_COMPLETE` is 0, and errors are negative.
    status: cl_int,
    started_at: u64,
    ended_at: u64,
    /// Each has the status that it waits for.
    callbacks: Vec<(cl_int, StatusCallback, HostPointer)>,
    /// The queues whose next command waits for this event.
    held_queues: Vec<Ref<Queue>>,
    /// Waking nobody would cost a system call for every command.
    has_sleepers: bool,
}

impl Object for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    pub fn of_command(queue: &Ref<Queue>, command_type: cl_command_type) -> Ref<Self> {
        Self::new(queue.context.clone(), Some(queue.clone()), command_type, CL_QUEUED)
    }

    fn new(
        context: Ref<Context>,
        queue: Option<Ref<Queue>>,
        command_type: cl_command_type,
        status: cl_int,
    ) -> Ref<Self> {
        let (state, queued_at) = (Mutex::new(State { status, ..State::default() }), Gpu::get().clock.now());
        Shared::new(Self { context, queue, command_type, queued_at, state, ended: Condvar::new() })
    }

    pub fn status(&self) -> cl_int {
        locked(&self.state).status
    }

    pub fn set_times(&self, started_at: u64, ended_at: u64) {
        let mut state = locked(&self.state);
        (state.started_at, state.ended_at) = (started_at, ended_at);
    }

    /// Whether it has yet to end. If so, the queue is taken up again when it does.
    pub fn holds_back(&self, queue: &Ref<Queue>) -> bool {
        let mut state = locked(&self.state);
        let is_pending = state.status > CL_COMPLETE;
        if is_pending {
            state.held_queues.push(queue.clone());
        }
        is_pending
    }

    /// Returns whether it ended well.
    pub fn wait(&self) -> bool {
        let mut state = locked(&self.state);
        while state.status > CL_COMPLETE {
            state.has_sleepers = true;
            state = self.ended.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.status == CL_COMPLETE
    }
}

/// Returns the queues that can now go on. There are none, and nothing changes, if the event had already ended.
pub fn set_status(event: &Ref<Event>, status: cl_int) -> Option<Vec<Ref<Queue>>> {
    let mut state = locked(&event.state);
    if state.status <= CL_COMPLETE {
        return None;
    }
    state.status = status;
    let due = take_due_callbacks(event, &mut state);
    let has_ended = status <= CL_COMPLETE;
    let released = if has_ended { std::mem::take(&mut state.held_queues) } else { Vec::new() };
    if has_ended && state.has_sleepers {
        event.ended.notify_all();
    }
    drop(state);
    callbacks::call(due);
    Some(released)
}

fn take_due_callbacks(event: &Ref<Event>, state: &mut State) -> Vec<Callback> {
    let status = state.status;
    state.callbacks.sort_by_key(|(awaited, ..)| -awaited);
    let due = state.callbacks.extract_if(.., |(awaited, ..)| status <= *awaited).map(|(awaited, callback, data)| {
        let (event, told) = (event.clone(), if status < CL_COMPLETE { status } else { awaited });
        // SAFETY: these are the arguments that OpenCL gives such a callback.
        Box::new(move || unsafe { callback(event.handle(), told, data.as_c()) }) as Callback
    });
    due.collect()
}

pub fn set_callback(event: Ref<Event>, awaited: cl_int, callback: Option<StatusCallback>, data: HostPointer) -> Result {
    require(matches!(awaited, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), CL_INVALID_VALUE)?;
    let mut state = locked(&event.state);
    state.callbacks.push((awaited, callback.ok_or(CL_INVALID_VALUE)?, data));
    let due = take_due_callbacks(&event, &mut state);
    drop(state);
    callbacks::call(due);
    Ok(())
}

pub fn create_for_user(context: Ref<Context>) -> Result<Ref<Event>> {
    Ok(Event::new(context, None, CL_COMMAND_USER, CL_SUBMITTED))
}

pub fn set_user_status(event: Ref<Event>, status: cl_int) -> Result {
    require(event.queue.is_none(), CL_INVALID_EVENT)?;
    require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    schedule::advance(set_status(&event, status).ok_or(CL_INVALID_OPERATION)?);
    Ok(())
}

/// At least one event.
pub fn find_all(count: cl_uint, handles: In<cl_event>) -> Result<Vec<Ref<Event>>> {
    handles.list(count)?.into_iter().map(Shared::find).collect()
}

pub fn wait_for_all(count: cl_uint, handles: In<cl_event>) -> Result {
    let events = find_all(count, handles)?;
    events.iter().try_for_each(|event| event.context.check_same(&events[0].context))?;
    let failures = events.iter().filter(|event| !event.wait()).count();
    require(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub fn get_info(event: Ref<Event>, name: cl_event_info) -> Result<Info> {
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => event.queue.as_ref().map_or_else(Info::null, |queue| Info::pointer(queue.handle())),
        CL_EVENT_CONTEXT => Info::pointer(event.context.handle()),
        CL_EVENT_COMMAND_TYPE => Info::uint(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Info::int(event.status()),
        CL_EVENT_REFERENCE_COUNT => Info::uint(event.reference_count()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn get_profiling_info(event: Ref<Event>, name: cl_profiling_info) -> Result<Info> {
    let state = locked(&event.state);
    let is_profiled = event.queue.as_ref().is_some_and(|queue| queue.is_profiled());
    require(is_profiled && state.status == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
    Ok(Info::ulong(match name {
        CL_PROFILING_COMMAND_QUEUED => event.queued_at,
        CL_PROFILING_COMMAND_SUBMIT | CL_PROFILING_COMMAND_START => state.started_at,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => state.ended_at,
        _ => return Err(CL_INVALID_VALUE),
    }))
}
