//! Which of a job's launches go through the timing model. The rest run functionally, on the same memory.

use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_report::Mode;

use crate::job::Job;

impl Job {
    /// For each step, whether each of its repeats is timed. A list in the options overrides the job's own marks.
    pub fn timed_launches(&self, options: &Options) -> Result<Vec<Vec<bool>>, Error> {
        let config = Config::of(options);
        if let Some(choice) = &config.timed {
            let launches = self.steps.iter().map(|(_, repeats)| *repeats as usize).sum();
            let kernels = self.steps.iter().map(|(step, _)| self.kernel_of(step)).collect();
            choice.check(launches, &kernels).map_err(|error| error.within("--timed"))?;
        }
        let times_unmarked = !self.marked_timed.values().any(|&is_timed| is_timed);
        let mut numbers = 1..;
        let steps = self.steps.iter().enumerate().map(|(index, (step, repeats))| {
            let is_marked = config.timed.is_some() || self.marked_timed.get(&index).copied().unwrap_or(times_unmarked);
            let kernel = self.kernel_of(step);
            let is_timed = |number| is_marked && config.mode_of(number, kernel) == Mode::Timed;
            numbers.by_ref().take(*repeats as usize).map(is_timed).collect()
        });
        Ok(steps.collect())
    }
}
