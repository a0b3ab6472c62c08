//! The data cache of 4aa6893 (`DCachev2.scala`, `CoreReqPipe.scala`, `MemRspPipe.scala`). It has the same three
//! stages as the stalling design, but most requests that cannot go on step aside into a replay table.

use super::outbound::Outgoing;
use super::replay_table::{ReplayTable, Wait};
use super::tags::{FillWay, Stamp};
use super::{Activity, Answer, Inputs, Request, Shared};
use crate::message::{Kind, Message};
use ventus_machine::Machine;

#[derive(Clone, Copy)]
struct Lookup {
    request: Request,
    /// The ways that hit.
    ways: u64,
}

/// What the MSHRs could do for a miss in stage 1 (`MSHRStatus`). With no entry free, even a free target is no use.
#[derive(Clone, Copy, PartialEq)]
enum MshrStatus {
    FreeEntry,
    NoEntry,
    FreeTarget(usize),
    NoTarget(usize),
}

/// What the request in stage 1 does in a cycle.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Stays,
    StepsAside(Wait),
    Hits,
    Misses,
    Flushes,
}

/// What the request in stage 0 does in a cycle.
#[derive(Clone, Copy, PartialEq)]
enum Admission {
    Refused,
    /// It goes behind another request to its line in the replay table.
    Queued,
    /// A flush stays at the input, and sends a copy of itself ahead for each dirty line.
    WritesBack,
    Enters,
}

/// The request at the input in this cycle, and what becomes of it.
struct Stage0 {
    request: Request,
    is_replay: bool,
    admission: Admission,
    cleans: bool,
    reads_tags: bool,
    entry: Option<usize>,
}

#[derive(Clone, Copy)]
struct Filling {
    line: u32,
    first_cycle: bool,
    eviction: Eviction,
}

/// How far a fill has come in writing back its dirty victim.
#[derive(Clone, Copy, PartialEq)]
enum Eviction {
    None,
    Read(u32),
    Write(u32),
    Done,
}

#[derive(Clone, Copy)]
enum Flush {
    /// Any flush at the input is still writing back dirty lines.
    None,
    Asking,
    Awaiting(Answer),
    Answering(Answer),
}

/// The signals that follow from the state at the start of a cycle.
struct Wires {
    /// A dirty victim closes stages 0 and 1 until its way is filled.
    blocked: bool,
    mshr_status: MshrStatus,
    /// The response at the head of the queue, if it brings a line.
    fill: Option<Message>,
    /// The way into which the current fill goes.
    fill_way: Option<FillWay>,
    /// The same way as `fill_way`, but only in a fill's first cycle.
    claimed_way: Option<FillWay>,
    queue_has_room: bool,
    may_send: bool,
}

pub struct Replaying {
    replays: ReplayTable,
    stage1: Option<Lookup>,
    /// The MSHR in which the last lookup found its line.
    last_entry: Option<usize>,
    /// The set that was at stage 0 in the last cycle. Stage 1 takes it for its own, which is wrong in a stall.
    input_set: usize,
    deferred_stamp: Option<Stamp>,
    stage2: Option<Answer>,
    /// The answer for a request that an MSHR has released, on its way to stage 2.
    released: Option<Answer>,
    filling: Option<Filling>,
    flush: Flush,
    /// The dirty line that a flush in stage 1 writes back.
    write_back: u32,
}

