//! The state of a launch between its start and its conclusion.

use std::sync::Arc;
use std::time::Duration;

use ventus_check::Checker;
use ventus_exec::{ExecutionState, Functional, Launch, Stop, WarpId};
use ventus_program::Program;
use ventus_timing::Timed;

pub(crate) struct InProgress {
    pub launch: Launch,
    /// The program whose symbols apply. A dump may have none.
    pub program: Option<Arc<Program>>,
    /// Its `__local` arguments are at fixed addresses, which all groups share on the RTL.
    pub shares_local_buffers: bool,
    pub state: ExecutionState,
    pub engine: Engine,
    pub checker: Option<Checker>,
    /// The warps whose next instruction a debugger has already shown to the checker.
    pub inspected: Vec<WarpId>,
    /// Whether it has been run or stepped at all.
    pub has_begun: bool,
    /// It is present once nothing more can run.
    pub ending: Option<Result<(), Stop>>,
    pub host_time: Duration,
    pub span: tracing::Span,
}

pub(crate) enum Engine {
    Functional(Functional),
    Timed(Timed),
}
