//! The progress bar of a long run, and Ctrl-C.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use ventus_exec::Progress;

use super::signals::StoppableRun;

const FIRST_DRAW: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

pub struct Terminal {
    run: StoppableRun,
    next_draw: Instant,
    /// It draws on standard error, and only if that is a terminal.
    bar: Option<ProgressBar>,
}

impl Terminal {
    pub fn new() -> Self {
        Self { run: StoppableRun::begin(), next_draw: Instant::now() + FIRST_DRAW, bar: None }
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
        if self.run.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
