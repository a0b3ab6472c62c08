//! The L2 cache (`L2cache/Scheduler.scala`), with the queue that all SMs share before it and memory behind it.

mod atomic_unit;
mod directory;
mod mshrs;
mod responder;

use self::atomic_unit::AtomicUnit;
use self::directory::{Directory, Outcome, Source};
use self::mshrs::Mshrs;
use self::responder::{Job, Responder};
use super::memory::{Memory, Transfer};
use super::message::{Kind, Message};
use super::observer::{Event, Observer, Port};
use super::parts::Queue;
use crate::machine::Machine;

/// `memReqBuf` of `SM2clusterArbiter`.
const REQUEST_QUEUE: u32 = 2;
/// `write_buffer`.
const MEMORY_WRITE_QUEUE: u32 = 8;

pub struct L2 {
    requests: Queue<Message>,
    atomic_unit: AtomicUnit,
    /// Writes whose data is in the put buffer (`SinkA`).
    buffered_writes: u32,
    write_entries: u32,
    /// From taking a flush until its answer is offered, no request is taken.
    flushing: bool,
    directory: Directory,
    /// `dir_result_buffer`: a hit, an eviction or the end of a sweep, on its way to the responder.
    result: Option<Job>,
    pipelined_results: bool,
    mshrs: Mshrs,
    responder: Responder,
    memory_writes: Queue<u32>,
    memory: Memory,
    /// `SinkD`: the MSHR whose line came from memory in the last cycle.
    returned: Option<u8>,
}

impl L2 {
    pub fn new(machine: &Machine) -> Self {
        Self {
            requests: Queue::new(REQUEST_QUEUE),
            atomic_unit: AtomicUnit::new(machine),
            buffered_writes: 0,
            write_entries: machine.l2_write_entries,
            flushing: false,
            directory: Directory::new(machine),
            result: None,
            pipelined_results: machine.l2_pipelined_results,
            mshrs: Mshrs::new(machine),
            responder: Responder::default(),
            memory_writes: Queue::new(MEMORY_WRITE_QUEUE),
            memory: Memory::new(machine),
            returned: None,
        }
    }

    pub fn has_room(&self) -> bool {
        self.requests.has_room()
    }

    /// Call it after [`L2::tick`], if there was room before.
    pub fn send(&mut self, request: Message) {
        self.requests.push(request);
    }

    pub fn answer(&self) -> Option<Message> {
        self.responder.answer()
    }

    pub fn is_flushing(&self) -> bool {
        self.flushing
    }

    pub fn is_idle(&self) -> bool {
        self.requests.is_empty() && !self.flushing && self.is_drained()
    }

    /// Whether nothing is under way behind the directory.
    fn is_drained(&self) -> bool {
        !self.directory.has_outcome()
            && self.mshrs.is_idle()
            && self.result.is_none()
            && self.responder.is_free()
            && self.memory_writes.is_empty()
            && self.memory.is_idle()
            && self.returned.is_none()
    }

    pub fn forget_lines(&mut self) {
        self.directory.forget_lines();
    }

    #[inline]
    pub fn tick(&mut self, now: u64, answer_taken: bool, observer: &mut impl Observer) {
        if self.is_drained() && (self.requests.is_empty() && !self.flushing || self.directory.pass_clean_line()) {
            return;
        }
        self.work(now, answer_taken, observer);
    }

