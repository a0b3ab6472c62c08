//! The load-store unit (`LSU.scala`): a one-entry queue, an address stage that sends a line in each cycle, and a
//! tracker that gathers the answers.

use super::access::Access;
use super::tracker::{Entry, Tracker};
use super::units::{Completion, Ports};
use crate::machine::Machine;
use crate::timing::detail::{Detail, Exposure, Level};
use crate::timing::l1::{Answer, DataCache, Inputs, LocalMemory, Request};
use crate::timing::message::Kind;
use crate::timing::observer::{Event, Observer, Port};
use crate::timing::parts::assign_bit;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    AwaitingEntry,
    ToLocalMemory,
    ToCache,
}

/// What the LSU did in a cycle.
#[derive(Default)]
pub struct Outcome {
    pub retired: Option<Completion>,
    pub took_flush: bool,
    pub moved: bool,
}

pub struct Lsu {
    sm: u8,
    line_bits: u32,
    pub cache: DataCache,
    local_memory: LocalMemory,
    queued: Option<Access>,
    state: State,
    /// A flush has none.
    access: Option<Access>,
    /// What the address stage's wires show, in any state.
    request: Request,
    tracker: Tracker,
    /// For each warp, from entering the queue until retiring (`ShiftBoard`).
    in_flight: Box<[u32]>,
    limit_per_warp: u32,
    accessing: u64,
    at_limit: u64,
    /// Whether the address stage moved in its last cycle. Only profiles look at it.
    advanced: bool,
}

