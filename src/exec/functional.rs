//! The functional engine: groups in index order, and their warps in turns.

use super::execution::{Execution, WarpId};
use super::hang::Watchdog;
use super::stop::Stop;
use super::warp::Status;

/// Long enough to make a switch free, short enough for a warp that spins on another's store.
const TURN_INSTRUCTIONS: u64 = 4096;
const POLL_INSTRUCTIONS: u64 = 1 << 16;

impl Execution<'_> {
    pub fn run_functional(&mut self) -> Result<(), Stop> {
        self.watchdog = Watchdog::FOR_FUNCTIONAL;
        let mut next_poll = 0;
        for group_index in 0..self.launch().group_count() {
            let group = self.start_group(group_index, 0);
            let warps = (0..self.launch().warps_per_group).map(|index| WarpId { group, index });
            while warps.clone().any(|warp| self.warp(warp).status != Status::Ended) {
                for warp in warps.clone() {
                    let count = warps.len() as u32;
                    let (index, budget) =
                        self.shuffle.as_mut().map_or((warp.index, TURN_INSTRUCTIONS), |it| it.turn(count));
                    let warp = WarpId { group, index };
                    if self.warp(warp).status == Status::Running {
                        self.run_warp(warp, budget)?;
                    }
                }
                if self.counts().warp_instructions >= next_poll {
                    self.poll()?;
                    next_poll = self.counts().warp_instructions + POLL_INSTRUCTIONS;
                }
            }
            self.end_group(group);
        }
        Ok(())
    }
}
