//! Decides by the clock whether waves pay. That is safe, because no result depends on which groups run in one.

use std::time::Duration;

/// Waves may lose this many seconds before they are suspended.
const ALLOWED_LOSS: f64 = 0.004;
/// Earlier gains can make up for at most this many seconds of loss.
const MAX_CREDIT: f64 = 0.05;
/// The first suspension lasts this many times as long as the time that was lost.
const FIRST_BACKOFF: f64 = 8.0;

pub(super) struct Budget {
    /// The time and the instructions that groups have taken on real memory. The latest groups weigh most.
    seconds: f64,
    instructions: f64,
    credit: f64,
    backoff: f64,
}

impl Budget {
    pub fn new() -> Self {
        Self { seconds: 0.0, instructions: 0.0, credit: ALLOWED_LOSS, backoff: FIRST_BACKOFF }
    }

    pub fn note_alone(&mut self, instructions: u64, time: Duration) {
        self.seconds = self.seconds / 2.0 + time.as_secs_f64();
        self.instructions = self.instructions / 2.0 + instructions as f64;
    }

    /// Returns for how many instructions to do without waves, if they have lost too much.
    pub fn note_wave(&mut self, accepted_instructions: u64, time: Duration) -> Option<u64> {
        let pace = Some(self.seconds / self.instructions).filter(|pace| pace.is_normal())?;
        self.credit = MAX_CREDIT.min(self.credit + accepted_instructions as f64 * pace - time.as_secs_f64());
        if self.credit == MAX_CREDIT {
            self.backoff = FIRST_BACKOFF;
        }
        if self.credit >= 0.0 {
            return None;
        }
        let seconds = self.backoff * (ALLOWED_LOSS - self.credit);
        self.credit = ALLOWED_LOSS;
        self.backoff *= 2.0;
        Some((seconds / pace) as u64)
    }
}
