//! Runs groups on one thread. The warps of a group take turns, in native code, on the fast path or by single steps.

use crate::execution::Execution;
use crate::native::Native;
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::{GroupId, Status, WarpId};

/// A turn is long enough to make a switch cheap, and short enough for a warp that spins on another's store.
const TURN_INSTRUCTIONS: u64 = 4096;
pub(super) const POLL_INSTRUCTIONS: u64 = 1 << 16;

/// How far a resident group has come. It goes on from here exactly as if it had never paused.
#[derive(Clone, Copy)]
pub(super) struct Turns {
    pub group: GroupId,
    next_warp: u32,
    next_poll: u64,
}

impl Turns {
    pub fn start(execution: &mut Execution, position: u32) -> Self {
        let group = execution.start_group(position, 0);
        Self { group, next_warp: 0, next_poll: execution.counts().warp_instructions + POLL_INSTRUCTIONS }
    }

    /// Runs the group to its end and returns true, or to the end of the turn in which the count reaches `pause_at`. It
    /// polls, and calls `check`, at counts that depend on this group alone.
    pub fn run(
        &mut self,
        execution: &mut Execution,
        mut native: Option<&mut Native>,
        pause_at: u64,
        check: &mut dyn FnMut(&Execution) -> Result<(), Stop>,
    ) -> Result<bool, Stop> {
        let (group, warps) = (self.group, execution.launch().warps_per_group);
        while self.next_warp > 0 || !execution.has_ended(group) {
            while self.next_warp < warps {
                if execution.counts().warp_instructions >= pause_at {
                    return Ok(false);
                }
                let shuffled = execution.shuffled_turn();
                let id = WarpId { group, index: shuffled.map_or(self.next_warp, |(index, _)| index) };
                self.next_warp += 1;
                match shuffled {
                    _ if execution.warp(id).status != Status::Running => {}
                    Some((_, budget)) => run_short_turn(execution, id, budget)?,
                    None => run_turn(execution, native.as_deref_mut(), id)?,
                }
            }
            self.next_warp = 0;
            if execution.counts().warp_instructions >= self.next_poll {
                execution.poll()?;
                check(execution)?;
                self.next_poll = execution.counts().warp_instructions + POLL_INSTRUCTIONS;
            }
        }
        execution.end_group(group);
        Ok(true)
    }
}

/// Runs a warp to its end, a barrier, or the first jump after a turn's instructions. That place is the same however the
/// instructions are run, so warps that race always race alike.
#[inline]
fn run_turn(execution: &mut Execution, native: Option<&mut Native>, id: WarpId) -> Result<(), Stop> {
    let (until, limit) = (execution.counts().warp_instructions + TURN_INSTRUCTIONS, execution.unchecked_instructions());
    let mut native = if until + Native::MAX_OVERSHOOT < limit { native } else { None };
    loop {
        let flow = match &mut native {
            Some(native) => native.run(execution, id, until)?,
            None if execution.counts().warp_instructions >= limit => execution.step(id)?,
            None => execution.interpret(id, until.min(limit), limit)?,
        };
        match flow {
            Flow::Barrier | Flow::End => return Ok(()),
            Flow::Jump if execution.counts().warp_instructions >= until => return Ok(()),
            Flow::Jump | Flow::Next => {}
        }
    }
}

/// Runs about `budget` instructions and then a single one, so that the turn can end anywhere.
fn run_short_turn(execution: &mut Execution, id: WarpId, budget: u64) -> Result<(), Stop> {
    let until = execution.unchecked_instructions().min(execution.counts().warp_instructions + budget);
    while execution.counts().warp_instructions < until {
        if let Flow::Barrier | Flow::End = execution.interpret(id, until, until)? {
            return Ok(());
        }
    }
    execution.step(id).map(drop)
}

/// Starts the next groups and runs each to its end, until they have taken this many instructions or there are no more.
/// Every earlier group must have ended.
pub(super) fn run_in_order(
    execution: &mut Execution,
    mut native: Option<&mut Native>,
    instructions: u64,
) -> Result<(), Stop> {
    let mut next_poll = execution.counts().warp_instructions;
    let until = next_poll.saturating_add(instructions);
    loop {
        let counts = execution.counts();
        if counts.groups_finished == execution.launch().group_count() || counts.warp_instructions >= until {
            return Ok(());
        }
        if counts.warp_instructions >= next_poll {
            execution.poll()?;
            next_poll = counts.warp_instructions + POLL_INSTRUCTIONS;
        }
        let mut turns = Turns::start(execution, counts.groups_finished);
        turns.run(execution, native.as_deref_mut(), u64::MAX, &mut |_| Ok(()))?;
    }
}
