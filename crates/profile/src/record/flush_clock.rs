//! How long flushes have held up an SM. Two readings give the part of a wait that was a flush's doing.

use ventus_timing::Exposure;

/// A flush stops some waits without touching others.
#[derive(Clone, Copy)]
pub enum Held {
    CodeMiss,
    DataMiss,
    /// All that goes through the LSU, hits and local memory too.
    Lsu,
}

/// Cycles so far, by [`Held`].
pub type Reading = [u64; 3];

#[derive(Default)]
pub struct FlushClock {
    /// A bit for each [`Held`].
    running: u8,
    since: u64,
    reading: Reading,
}

impl FlushClock {
    /// It holds from cycle `now` on.
    #[inline]
    pub fn set(&mut self, now: u64, exposure: Exposure, l2_is_flushing: bool) {
        let data = exposure.flushes_own_cache | l2_is_flushing & exposure.data_awaits_l2;
        let running = u8::from(l2_is_flushing & exposure.code_awaits_l2) << Held::CodeMiss as u8
            | u8::from(data) << Held::DataMiss as u8
            | u8::from(data & exposure.lsu_is_stuck) << Held::Lsu as u8;
        if running != self.running {
            (self.reading, self.since, self.running) = (self.read(now), now, running);
        }
    }

    pub fn is_running(&self) -> bool {
        self.running != 0
    }

    /// Before cycle `now`.
    #[inline]
    pub fn read(&self, now: u64) -> Reading {
        if self.running == 0 {
            return self.reading;
        }
        std::array::from_fn(|held| self.reading[held] + u64::from(self.running >> held & 1) * (now - self.since))
    }
}
