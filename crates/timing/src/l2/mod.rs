//! The L2 cache (`L2cache/Scheduler.scala`), with the queue that all SMs share before it and memory behind it.

mod atomic_unit;
mod directory;
mod mshrs;
mod responder;

use self::atomic_unit::AtomicUnit;
use self::directory::{Directory, DirectoryOutcome, Source};
use self::mshrs::Mshrs;
use self::responder::{Responder, Task};
use super::memory::{Memory, Transfer};
use super::message::{Kind, Message};
use super::observer::{Event, Observer, Port};
use super::parts::{NEVER, Queue};
use ventus_machine::Machine;

/// The length of the queue that all SMs share (`memReqBuf` of `SM2clusterArbiter`).
const REQUEST_QUEUE: usize = 2;
/// The length of the queue of lines on their way to memory (`write_buffer`).
const MEMORY_WRITE_QUEUE: usize = 8;

pub struct L2 {
    requests: Queue<Message, REQUEST_QUEUE>,
    atomic_unit: AtomicUnit,
    /// The number of writes whose data is in the put buffer (`SinkA`).
    buffered_writes: u32,
    write_entries: u32,
    /// Whether a flush has been taken and its answer has yet to be offered. No request is taken meanwhile.
    flushing: bool,
    directory: Directory,
    /// A hit, an eviction or the end of a sweep, on its way to the responder (`dir_result_buffer`).
    result: Option<Task>,
    pipelined_results: bool,
    mshrs: Mshrs,
    responder: Responder,
    memory_writes: Queue<u32, MEMORY_WRITE_QUEUE>,
    memory: Memory,
    /// The MSHR whose line came from memory in the last cycle (`SinkD`).
    returned: Option<u8>,
    /// Whether nothing but memory moved in the last cycle that ran.
    was_still: bool,
    wakes_at: u64,
    may_sleep: bool,
}

impl L2 {
    pub fn new(machine: &Machine) -> Self {
        Self {
            requests: Queue::new(),
            atomic_unit: AtomicUnit::new(machine),
            buffered_writes: 0,
            write_entries: machine.l2_write_entries,
            flushing: false,
            directory: Directory::new(machine),
            result: None,
            pipelined_results: machine.l2_pipelined_results,
            mshrs: Mshrs::new(machine),
            responder: Responder::default(),
            memory_writes: Queue::new(),
            memory: Memory::new(machine),
            returned: None,
            was_still: false,
            wakes_at: 0,
            may_sleep: true,
        }
    }

    pub fn keep_awake(&mut self) {
        self.may_sleep = false;
    }

    /// The next cycle that L2 needs to run. It has no answer before then.
    pub fn wakes_at(&self) -> u64 {
        self.wakes_at
    }

    pub fn has_room(&self) -> bool {
        self.requests.has_room()
    }

    /// Queues a request. Call it after [`L2::tick`], and only if there was room before that.
    pub fn send(&mut self, request: Message) {
        self.requests.push(request);
        self.was_still = false;
        if !self.directory.is_sweeping() {
            self.wakes_at = 0;
        }
    }

    pub fn answer(&self) -> Option<Message> {
        self.responder.answer()
    }

