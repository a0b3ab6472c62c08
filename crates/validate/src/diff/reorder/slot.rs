//! One warp slot of the RTL: its unclaimed lines, and the warp that is in it.

use std::collections::VecDeque;

use ventus_exec::Seat;
use ventus_log::Fact;

use crate::diff::completion::{Completion, Event, LineKind};
use crate::diff::follower::Follower;
use crate::diff::identity::Identity;
use crate::diff::mismatch::{Difference, Mismatch, Unfinished};
use crate::diff::replay::Replay;

/// This is far more than any LSU has entries.
const MAX_OPEN_STORES: usize = 1024;

pub struct Slot {
    seat: Seat,
    pub pending: VecDeque<Event>,
    pub has_failed: bool,
    /// The warp that is in the slot, or was last.
    follower: Option<Follower>,
    completion: Option<Completion>,
    /// The last `join` or `setrpc` line, while a stall could repeat it.
    may_repeat: Option<(u32, Fact)>,
    open_stores: Vec<OpenStore>,
    /// The line and pc of the last claimed line that repeated the one before it.
    doubled: Option<(u64, u32)>,
    /// The first instruction that had to go ahead without a line.
    stuck: Option<Unfinished>,
}

/// A store that awaits its `lsu.w finish`.
struct OpenStore {
    line: u64,
    pc: u32,
    /// The store's warp, once that has ended.
    owner: Option<Identity>,
}

impl Slot {
    pub fn new(seat: Seat) -> Self {
        Self {
            seat,
            pending: VecDeque::new(),
            has_failed: false,
            follower: None,
            completion: None,
            may_repeat: None,
            open_stores: Vec::new(),
            doubled: None,
            stuck: None,
        }
    }

    pub fn push(&mut self, event: Event, replay: &Replay) -> Result<(), Mismatch> {
        let Event { line, pc, ref fact, .. } = event;
        match fact {
            Fact::StoreDone => {
                self.doubled = event.repeats.then_some((line, pc)).or(self.doubled);
                let open = self.open_stores.iter().rposition(|store| store.pc == pc);
                let stray = || self.mismatch(Difference::new(line, "no store awaits this line"), pc, replay);
                return open.ok_or_else(stray).map(|index| _ = self.open_stores.remove(index));
            }
            Fact::Request { stored: Some(_), .. } => self.open_stores.push(OpenStore { line, pc, owner: None }),
            _ if self.may_repeat.as_ref().is_some_and(|last| (last.0, &last.1) == (pc, fact)) => return Ok(()),
            Fact::Join(None) | Fact::Reconvergence(_) => self.may_repeat = Some((pc, fact.clone())),
            // A `join` that stalls says that it does not pop, until it goes ahead.
            Fact::Join(_) if self.may_repeat.take() == Some((pc, Fact::Join(None))) => {
                let claimed = self.completion.iter_mut().flat_map(|completion| &mut completion.events);
                if let Some(stalled) = claimed.chain(&mut self.pending).rfind(|old| old.fact == Fact::Join(None)) {
                    *stalled = event;
                    return Ok(());
                }
            }
            _ if LineKind::of(fact).steers() => self.may_repeat = None,
            _ => {}
        }
        self.pending.push_back(event);
        if self.open_stores.len() > MAX_OPEN_STORES {
            return Err(self.never_finishes(&self.open_stores[0], replay));
        }
        Ok(())
    }

    /// Retires instructions until one lacks a line or its turn at memory.
    pub fn advance(
        &mut self,
        accesses: &mut VecDeque<(u64, Seat)>,
        is_draining: bool,
        may_end_launch: bool,
        replay: &mut Replay,
    ) -> Result<(), Mismatch> {
        while !self.has_failed && self.start_instruction(replay)? {
            let (Some(follower), Some(completion)) = (&mut self.follower, &mut self.completion) else { break };
            if let Err((awaited, event)) = completion.collect(&mut self.pending) {
                let what =
                    format!("the log lacks this instruction's {}, which must come before this line", awaited.name());
                return Err(follower.at_next(Difference::new(event.line, what), replay));
            }
            let turn = completion.request_line().map(|line| (line, self.seat));
            let next_line = self.pending.front().map_or(replay.report.lines, |event| event.line);
            // The report of a mismatch needs its launch to stay current.
            let ends_too_soon = !may_end_launch && completion.events.iter().any(|event| event.fact == Fact::End);
            if turn.is_some() && turn != accesses.front().copied() || ends_too_soon {
                break;
            }
            if let Some(&awaited) = completion.awaited.first() {
                if !is_draining {
                    break;
                }
                let difference = if completion.passed_end {
                    Difference::new(next_line, format!("the log lacks this instruction's {}", awaited.name()))
                } else {
                    let what = format!("the log ends before this instruction's {}", awaited.name());
                    Difference::new(replay.report.lines, what)
                };
                self.stuck.get_or_insert_with(|| follower.stuck(difference, replay));
                if self.pending.is_empty() && completion.events.is_empty() {
                    break;
                }
            }
            if turn.is_some() {
                accesses.pop_front();
            }
            self.retire(next_line, replay)?;
        }
        Ok(())
    }

