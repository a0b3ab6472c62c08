//! The load-store unit (`LSU.scala`): a one-entry queue, an address stage that sends a line in each cycle, and a
//! tracker that gathers the answers.

use super::access::Access;
use super::completion::{Completion, Ports};
use super::tracker::{PendingAccess, Tracker};
use crate::detail::{Detail, Exposure};
use crate::l1::{Answer, DataCache, Inputs, LocalMemory, Request};
use crate::message::{Kind, Level, Message};
use crate::observer::{Event, Observer, Port, Stage};
use crate::parts::{NEVER, SETTLING_CYCLES, Table, assign_bit, bit};
use ventus_machine::Machine;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    AwaitingEntry,
    ToLocalMemory,
    ToCache,
}

pub struct Lsu {
    sm: u8,
    line_bits: u32,
    pub cache: DataCache,
    local_memory: LocalMemory,
    /// The access in the queue and the one in the address stage. They swap roles rather than being copied.
    accesses: Table<Access, 2>,
    /// The index of the address stage's access.
    current: usize,
    has_queued: bool,
    state: State,
    /// What the address stage's wires show, in any state.
    request: Request,
    tracker: Tracker,
    /// For each warp, the number of its accesses that have entered the queue and not yet retired (`ShiftBoard`).
    in_flight: Table<u32>,
    limit_per_warp: u32,
    accessing: u64,
    at_limit: u64,
    /// The last cycle in which an access retired, and the warps that were at their limit before.
    last_retirement: (u64, u64),
    /// Whether the address stage moved in its last cycle. Only profiles look at it.
    advanced: bool,
    /// How many more cycles it must run without a move before it can sleep.
    unsettled: u32,
    may_sleep: bool,
    needs_l2: bool,
}

