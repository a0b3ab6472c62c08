//! The data cache of f585380 (`DCache.scala`). Requests pass in order through three stages: 0 reads the tags, 1 hits
//! or misses, and 2 answers. Whatever cannot go on holds up all behind it.

use super::outbound::Outgoing;
use super::tags::{FillWay, Stamp};
use super::{Activity, Answer, Inputs, Request, Shared};
use crate::message::{Kind, Message};
use ventus_machine::Machine;

#[derive(Clone, Copy)]
enum Stage1 {
    Request(Lookup),
    /// For two of the reasons to refuse a request, the RTL lets a copy of it enter the stage all the same. The copy
    /// does nothing, but it leaves only when a miss of the last real request's kind could.
    Bubble,
}

#[derive(Clone, Copy)]
struct Lookup {
    request: Request,
    hit: bool,
    /// The ways that hit in the first cycle.
    ways: u64,
    /// What the comparators say now. In a stall the SRAM moves on to other sets, so that even a miss can seem to hit.
    compared_ways: u64,
}

#[derive(Clone, Copy)]
struct Stage2 {
    answer: Answer,
    from_fill: bool,
}

/// What the MSHRs could do for a miss (`mshrStatus`).
#[derive(Clone, Copy, Default, PartialEq)]
enum MshrStatus {
    #[default]
    FreeEntry,
    NoEntry,
    FreeTarget,
    NoTarget,
    /// The line with no target left is being released.
    Returning,
}

impl MshrStatus {
    /// What a miss at the input would find, if the one ahead of it takes something too.
    fn at_input(cache: &Shared, entry: Option<usize>, one_ahead: bool) -> Self {
        let taken = usize::from(one_ahead);
        match entry {
            None if cache.mshrs.free_entries() > taken => Self::FreeEntry,
            None => Self::NoEntry,
            Some(entry) if cache.mshrs.free_targets(entry) > taken => Self::FreeTarget,
            Some(_) => Self::NoTarget,
        }
    }

    fn takes_miss(self) -> bool {
        matches!(self, Self::FreeEntry | Self::FreeTarget)
    }
}

/// The signals that follow from the state at the start of a cycle.
struct Wires {
    response: Option<Message>,
    /// Whether stage 1 must wait, because a fill's targets go to stage 2 first.
    blocked: bool,
    /// Whether stage 1 holds a read that wants an MSHR now.
    read_misses: bool,
    mshr_status: MshrStatus,
    /// The MSHR that awaits the line at the input.
    input_entry: Option<usize>,
    input_mshr_status: MshrStatus,
    /// Whether a write at the input waits, as it does unless it would get an MSHR of its own. A write miss in stage 1
    /// then waits too.
    input_write_waits: bool,
    queue_has_room: bool,
    may_send: bool,
    may_answer: bool,
    awaits_writes: bool,
    has_dirty: bool,
    fill_way: Option<FillWay>,
    /// The response that brings a line, with the targets that it has left.
    releasing: Option<(Message, usize)>,
}

#[derive(Default)]
pub struct Stalling {
    repeats_flush: bool,
    stage1: Option<Stage1>,
    last_kind: Kind,
    /// Whether the last request found its line in the MSHRs.
    last_was_secondary: bool,
    mshr_status: MshrStatus,
    /// The set that was at the input in the last cycle. Stage 1 takes it for its own, which is wrong in a stall.
    input_set: usize,
    /// The set whose tags the SRAM shows. It is kept up to date only while a stalled request or a victim looks at them.
    shown_set: usize,
    deferred_stamp: Option<Stamp>,

    stage2: Option<Stage2>,
    /// Stage 1 leaves a token here in every cycle that it is occupied, and a hit waits for the token to go.
    token: bool,

    /// Whether the response at the head of the queue has begun its fill.
    fill_begun: bool,
    filling: Option<u32>,
    releasing: bool,
    /// The answer for a request that an MSHR has released, on its way to stage 2.
    released: Option<Answer>,
    dirty_victim: Option<u32>,

    /// Whether any line was dirty in the last cycle.
    had_dirty: bool,
    write_back: Option<u32>,
    awaits_sweep: bool,
    asked_for_sweep: bool,
    flush_answer: Answer,
}

