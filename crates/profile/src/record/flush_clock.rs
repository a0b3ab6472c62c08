//! How long flushes have held up an SM. Two readings give the part of a wait that was a flush's doing.

use ventus_timing::Exposure;

/// The kinds of request that a flush can block. It may block one kind and let another pass.
#[derive(Clone, Copy)]
pub enum Blocked {
    CodeMiss,
    DataMiss,
    /// Everything that goes through the LSU is blocked, even hits and accesses to local memory.
    Lsu,
}

/// For each kind of request, the cycles in which it has been blocked so far.
pub type Reading = [u64; 3];

#[derive(Default)]
pub struct FlushClock {
    /// This has a bit for each kind of request that is blocked now.
    running: u8,
    since: u64,
    reading: Reading,
}

impl FlushClock {
    /// Sets what is blocked from cycle `now` on.
    #[inline]
    pub fn set(&mut self, now: u64, exposure: Exposure, l2_is_flushing: bool) {
        let data = exposure.flushes_own_cache | l2_is_flushing & exposure.data_awaits_l2;
        let running = u8::from(l2_is_flushing & exposure.code_awaits_l2) << Blocked::CodeMiss as u8
            | u8::from(data) << Blocked::DataMiss as u8
            | u8::from(data & exposure.lsu_is_stuck) << Blocked::Lsu as u8;
        if running != self.running {
            (self.reading, self.since, self.running) = (self.read(now), now, running);
        }
    }

    pub fn is_running(&self) -> bool {
        self.running != 0
    }

    /// Counts the cycles before `now`.
    #[inline]
    pub fn read(&self, now: u64) -> Reading {
        if self.running == 0 {
            return self.reading;
        }
        std::array::from_fn(|kind| self.reading[kind] + u64::from(self.running >> kind & 1) * (now - self.since))
    }
}
