//! Fits the machine to each launch, as far as the user has left its keys free.

use ventus_base::Error;
use ventus_machine::{Machine, MachineSpec, Needs};
use ventus_timing::Gpu;

use crate::options::Config;

pub(crate) struct Hardware {
    pub machine: Machine,
    /// The timing model's state carries over from one launch to the next. It starts from reset with the first timed
    /// launch, after a change of machine, and after a timed launch that stopped half-way.
    pub gpu: Option<Gpu>,
    /// What the user's settings give on `ventus-2026`, once some code has needed that.
    spec_for_2026: Option<MachineSpec>,
}

impl Hardware {
    pub fn new(config: &Config) -> Self {
        Self { machine: config.machine.base().clone(), gpu: None, spec_for_2026: None }
    }

    /// The machine before it adapts to a launch. `use_of_2026` says what the code has that only that machine runs.
    pub fn spec<'a>(&'a mut self, config: &'a Config, use_of_2026: Option<&str>) -> Result<&'a MachineSpec, Error> {
        if use_of_2026.is_none() || !config.may_switch_to_2026() {
            return Ok(&config.machine);
        }
        let spec = self.spec_for_2026.take().map_or_else(|| config.spec_for_2026(), Ok)?;
        Ok(self.spec_for_2026.insert(spec))
    }

    /// Becomes the machine for a launch. Returns whether that is another than before, and a sentence for each way in
    /// which it is not what the options say.
    pub fn fit(
        &mut self,
        config: &Config,
        needs: &Needs,
        use_of_2026: Option<&str>,
    ) -> Result<(bool, Vec<String>), Error> {
        let (machine, mut adaptations) = self.spec(config, use_of_2026)?.resolve(needs)?;
        adaptations.extend(use_of_2026.filter(|_| config.may_switch_to_2026()).map(Config::reason_for_2026));
        let has_changed = machine != self.machine;
        if has_changed {
            (self.machine, self.gpu) = (machine, None);
        }
        Ok((has_changed, adaptations))
    }
}
