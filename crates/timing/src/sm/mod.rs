//! A streaming multiprocessor (`pipe.scala`, `SM_wrapper`).
//!
//! The RTL's registers all change at once. Here the blocks take turns within a cycle, in an order that lets each see
//! the old state of those before it in the pipeline, and the new room in those after it.

mod access;
mod banks;
mod branches;
mod collector;
mod completion;
mod decode;
mod decoder;
mod execute;
mod extension_units;
mod fetch;
mod fpu;
mod instruction_buffer;
mod issue;
mod lsu;
mod register;
mod residents;
mod scoreboard;
mod sfu;
mod sleep;
mod tracker;
mod units;

use std::hint::select_unpredictable;

use self::access::AddressMap;
use self::branches::Branches;
use self::collector::Collectors;
use self::completion::Completion;
pub use self::decoder::Decoder;
use self::fetch::{Fetcher, NO_WARP};
use self::issue::Issuer;
use self::lsu::Lsu;
use self::residents::Residents;
use self::units::Units;
use super::detail::{Detail, Exposure, Path, Standing};
use super::dispatch::{Arrival, Dispatcher};
use super::l1::InstructionCache;
use super::message::{Cache, Kind, Message};
use super::observer::{Event, Observer, Stage};
use ventus_exec::{Execution, Seat, Stop};
use ventus_machine::Machine;

/// What all the SMs work on in a cycle.
pub struct Context<'a, 'launch, O> {
    pub now: u64,
    pub l2_is_flushing: bool,
    pub execution: &'a mut Execution<'launch>,
    pub decoder: &'a mut Decoder,
    pub dispatcher: &'a mut Dispatcher,
    pub observer: &'a mut O,
}

/// The signals that pass between the blocks in a cycle.
#[derive(Default)]
struct Wires {
    /// Whether the warp scheduler has had its one event of this cycle. A fetch to replay goes first, then a branch,
    /// then a barrier or an end.
    scheduler_is_busy: bool,
    /// Whether anything moved, not counting fetches that miss or instructions on their way through the units.
    moved: bool,
}

/// What waits for the end of a cycle.
#[derive(Default)]
struct Inbox {
    has_any: bool,
    /// A warp that arrives, with the slots that were taken when it came.
    arrival: Option<(Arrival, u64)>,
    response: Option<Message>,
    /// The group slots whose flush the LSU took.
    flushed: u64,
}

pub struct Sm {
    inbox: Inbox,
    /// The warps that have jumped in this cycle. The set is only kept right for an observer that wants every stage.
    jumped: u64,
    index: u8,
    sfu_lanes: u32,
    residents: Residents,
    instruction_cache: InstructionCache,
    fetcher: Fetcher,
    issuer: Issuer,
    collectors: Collectors,
    units: Units,
    branches: Branches,
    address_map: AddressMap,
    lsu: Lsu,
    last_move: u64,
    /// The last cycle that the SM ran before it went to sleep.
    slept_after: u64,
    /// For profiles: whether there was a flush in the SM's last cycle.
    met_flush: bool,
    /// For profiles: the collectors that each path was last reported to hold up, and the unit that blocked it.
    held: [(u64, Option<ventus_isa::Unit>); 2],
}

impl Sm {
    pub fn new(machine: &Machine, index: u8) -> Self {
        Self {
            inbox: Inbox::default(),
            jumped: 0,
            index,
            sfu_lanes: machine.sfu_lanes,
            residents: Residents::new(machine),
            instruction_cache: InstructionCache::new(machine, index),
            fetcher: Fetcher::new(machine),
            issuer: Issuer::new(machine),
            collectors: Collectors::new(machine),
            units: Units::new(machine),
            branches: Branches::default(),
            address_map: AddressMap::new(machine, index),
            lsu: Lsu::new(machine, index),
            last_move: 0,
            slept_after: 0,
            met_flush: false,
            held: [(0, None); 2],
        }
    }

    fn has_nothing_to_fetch(&self) -> bool {
        self.wanting_fetch() | self.fetcher.in_flight() == 0
    }

    /// The warps that want a fetch, because their buffers have room.
    fn wanting_fetch(&self) -> u64 {
        self.residents.active() & !self.issuer.full_buffers()
    }

    #[inline(always)]
    pub fn has_request(&self) -> bool {
        self.instruction_cache.has_request() | self.lsu.cache.has_request()
    }

    /// The request that the SM offers to L2. The instruction cache goes first (`L1Cache2L2Arbiter`).
    #[inline(always)]
    pub fn request(&self) -> Option<Message> {
        self.instruction_cache.request().or_else(|| self.lsu.cache.request())
    }

    pub fn takes(&self, response: &Message) -> bool {
        match response.cache {
            Cache::Instruction => self.instruction_cache.takes_response(),
            Cache::Data => self.lsu.cache.takes_response(),
        }
    }