impl Lsu {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        Self {
            sm,
            line_bits: machine.line_bytes.ilog2(),
            cache: DataCache::new(machine, sm),
            local_memory: LocalMemory::new(machine),
            queued: None,
            state: State::Idle,
            access: None,
            request: Request { kind: Kind::Read, line: 0, answer: Answer::default() },
            tracker: Tracker::new(machine),
            in_flight: vec![0; machine.warps_per_sm as usize].into(),
            limit_per_warp: machine.lsu_entries_per_warp,
            accessing: 0,
            at_limit: 0,
            advanced: false,
        }
    }

    /// The warps that have accesses in flight.
    pub fn accessing(&self) -> u64 {
        self.accessing
    }

    /// The warps that may have no more. One that retires an access can start another only in the next cycle.
    pub fn at_limit(&self) -> u64 {
        self.at_limit
    }

    /// Call it after [`Lsu::tick`].
    pub fn has_room(&self) -> bool {
        self.queued.is_none()
    }

    pub fn start(&mut self, access: Access) {
        self.count(access.completion.warp.into(), 1);
        self.queued = Some(access);
    }

    fn count(&mut self, warp: usize, change: i32) {
        let count = self.in_flight[warp].wrapping_add_signed(change);
        self.in_flight[warp] = count;
        assign_bit(&mut self.accessing, warp, count > 0);
        assign_bit(&mut self.at_limit, warp, count == self.limit_per_warp);
    }

    /// Whether it and its memories are empty, and its wires have settled.
    pub fn is_idle(&self) -> bool {
        self.accessing == 0
            && self.state == State::Idle
            && self.request.kind == Kind::Read
            && self.tracker.is_open()
            && self.cache.is_idle()
    }

    pub fn report_unsent(&self, now: u64, observer: &mut impl Observer) {
        let accesses = self.access.filter(|_| self.state != State::Idle).into_iter().chain(self.queued);
        for mut access in accesses.filter(|access| !access.is_local) {
            while access.lanes != 0 {
                let (lanes, pc) = (access.next_line(self.line_bits).1, access.completion.pc);
                let address = access.addresses[lanes.trailing_zeros() as usize];
                observer.detail(now, self.sm, Detail::Unsent { pc, kind: access.kind, address, lanes });
                access.lanes &= !lanes;
            }
        }
    }

    /// The data side's.
    pub fn exposure(&self) -> Exposure {
        Exposure {
            flushes_own_cache: self.cache.is_flushing() || self.state == State::ToCache && self.access.is_none(),
            data_awaits_l2: self.cache.awaits_l2(),
            lsu_is_stuck: self.state != State::Idle && !self.advanced,
            code_awaits_l2: false,
        }
    }

    pub fn tick<O: Observer>(
        &mut self,
        now: u64,
        wants_flush: bool,
        l2_has_room: bool,
        ports: &mut Ports,
        observer: &mut O,
    ) -> Outcome {
        let (cache_port, local_port) = (Port::DataCache { sm: self.sm }, Port::LocalMemory { sm: self.sm });
        let cache_answer = self.cache.answer().filter(|_| self.tracker.is_open());
        let local_answer = self.local_memory.answer().filter(|_| self.tracker.is_open() && cache_answer.is_none());

        let request = self.request;
        let cache = self.cache.tick(Inputs { now, request, valid: self.state == State::ToCache, l2_has_room });
        let to_local = self.state == State::ToLocalMemory && self.local_memory.takes_request();
        if to_local && let Some(access) = &self.access {
            self.local_memory.start(request, &access.addresses);
        }
        self.local_memory.tick();
        if cache.accepted || to_local {
            let port = if to_local { local_port } else { cache_port };
            observer.observe(now, Event::Request { port, kind: request.kind, line: request.line });
            if O::WANTS_DETAIL
                && let Some(access) = &self.access
            {
                let Answer { entry, lanes, .. } = request.answer;
                let address = access.addresses[(lanes.trailing_zeros() % u32::BITS) as usize];
                let (entry, pc, kind) = (entry.into(), access.completion.pc, request.kind);
                observer.detail(
                    now,
                    self.sm,
                    Detail::Requested { entry, pc, kind, address, lanes, is_local: to_local },
                );
            }
        }
        if let Some(answer) = cache_answer {
            self.cache.pop_answer();
            observer.observe(now, Event::Served { port: cache_port, lanes: answer.lanes });
        } else if let Some(answer) = local_answer {
            self.local_memory.pop_answer();
            observer.observe(now, Event::Served { port: local_port, lanes: answer.lanes });
        }

        let entry = if self.state == State::AwaitingEntry { self.tracker.vacancy() } else { None };
        let tracked = entry.and(self.access.as_ref());
        let new = tracked.map(|access| Entry { completion: Some(access.completion), lanes_left: access.lanes });
        let answer = cache_answer.or(local_answer);
        if let Some(Answer { entry, lanes, level }) = answer {
            let level = if cache_answer.is_some() { level } else { Level::LocalMemory };
            observer.detail(now, self.sm, Detail::Served { entry: entry.into(), lanes, level });
        }
        let retiring = self.tracker.next_to_retire();
        let tracks = answer.is_some() || new.is_some() || !self.tracker.is_waiting();
        let retired = if tracks { self.tracker.tick(answer, new, ports) } else { None };
        if let Some(retired) = retired {
            self.count(retired.warp.into(), -1);
            observer.detail(now, self.sm, Detail::Retired { entry: retiring, slot: retired.warp.into() });
        }

        let before = self.state;
        self.advance_address_stage(wants_flush, entry, cache.accepted || to_local);
        if O::WANTS_DETAIL {
            self.advanced = cache.accepted || to_local || self.state != before;
        }
        let moved = tracks || cache.moved || self.state != before || self.local_memory.is_busy();
        Outcome { retired, took_flush: wants_flush && before == State::Idle, moved }
    }

    /// A flush goes ahead of a queued instruction.
    fn advance_address_stage(&mut self, wants_flush: bool, entry: Option<usize>, sent: bool) {
        let request = &mut self.request;
        match (self.state, &mut self.access) {
            (State::Idle, _) if wants_flush => {
                (self.state, self.access) = (State::ToCache, None);
                (request.kind, request.line, request.answer.lanes) = (Kind::Flush, 0, 0);
            }
            (State::Idle, access) => {
                request.kind = Kind::Read;
                if let Some(queued) = &self.queued {
                    request.kind = queued.kind;
                    (request.line, request.answer.lanes) = queued.next_line(self.line_bits);
                    (self.state, *access) = (State::AwaitingEntry, self.queued.take());
                }
            }
            (State::AwaitingEntry, Some(access)) => {
                if let Some(entry) = entry {
                    request.answer.entry = entry as u8;
                    self.state = if access.is_local { State::ToLocalMemory } else { State::ToCache };
                }
            }
            _ if !sent => {}
            (_, Some(access)) if access.lanes != request.answer.lanes => {
                access.lanes &= !request.answer.lanes;
                (request.line, request.answer.lanes) = access.next_line(self.line_bits);
            }
            (_, access) => {
                (self.state, request.line) = (State::Idle, 0);
                request.kind = access.as_ref().map_or(Kind::Read, |access| access.kind);
            }
        }
    }
}
