//! The functional engine: groups in index order, and their warps in turns.

use super::execution::{Execution, WarpId};
use super::hang::Watchdog;
use super::stop::Stop;
use super::warp::Status;

/// Long enough to make a switch free, short enough for a warp that spins on another's store.
const TURN_INSTRUCTIONS: u64 = 4096;
const POLL_INSTRUCTIONS: u64 = 1 << 16;
const MOST_THREADS: usize = 256;

impl Execution<'_> {
    pub fn run_functional(&mut self) -> Result<(), Stop> {
        self.watchdog = Watchdog::FOR_FUNCTIONAL;
        match self.prepare_to_run().min(self.launch().group_count() as usize).min(MOST_THREADS) {
            0 | 1 => self.run_in_order(u64::MAX),
            threads => self.run_on_threads(threads),
        }
    }

    /// Runs the next groups, until they have taken this many instructions or there are no more.
    pub(super) fn run_in_order(&mut self, instructions: u64) -> Result<(), Stop> {
        let mut next_poll = self.counts().warp_instructions;
        let until = next_poll.saturating_add(instructions);
        while self.counts().groups_finished < self.launch().group_count() && self.counts().warp_instructions < until {
            if self.counts().warp_instructions >= next_poll {
                self.poll()?;
                next_poll = self.counts().warp_instructions + POLL_INSTRUCTIONS;
            }
            self.run_group(self.counts().groups_finished, &mut |_| Ok(()))?;
        }
        Ok(())
    }

    /// Polls, and calls `check`, at counts that depend on this group alone.
    pub(super) fn run_group(
        &mut self,
        group_index: u32,
        check: &mut dyn FnMut(&Execution) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let group = self.start_group(group_index, 0);
        let mut next_poll = self.counts().warp_instructions + POLL_INSTRUCTIONS;
        let warps = (0..self.launch().warps_per_group).map(|index| WarpId { group, index });
        while warps.clone().any(|warp| self.warp(warp).status != Status::Ended) {
            for warp in warps.clone() {
                let shuffled = self.shuffle.as_mut().map(|shuffle| shuffle.turn(warps.len() as u32));
                let warp = shuffled.map_or(warp, |(index, _)| WarpId { group, index });
                match shuffled {
                    _ if self.warp(warp).status != Status::Running => {}
                    Some((_, budget)) => self.run_short_turn(warp, budget)?,
                    None => self.run_turn(warp, TURN_INSTRUCTIONS)?,
                }
            }
            if self.counts().warp_instructions >= next_poll {
                self.poll()?;
                check(self)?;
                next_poll = self.counts().warp_instructions + POLL_INSTRUCTIONS;
            }
        }
        self.end_group(group);
        Ok(())
    }
}