    fn work(&mut self, now: u64, answer_taken: bool, observer: &mut impl Observer) {
        let from_memory = self.memory.tick(now);
        let directory_open = self.directory.is_open(now);
        let responder_free = self.responder.is_free();
        let may_fetch = self.memory.has_room() && !self.responder.holds_fetches();
        let turn = self.mshrs.take_turn(may_fetch, responder_free, directory_open);

        // The directory's outcome is judged before any of this cycle's changes, as is the request behind it.
        let fill = turn.fill.filter(|_| directory_open);
        let outcome = self.directory.outcome(fill);
        let result_leaves = responder_free && !turn.answers;
        let result_has_room = self.result.is_none() || self.pipelined_results && result_leaves;
        let outcome_leaves = if outcome.hit { result_has_room } else { self.mshrs.has_room() };
        let may_look_up = directory_open
            && !self.flushing
            && outcome_leaves
            && self.mshrs.has_room()
            && fill.is_none_or(|fill| fill.line == self.requests.output().line);
        let request = self.requests.front().filter(|request| may_look_up && self.has_entry_for(request));
        let awaiting = if outcome.hit || outcome.source.is_none() { None } else { self.mshrs.awaiting(outcome.line) };

        let sent = self.send_to_memory(turn.fetch);
        if let Some(answer) = self.responder.answer() {
            self.flushing &= answer.kind != Kind::Flush;
            if answer_taken {
                self.atomic_unit.release(&answer);
                observer.observe(now, Event::Answer { port: Port::L2, kind: answer.kind, line: answer.line });
            }
        }
        self.responder.tick(answer_taken, turn.fill.is_some());
        if responder_free {
            let job = if turn.answers { Some(Job::after_miss(self.mshrs.pop(turn.mshr))) } else { self.result.take() };
            if let Some(job) = job {
                self.buffered_writes -= u32::from(job.is_write());
                self.responder.start(job, turn.fill.is_some());
            }
        }

        if let Some(fill) = turn.fill {
            self.directory.mark_filled(fill);
        }
        if fill.is_some() {
            self.mshrs.filled(turn.mshr);
        }
        let outcome_done = self.act_on(&outcome, awaiting, outcome_leaves, result_has_room);
        let returned = std::mem::replace(&mut self.returned, from_memory.and_then(|transfer| transfer.reader));
        self.mshrs.tick(turn.mshr, sent.and_then(|transfer| transfer.reader), returned);

        let request = request.filter(|request| request.kind != Kind::Flush || self.buffered_writes == 0);
        let request = request.map(|request| self.take(request));
        self.directory.tick(self.requests.output().line, request, fill, outcome_done);
        if let Some(request) = request {
            self.requests.pop();
            observer.observe(now, Event::Request { port: Port::L2, kind: request.kind, line: request.line });
        }
        self.atomic_unit.tick();

        let kind = |transfer: Transfer| if transfer.reader.is_some() { Kind::Read } else { Kind::Write };
        if let Some(transfer) = sent {
            observer.observe(now, Event::Request { port: Port::Memory, kind: kind(transfer), line: transfer.line });
        }
        if let Some(transfer) = from_memory {
            observer.observe(now, Event::Answer { port: Port::Memory, kind: kind(transfer), line: transfer.line });
        }
    }

    fn has_entry_for(&self, request: &Message) -> bool {
        request.kind != Kind::Write || self.buffered_writes < self.write_entries && self.atomic_unit.has_room()
    }

    fn take(&mut self, mut request: Message) -> Message {
        match request.kind {
            Kind::Read => {}
            Kind::Write => {
                self.buffered_writes += 1;
                request.tracking = self.atomic_unit.track();
            }
            Kind::Flush => self.flushing = true,
        }
        request
    }

    /// Writes go ahead of reads, and pass straight through an empty queue.
    fn send_to_memory(&mut self, fetch: Option<Transfer>) -> Option<Transfer> {
        if self.memory_writes.has_room()
            && let Some(line) = self.responder.take_memory_write()
        {
            self.memory_writes.push(line);
        }
        if !self.memory.has_room() {
            return None;
        }
        let transfer = self.memory_writes.front().map(|line| Transfer { line, reader: None }).or(fetch)?;
        if transfer.reader.is_none() {
            self.memory_writes.pop();
        }
        self.memory.send(transfer);
        Some(transfer)
    }

    /// Passes the directory's outcome to the MSHRs and the result buffer. Returns whether it is done with.
    fn act_on(&mut self, outcome: &Outcome, awaiting: Option<usize>, leaves: bool, result_has_room: bool) -> bool {
        let Some(source) = outcome.source else { return false };
        let kind = match source {
            Source::Lookup(request) => request.kind,
            Source::Sweep { .. } => Kind::Flush,
        };
        if kind != Kind::Read {
            // With no match the RTL's one-hot index reads 0, so the first MSHR is taken to be mixed.
            self.mshrs.mark_mixed(awaiting.unwrap_or(0));
        }
        let replaces = !outcome.hit && kind != Kind::Write && awaiting.is_none();
        let job = match source {
            Source::Lookup(request) if outcome.hit => Some(Job::after_hit(request)),
            Source::Lookup(request) => {
                // A miss that finds the lists full takes an MSHR all the same, and does so anew in every cycle.
                let mshr = awaiting.or_else(|| self.mshrs.allocate(request, outcome.way));
                if let Some(mshr) = mshr.filter(|_| leaves) {
                    self.mshrs.push(mshr, request);
                }
                self.directory.dirty_victim(outcome).filter(|_| replaces).map(Job::eviction)
            }
            // The RTL can drop even the answer to the flush, and then hangs.
            Source::Sweep { flush: Some(_), .. } if !result_has_room => return false,
            Source::Sweep { flush, dirty } => Some(Job::in_sweep(flush, dirty.then_some(outcome.line), outcome.hit)),
        };
        self.directory.update(outcome, kind, replaces);
        // An eviction that finds the buffer full is dropped, and so takes no time.
        if result_has_room && job.is_some() {
            self.result = job;
        }
        leaves || matches!(source, Source::Sweep { flush: Some(_), .. })
    }
}
