//! Answers GDB's requests. Each warp of the resident group is a thread.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, Sender};

use gdbstub::common::{Signal, Tid};
use gdbstub::conn::ConnectionExt;
use gdbstub::stub::MultiThreadStopReason as Reason;
use gdbstub::stub::run_blocking::{BlockingEventLoop, Event, WaitForStopReasonError};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::multithread::*;
use gdbstub::target::ext::base::single_register_access::{SingleRegisterAccess, SingleRegisterAccessOps};
use gdbstub::target::ext::breakpoints::*;
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps, outputln};
use gdbstub::target::ext::thread_extra_info::{ThreadExtraInfo, ThreadExtraInfoOps};
use gdbstub::target::{Target, TargetError, TargetResult};
use ventus_exec::{Stop, Trap, WarpId};

use crate::link::Link;
use crate::monitor;
use crate::registers::{Core, Register, Ventus};
use crate::stepper::{Halt, Requests, Stepper, Watchpoint};

/// Work for the thread that runs the job. If it breaks, the job runs on by itself.
pub type Task = Box<dyn FnOnce(&mut Stepper) -> ControlFlow<()> + Send>;

pub struct Session {
    tasks: Sender<Task>,
    /// The job's exit status, once it has ended.
    status: Receiver<u8>,
    notify: fn(&str),
    requests: Requests,
    /// The thread that `monitor` speaks of. GDB asks whether a thread is alive when the user switches to it.
    selected: Tid,
}

impl Session {
    pub fn new(tasks: Sender<Task>, status: Receiver<u8>, notify: fn(&str)) -> Self {
        Self { tasks, status, notify, requests: Requests::default(), selected: Tid::MIN }
    }

    pub fn detach(self) {
        let _ = self.tasks.send(Box::new(|_| ControlFlow::Break(())));
    }

    /// Has the job's thread run a task, and waits for its result. It returns `None` once the job has ended.
    fn ask<T: Send + 'static>(&self, task: impl FnOnce(&mut Stepper) -> T + Send + 'static) -> Option<T> {
        let (sender, answer) = mpsc::channel();
        let reply = move |stepper: &mut Stepper| {
            let _ = sender.send(task(stepper));
            ControlFlow::Continue(())
        };
        self.tasks.send(Box::new(reply)).ok()?;
        answer.recv().ok()
    }

    fn ask_warp<T: Send + 'static>(
        &self,
        thread: Tid,
        task: impl FnOnce(&mut Stepper, WarpId) -> T + Send + 'static,
    ) -> TargetResult<T, Self> {
        self.ask(move |stepper| stepper.warp_of(thread.get()).map(|id| task(stepper, id)))
            .flatten()
            .ok_or(TargetError::NonFatal)
    }

    fn select(&mut self, thread: usize) -> Tid {
        self.selected = Tid::new(thread).unwrap_or(Tid::MIN);
        self.selected
    }

    fn reason(&self, halt: Halt, last_message: &str) -> Reason<u32> {
        let signal = match halt {
            Halt::Stepped => return Reason::SignalWithThread { tid: self.selected, signal: Signal::SIGTRAP },
            Halt::Breakpoint => return Reason::SwBreak(self.selected),
            Halt::Watchpoint(Watchpoint { range, on_load, on_store }) => {
                let kind = if !on_load {
                    WatchKind::Write
                } else if on_store {
                    WatchKind::ReadWrite
                } else {
                    WatchKind::Read
                };
                return Reason::Watch { tid: self.selected, kind, addr: range.start as u32 };
            }
            Halt::Finding => Signal::SIGUSR1,
            Halt::Fault(Stop::Fault(fault)) => match fault.trap {
                Trap::OutOfBounds(_) | Trap::BadPc(_) | Trap::HostIsFull(_) => Signal::SIGSEGV,
                Trap::Misaligned(_) => Signal::SIGBUS,
                _ => Signal::SIGILL,
            },
            Halt::Fault(_) => Signal::SIGXCPU,
        };
        (self.notify)(last_message);
        Reason::SignalWithThread { tid: self.selected, signal }
    }
}