    /// Takes a warp from the dispatcher. Call it before [`Sm::tick`].
    pub fn receive_warp(&mut self, arrival: Arrival) {
        (self.inbox.arrival, self.inbox.has_any) = (Some((arrival, self.residents.active())), true);
    }

    /// Takes an answer from L2. Call it before [`Sm::tick`].
    pub fn receive_response(&mut self, response: Message) {
        (self.inbox.response, self.inbox.has_any) = (Some(response), true);
    }

    pub fn report_unsent(&self, now: u64, observer: &mut impl Observer) {
        self.lsu.report_unsent(now, observer);
    }

    pub fn forget_instructions(&mut self) {
        self.instruction_cache.forget_lines();
    }

    pub fn forget_data(&mut self) {
        self.lsu.cache.forget_lines();
    }

    /// Runs a cycle. Returns whether anything moved.
    #[inline(always)]
    pub fn tick<O: Observer>(&mut self, l2_has_room: bool, context: &mut Context<O>) -> Result<bool, Stop> {
        let (mut wires, full_buffers) = (Wires::default(), self.issuer.full_buffers());
        let data_may_send = l2_has_room & !self.instruction_cache.has_request();

        wires.moved |= self.instruction_cache.tick(self.fetcher.missed_line(), l2_has_room);
        let fetches = !self.has_nothing_to_fetch();
        if fetches {
            self.fetcher.advance(self.wanting_fetch(), &self.instruction_cache);
        }
        let fetch = self.fetcher.started();
        let before_issue = O::WANTS_DETAIL.then(|| self.issuer.standing());
        let lacks_collector = self.issue(&mut wires, context);
        if let Some(before_issue) = before_issue {
            let meets_flush = context.l2_is_flushing | self.lsu.is_flushing();
            if std::mem::replace(&mut self.met_flush, meets_flush) | meets_flush {
                self.detail(context, Detail::Exposure(self.exposure()));
            }
            self.detail(context, Detail::Standing(self.standing(before_issue, lacks_collector)));
        }
        if fetches {
            self.deliver_fetch(full_buffers, &mut wires, context);
        }

        self.write_back(data_may_send, &mut wires, context);
        self.execute(Path::Vector, &mut wires, context)?;
        self.resolve_branches(&mut wires, context);
        self.execute(Path::Scalar, &mut wires, context)?;
        self.units.advance_sfu(context.now);
        wires.moved |= self.collectors.read_banks();
        self.issuer.lift_fences(self.lsu.accessing());

        if context.observer.wants_every_stage() && fetch.is_for(!std::mem::take(&mut self.jumped)) {
            self.report(context, fetch.warp(), self.fetcher.block_of(fetch), Stage::Fetch);
        }
        if self.inbox.has_any {
            self.empty_inbox(context);
            wires.moved = true;
        }
        let moved = wires.moved || !self.units.are_still();
        if moved {
            self.last_move = context.now;
        }
        Ok(moved)
    }

    /// Ends the cycle by acting on what has come to the inbox.
    #[inline(never)]
    fn empty_inbox<O: Observer>(&mut self, context: &mut Context<O>) {
        let Inbox { arrival, response, flushed, .. } = std::mem::take(&mut self.inbox);
        if let Some((arrival, taken_slots)) = arrival {
            self.admit(arrival, taken_slots, context);
        }
        if flushed != 0 {
            self.residents.flush_taken(flushed, context.dispatcher.has_groups_to_start());
        }
        let Some(response @ Message { kind, line, cache, level, .. }) = response else { return };
        if kind != Kind::Flush {
            self.detail(context, Detail::L2Answered { line, is_code: cache == Cache::Instruction, level });
        }
        match cache {
            Cache::Data => self.lsu.respond(response),
            Cache::Instruction => self.instruction_cache.respond(response),
        }
    }

    #[inline(always)]
    fn report<O: Observer>(&self, context: &mut Context<O>, warp: usize, pc: u32, stage: Stage) {
        context.observer.observe(context.now, Event::Warp { sm: self.index, slot: warp as u8, pc, stage });
    }

    #[inline(always)]
    fn detail<O: Observer>(&self, context: &mut Context<O>, detail: Detail) {
        context.observer.detail(context.now, self.index, detail);
    }

    #[inline(always)]
    fn standing(&self, before_issue: Standing, lacks_collector: u64) -> Standing {
        Standing {
            collecting: self.issuer.collecting(),
            at_barrier: self.residents.at_barrier(),
            lacks_collector,
            ..before_issue
        }
    }

    #[inline(always)]
    fn exposure(&self) -> Exposure {
        Exposure { code_awaits_l2: self.instruction_cache.awaits_l2(), ..self.lsu.exposure() }
    }

