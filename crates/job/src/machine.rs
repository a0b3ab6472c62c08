//! The machine that a job runs on: the one that the options choose, else the job's own, else one that runs its code.

use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;

use crate::job::Job;
use crate::job_machine::JobMachine;

impl Job {
    /// The options with the job's own machine, unless they have chosen one. The keys that they set still apply.
    pub fn on_own_machine(&self, options: &Options) -> Result<Options, Error> {
        let config = Config::of(options);
        let Some(JobMachine { spec, settings }) = self.machine.clone().filter(|_| !config.is_machine_chosen) else {
            return Ok(options.clone());
        };
        let own = Options::from(Config { machine: spec, settings, is_machine_chosen: true, ..config.clone() });
        config.settings.iter().try_fold(own, |options, (key, value)| options.set(key, value))
    }

    /// As [`Self::on_own_machine`], for jobs that must all start from one machine.
    pub fn on_shared_machine<'a>(jobs: impl IntoIterator<Item = &'a Job>, options: &Options) -> Result<Options, Error> {
        let mut all = jobs.into_iter().map(|job| job.on_own_machine(options)).collect::<Result<Vec<_>, _>>()?;
        if all.windows(2).any(|pair| Config::of(&pair[0]).machine.base() != Config::of(&pair[1]).machine.base()) {
            return Err(Error::new("the inputs name different machines; choose one for all with --machine"));
        }
        Ok(all.pop().unwrap_or_else(|| options.clone()))
    }

    /// What the job runs with, before the machine adapts to its launches. If its code has changed the machine, a
    /// sentence says why.
    pub fn configure(&self, options: &Options) -> Result<(Config, Option<String>), Error> {
        Config::of(&self.on_own_machine(options)?).suited_to(self.use_of_2026().as_deref())
    }
}