    /// Returns whether there is an instruction to work on.
    fn start_instruction(&mut self, replay: &mut Replay) -> Result<bool, Mismatch> {
        if self.completion.is_some() {
            return Ok(true);
        }
        let Some(first) = self.pending.front() else { return Ok(false) };
        if self.follower.as_ref().is_none_or(Follower::has_ended) {
            if replay.is_over {
                return Err(self.mismatch(
                    Difference::new(first.line, "the log goes on after our last warp has ended"),
                    first.pc,
                    replay,
                ));
            }
            if replay.warps_started == replay.warps() {
                return Ok(false);
            }
            let rounding_is_known = self.follower.as_ref().is_none_or(Follower::leaves_default_rounding);
            let identity = Identity::unknown(replay.launch, replay.warps_started, Some(self.seat));
            self.follower = Some(Follower::start(identity, rounding_is_known, replay));
        }
        let Some(follower) = &mut self.follower else { return Ok(false) };
        let instruction = follower.next_instruction(first.line, replay)?;
        self.completion = Some(Completion::new(follower.pc(), instruction));
        Ok(true)
    }

    fn retire(&mut self, next_line: u64, replay: &mut Replay) -> Result<(), Mismatch> {
        let (Some(follower), Some(completion)) = (&mut self.follower, self.completion.take()) else { return Ok(()) };
        let doubled = completion.events.iter().find(|event| event.repeats).map(|event| (event.line, event.pc));
        self.doubled = doubled.or(self.doubled);
        let (instruction, evidence) = (completion.instruction, completion.into_evidence(next_line));
        follower.retire(&instruction, &evidence, replay)?;
        if follower.has_ended() {
            for store in &mut self.open_stores {
                if store.line < evidence.line {
                    store.owner.get_or_insert(follower.identity);
                }
            }
        }
        Ok(())
    }

    /// Stops following. A doubled line shows first as some other difference, so it is put forward in its place. Also
    /// returns the lines that were left.
    pub fn fail(&mut self, mut mismatch: Mismatch) -> (Mismatch, VecDeque<Event>) {
        self.has_failed = true;
        let line = mismatch.line();
        let claimed = self.completion.iter().flat_map(|completion| &completion.events);
        let unclaimed = self.pending.iter().chain(claimed).filter(|event| event.repeats && event.line <= line);
        let same_place = self.doubled.filter(|&(at, pc)| at <= line && pc == mismatch.0.pc);
        if let Some((line, pc)) = unclaimed.map(|event| (event.line, event.pc)).chain(same_place).min() {
            let difference = Difference::new(line, "this line repeats the one before");
            mismatch = Mismatch::new(difference, pc, mismatch.0.identity, Vec::new(), None);
        }
        (mismatch, std::mem::take(&mut self.pending))
    }

    /// Returns the mismatch that there is if the line that this slot awaits never comes.
    pub fn overdue(&self, replay: &Replay) -> Option<Mismatch> {
        let first = self.pending.front()?;
        let Some(completion) = &self.completion else {
            return Some(self.mismatch(
                Difference::new(first.line, "the launch has no warp left to start here"),
                first.pc,
                replay,
            ));
        };
        let what = format!("the log lacks this instruction's {}", completion.awaited.first()?.name());
        Some(self.follower.as_ref()?.at_next(Difference::new(first.line, what), replay))
    }

    /// Returns what the slot still lacks at the end of the log.
    pub fn unfinished(&mut self, replay: &Replay) -> Option<Unfinished> {
        let running = self.follower.as_ref().filter(|follower| !follower.has_ended());
        let at_end = || Difference::new(replay.report.lines, "the log ends before this instruction");
        let mut stuck = self.stuck.take().or_else(|| running.map(|follower| follower.stuck(at_end(), replay)));
        if let (Some(stuck), Some(follower)) = (&mut stuck, &self.follower) {
            let identity = &mut stuck.next.0.identity;
            *identity = if identity.serial == follower.identity.serial { follower.identity } else { *identity };
        }
        let other = || {
            self.open_stores.first().map(|store| self.never_finishes(store, replay)).or_else(|| self.overdue(replay))
        };
        stuck.or_else(|| other().map(|next| Unfinished { next, is_at_barrier: false }))
    }

    fn never_finishes(&self, store: &OpenStore, replay: &Replay) -> Mismatch {
        let mut mismatch = self.mismatch(
            Difference::new(store.line, "the log has no `lsu.w finish` for this store"),
            store.pc,
            replay,
        );
        mismatch.0.identity = store.owner.unwrap_or(mismatch.0.identity);
        mismatch
    }

    fn mismatch(&self, difference: Difference, pc: u32, replay: &Replay) -> Mismatch {
        let identity = self.follower.as_ref().map(|follower| follower.identity);
        Mismatch::new(
            difference,
            pc,
            identity.unwrap_or(Identity::unknown(replay.launch, 0, Some(self.seat))),
            Vec::new(),
            None,
        )
    }
}
