//! When an SM can sleep through cycles, and how it catches up when it wakes.

use super::fetch::{FUTILE_RETRIES, RETRY_CYCLES};
use super::{Context, Sm};
use crate::detail::Detail;
use crate::observer::Observer;
use crate::parts::SETTLING_CYCLES;

impl Sm {
    /// Switches off the short cuts of the SM's parts, so that tests can compare the two ways.
    pub fn keep_awake(&mut self) {
        self.collectors.banks.go_one_by_one();
        self.lsu.keep_awake();
    }

    /// Whether it can sleep until a warp or a response comes, L2 has room for a request, or its alarm rings.
    #[inline(always)]
    pub fn may_sleep(&self, now: u64, observer: &impl Observer) -> bool {
        let still_cycles = now - self.last_move;
        still_cycles >= SETTLING_CYCLES.into()
            && (self.has_nothing_to_fetch()
                || still_cycles >= u64::from(FUTILE_RETRIES) * RETRY_CYCLES
                    && self.fetcher.serves_only_the_lowest()
                    && !observer.wants_every_stage())
    }

    /// The cycle in which a sleeping SM must wake by itself, because its SFU is done.
    pub fn alarm(&self) -> u64 {
        self.units.divided_at()
    }

    pub fn fall_asleep<O: Observer>(&mut self, context: &mut Context<O>) {
        (self.slept_after, self.met_flush) = (context.now, true);
        self.detail(context, Detail::Exposure(self.exposure()));
    }

    /// Brings a fetch that kept missing to where it would be before cycle `now`.
    #[inline(never)]
    pub fn wake(&mut self, now: u64) {
        if self.wanting_fetch() == 0 {
            return;
        }
        for _ in 0..(now - self.slept_after - 1) % RETRY_CYCLES {
            self.fetcher.advance(self.wanting_fetch(), &self.instruction_cache);
            let missed = self.fetcher.answer();
            self.fetcher.redirect(missed.warp(), missed.pc());
        }
    }

    pub fn needs_l2(&self) -> bool {
        self.instruction_cache.has_request() || self.lsu.cache.needs_l2()
    }
}