impl Lsu {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        Self {
            sm,
            line_bits: machine.line_bytes.ilog2(),
            cache: DataCache::new(machine, sm),
            local_memory: LocalMemory::new(machine),
            accesses: Table::filled(Access::blank()),
            current: 0,
            has_queued: false,
            state: State::Idle,
            request: Request { kind: Kind::Read, line: 0, answer: Answer::default() },
            tracker: Tracker::new(machine),
            in_flight: Table::filled(0),
            limit_per_warp: machine.lsu_entries_per_warp,
            accessing: 0,
            at_limit: 0,
            last_retirement: (NEVER, 0),
            advanced: false,
            unsettled: SETTLING_CYCLES,
            may_sleep: true,
            needs_l2: false,
        }
    }

    pub fn keep_awake(&mut self) {
        self.may_sleep = false;
        self.cache.keep_awake();
    }

    /// The warps that have accesses in flight.
    pub fn accessing(&self) -> u64 {
        self.accessing
    }

    /// Whether it can take an access of this warp. Call it after [`Lsu::tick`]. A warp at its limit that retires an
    /// access must wait a cycle to start another.
    #[inline(always)]
    pub fn takes(&self, warp: usize, now: u64) -> bool {
        let (retired_at, at_limit_before) = self.last_retirement;
        !self.has_queued && (if retired_at == now { at_limit_before } else { self.at_limit }) & bit(warp) == 0
    }

    /// Queues an access of this warp, and returns it for the caller to fill in.
    #[inline(always)]
    pub fn start(&mut self, warp: usize) -> &mut Access {
        self.count(warp, 1);
        (self.has_queued, self.unsettled) = (true, SETTLING_CYCLES);
        &mut self.accesses[self.current + 1]
    }

    /// Takes an answer from L2. Call it after [`Lsu::tick`].
    pub fn respond(&mut self, response: Message) {
        self.cache.respond(response);
        self.unsettled = SETTLING_CYCLES;
    }

    fn count(&mut self, warp: usize, change: i32) {
        let count = self.in_flight[warp].wrapping_add_signed(change);
        self.in_flight[warp] = count;
        assign_bit(&mut self.accessing, warp, count > 0);
        assign_bit(&mut self.at_limit, warp, count == self.limit_per_warp);
    }

    pub fn takes_flush(&self) -> bool {
        self.state == State::Idle
    }

    /// Whether a cycle could change anything.
    #[inline(always)]
    pub fn has_work(&self, flushes: bool, l2_has_room: bool) -> bool {
        self.unsettled > 0 || flushes || self.needs_l2 && l2_has_room
    }

    /// Whether only answers from L2 are left to come, and its wires have settled.
    fn is_idle(&self) -> bool {
        self.state == State::Idle
            && self.request.kind == Kind::Read
            && self.tracker.is_waiting()
            && self.cache.is_idle()
            && self.local_memory.is_idle()
    }

    /// At the end of a launch, tells a profiler of the requests to the data cache that have yet to be sent.
    pub fn report_unsent(&self, now: u64, observer: &mut impl Observer) {
        let has_current = self.state != State::Idle && self.request.kind != Kind::Flush;
        for (index, is_valid) in [(self.current, has_current), (self.current + 1, self.has_queued)] {
            let mut access = self.accesses[index];
            if !is_valid || access.is_local {
                continue;
            }
            while access.lanes != 0 {
                let (lanes, pc) = (access.next_line(self.line_bits).1, access.completion.pc());
                let address = access.addresses[lanes.trailing_zeros() as usize];
                observer.detail(now, self.sm, Detail::Unsent { pc, kind: access.kind, address, lanes });
                access.lanes &= !lanes;
            }
        }
    }

    #[inline(always)]
    pub fn is_flushing(&self) -> bool {
        self.cache.is_flushing() | (self.request.kind == Kind::Flush)
    }

    /// How a flush could hold up loads and stores. The SM adds the instruction cache's part.
    #[inline(always)]
    pub fn exposure(&self) -> Exposure {
        Exposure {
            flushes_own_cache: self.is_flushing(),
            data_awaits_l2: self.cache.awaits_l2(),
            lsu_is_stuck: self.state != State::Idle && !self.advanced,
            code_awaits_l2: false,
        }
    }

    /// Runs a cycle, and returns whether anything moved. `flushes` says that a flush is wanted and that
    /// [`Lsu::takes_flush`] is true.
    #[inline(always)]
    pub fn tick<O: Observer>(
        &mut self,
        now: u64,
        flushes: bool,
        l2_has_room: bool,
        ports: &mut Ports,
        observer: &mut O,
    ) -> bool {
        let (state, is_open) = (self.state, self.tracker.is_open());
        let (cache_answers, local_answers) = (self.cache.has_answer(), self.local_memory.has_answer());

        let cache =
            self.cache.tick(Inputs { now, request: &self.request, valid: state == State::ToCache, l2_has_room });
        let to_local = state == State::ToLocalMemory && self.local_memory.takes_request();
        if to_local {
            self.local_memory.start(self.request, &self.accesses[self.current].addresses);
        }
        let mut moved = self.local_memory.tick() | cache.moved;
        let sent = cache.accepted | to_local;
        if sent {
            self.report_request(now, to_local, observer);
        }

        let entry = if state == State::AwaitingEntry { self.tracker.vacancy() } else { None };
        let access = &self.accesses[self.current];
        let new = entry.map(|_| PendingAccess { completion: Some(access.completion), lanes_left: access.lanes });
        if is_open & (cache_answers | local_answers) {
            let answer = self.pop_answer(now, cache_answers, observer);
            self.tracker.take_answer(answer, new, ports);
            moved = true;
        } else if new.is_some() || !self.tracker.is_waiting() {
            let retiring = self.tracker.next_to_retire();
            if let Some(retired) = self.tracker.tick(new, ports) {
                self.retire(now, retiring, retired, observer);
            }
            moved = true;
        }

        self.advance_address_stage(flushes, entry, sent);
        if O::WANTS_DETAIL {
            self.advanced = sent || self.state != state;
        }
        moved |= self.state != state;
        self.unsettled = if moved { SETTLING_CYCLES } else { self.settle() };
        moved
    }

    /// Ends a cycle in which nothing moved. Returns how many more it needs.
    #[inline(always)]
    fn settle(&mut self) -> u32 {
        if !self.may_sleep || self.unsettled > 1 && !self.is_idle() {
            return self.unsettled - u32::from(self.may_sleep);
        }
        self.needs_l2 = self.cache.needs_l2();
        0
    }

    #[inline(always)]
    fn report_request<O: Observer>(&self, now: u64, is_local: bool, observer: &mut O) {
        let (Request { kind, line, answer: Answer { entry, lanes, .. } }, sm) = (self.request, self.sm);
        let port = if is_local { Port::LocalMemory { sm } } else { Port::DataCache { sm } };
        observer.observe(now, Event::Request { port, kind, line });
        if O::WANTS_DETAIL && kind != Kind::Flush {
            let access = &self.accesses[self.current];
            let (pc, address) =
                (access.completion.pc(), access.addresses[(lanes.trailing_zeros() % u32::BITS) as usize]);
            observer.detail(now, sm, Detail::Requested { entry: entry.into(), pc, kind, address, lanes, is_local });
        }
    }

    /// Takes one answer. The data cache's answers go before those of local memory.
    #[inline(always)]
    fn pop_answer(&mut self, now: u64, from_cache: bool, observer: &mut impl Observer) -> Answer {
        let (answer @ Answer { entry, lanes, level }, port) = if from_cache {
            (self.cache.pop_answer(), Port::DataCache { sm: self.sm })
        } else {
            (Answer { level: Level::LocalMemory, ..self.local_memory.pop_answer() }, Port::LocalMemory { sm: self.sm })
        };
        observer.observe(now, Event::Served { port, lanes });
        observer.detail(now, self.sm, Detail::Served { entry: entry.into(), lanes, level });
        answer
    }

    #[inline(always)]
    fn retire(&mut self, now: u64, entry: usize, access: Completion, observer: &mut impl Observer) {
        let (sm, slot) = (self.sm, access.warp());
        self.last_retirement = (now, self.at_limit);
        self.count(slot, -1);
        observer.detail(now, sm, Detail::Retired { entry, slot });
        observer.observe(now, Event::Warp { sm, slot: slot as u8, pc: access.pc(), stage: Stage::AccessDone });
    }

    /// Moves the address stage on to its next request. A flush goes ahead of a queued instruction.
    #[inline(always)]
    fn advance_address_stage(&mut self, flushes: bool, entry: Option<usize>, sent: bool) {
        let (request, access) = (&mut self.request, &mut self.accesses[self.current]);
        if sent {
            if request.kind == Kind::Flush {
                (self.state, request.kind, request.line) = (State::Idle, Kind::Read, 0);
            } else if access.lanes == request.answer.lanes {
                (self.state, request.line) = (State::Idle, 0);
            } else {
                access.lanes &= !request.answer.lanes;
                (request.line, request.answer.lanes) = access.next_line(self.line_bits);
            }
        } else if let Some(entry) = entry {
            request.answer.entry = entry as u8;
            self.state = if access.is_local { State::ToLocalMemory } else { State::ToCache };
        } else if flushes {
            (self.state, request.kind, request.line, request.answer.lanes) = (State::ToCache, Kind::Flush, 0, 0);
        } else if self.state == State::Idle {
            request.kind = Kind::Read;
            if std::mem::take(&mut self.has_queued) {
                self.current ^= 1;
                let access = &self.accesses[self.current];
                (self.state, request.kind) = (State::AwaitingEntry, access.kind);
                (request.line, request.answer.lanes) = access.next_line(self.line_bits);
            }
        }
    }
}
