//! Follows a log of the RTL's. Each slot's lines are put back into program order, and memory is accessed in the order
//! of the LSUs' lines.

mod slot;

use std::collections::{BTreeMap, VecDeque};

use ventus_exec::Seat;
use ventus_log::{Body, Fact, Line};

use super::completion::Event;
use super::identity::Identity;
use super::mismatch::{Difference, Mismatch, Unfinished};
use super::replay::Replay;
use slot::Slot;

/// This many lines may wait for an earlier instruction's. Beyond that, its line is taken to be missing.
const MAX_PENDING: usize = 1 << 17;
/// This many lines are read after a mismatch, to look for an earlier one in another warp and to learn who its own warp
/// is.
const LINES_AFTER_DIVERGENCE: u64 = 1 << 15;
const MAX_SLOTS: usize = 1 << 12;

#[derive(Default)]
pub struct Reorder {
    slots: BTreeMap<Seat, Slot>,
    /// The accesses that have yet to be made, in the order of their lines.
    accesses: VecDeque<(u64, Seat)>,
    /// The earliest mismatch so far.
    found: Option<Mismatch>,
    /// Whether the warp of `found` has ended, after which its slot says no more about it.
    found_has_ended: bool,
    /// No more lines will come, so instructions go ahead without theirs.
    is_draining: bool,
}

impl Reorder {
    pub fn take(&mut self, line: Line, replay: &mut Replay) -> Result<(), Mismatch> {
        let Line { number, pc, word, body: Body::Rtl { seat, fact }, repeats } = line else { return Ok(()) };
        if self.slots.len() > MAX_SLOTS {
            let difference = Difference::new(number, format!("the log has more than {MAX_SLOTS} warp slots"));
            return Err(Mismatch::new(
                difference,
                pc,
                Identity::unknown(replay.launch, 0, Some(seat)),
                Vec::new(),
                None,
            ));
        }
        let event = Event { line: number, pc, word, instruction: replay.decode(pc, Some(word)), fact, repeats };
        let slot = self.slots.entry(seat).or_insert_with(|| Slot::new(seat));
        if slot.has_failed {
            self.identify_mismatched_warp(seat, &event, replay);
        } else {
            if let Fact::Request { .. } = event.fact {
                self.accesses.push_back((number, seat));
            }
            match slot.push(event, replay) {
                Ok(()) => self.advance(seat, replay),
                Err(mismatch) => self.fail(seat, mismatch, replay),
            }
        }
        if number.is_multiple_of(1024)
            && self.slots.values().map(|slot| slot.pending.len()).sum::<usize>() > MAX_PENDING
        {
            // Waiting for memory is not a slot's own fault.
            let waiting = self.slots.iter().filter_map(|(&seat, slot)| Some((slot.overdue(replay)?, seat)));
            if let Some((mismatch, seat)) = waiting.min_by_key(|(mismatch, _)| mismatch.line()) {
                self.fail(seat, mismatch, replay);
            }
        }
        self.found.take_if(|found| number > found.line() + LINES_AFTER_DIVERGENCE).map_or(Ok(()), Err)
    }

    /// Compares what is left at the end of the log. Returns the warps that are unfinished.
    pub fn finish(&mut self, replay: &mut Replay) -> Result<Vec<Unfinished>, Mismatch> {
        self.is_draining = true;
        self.advance_all(replay);
        match self.found.take() {
            Some(found) => Err(found),
            None => Ok(self.slots.values_mut().flat_map(|slot| slot.unfinished(replay)).collect()),
        }
    }

    /// Whether any line is still waiting for its instruction.
    pub fn has_lines_left(&self) -> bool {
        self.slots.values().any(|slot| !slot.pending.is_empty())
    }

    fn advance_all(&mut self, replay: &mut Replay) {
        let seats: Vec<_> = self.slots.keys().copied().collect();
        for seat in seats {
            self.advance(seat, replay);
        }
    }

    /// Retires what it can of one slot, and then of those whose turn at memory has come.
    fn advance(&mut self, mut seat: Seat, replay: &mut Replay) {
        let (launch, was_over) = (replay.launch_index, replay.is_over);
        while let Some(slot) = self.slots.get_mut(&seat) {
            let first = self.accesses.front().copied();
            if let Err(mismatch) = slot.advance(&mut self.accesses, self.is_draining, self.found.is_none(), replay) {
                self.fail(seat, mismatch, replay);
            }
            match self.accesses.front() {
                Some(&next) if Some(next) != first => seat = next.1,
                _ => break,
            }
        }
        if (launch, was_over) != (replay.launch_index, replay.is_over) {
            self.advance_all(replay);
        }
    }

    fn fail(&mut self, seat: Seat, mismatch: Mismatch, replay: &mut Replay) {
        let Some(slot) = self.slots.get_mut(&seat) else { return };
        let (mismatch, later_events) = slot.fail(mismatch);
        self.accesses.retain(|access| access.1 != seat);
        replay.memory_is_doubtful = true;
        if self.found.as_ref().is_none_or(|found| mismatch.line() < found.line()) {
            (self.found, self.found_has_ended) = (Some(mismatch), false);
            for event in &later_events {
                self.identify_mismatched_warp(seat, event, replay);
            }
        }
    }

    /// Learns who the warp of the mismatch is. It may depart from us before it has read the CSRs that tell.
    fn identify_mismatched_warp(&mut self, seat: Seat, event: &Event, replay: &Replay) {
        let Some(found) = &mut self.found else { return };
        let identity = &mut found.0.identity;
        if identity.seat == Some(seat) && !self.found_has_ended {
            if let Some(instruction) = &event.instruction {
                identity.learn_from_read(instruction, &event.fact, replay);
            }
            self.found_has_ended = event.fact == Fact::End;
        }
    }
}