impl Replaying {
    pub fn new(machine: &Machine) -> Self {
        Self {
            replays: ReplayTable::new(machine.l1d_replay_entries),
            stage1: None,
            last_entry: None,
            input_set: 0,
            deferred_stamp: None,
            stage2: None,
            released: None,
            filling: None,
            flush: Flush::None,
            write_back: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stage1.is_none()
            && self.stage2.is_none()
            && self.replays.is_empty()
            && self.deferred_stamp.is_none()
            && self.released.is_none()
            && self.filling.is_none()
            && !matches!(self.flush, Flush::Answering(_))
    }

    pub fn has_only_hits(&self, cache: &Shared) -> bool {
        let hits = |Lookup { request, ways }| {
            let is_unawaited = self.last_entry.is_none() && cache.outbound.write_entry_of(request.line).is_none();
            ways != 0 && request.kind != Kind::Flush && is_unawaited
        };
        self.stage1.is_none_or(hits)
            && self.replays.is_empty()
            && self.deferred_stamp.is_none()
            && self.released.is_none()
            && self.filling.is_none()
            && matches!(self.flush, Flush::None)
    }

    /// Does the work of [`Replaying::tick`] when only hits are in flight. Returns whether that still holds, and whether
    /// the pipeline is now empty.
    #[inline(always)]
    pub fn pass_hits(&mut self, cache: &mut Shared, Inputs { request, valid, .. }: Inputs) -> (bool, bool) {
        if let Some(answer) = self.stage2.take() {
            cache.answers.push(answer);
        }
        if let Some(Lookup { request, ways }) = self.stage1.take() {
            cache.tags.write_stamp(cache.tags.stamp(self.input_set, ways));
            if request.kind == Kind::Write {
                cache.tags.mark_dirty(self.input_set, ways);
            }
            self.stage2 = Some(request.answer);
        }
        self.input_set = cache.tags.set_of(request.line);
        if !valid {
            return (true, self.stage2.is_none());
        }
        let ways = cache.tags.look_up(request.line);
        cache.tags.count_access();
        (self.stage1, self.last_entry) = (Some(Lookup { request: *request, ways }), None);
        (ways != 0 && cache.outbound.write_entry_of(request.line).is_none(), false)
    }

    #[inline(always)]
    pub fn tick(&mut self, cache: &mut Shared, inputs: Inputs) -> Activity {
        let response = cache.responses.front().copied();
        let (wires, may_answer) = (self.wires(cache, response), cache.may_answer());
        let sent = cache.outbound.tick(inputs.l2_has_room, self.released.is_some(), may_answer, response);
        let mut answer = sent.and_then(|sent| sent.answer);
        if answer.is_none() && may_answer {
            answer = self.stage2.take();
        }
        if let Some(answer) = answer {
            cache.answers.push(answer);
        }

        let action = self.stage1.map(|lookup| self.action(cache, lookup, &wires));
        let ends_flush = matches!(self.flush, Flush::Answering(_)) && self.stage2.is_none() && self.released.is_none();
        let fill_may_answer = self.stage2.is_none() && action != Some(Action::Hits) && !ends_flush;
        let filled = self.fill(cache, &wires, fill_may_answer);
        let (response_leaves, releasing) = self.take_response(cache, &wires, fill_may_answer);
        let new_fill = if response_leaves { wires.fill } else { None };
        let stage0 = self.admit(cache, inputs, &wires, action, filled, new_fill.is_some());

        if response_leaves && let Some(response) = response {
            self.replays.wake(response);
            cache.responses.pop();
        }
        let write_back = self.touch_lines(cache, &stage0, wires.claimed_way);
        if let (Some(line), Some(way)) = (filled, wires.fill_way) {
            cache.tags.write_tag(way, line);
        }
        self.advance_flush(cache, response, ends_flush, &wires);
        if let (Some(lookup), Some(action)) = (self.stage1, action) {
            self.leave_stage1(cache, lookup.request, action, &wires);
        }
        if fill_may_answer {
            self.stage2 = self.released.take();
        }
        if let Some(fill) = releasing {
            self.released = cache.mshrs.release(fill);
        }
        if let Some(Message { line, .. }) = new_fill {
            self.filling = Some(Filling { line, first_cycle: true, eviction: Eviction::None });
            cache.tags.begin_fill(line);
        }
        self.enter(cache, &stage0);
        self.write_back = write_back.unwrap_or(self.write_back);
        if let Some(write) = sent
            && write.kind == Kind::Write
        {
            self.replays.redirect(write.replay_slot, write.entry);
        }

        let moves_in = stage0.admission != Admission::Refused || stage0.cleans;
        let moves_on = action.is_some_and(|action| action != Action::Stays) || wires.fill_way.is_some();
        Activity {
            accepted: !stage0.is_replay && matches!(stage0.admission, Admission::Queued | Admission::Enters),
            moved: moves_in || moves_on || answer.is_some() || sent.is_some(),
        }
    }

    #[inline(always)]
    fn wires(&self, cache: &Shared, response: Option<Message>) -> Wires {
        let fill_way = self.filling.map(|_| cache.tags.fill_way());
        let is_first_cycle = self.filling.is_some_and(|filling| filling.first_cycle);
        let claimed_way = if is_first_cycle { fill_way } else { None };
        let eviction = self.filling.map_or(Eviction::None, |filling| filling.eviction);
        let mshr_status = match self.last_entry {
            _ if cache.mshrs.free_entries() == 0 => MshrStatus::NoEntry,
            Some(entry) if cache.mshrs.targets(entry) == 0 => MshrStatus::FreeEntry,
            Some(entry) if cache.mshrs.free_targets(entry) == 0 => MshrStatus::NoTarget(entry),
            Some(entry) => MshrStatus::FreeTarget(entry),
            None => MshrStatus::FreeEntry,
        };
        Wires {
            blocked: eviction != Eviction::None || claimed_way.is_some_and(|way| way.dirty_line.is_some()),
            mshr_status,
            fill: response.filter(|response| response.kind == Kind::Read),
            fill_way,
            claimed_way,
            queue_has_room: cache.outbound.has_room(),
            may_send: cache.outbound.has_room() && !matches!(eviction, Eviction::Write(_)),
        }
    }

    #[inline(always)]
    fn action(&self, cache: &Shared, Lookup { request, ways }: Lookup, wires: &Wires) -> Action {
        let being_released = wires.fill.is_some_and(|fill| cache.mshrs.line(fill.entry.into()) == request.line);
        let (hit, may_answer) = (ways != 0, self.stage2.is_none() && self.released.is_none());
        let only_if = |possible: bool, action: Action| if possible { action } else { Action::Stays };
        match (request.kind, hit, wires.mshr_status, cache.outbound.write_entry_of(request.line)) {
            _ if wires.blocked || being_released => Action::Stays,
            (Kind::Flush, ..) => only_if(wires.may_send, Action::Flushes),
            (_, _, MshrStatus::NoTarget(entry), _) | (Kind::Write, false, MshrStatus::FreeTarget(entry), _) => {
                Action::StepsAside(Wait::Fill { entry })
            }
            (Kind::Read, false, MshrStatus::NoEntry, _) => Action::StepsAside(Wait::FreeMshr),
            (Kind::Read, _, _, Some(entry)) | (Kind::Write, false, _, Some(entry)) => {
                Action::StepsAside(Wait::Write { entry })
            }
            (_, true, ..) => only_if(may_answer, Action::Hits),
            _ if wires.fill.is_some() => Action::Stays,
            (Kind::Read, _, mshr_status, _) => {
                only_if(wires.may_send || mshr_status != MshrStatus::FreeEntry, Action::Misses)
            }
            (Kind::Write, _, MshrStatus::FreeEntry, _) => only_if(wires.may_send && may_answer, Action::Misses),
            (Kind::Write, ..) => Action::Stays,
        }
    }

    #[inline(always)]
    fn leave_stage1(&mut self, cache: &mut Shared, request: Request, action: Action, wires: &Wires) {
        let Request { kind, line, answer } = request;
        match (action, wires.mshr_status) {
            (Action::Stays, _) => return,
            (Action::StepsAside(wait), _) => self.replays.push(request, wait),
            (Action::Hits, _) => self.stage2 = Some(answer),
            (Action::Misses, _) if kind == Kind::Write => self.send(cache, Outgoing::write_through(line, answer)),
            (Action::Misses, MshrStatus::FreeTarget(entry)) => _ = cache.mshrs.add(Some(entry), line, answer),
            (Action::Misses, _) => {
                let entry = cache.mshrs.add(None, line, answer);
                self.send(cache, Outgoing::read(line, entry));
            }
            (Action::Flushes, _) if matches!(self.flush, Flush::Asking) => {
                self.flush = Flush::Awaiting(answer);
                self.send(cache, Outgoing::flush(cache.tags.line_of_flush(cache.tags.set_of(line))));
            }
            (Action::Flushes, _) => self.send(cache, Outgoing::write(self.write_back, None)),
        }
        self.stage1 = None;
    }

    fn send(&self, cache: &mut Shared, outgoing: Outgoing) {
        cache.outbound.push(Outgoing { replay_slot: self.replays.next_slot(), ..outgoing });
    }

    /// Advances the current fill, and returns its line if that takes its way in this cycle. A dirty victim is first
    /// read, then queued for L2.
    #[inline(always)]
    fn fill(&mut self, cache: &mut Shared, wires: &Wires, may_answer: bool) -> Option<u32> {
        let Filling { line, eviction, .. } = self.filling?;
        let eviction = match eviction {
            Eviction::None => wires.claimed_way.and_then(|way| way.dirty_line).map_or(Eviction::None, Eviction::Read),
            Eviction::Write(victim) if wires.queue_has_room => {
                self.send(cache, Outgoing::write(victim, None));
                Eviction::Done
            }
            Eviction::Write(_) if cache.is_deadlocked() => Eviction::Done,
            Eviction::Read(victim) | Eviction::Write(victim) => Eviction::Write(victim),
            Eviction::Done => Eviction::Done,
        };
        let done = matches!(eviction, Eviction::None | Eviction::Done) && may_answer;
        self.filling = (!done).then_some(Filling { line, first_cycle: false, eviction });
        done.then_some(line)
    }

    /// Returns whether the response leaves its queue, and the fill that releases a target.
    #[inline(always)]
    fn take_response(&self, cache: &Shared, wires: &Wires, fill_may_answer: bool) -> (bool, Option<Message>) {
        let Some(fill) = wires.fill else { return (true, None) };
        let targets = cache.mshrs.targets(fill.entry.into());
        let releases = targets > 0 && (self.released.is_none() || fill_may_answer);
        // The RTL lets the response go even if its last target cannot, and then hangs.
        let emptied = targets == 0 || targets == 1 && releases && !matches!(wires.mshr_status, MshrStatus::NoTarget(_));
        (emptied && self.filling.is_none(), releases.then_some(fill))
    }

    /// Decides what happens at stage 0. A replay goes before the LSU's request.
    #[inline(always)]
    fn admit(
        &self,
        cache: &Shared,
        inputs: Inputs,
        wires: &Wires,
        action: Option<Action>,
        filled: Option<u32>,
        fill_begins: bool,
    ) -> Stage0 {
        let replay = if wires.blocked { None } else { self.replays.due(cache.mshrs.free_entries() > 0) };
        let (request, is_replay) = (replay.unwrap_or(*inputs.request), replay.is_some());
        let steps_aside = matches!(action, Some(Action::StepsAside(_)));
        let valid = is_replay || inputs.valid && !wires.blocked && self.replays.free_slots() > usize::from(steps_aside);
        let same_line = self.stage1.filter(|lookup| lookup.request.line == request.line);
        let follows_miss = same_line.is_some_and(|ahead| ahead.request.kind == Kind::Read && ahead.ways == 0);
        let reads_tags = inputs.now >= cache.opens_at && !fill_begins;
        let flushes = request.kind == Kind::Flush && matches!(self.flush, Flush::None) && cache.mshrs.is_empty();
        let cleans = valid && flushes && cache.tags.has_dirty();
        let admission = match request.kind {
            _ if !valid => Admission::Refused,
            _ if !is_replay && (self.replays.holds(request.line) || same_line.is_some() && steps_aside) => {
                Admission::Queued
            }
            _ if action == Some(Action::Stays) => Admission::Refused,
            Kind::Flush if cleans => Admission::WritesBack,
            Kind::Flush if flushes => Admission::Enters,
            Kind::Read | Kind::Write if reads_tags && !follows_miss && filled != Some(request.line) => {
                Admission::Enters
            }
            _ => Admission::Refused,
        };
        let entry = if admission == Admission::Enters { cache.mshrs.awaiting(request.line) } else { None };
        Stage0 { request, is_replay, admission, cleans, reads_tags, entry }
    }

    #[inline(always)]
    fn enter(&mut self, cache: &mut Shared, stage0: &Stage0) {
        let request = stage0.request;
        match stage0.admission {
            Admission::Refused => {}
            Admission::Queued => self.replays.push(request, Wait::Turn),
            Admission::WritesBack => self.stage1 = Some(Lookup { request, ways: 0 }),
            Admission::Enters => {
                self.stage1 = Some(Lookup { request, ways: cache.tags.look_up(request.line) });
                self.last_entry = stage0.entry;
                if stage0.reads_tags {
                    cache.tags.count_access();
                }
                if stage0.is_replay {
                    self.replays.pop();
                }
                if request.kind == Kind::Flush {
                    self.flush = Flush::Asking;
                }
            }
        }
        self.input_set = cache.tags.set_of(request.line);
    }

    /// Updates the time stamps and the dirty bits. Each has one write port, for which a hit, a flush and a fill
    /// compete. Returns the line that a flush at the input points to.
    #[inline(always)]
    fn touch_lines(&mut self, cache: &mut Shared, stage0: &Stage0, claimed_way: Option<FillWay>) -> Option<u32> {
        let hit = self.stage1.filter(|lookup| lookup.ways != 0);
        let stamp = hit.map(|hit| cache.tags.stamp(self.input_set, hit.ways));
        let written;
        (written, self.deferred_stamp) = match (claimed_way, self.deferred_stamp) {
            (Some(_), deferred) => (None, stamp.or(deferred)),
            (None, Some(deferred)) => (Some(deferred), stamp),
            (None, None) => (stamp, None),
        };
        if let Some(stamp) = written {
            cache.tags.write_stamp(stamp);
        }

        // Cleaning does not wait for stage 1: a line that it passes in a stall is dropped, and so takes no time.
        let write = hit.filter(|hit| hit.request.kind == Kind::Write);
        let cleans = stage0.cleans && write.is_none();
        let write_back =
            if stage0.request.kind == Kind::Flush { Some(cache.tags.next_write_back(cleans)) } else { None };
        match (write, claimed_way) {
            (Some(write), _) => cache.tags.mark_dirty(self.input_set, write.ways),
            (None, Some(way)) if !cleans => cache.tags.clean(way),
            _ => {}
        }
        if let Some(way) = claimed_way {
            cache.tags.claim(way);
        }
        write_back
    }

    /// The cache goes on serving while L2 sweeps, and only then invalidates itself, unless a fill claims an empty way
    /// in that cycle. A hit in that cycle displaces the answer.
    #[inline(always)]
    fn advance_flush(&mut self, cache: &mut Shared, response: Option<Message>, ends: bool, wires: &Wires) {
        match self.flush {
            Flush::Awaiting(answer) if response.is_some_and(|response| response.kind == Kind::Flush) => {
                self.flush = Flush::Answering(answer);
            }
            Flush::Answering(answer) => {
                if !wires.claimed_way.is_some_and(|way| way.was_empty) {
                    cache.tags.invalidate();
                }
                if ends {
                    (self.flush, self.stage2) = (Flush::None, Some(answer));
                }
            }
            _ => {}
        }
    }
}
