//! Runs the program as if nothing stood between it and its caller: signals go down to it, and its status comes up.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use signal_hook::consts::{SIGCHLD, SIGINT, SIGQUIT};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::low_level;
use ventus_base::Error;

use crate::cli::signals::{ENDING_SIGNALS, is_ignored};

/// While one exists, the signals that would end this process are kept for the program.
pub struct Supervisor {
    signals: SignalsInfo<WithRawSiginfo>,
    was_signalled: bool,
}

impl Supervisor {
    pub fn new() -> Result<Self, Error> {
        // A signal that is ignored now stays so for the program, which inherits that.
        let passed_on = ENDING_SIGNALS.into_iter().chain([SIGINT]).filter(|&signal| !is_ignored(signal));
        let signals = SignalsInfo::new(passed_on.chain([SIGCHLD]));
        let signals = signals.map_err(|cause| Error::new(format!("cannot watch for signals: {cause}")))?;
        Ok(Self { signals, was_signalled: false })
    }

    /// Whether any signal has asked this process to end.
    pub fn was_signalled(&mut self) -> bool {
        self.was_signalled |= self.signals.pending().any(|received| received.si_signo != SIGCHLD);
        self.was_signalled
    }

    pub fn run(&mut self, program: &mut Command) -> Result<ExitStatus, Error> {
        #[cfg(target_os = "linux")]
        end_with_this_process(program);
        let name = Path::new(program.get_program()).to_owned();
        let failed = |cause: io::Error| Error::in_file(&name, format!("cannot be run: {cause}"));
        let mut child = program.spawn().map_err(failed)?;
        loop {
            if let Some(status) = child.try_wait().map_err(failed)? {
                return Ok(status);
            }
            for received in self.signals.wait().filter(|received| received.si_signo != SIGCHLD) {
                self.was_signalled = true;
                // The terminal sends these to the program too. A code above 0 shows that no process sent it.
                let is_from_terminal = matches!(received.si_signo, SIGINT | SIGQUIT) && received.si_code > 0;
                if !is_from_terminal {
                    // SAFETY: no memory is involved, and the id is the program's until it has been waited for.
                    unsafe { libc::kill(child.id() as libc::pid_t, received.si_signo) };
                }
            }
        }
    }
}

/// SIGKILL cannot be caught and passed on, so the system is asked to do that.
#[cfg(target_os = "linux")]
fn end_with_this_process(program: &mut Command) {
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe {
        program.pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        });
    }
}

/// Ends this process by the signal that ended the program, if one did. Otherwise it returns the program's status.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    const SIGNALLED: c_int = 128;
    if let Some(signal) = status.signal() {
        // A core of this process would replace the program's.
        // SAFETY: the call only reads the limit that it is given.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        let _ = low_level::emulate_default_handler(signal);
    }
    ExitCode::from(status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or(0)) as u8)
}
