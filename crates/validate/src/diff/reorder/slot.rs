//! One warp slot of the RTL: its unclaimed lines, and the warp that is in it.

use std::collections::VecDeque;

use ventus_exec::Seat;
use ventus_log::Fact;

use super::super::completion::{Completion, Event, Print};
use super::super::divergence::{Difference, Divergence, Stuck};
use super::super::follower::Follower;
use super::super::identity::Identity;
use super::super::stage::Stage;

/// Far more than any LSU has entries.
const MAX_OPEN_STORES: usize = 1024;

pub struct Slot {
    seat: Seat,
    pub pending: VecDeque<Event>,
    pub has_failed: bool,
    /// The warp that is in it, or was last.
    follower: Option<Follower>,
    completion: Option<Completion>,
    /// The last `join` or `setrpc` line, while a stall could repeat it.
    may_repeat: Option<(u32, Fact)>,
    open_stores: Vec<OpenStore>,
    /// The line and pc of the last claimed line that repeated the one before it.
    doubled: Option<(u64, u32)>,
    /// The first instruction that had to go ahead without a line.
    stuck: Option<Stuck>,
}

/// A store that awaits its `lsu.w finish`.
struct OpenStore {
    line: u64,
    pc: u32,
    /// Set if its warp has ended.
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

    pub fn push(&mut self, event: Event, stage: &Stage) -> Result<(), Divergence> {
        let Event { line, pc, ref fact, .. } = event;
        match fact {
            Fact::StoreDone => {
                self.doubled = event.repeats.then_some((line, pc)).or(self.doubled);
                let open = self.open_stores.iter().rposition(|store| store.pc == pc);
                let stray = || self.divergence(Difference::new(line, "no store awaits this line"), pc, stage);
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
            _ if Print::of(fact).steers() => self.may_repeat = None,
            _ => {}
        }
        self.pending.push_back(event);
        match self.open_stores.first().filter(|_| self.open_stores.len() > MAX_OPEN_STORES) {
            Some(oldest) => Err(self.never_finishes(oldest, stage)),
            None => Ok(()),
        }
    }

    /// Retires instructions until one lacks a line or its turn at memory.
    pub fn advance(
        &mut self,
        accesses: &mut VecDeque<(u64, Seat)>,
        is_draining: bool,
        may_end_launch: bool,
        stage: &mut Stage,
    ) -> Result<(), Divergence> {
        while !self.has_failed && self.start_instruction(stage)? {
            let (Some(follower), Some(completion)) = (&mut self.follower, &mut self.completion) else { break };
            if let Err((awaited, event)) = completion.collect(&mut self.pending) {
                let what =
                    format!("the log lacks this instruction's {}, which must come before this line", awaited.name());
                return Err(follower.at_next(Difference::new(event.line, what), stage));
            }
            let turn = completion.request_line().map(|line| (line, self.seat));
            let next_line = self.pending.front().map_or(stage.report.lines, |event| event.line);
            // The report of a divergence needs its launch to stay current.
            let ends_too_soon = !may_end_launch && completion.events.iter().any(|event| event.fact == Fact::End);
            if turn.is_some() && turn != accesses.front().copied() || ends_too_soon {
                break;
            }
            if let Some(&awaited) = completion.awaited.first() {
                if !is_draining {
                    break;
                }
                let difference = match completion.passed_end {
                    true => Difference::new(next_line, format!("the log lacks this instruction's {}", awaited.name())),
                    false => Difference::new(
                        stage.report.lines,
                        format!("the log ends before this instruction's {}", awaited.name()),
                    ),
                };
                self.stuck.get_or_insert_with(|| follower.stuck(difference, stage));
                if self.pending.is_empty() && completion.events.is_empty() {
                    break;
                }
            }
            accesses.drain(..usize::from(turn.is_some()));
            self.retire(next_line, stage)?;
        }
        Ok(())
    }

    /// Returns whether there is an instruction to work on.
    fn start_instruction(&mut self, stage: &mut Stage) -> Result<bool, Divergence> {
        let Some(first) = self.pending.front().filter(|_| self.completion.is_none()) else {
            return Ok(self.completion.is_some());
        };
        if self.follower.as_ref().is_none_or(Follower::has_ended) {
            if stage.is_over {
                return Err(self.divergence(
                    Difference::new(first.line, "the log goes on after our last warp has ended"),
                    first.pc,
                    stage,
                ));
            }
            if stage.warps_started == stage.warps() {
                return Ok(false);
            }
            let rounding_is_known = self.follower.as_ref().is_none_or(Follower::leaves_default_rounding);
            let identity = Identity::unknown(stage.launch, stage.warps_started, Some(self.seat));
            self.follower = Some(Follower::start(identity, rounding_is_known, stage));
        }
        let Some(follower) = &mut self.follower else { return Ok(false) };
        let instruction = follower.next_instruction(first.line, stage)?;
        self.completion = Some(Completion::new(follower.pc(), instruction));
        Ok(true)
    }

    fn retire(&mut self, next_line: u64, stage: &mut Stage) -> Result<(), Divergence> {
        let (Some(follower), Some(completion)) = (&mut self.follower, self.completion.take()) else { return Ok(()) };
        let doubled = completion.events.iter().find(|event| event.repeats).map(|event| (event.line, event.pc));
        self.doubled = doubled.or(self.doubled);
        let (instruction, evidence) = (completion.instruction, completion.into_evidence(next_line));
        follower.retire(&instruction, &evidence, stage)?;
        if follower.has_ended() {
            let own = self.open_stores.iter_mut().filter(|store| store.line < evidence.line);
            own.for_each(|store| store.owner = store.owner.or(Some(follower.identity)));
        }
        Ok(())
    }

    /// Stops following. A doubled line shows first as some other difference, so it is put forward in its place. Also
    /// returns the lines that were left.
    pub fn fail(&mut self, mut divergence: Divergence) -> (Divergence, VecDeque<Event>) {
        self.has_failed = true;
        let line = divergence.line();
        let claimed = self.completion.iter().flat_map(|completion| &completion.events);
        let unclaimed = self.pending.iter().chain(claimed).filter(|event| event.repeats && event.line <= line);
        let same_place = self.doubled.filter(|&(at, pc)| at <= line && pc == divergence.0.pc);
        if let Some((line, pc)) = unclaimed.map(|event| (event.line, event.pc)).chain(same_place).min() {
            let difference = Difference::new(line, "this line repeats the one before");
            divergence = Divergence::new(difference, pc, divergence.0.identity, Vec::new(), None);
        }
        (divergence, std::mem::take(&mut self.pending))
    }

    /// The divergence, if the line that this slot awaits is never to come.
    pub fn overdue(&self, stage: &Stage) -> Option<Divergence> {
        let first = self.pending.front()?;
        let Some(completion) = &self.completion else {
            return Some(self.divergence(
                Difference::new(first.line, "the launch has no warp left to start here"),
                first.pc,
                stage,
            ));
        };
        let what = format!("the log lacks this instruction's {}", completion.awaited.first()?.name());
        Some(self.follower.as_ref()?.at_next(Difference::new(first.line, what), stage))
    }

    /// At the end of the log.
    pub fn unfinished(&mut self, stage: &Stage) -> Option<Stuck> {
        let running = self.follower.as_ref().filter(|follower| !follower.has_ended());
        let at_end = || Difference::new(stage.report.lines, "the log ends before this instruction");
        let mut stuck = self.stuck.take().or_else(|| running.map(|follower| follower.stuck(at_end(), stage)));
        if let (Some(stuck), Some(follower)) = (&mut stuck, &self.follower) {
            let identity = &mut stuck.next.0.identity;
            *identity = if identity.serial == follower.identity.serial { follower.identity } else { *identity };
        }
        let other =
            || self.open_stores.first().map(|store| self.never_finishes(store, stage)).or_else(|| self.overdue(stage));
        stuck.or_else(|| other().map(|next| Stuck { next, is_at_barrier: false }))
    }

    fn never_finishes(&self, store: &OpenStore, stage: &Stage) -> Divergence {
        let mut divergence = self.divergence(
            Difference::new(store.line, "the log has no `lsu.w finish` for this store"),
            store.pc,
            stage,
        );
        divergence.0.identity = store.owner.unwrap_or(divergence.0.identity);
        divergence
    }

    fn divergence(&self, difference: Difference, pc: u32, stage: &Stage) -> Divergence {
        let identity = self.follower.as_ref().map(|follower| follower.identity);
        Divergence::new(
            difference,
            pc,
            identity.unwrap_or(Identity::unknown(stage.launch, 0, Some(self.seat))),
            Vec::new(),
            None,
        )
    }
}