impl Stalling {
    pub fn new(machine: &Machine) -> Self {
        Self { repeats_flush: machine.l1d_repeats_flush, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.stage1.is_none()
            && self.stage2.is_none()
            && !self.token
            && self.deferred_stamp.is_none()
            && self.filling.is_none()
            && self.released.is_none()
            && self.dirty_victim.is_none()
            && self.write_back.is_none()
    }

    pub fn is_flushing(&self) -> bool {
        self.last_kind == Kind::Flush && self.stage1.is_some()
    }

    fn lookup(&self) -> Option<Lookup> {
        if let Some(Stage1::Request(lookup)) = self.stage1 { Some(lookup) } else { None }
    }

    pub fn has_only_hits(&self) -> bool {
        (self.stage1.is_none()
            || self.lookup().is_some_and(|lookup| lookup.ways != 0 && lookup.compared_ways == lookup.ways))
            && self.stage2.is_none_or(|stage2| !stage2.from_fill)
            && self.deferred_stamp.is_none()
            && self.filling.is_none()
            && self.released.is_none()
            && self.dirty_victim.is_none()
            && self.write_back.is_none()
            && !(self.releasing || self.awaits_sweep || self.asked_for_sweep)
    }

    /// Does the work of [`Stalling::tick`] when only hits are in flight. Returns whether that still holds, and whether
    /// the pipeline is now empty.
    #[inline(always)]
    pub fn pass_hits(&mut self, cache: &mut Shared, Inputs { request, valid, .. }: Inputs) -> (bool, bool) {
        if let Some(stage2) = self.stage2.take() {
            cache.answers.push(stage2.answer);
        }
        (self.had_dirty, self.token) = (cache.tags.has_dirty(), self.stage1.is_some());
        if let Some(Stage1::Request(hit)) = &self.stage1 {
            cache.tags.write_stamp(cache.tags.stamp(self.input_set, hit.ways));
            if hit.request.kind == Kind::Write {
                cache.tags.mark_dirty(self.input_set, hit.ways);
            }
            self.stage2 = Some(Stage2 { answer: hit.request.answer, from_fill: false });
        }
        (self.shown_set, self.input_set) = (0, cache.tags.set_of(request.line));
        if !valid {
            self.stage1 = None;
            return (true, !self.token);
        }
        (self.mshr_status, self.last_was_secondary) = (MshrStatus::FreeEntry, false);
        self.stage1 = Some(self.accept(cache, *request));
        (self.lookup().is_some_and(|lookup| lookup.hit), false)
    }

    #[inline(always)]
    pub fn tick(&mut self, cache: &mut Shared, inputs: Inputs) -> Activity {
        // The rules for fills can be skipped unless an answer from L2 is being worked on.
        let handles_response = !cache.responses.is_empty()
            | self.filling.is_some()
            | self.released.is_some()
            | self.dirty_victim.is_some();
        self.rescue_late_target(cache);
        let wires = self.wires(cache, inputs);
        let response = wires.response;
        let new_fill = response.filter(|response| response.kind == Kind::Read && !self.fill_begun);
        let moves_out = self.send_and_answer(cache, inputs.l2_has_room, &wires);

        let leaves = self.stage1.is_some() && self.stage1_can_leave(cache, &wires);
        let open = inputs.valid
            && inputs.now >= cache.opens_at
            && (leaves || self.stage1.is_none())
            && new_fill.is_none()
            && !self.releasing
            && wires.input_mshr_status.takes_miss();
        let same_line = self.lookup().is_some_and(|lookup| lookup.request.line == inputs.request.line);
        let probes = open && !wires.input_write_waits && !(wires.read_misses && same_line);
        let enters = open && (inputs.request.kind != Kind::Flush || cache.mshrs.is_empty());

        let is_stalled = !leaves && self.lookup().is_some_and(|lookup| lookup.request.kind != Kind::Flush);
        // The tag SRAM reads for a fill, else for a new request, else for a flush that may never come.
        let is_watched = is_stalled || self.filling.is_some() || self.dirty_victim.is_some();
        let read_set = match new_fill {
            _ if !is_watched => 0,
            Some(fill) => cache.tags.set_of(fill.line),
            None if enters && probes => cache.tags.set_of(inputs.request.line),
            None => cache.tags.first_dirty().0,
        };

        self.update_mshr_status(cache, &wires, probes);
        self.touch_lines(cache, wires.fill_way);
        if (self.last_kind == Kind::Flush) | self.awaits_sweep | self.asked_for_sweep | self.write_back.is_some() {
            self.flush(cache, &wires);
        }
        self.token |= self.stage1.is_some() && !wires.blocked;
        if leaves && let Some(lookup) = self.lookup() {
            self.leave_stage1(cache, lookup, &wires);
        }
        if handles_response {
            self.fill(cache, new_fill, &wires);
            self.release(cache, &wires);
        }
        self.shown_set = read_set;
        if response.is_some_and(|response| response.kind != Kind::Read) {
            cache.responses.pop();
        }

        if probes {
            self.last_was_secondary = wires.input_entry.is_some();
        }
        if enters {
            self.stage1 = Some(if probes { self.accept(cache, *inputs.request) } else { Stage1::Bubble });
        } else if leaves {
            self.stage1 = None;
        } else if is_stalled && let Some(Stage1::Request(lookup)) = &mut self.stage1 {
            lookup.compared_ways = cache.tags.compare(lookup.request.line, self.shown_set);
            lookup.hit = lookup.ways | lookup.compared_ways != 0;
        }
        self.input_set = cache.tags.set_of(inputs.request.line);
        self.had_dirty = wires.has_dirty;
        Activity { accepted: enters && probes, moved: enters || leaves || moves_out || self.write_back.is_some() }
    }

    /// A second miss to a line can stall until that line has come and gone from the MSHRs. The RTL then loses the
    /// request. Here it becomes a hit.
    #[inline(always)]
    fn rescue_late_target(&mut self, cache: &Shared) {
        if self.last_was_secondary
            && let Some(Stage1::Request(lookup)) = &mut self.stage1
        {
            lookup.hit |= cache.mshrs.awaiting(lookup.request.line).is_none();
        }
    }

    #[inline(always)]
    fn wires(&self, cache: &Shared, Inputs { request: input, valid, .. }: Inputs) -> Wires {
        let response = cache.responses.front().copied();
        let blocked = self.released.is_some();
        let read_misses = !blocked && self.lookup().is_some_and(|miss| !miss.hit && miss.request.kind == Kind::Read);
        let (queue_has_room, may_answer) = (cache.outbound.has_room(), cache.may_answer());
        let may_send = queue_has_room && self.dirty_victim.is_none();
        let input_entry = if valid || self.stage1.is_some() { cache.mshrs.awaiting(input.line) } else { None };
        let input_mshr_status = MshrStatus::at_input(cache, input_entry, read_misses);
        // Here and in `update_mshr_status` the RTL counts the targets of the line at the input, not of stage 1's.
        let mshr_status = match self.mshr_status {
            MshrStatus::FreeEntry | MshrStatus::NoEntry if self.last_was_secondary && may_send => {
                let full = input_entry.is_some_and(|entry| cache.mshrs.free_targets(entry) == 0);
                if full { MshrStatus::NoTarget } else { MshrStatus::FreeTarget }
            }
            mshr_status => mshr_status,
        };
        let fill = response.filter(|response| response.kind == Kind::Read && may_answer);
        Wires {
            response,
            blocked,
            read_misses,
            mshr_status,
            input_entry,
            input_mshr_status,
            input_write_waits: input.kind == Kind::Write && input_mshr_status != MshrStatus::FreeEntry,
            queue_has_room,
            may_send,
            may_answer,
            awaits_writes: cache.outbound.awaits_writes(),
            has_dirty: cache.tags.has_dirty(),
            fill_way: self.filling.map(|_| cache.tags.fill_way()),
            releasing: fill.map(|fill| (fill, cache.mshrs.targets(fill.entry.into()))),
        }
    }

    /// Sends to L2 and answers the LSU, and returns whether either happened. A write miss is answered before stage 2,
    /// and L2's answer to a flush is passed on only if nothing else is.
    #[inline(always)]
    fn send_and_answer(&mut self, cache: &mut Shared, l2_has_room: bool, wires: &Wires) -> bool {
        let response = wires.response;
        let fill_answers = self.stage2.is_some_and(|stage2| stage2.from_fill);
        let sent = cache.outbound.tick(l2_has_room, fill_answers, wires.may_answer, response);
        if !wires.may_answer {
            return sent.is_some();
        }
        let write_answer = sent.and_then(|sent| sent.answer);
        self.token &= write_answer.is_some() || fill_answers;
        let answer = if write_answer.is_some() {
            write_answer
        } else if let Some(stage2) = self.stage2.take() {
            Some(stage2.answer)
        } else if response.is_some_and(|response| response.kind == Kind::Flush) {
            Some(self.flush_answer)
        } else {
            None
        };
        if let Some(answer) = answer {
            cache.answers.push(answer);
        }
        sent.is_some() || answer.is_some()
    }

    #[inline(always)]
    fn stage1_can_leave(&self, cache: &Shared, wires: &Wires) -> bool {
        match self.last_kind {
            Kind::Flush => !self.had_dirty && cache.mshrs.is_empty() && !wires.awaits_writes && !self.awaits_sweep,
            _ if wires.blocked => false,
            _ if self.lookup().is_some_and(|lookup| lookup.hit) => self.stage2.is_none() && !self.token,
            Kind::Read => wires.may_send && wires.mshr_status.takes_miss(),
            Kind::Write => wires.may_send && wires.may_answer && !wires.input_write_waits,
        }
    }

    #[inline(always)]
    fn leave_stage1(&mut self, cache: &mut Shared, lookup: Lookup, wires: &Wires) {
        let Request { kind, line, answer } = lookup.request;
        match kind {
            Kind::Flush => {}
            _ if lookup.hit => self.stage2 = Some(Stage2 { answer, from_fill: false }),
            Kind::Write => cache.outbound.push(Outgoing::write_through(line, answer)),
            Kind::Read => {
                let entry = cache.mshrs.add(cache.mshrs.awaiting(line), line, answer);
                if wires.mshr_status == MshrStatus::FreeEntry {
                    cache.outbound.push(Outgoing::read(line, entry));
                }
            }
        }
    }

    /// Updates the register that tells stage 1 what the MSHRs could do for a miss (`mshrStatus_st1_r`).
    #[inline(always)]
    fn update_mshr_status(&mut self, cache: &Shared, wires: &Wires, probes: bool) {
        let adds = wires.read_misses && !matches!(wires.mshr_status, MshrStatus::NoEntry | MshrStatus::NoTarget);
        self.mshr_status = if probes {
            wires.input_mshr_status
        } else if adds && wires.may_send {
            match (self.last_was_secondary, wires.input_entry) {
                (false, _) if cache.mshrs.free_entries() == 1 => MshrStatus::NoEntry,
                (true, Some(entry)) if cache.mshrs.free_targets(entry) == 1 => MshrStatus::NoTarget,
                _ => self.mshr_status,
            }
        } else {
            match (self.mshr_status, wires.releasing) {
                (MshrStatus::NoEntry | MshrStatus::FreeTarget, Some(_)) | (MshrStatus::Returning, Some((_, 0))) => {
                    MshrStatus::FreeEntry
                }
                (MshrStatus::NoTarget, Some((_, 1))) => MshrStatus::Returning,
                (mshr_status, _) => mshr_status,
            }
        };
    }

    /// Updates the time stamps and the dirty bits. Each has one write port, for which a hit and a fill compete.
    #[inline(always)]
    fn touch_lines(&mut self, cache: &mut Shared, fill_way: Option<FillWay>) {
        let deferred = self.deferred_stamp.take();
        if let Some(stamp) = deferred {
            cache.tags.write_stamp(stamp);
        }
        if let Some(hit @ Lookup { hit: true, .. }) = self.lookup() {
            let stamp = cache.tags.stamp(self.input_set, if hit.ways != 0 { hit.ways } else { hit.compared_ways });
            if fill_way.is_some() {
                self.deferred_stamp = Some(stamp);
            } else if deferred.is_none() {
                cache.tags.write_stamp(stamp);
            }
            if hit.request.kind == Kind::Write && hit.compared_ways != 0 {
                return cache.tags.mark_dirty(self.input_set, hit.compared_ways);
            }
        }
        if let Some(way) = fill_way {
            cache.tags.clean(way);
        }
    }

    /// A flush in stage 1 cleans a line in each cycle, asks L2 for a sweep, and waits for the answer.
    #[inline(always)]
    fn flush(&mut self, cache: &mut Shared, wires: &Wires) {
        let flush = self.lookup().map(|lookup| lookup.request).filter(|request| request.kind == Kind::Flush);
        let active = flush.is_some() && !wires.blocked;
        // The RTL does not check that the answer is still there, so an old one ends the next wait at once.
        let response =
            if self.repeats_flush { Some(*cache.responses.output()) } else { cache.responses.front().copied() };
        let swept = response.is_some_and(|response| response.kind == Kind::Flush);

        let write_back = self.write_back.take();
        let outgoing = if active && !self.had_dirty {
            let asks = !self.asked_for_sweep && !wires.awaits_writes && (self.awaits_sweep || self.repeats_flush);
            asks.then(|| Outgoing::flush(cache.tags.line_of_flush(cache.tags.first_dirty().0)))
        } else {
            write_back.map(|line| Outgoing::write(line, None))
        };
        if let Some(flush) = flush {
            self.flush_answer = flush.answer;
            // The line loses its dirty bit even in a cycle in which it is not written back.
            let cleaned = cache.tags.next_write_back(true);
            self.write_back = if active && wires.has_dirty { Some(cleaned) } else { None };
        }
        // Cleaning does not wait for the queue: a write-back that finds it full is dropped, and so takes no time.
        match outgoing {
            Some(outgoing) if wires.may_send => {
                cache.outbound.push(outgoing);
                self.asked_for_sweep = outgoing.kind == Kind::Flush;
                if self.asked_for_sweep {
                    cache.tags.invalidate();
                }
            }
            _ => self.asked_for_sweep &= !swept,
        }
        self.awaits_sweep &= !swept;
    }

    /// A fill that finds a dirty victim writes it back, and does not replace it.
    #[inline(always)]
    fn fill(&mut self, cache: &mut Shared, new_fill: Option<Message>, wires: &Wires) {
        self.dirty_victim = match self.dirty_victim {
            Some(line) if wires.queue_has_room => {
                cache.outbound.push(Outgoing::write(line, None));
                None
            }
            Some(_) if new_fill.is_some() && cache.is_deadlocked() => None,
            // While it waits, its address follows the SRAM. The RTL so corrupts another line; here only time is lost.
            Some(_) => Some(cache.tags.victim_as_shown(self.shown_set)),
            None => wires.fill_way.and_then(|way| way.dirty_line),
        };
        if let (Some(line), Some(way)) = (self.filling, wires.fill_way) {
            cache.tags.claim(way);
            if self.dirty_victim.is_none() {
                cache.tags.write_tag(way, line);
            }
        }
        self.filling = new_fill.map(|fill| fill.line);
        if let Some(line) = self.filling {
            cache.tags.begin_fill(line);
            self.fill_begun = self.dirty_victim.is_none();
        }
    }

    /// In each cycle, answers one request that waited for the line that has come. L2's response leaves its queue a
    /// cycle after the last.
    #[inline(always)]
    fn release(&mut self, cache: &mut Shared, wires: &Wires) {
        if self.stage2.is_none() {
            self.stage2 = self.released.take().map(|answer| Stage2 { answer, from_fill: true });
        }
        let Some((fill, targets)) = wires.releasing else { return };
        if targets > 0 && self.released.is_none() {
            self.released = cache.mshrs.release(fill);
        }
        let done = targets == 0 && (!wires.read_misses || cache.is_deadlocked());
        self.releasing = !(done && self.releasing);
        if done && self.fill_begun {
            cache.responses.pop();
            (self.fill_begun, self.releasing) = (false, false);
        }
    }

    #[inline(always)]
    fn accept(&mut self, cache: &mut Shared, request: Request) -> Stage1 {
        self.last_kind = request.kind;
        let ways = if request.kind == Kind::Flush {
            self.awaits_sweep = true;
            0
        } else {
            cache.tags.count_access();
            cache.tags.look_up(request.line)
        };
        Stage1::Request(Lookup { request, hit: ways != 0, ways, compared_ways: ways })
    }
}
