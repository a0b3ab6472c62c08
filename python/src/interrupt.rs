//! Lets other Python threads run during long work, and lets Ctrl-C stop it.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Each look has to wait for the interpreter's lock, which a busy thread keeps for 5 ms.
pub const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Runs Python's signal handlers now and then, and keeps the exception that one raises.
pub struct Signals {
    last_look: Instant,
    raised: Option<PyErr>,
}

impl Signals {
    pub fn look(&mut self) -> ControlFlow<()> {
        if self.raised.is_none() && self.last_look.elapsed() >= TIME_BETWEEN_LOOKS {
            self.raised = Python::try_attach(|py| py.check_signals()).and_then(Result::err);
            self.last_look = Instant::now();
        }
        if self.raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Does `work` without the interpreter's lock. It should stop once [`Signals::look`] breaks.
pub fn interruptible<T: Send>(py: Python, work: impl FnOnce(&mut Signals) -> T + Send) -> PyResult<T> {
    let mut signals = Signals { last_look: Instant::now(), raised: None };
    let result = py.detach(|| work(&mut signals));
    // Ctrl-C also reaches the compiler, whose failure should not hide it.
    signals.raised.map_or_else(|| py.check_signals(), Err)?;
    Ok(result)
}