    pub fn is_flushing(&self) -> bool {
        self.flushing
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

    /// Runs a cycle, and works out when it next needs one.
    #[inline(never)]
    pub fn tick(&mut self, now: u64, answer_taken: bool, observer: &mut impl Observer) {
        if self.is_drained() {
            if self.requests.is_empty() && !self.flushing {
                self.wakes_at = if self.may_sleep { NEVER } else { now };
                return;
            }
            let passed = self.directory.pass_clean_lines(if self.may_sleep { usize::MAX } else { 1 });
            if passed > 0 {
                self.wakes_at = now + passed as u64;
                return;
            }
        }
        let is_still = !self.work(now, answer_taken, observer);
        // The first still cycle lets the directory's comparators settle.
        let was_still = std::mem::replace(&mut self.was_still, is_still);
        if was_still && is_still && self.may_sleep && !self.is_drained() {
            self.wakes_at = self.memory.next_move(now);
            if self.directory.is_sweeping() {
                let most = self.wakes_at.saturating_sub(now + 1).min(usize::MAX as u64) as usize;
                self.wakes_at = now + 1 + self.directory.pass_clean_lines(most) as u64;
            }
        }
    }

    /// Runs a cycle in full. Returns whether anything moved, not counting memory, its wires, or a sweep that passes a
    /// clean line.
    #[inline(always)]
    fn work(&mut self, now: u64, answer_taken: bool, observer: &mut impl Observer) -> bool {
        let from_memory = self.memory.tick(now);
        let directory_open = self.directory.is_open(now);
        let responder_free = self.responder.is_free();
        let may_fetch = self.memory.has_room() && !self.responder.holds_fetches();
        let turn = self.mshrs.take_turn(may_fetch, responder_free, directory_open);

        // The directory's outcome is judged before any of this cycle's changes, as is the request behind it.
        let fill = if directory_open { turn.fill } else { None };
        let is_consulted = self.directory.has_outcome() || !self.requests.is_empty();
        let outcome = if is_consulted { self.directory.outcome(fill) } else { DirectoryOutcome::default() };
        let result_leaves = responder_free && !turn.answers;
        let result_has_room = self.result.is_none() || self.pipelined_results && result_leaves;
        let outcome_leaves = if outcome.hit { result_has_room } else { self.mshrs.has_room() };
        let may_look_up = directory_open
            && !self.flushing
            && outcome_leaves
            && self.mshrs.has_room()
            && fill.is_none_or(|fill| fill.line == self.requests.output().line);
        let request = match self.requests.front() {
            Some(request) if may_look_up && self.has_entry_for(request) => Some(*request),
            _ => None,
        };
        let awaiting = if outcome.hit || outcome.source.is_none() { None } else { self.mshrs.awaiting(outcome.line) };

        let responds = self.responder.has_answer() || responder_free && self.result.is_some();
        let writes = self.responder.has_memory_write() && self.memory_writes.has_room();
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
            let task =
                if turn.answers { Some(Task::after_miss(self.mshrs.pop(turn.mshr))) } else { self.result.take() };
            if let Some(task) = task {
                self.buffered_writes -= u32::from(task.is_write());
                self.responder.start(task, turn.fill.is_some());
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

        // A flush waits until no write is buffered.
        let request = match request {
            Some(request) if request.kind != Kind::Flush || self.buffered_writes == 0 => Some(self.take(request)),
            _ => None,
        };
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

        let only_sweeps = self.directory.is_sweeping() && outcome.source.is_none() && !self.directory.has_outcome();
        let looks_up = !(directory_open || only_sweeps)
            || request.is_some()
            || outcome_done
            || self.directory.stall_moves_victim();
        let transfers = writes || sent.is_some() || from_memory.is_some() || returned.is_some();
        looks_up || transfers || responds || turn.is_taken()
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

    /// Sends one transfer to memory, and returns it. Writes go ahead of reads, and pass straight through an empty
    /// queue.
    fn send_to_memory(&mut self, fetch: Option<Transfer>) -> Option<Transfer> {
        if self.memory_writes.has_room()
            && let Some(line) = self.responder.take_memory_write()
        {
            self.memory_writes.push(line);
        }
        if !self.memory.has_room() {
            return None;
        }
        let transfer = self.memory_writes.front().map(|&line| Transfer { line, reader: None }).or(fetch)?;
        if transfer.reader.is_none() {
            self.memory_writes.pop();
        }
        self.memory.send(transfer);
        Some(transfer)
    }

    /// Passes the directory's outcome to the MSHRs and the result buffer. Returns whether the directory can let go of
    /// it.
    #[inline(always)]
    fn act_on(
        &mut self,
        outcome: &DirectoryOutcome,
        awaiting: Option<usize>,
        leaves: bool,
        result_has_room: bool,
    ) -> bool {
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
        let task = match source {
            Source::Lookup(request) if outcome.hit => Some(Task::after_hit(request)),
            Source::Lookup(request) => {
                // A miss that finds the lists full takes an MSHR all the same, and does so anew in every cycle.
                let mshr = awaiting.or_else(|| self.mshrs.allocate(request, outcome.way));
                if leaves && let Some(mshr) = mshr {
                    self.mshrs.push(mshr, request);
                }
                if replaces { self.directory.dirty_victim(outcome).map(Task::eviction) } else { None }
            }
            // The RTL can drop even the answer to the flush, and then hangs.
            Source::Sweep { flush: Some(_), .. } if !result_has_room => return false,
            Source::Sweep { flush, dirty } => Some(Task::in_sweep(flush, dirty.then_some(outcome.line), outcome.hit)),
        };
        self.directory.update(outcome, kind, replaces);
        // An eviction that finds the buffer full is dropped, and so takes no time.
        if result_has_room && task.is_some() {
            self.result = task;
        }
        leaves || matches!(source, Source::Sweep { flush: Some(_), .. })
    }
}
