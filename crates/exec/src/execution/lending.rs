//! What an execution lends to the threads that run its groups, and takes back from them.

use std::mem::swap;
use std::ops::ControlFlow;

use super::core::Execution;
use super::state::Decoded;
use crate::bus::Global;
use crate::counts::Counts;
use crate::memory::{Draft, Memory};
use crate::rtl_faults::Noted;

impl Execution<'_> {
    /// Returns an empty store of decoded code for this launch.
    pub(crate) fn blank_decoded(&self) -> Decoded {
        Decoded { code: self.code.blank(), groups: Vec::new() }
    }

    /// Lends a worker the decoded code and the warps, or takes them back.
    pub(crate) fn swap_decoded(&mut self, other: &mut Decoded) {
        other.code.set_keeps_flags(self.code.keeps_flags());
        swap(self.code, &mut other.code);
        swap(self.groups, &mut other.groups);
    }

    /// Gives `act` the memory and, beside it, a way to report progress.
    pub(crate) fn with_reporter<T>(
        &mut self,
        act: impl FnOnce(&Memory, &mut dyn FnMut(Counts) -> ControlFlow<()>) -> T,
    ) -> T {
        act(&self.memory, &mut |counts| match &mut self.monitor {
            Some(monitor) => monitor(counts.progress_of(self.launch)),
            None => ControlFlow::Continue(()),
        })
    }

    pub(crate) fn noted_caveats(&self) -> &Noted {
        &self.caveats.noted
    }

    /// Takes the results of a wave. `counts` are the totals since the launch began. A pc that already has a caveat
    /// keeps it.
    pub(crate) fn record_wave(&mut self, counts: Counts, mut caveats: Noted) {
        caveats.append(&mut self.caveats.noted);
        (*self.counts, self.caveats.noted) = (counts, caveats);
    }

    pub(crate) fn real_memory(&mut self) -> Option<&mut Memory> {
        match &mut self.memory {
            Global::Real(memory) => Some(memory),
            Global::Draft(..) => None,
        }
    }

    pub(crate) fn draft(&self) -> Option<&Draft> {
        self.memory.draft()
    }
}
