//! The signals that end the process. None leaves a temporary file, and Ctrl-C first lets a run stop and report.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};
use ventus_base::temporary;
use ventus_report::Verdict;

/// Those that users and batch systems send to end a process, other than Ctrl-C.
pub const ENDING_SIGNALS: [c_int; 7] = [SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2];
/// How long a run may take to stop and report after Ctrl-C. One that waits for a pipe might never do so.
const TIME_TO_STOP: Duration = Duration::from_secs(5);
/// A Ctrl-C that follows the first so soon is the same one, as `timeout` sends it to a process and to its group.
const ECHO: Duration = Duration::from_millis(500);

/// The last signal, or 0. The handler itself sets it, so it is there before any effect of that signal on a child.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static STOPPABLE_RUNS: AtomicUsize = AtomicUsize::new(0);
/// A run has stopped for Ctrl-C, and its command is writing the report.
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

/// While one exists, the first Ctrl-C does not end the process, and its holder must look for it often.
pub struct StoppableRun(());

impl StoppableRun {
    pub fn begin() -> Self {
        STOPPABLE_RUNS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        match RECEIVED.load(Ordering::SeqCst) as c_int {
            0 => false,
            SIGINT => true,
            signal => {
                end_by(signal);
                true
            }
        }
    }
}

impl Drop for StoppableRun {
    fn drop(&mut self) {
        HAS_STOPPED.store(self.is_interrupted(), Ordering::SeqCst);
        STOPPABLE_RUNS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Takes the signals over for the rest of the process.
pub fn watch() -> io::Result<()> {
    // `nohup` works by leaving SIGHUP ignored.
    let mut endings = vec![SIGINT];
    endings.extend(ENDING_SIGNALS.into_iter().filter(|&signal| !is_ignored(signal)));
    let signals = Signals::new(&endings)?;
    for signal in endings {
        flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
    }
    // With a handler, a write past `ulimit -f` fails as on a full disk, and does not kill the process.
    flag::register(SIGXFSZ, Arc::default())?;
    thread::Builder::new().name("signals".to_owned()).spawn(|| respond_to(signals)).map(drop)
}

/// Ends the process if a signal has come, so that its status never depends on how far the command had got.
pub fn end_if_signalled() {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => {}
        signal => end_by(signal as c_int),
    }
}

fn respond_to(mut signals: Signals) {
    let is_stoppable = || STOPPABLE_RUNS.load(Ordering::SeqCst) > 0 || HAS_STOPPED.load(Ordering::SeqCst);
    let mut first_interrupt: Option<Instant> = None;
    for signal in signals.forever() {
        match first_interrupt {
            None if signal == SIGINT && is_stoppable() => {
                first_interrupt = Some(Instant::now());
                thread::spawn(|| {
                    thread::sleep(TIME_TO_STOP);
                    end_by(SIGINT);
                });
            }
            Some(first) if signal == SIGINT && first.elapsed() < ECHO => {}
            _ => end_by(signal),
        }
    }
}

fn end_by(signal: c_int) {
    temporary::remove_all_and(|| {
        if signal != SIGINT {
            let _ = low_level::emulate_default_handler(signal);
        }
        low_level::exit(Verdict::Interrupted.exit_status().into());
    });
}

#[allow(unsafe_code)]
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills in the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
