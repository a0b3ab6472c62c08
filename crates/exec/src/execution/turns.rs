//! A warp's turn in functional mode, shared between native code, the fast path and single steps.

use super::super::code::MAX_RUN_OPS;
use super::super::native::Native;
use super::{Execution, Flow, Stop, WarpId};

impl Execution<'_> {
    /// Starts the compiler of native code if it can be of use, and returns how many threads there may be.
    pub(crate) fn prepare_to_run(&mut self) -> usize {
        if !self.observers.is_empty() || self.shuffle.is_some() {
            return 1;
        }
        self.native = Native::new(self.code.simd());
        if self.inspector.is_some() { 1 } else { self.threads }
    }

    /// Up to this count, a whole run of ops cannot pass the limit.
    pub(crate) fn unchecked_instructions(&self) -> u64 {
        self.max_instructions.saturating_sub(2 * MAX_RUN_OPS as u64)
    }

    /// Runs a warp to its end, a barrier, or the first jump after `budget` instructions. That place is the same however
    /// the instructions are run, so warps that race always race alike.
    pub(crate) fn run_turn(&mut self, id: WarpId, budget: u64) -> Result<(), Stop> {
        let (until, limit) = (self.counts.warp_instructions + budget, self.unchecked_instructions());
        loop {
            let flow = match self.native.take() {
                Some(mut native) if until + Native::MOST_OVERSHOOT < limit => {
                    let flow = native.run(self, id, until);
                    self.native = Some(native);
                    flow?
                }
                _ if self.counts.warp_instructions >= limit => self.step(id)?,
                _ => self.interpret(id, until.min(limit), limit)?,
            };
            match flow {
                Flow::Barrier | Flow::End => return Ok(()),
                Flow::Jump if self.counts.warp_instructions >= until => return Ok(()),
                Flow::Jump | Flow::Next => {}
            }
        }
    }

    /// Runs about `budget` instructions and then a single one, so that the turn can end anywhere.
    pub(crate) fn run_short_turn(&mut self, id: WarpId, budget: u64) -> Result<(), Stop> {
        let until = self.unchecked_instructions().min(self.counts.warp_instructions + budget);
        while self.counts.warp_instructions < until {
            if let Flow::Barrier | Flow::End = self.interpret(id, until, until)? {
                return Ok(());
            }
        }
        self.step(id).map(drop)
    }

    /// Runs at least one op, and goes on as `advance` does.
    pub(super) fn interpret(&mut self, id: WarpId, until: u64, limit: u64) -> Result<Flow, Stop> {
        match (&self.observers[..], &self.inspector) {
            ([], None) => self.advance::<false, false>(id, until, limit),
            ([], Some(_)) => self.advance::<false, true>(id, until, limit),
            _ => self.step(id),
        }
    }
}
