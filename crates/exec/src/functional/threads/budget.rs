//! Decides by the clock whether waves pay. That is safe, because no result depends on which groups run in one.

use std::time::Duration;

/// In seconds: what waves may lose before they are given a rest, and the most that their gains can excuse.
const GRACE: f64 = 0.004;
const MOST_CREDIT: f64 = 0.05;
/// The first rest, over the time that was lost.
const FIRST_REST: f64 = 8.0;

pub(super) struct Budget {
    /// What groups have taken on real memory, the latest weighing most.
    seconds: f64,
    instructions: f64,
    credit: f64,
    rest: f64,
}

impl Budget {
    pub fn new() -> Self {
        Self { seconds: 0.0, instructions: 0.0, credit: GRACE, rest: FIRST_REST }
    }

    pub fn note_alone(&mut self, instructions: u64, time: Duration) {
        self.seconds = self.seconds / 2.0 + time.as_secs_f64();
        self.instructions = self.instructions / 2.0 + instructions as f64;
    }

    /// Returns for how many instructions to do without waves, if they have lost too much.
    pub fn note_wave(&mut self, accepted_instructions: u64, time: Duration) -> Option<u64> {
        let pace = Some(self.seconds / self.instructions).filter(|pace| pace.is_normal())?;
        self.credit = MOST_CREDIT.min(self.credit + accepted_instructions as f64 * pace - time.as_secs_f64());
        if self.credit == MOST_CREDIT {
            self.rest = FIRST_REST;
        }
        (self.credit < 0.0).then(|| {
            let seconds = self.rest * (GRACE - self.credit);
            (self.credit, self.rest) = (GRACE, 2.0 * self.rest);
            (seconds / pace) as u64
        })
    }
}
