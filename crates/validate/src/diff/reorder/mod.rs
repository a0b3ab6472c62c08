//! Follows a log of the RTL's. Each slot's lines are put back into program order, and memory is accessed in the order
//! of the LSUs' lines.

mod slot;

use std::collections::{BTreeMap, VecDeque};

use ventus_exec::Seat;
use ventus_log::{Body, Fact, Line};

use super::completion::Event;
use super::divergence::{Difference, Divergence, Stuck};
use super::identity::Identity;
use super::stage::Stage;
use slot::Slot;

/// The lines that may wait for an earlier instruction's. Beyond it, that line is taken to be missing.
const MAX_PENDING: usize = 1 << 17;
/// How far to read on after a divergence, for an earlier one in another warp and for the name of its own.
const LINES_AFTER_DIVERGENCE: u64 = 1 << 15;
const MAX_SLOTS: usize = 1 << 12;

#[derive(Default)]
pub struct Reorder {
    slots: BTreeMap<Seat, Slot>,
    /// The accesses that have yet to be made, in the order of their lines.
    accesses: VecDeque<(u64, Seat)>,
    /// The earliest so far.
    found: Option<Divergence>,
    /// Whether the warp of `found` has ended, after which its slot says no more about it.
    found_has_ended: bool,
    /// No more lines will come, so instructions go ahead without theirs.
    is_draining: bool,
}

impl Reorder {
    pub fn take(&mut self, line: Line, stage: &mut Stage) -> Result<(), Divergence> {
        let Line { number, pc, word, body: Body::Rtl { seat, fact }, repeats } = line else { return Ok(()) };
        if self.slots.len() > MAX_SLOTS {
            let difference = Difference::new(number, format!("the log has more than {MAX_SLOTS} warp slots"));
            return Err(Divergence::new(
                difference,
                pc,
                Identity::unknown(stage.launch, 0, Some(seat)),
                Vec::new(),
                None,
            ));
        }
        let event = Event { line: number, pc, word, instruction: stage.decode(pc, Some(word)), fact, repeats };
        let slot = self.slots.entry(seat).or_insert_with(|| Slot::new(seat));
        if slot.has_failed {
            self.name_culprit(seat, &event, stage);
        } else {
            self.accesses.extend(matches!(event.fact, Fact::Request { .. }).then_some((number, seat)));
            match slot.push(event, stage) {
                Ok(()) => self.advance(seat, stage),
                Err(divergence) => self.fail(seat, divergence, stage),
            }
        }
        if number.is_multiple_of(1024)
            && self.slots.values().map(|slot| slot.pending.len()).sum::<usize>() > MAX_PENDING
        {
            // Waiting for memory is not a slot's own fault.
            let waiting = self.slots.iter().filter_map(|(&seat, slot)| Some((slot.overdue(stage)?, seat)));
            if let Some((divergence, seat)) = waiting.min_by_key(|(divergence, _)| divergence.line()) {
                self.fail(seat, divergence, stage);
            }
        }
        self.found.take_if(|found| number > found.line() + LINES_AFTER_DIVERGENCE).map_or(Ok(()), Err)
    }

    /// Compares what is left at the end of the log. Returns the warps that are unfinished.
    pub fn finish(&mut self, stage: &mut Stage) -> Result<Vec<Stuck>, Divergence> {
        self.is_draining = true;
        self.advance_all(stage);
        match self.found.take() {
            Some(found) => Err(found),
            None => Ok(self.slots.values_mut().flat_map(|slot| slot.unfinished(stage)).collect()),
        }
    }

    /// Whether any line is still waiting for its instruction.
    pub fn has_lines_left(&self) -> bool {
        self.slots.values().any(|slot| !slot.pending.is_empty())
    }

    fn advance_all(&mut self, stage: &mut Stage) {
        self.slots.keys().copied().collect::<Vec<_>>().into_iter().for_each(|seat| self.advance(seat, stage));
    }

    /// Retires what it can of one slot, and then of those whose turn at memory has come.
    fn advance(&mut self, mut seat: Seat, stage: &mut Stage) {
        let (launch, was_over) = (stage.launch_index, stage.is_over);
        while let Some(slot) = self.slots.get_mut(&seat) {
            let first = self.accesses.front().copied();
            if let Err(divergence) = slot.advance(&mut self.accesses, self.is_draining, self.found.is_none(), stage) {
                self.fail(seat, divergence, stage);
            }
            match self.accesses.front() {
                Some(&next) if Some(next) != first => seat = next.1,
                _ => break,
            }
        }
        if (launch, was_over) != (stage.launch_index, stage.is_over) {
            self.advance_all(stage);
        }
    }

    fn fail(&mut self, seat: Seat, divergence: Divergence, stage: &mut Stage) {
        let Some(slot) = self.slots.get_mut(&seat) else { return };
        let (divergence, later_events) = slot.fail(divergence);
        self.accesses.retain(|access| access.1 != seat);
        stage.memory_is_doubtful = true;
        if self.found.as_ref().is_none_or(|found| divergence.line() < found.line()) {
            (self.found, self.found_has_ended) = (Some(divergence), false);
            later_events.iter().for_each(|event| self.name_culprit(seat, event, stage));
        }
    }

    /// A warp may diverge before it has read the CSRs that tell who it is.
    fn name_culprit(&mut self, seat: Seat, event: &Event, stage: &Stage) {
        let identity = self.found.as_mut().map(|found| &mut found.0.identity);
        if let Some(identity) = identity.filter(|identity| identity.seat == Some(seat) && !self.found_has_ended) {
            event.instruction.iter().for_each(|instruction| identity.learn_from_read(instruction, &event.fact, stage));
            self.found_has_ended = event.fact == Fact::End;
        }
    }
}