    fn admit<O: Observer>(&mut self, arrival: Arrival, taken_slots: u64, context: &mut Context<O>) {
        let warp = self.residents.admit(arrival, taken_slots, context.execution);
        context.execution.seat(self.residents.get(warp).id, Seat { sm: self.index.into(), slot: warp as u32 });
        let pc = context.execution.launch().start_pc;
        self.fetcher.start_warp(warp, pc);
        self.issuer.warp_started(warp, context.now);
        let mask = context.execution.warp(self.residents.get(warp).id).mask();
        self.detail(context, Detail::Admitted { slot: warp, group: arrival.group, warp: arrival.warp, pc, mask });
        self.report(context, warp, pc, Stage::Start);
    }

    /// Issues on both paths. Returns the warps that could have issued but for the lack of a collector.
    #[inline(always)]
    fn issue<O: Observer>(&mut self, wires: &mut Wires, context: &mut Context<O>) -> u64 {
        let [scalar, vector] = self.issuer.unblocked(self.residents.running());
        let [for_scalar, for_vector] = self.collectors.offers(context.now);
        self.issue_on(Path::Scalar, scalar, for_scalar, wires, context)
            | self.issue_on(Path::Vector, vector, for_vector, wires, context)
    }

    #[inline(always)]
    fn issue_on<O: Observer>(
        &mut self,
        path: Path,
        unblocked: u64,
        collectors: u64,
        wires: &mut Wires,
        context: &mut Context<O>,
    ) -> u64 {
        if unblocked == 0 || collectors == 0 {
            return unblocked;
        }
        wires.moved = true;
        if let Some((warp, id, op)) = self.issuer.issue(path, unblocked, context.decoder) {
            let pc = op.pc();
            self.collectors.accept(path, collectors.trailing_zeros() as usize, warp, id, op);
            self.report(context, warp, pc, Stage::Issue(path));
            context
                .observer
                .issued(context.now, self.index, warp, pc, &mut || context.decoder.instruction(id).copied());
        }
        0
    }

    /// Hands the fetch that ends in this cycle to its warp's buffer. A buffer that was full takes nothing as it drains,
    /// so its warp has to fetch again, as after a miss.
    #[inline(always)]
    fn deliver_fetch<O: Observer>(&mut self, full_buffers: u64, wires: &mut Wires, context: &mut Context<O>) {
        let fetch = self.fetcher.answer();
        let is_taken = fetch.hit() & (full_buffers >> (fetch.warp() % NO_WARP) & 1 == 0);
        let replayed = select_unpredictable(is_taken, NO_WARP, fetch.warp());
        self.issuer.push_block(fetch, is_taken, context.decoder, context.execution);
        self.fetcher.redirect(replayed, fetch.pc());
        wires.moved |= fetch.hit();
        wires.scheduler_is_busy = replayed != NO_WARP;

        self.detail(context, Detail::Fetch { hit: fetch.hit(), is_taken });
        if context.observer.wants_every_stage() && fetch.warp() != NO_WARP {
            let refusal = if fetch.hit() { Stage::FetchRefused } else { Stage::FetchMissed };
            self.report(
                context,
                fetch.warp(),
                self.fetcher.block_of(fetch),
                if is_taken { Stage::Fetched } else { refusal },
            );
        }
    }

    /// Runs the units and the LSU, by their priority at the ports.
    #[inline(always)]
    fn write_back<O: Observer>(&mut self, l2_has_room: bool, wires: &mut Wires, context: &mut Context<O>) {
        let mut ports = self.units.write_back_early();
        let flushes = self.residents.flush_requests() != 0 && self.lsu.takes_flush();
        if self.lsu.has_work(flushes, l2_has_room) {
            if flushes {
                (self.inbox.flushed, self.inbox.has_any) = (self.residents.flush_requests(), true);
            }
            wires.moved |= self.lsu.tick(context.now, flushes, l2_has_room, &mut ports, context.observer);
        }
        self.units.write_back_late(&mut ports);
        let [scalar, vector] = ports;
        wires.moved |= scalar.is_some() | vector.is_some();
        // The vector port is busy about as often as not, so there a test would cost more than it saves.
        if scalar.is_some() {
            self.write_register(Path::Scalar, scalar, context);
        }
        self.write_register(Path::Vector, vector, context);
    }

    #[inline(always)]
    fn write_register<O: Observer>(&mut self, path: Path, port: Option<Completion>, context: &mut Context<O>) {
        let done = port.unwrap_or(Completion::NOTHING);
        if self.issuer.written_back(done, context.decoder) {
            self.detail(context, Detail::Released { slot: done.warp(), pc: done.pc() });
        }
        if context.observer.wants_every_stage() && port.is_some() {
            self.report(context, done.warp(), done.pc(), Stage::Writeback(path));
        }
    }
}