impl BlockingEventLoop for Session {
    type Target = Self;
    type Connection = Link;
    type StopReason = Reason<u32>;

    fn wait_for_stop_reason(
        session: &mut Self,
        link: &mut Link,
    ) -> Result<Event<Reason<u32>>, WaitForStopReasonError<Infallible, std::io::Error>> {
        loop {
            if link.peek().map_err(WaitForStopReasonError::Connection)?.is_some() {
                return link.read().map(Event::IncomingData).map_err(WaitForStopReasonError::Connection);
            }
            let requests = session.requests.clone();
            match session.ask(move |stepper| {
                stepper.run(&requests).map(|halt| (halt, stepper.thread(), stepper.last_message.clone()))
            }) {
                None => return Ok(Event::TargetStopped(Reason::Exited(session.status.recv().unwrap_or(u8::MAX)))),
                Some(Some((halt, thread, last_message))) => {
                    session.select(thread);
                    return Ok(Event::TargetStopped(session.reason(halt, &last_message)));
                }
                Some(None) => {}
            }
        }
    }

    fn on_interrupt(session: &mut Self) -> Result<Option<Reason<u32>>, Infallible> {
        let thread = session.ask(|stepper| stepper.thread());
        Ok(thread.map(|thread| Reason::SignalWithThread { tid: session.select(thread), signal: Signal::SIGINT }))
    }
}

/// Declares the parts of the protocol that a trait has.
macro_rules! supports {
    ($($method:ident: $operations:ty),*) => {
        $(fn $method(&mut self) -> Option<$operations> {
            Some(self)
        })*
    };
}

impl Target for Session {
    type Arch = Ventus;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Ventus, Infallible> {
        BaseOps::MultiThread(self)
    }

    supports!(support_breakpoints: BreakpointsOps<'_, Self>, support_monitor_cmd: MonitorCmdOps<'_, Self>);
}

impl MultiThreadBase for Session {
    fn read_registers(&mut self, core: &mut Core, thread: Tid) -> TargetResult<(), Self> {
        *core = self.ask_warp(thread, |stepper, id| Core::of(stepper.warp(id)))?;
        Ok(())
    }

    fn write_registers(&mut self, core: &Core, thread: Tid) -> TargetResult<(), Self> {
        let core = core.clone();
        self.ask_warp(thread, move |stepper, id| stepper.with_execution(|execution| core.write(execution.warp_mut(id))))
    }

    fn read_addrs(&mut self, address: u32, bytes: &mut [u8], _: Tid) -> TargetResult<usize, Self> {
        let count = bytes.len();
        let read = self.ask(move |stepper| {
            let group = stepper.group;
            stepper.with_execution(|execution| execution.read_bytes(group, address, count))
        });
        let read = read.filter(|read| !read.is_empty()).ok_or(TargetError::NonFatal)?;
        bytes[..read.len()].copy_from_slice(&read);
        Ok(read.len())
    }

    fn write_addrs(&mut self, address: u32, bytes: &[u8], _: Tid) -> TargetResult<(), Self> {
        let bytes = bytes.to_vec();
        self.ask(move |stepper| {
            let group = stepper.group;
            stepper.with_execution(|execution| execution.write_bytes(group, address, &bytes).ok())
        })
        .flatten()
        .ok_or(TargetError::NonFatal)
    }

    fn list_active_threads(&mut self, visit: &mut dyn FnMut(Tid)) -> Result<(), Infallible> {
        let threads = self.ask(|stepper| stepper.first_thread..stepper.first_thread + stepper.warps().len());
        for thread in threads.unwrap_or_default().filter_map(Tid::new) {
            visit(thread);
        }
        Ok(())
    }

    fn is_thread_alive(&mut self, thread: Tid) -> Result<bool, Infallible> {
        let is_alive = self.ask_warp(thread, |_, _| ()).is_ok();
        if is_alive {
            self.selected = thread;
        }
        Ok(is_alive)
    }

