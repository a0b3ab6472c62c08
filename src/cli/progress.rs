//! The progress bar of a long run, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use signal_hook::consts::SIGINT;
use ventus_emu::{Error, Progress};

const FIRST_DRAW: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

pub struct Terminal {
    interrupted: Arc<AtomicBool>,
    next_draw: Instant,
    /// It draws on standard error, and only if that is a terminal.
    bar: Option<ProgressBar>,
}

/// A flag that Ctrl-C sets, in place of ending the process.
pub fn interruption() -> Result<Arc<AtomicBool>, Error> {
    let interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, interrupted.clone()).map_err(Error::new)?;
    Ok(interrupted)
}

impl Terminal {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { interrupted: interruption()?, next_draw: Instant::now() + FIRST_DRAW, bar: None })
    }

    pub fn update(&mut self, progress: Progress) -> ControlFlow<()> {
        if Instant::now() >= self.next_draw {
            self.next_draw = Instant::now() + REDRAW;
            let bar = self.bar.get_or_insert_with(|| {
                let style =
                    ProgressStyle::with_template("{prefix} [{bar:24}] {human_pos}/{human_len} groups, {wide_msg}");
                ProgressBar::new(0).with_style(style.expect("the template is valid").progress_chars("=> "))
            });
            bar.set_prefix(super::printable(progress.kernel));
            bar.set_length(progress.groups.into());
            bar.set_position(progress.groups_finished.into());
            bar.set_message(format!("{} warp instructions", HumanCount(progress.warp_instructions)));
        }
        if self.interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