    supports!(
        support_single_register_access: SingleRegisterAccessOps<'_, Tid, Self>,
        support_resume: MultiThreadResumeOps<'_, Self>,
        support_thread_extra_info: ThreadExtraInfoOps<'_, Self>
    );
}

impl SingleRegisterAccess<Tid> for Session {
    fn read_register(&mut self, thread: Tid, register: Register, bytes: &mut [u8]) -> TargetResult<usize, Self> {
        let read = self.ask_warp(thread, move |stepper, id| register.read(stepper.warp(id)))?;
        bytes[..read.len()].copy_from_slice(&read);
        Ok(read.len())
    }

    fn write_register(&mut self, thread: Tid, register: Register, bytes: &[u8]) -> TargetResult<(), Self> {
        let bytes = bytes.to_vec();
        self.ask_warp(thread, move |stepper, id| {
            stepper.with_execution(|execution| register.write(execution.warp_mut(id), &bytes))
        })
    }
}

impl ThreadExtraInfo for Session {
    fn thread_extra_info(&self, thread: Tid, bytes: &mut [u8]) -> Result<usize, Infallible> {
        let text = self.ask_warp(thread, |stepper, id| monitor::describe(stepper.warp(id))).unwrap_or_default();
        let length = text.len().min(bytes.len());
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Ok(length)
    }
}

impl MultiThreadResume for Session {
    fn resume(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    fn clear_resume_actions(&mut self) -> Result<(), Infallible> {
        (self.requests.stepping, self.requests.continuing, self.requests.is_locked) = Default::default();
        Ok(())
    }

    fn set_resume_action_continue(&mut self, thread: Tid, _: Option<Signal>) -> Result<(), Infallible> {
        self.requests.continuing.push(thread.get());
        Ok(())
    }

    supports!(support_single_step: MultiThreadSingleStepOps<'_, Self>, support_scheduler_locking: MultiThreadSchedulerLockingOps<'_, Self>);
}

impl MultiThreadSingleStep for Session {
    fn set_resume_action_step(&mut self, thread: Tid, _: Option<Signal>) -> Result<(), Infallible> {
        self.requests.stepping.push(thread.get());
        Ok(())
    }
}

impl MultiThreadSchedulerLocking for Session {
    fn set_resume_action_scheduler_lock(&mut self) -> Result<(), Infallible> {
        self.requests.is_locked = true;
        Ok(())
    }
}

impl Breakpoints for Session {
    supports!(support_sw_breakpoint: SwBreakpointOps<'_, Self>, support_hw_watchpoint: HwWatchpointOps<'_, Self>);
}

impl SwBreakpoint for Session {
    fn add_sw_breakpoint(&mut self, pc: u32, _: usize) -> TargetResult<bool, Self> {
        self.requests.breakpoints.insert(pc);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, pc: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.requests.breakpoints.remove(&pc))
    }
}

fn watchpoint(address: u32, bytes: u32, kind: WatchKind) -> Watchpoint {
    let range = address.into()..u64::from(address) + u64::from(bytes);
    Watchpoint { range, on_load: kind != WatchKind::Write, on_store: kind != WatchKind::Read }
}

impl HwWatchpoint for Session {
    fn add_hw_watchpoint(&mut self, address: u32, bytes: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        self.requests.watchpoints.push(watchpoint(address, bytes, kind));
        Ok(true)
    }

    fn remove_hw_watchpoint(&mut self, address: u32, bytes: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        let position = self.requests.watchpoints.iter().position(|known| *known == watchpoint(address, bytes, kind));
        Ok(position.map(|position| self.requests.watchpoints.remove(position)).is_some())
    }
}

impl MonitorCmd for Session {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut console: ConsoleOutput<'_>) -> Result<(), Infallible> {
        let command = String::from_utf8_lossy(command).into_owned();
        let answer = self.ask_warp(self.selected, move |stepper, id| monitor::answer(stepper, id, &command));
        let answer = answer.unwrap_or_else(|_| "that warp's group has ended".to_owned());
        outputln!(console, "{}", answer.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}"));
        Ok(())
    }
}
