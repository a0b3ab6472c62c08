//! A streaming multiprocessor (`pipe.scala`, `SM_wrapper`).
//!
//! The RTL's registers all change at once. Here the blocks take turns within a cycle, in an order that lets each see
//! the old state of those before it in the pipeline, and the new room in those after it.

mod access;
mod additions;
mod branches;
mod collector;
mod decode;
mod fetch;
mod fpu;
mod instruction_buffer;
mod issue;
mod lsu;
mod residents;
mod sfu;
mod tracker;
mod units;

use self::access::{Access, AddressMap};
use self::additions::Addition;
use self::branches::{Branches, Resolution};
use self::collector::Collectors;
pub use self::decode::Decoder;
use self::decode::{Op, Register, Unit};
use self::fetch::Fetcher;
use self::issue::Issuer;
use self::lsu::Lsu;
use self::residents::Residents;
use self::units::{Completion, Units};
use super::detail::{Detail, Exposure, Standing};
use super::dispatch::{Arrival, Dispatcher, Place};
use super::l1::InstructionCache;
use super::message::{Cache, Kind, Message};
use super::observer::{Event, Observer, Path, Stage};
use super::parts::{bit, members};
use crate::exec::{Execution, Flow, Seat, Stop};
use crate::isa;
use crate::machine::Machine;

/// After this many cycles in which nothing has moved, the registers that merely delay a signal have caught up too.
const SETTLING_CYCLES: u32 = 4;

/// What all the SMs work on in a cycle.
pub struct Context<'a, 'launch, O> {
    pub now: u64,
    pub execution: &'a mut Execution<'launch>,
    pub decoder: &'a mut Decoder,
    pub dispatcher: &'a mut Dispatcher,
    pub observer: &'a mut O,
}

/// What comes to one SM in a cycle.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub arrival: Option<Arrival>,
    pub response: Option<Message>,
    pub l2_has_room: bool,
}

/// The signals that pass between the blocks in a cycle.
#[derive(Default)]
struct Wires {
    /// The CSR unit is busy while a warp arrives.
    warp_arrives: bool,
    /// The warp scheduler handles one event in a cycle: a fetch to replay, else a branch, else a barrier or an end.
    scheduler_is_busy: bool,
    lsu_at_limit: u64,
    /// The warps whose fetched instructions are dropped.
    jumped: u64,
    ended: u64,
    /// Apart from instructions on their way through the units.
    moved: bool,
    units_work: bool,
}

pub struct Sm {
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
    still_cycles: u32,
    /// Only for details: the cycles in which no more than the units have moved, and what each path last held.
    quiet_cycles: u32,
    held: [(u64, Option<isa::Unit>); 2],
}

impl Sm {
    pub fn new(machine: &Machine, index: u8) -> Self {
        Self {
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
            still_cycles: 0,
            quiet_cycles: 0,
            held: [(0, None); 2],
        }
    }

    /// Whether a cycle would change nothing, unless a warp or a response came, or L2 had room for a request.
    pub fn is_still(&self) -> bool {
        self.still_cycles >= SETTLING_CYCLES
    }

    pub fn needs_l2(&self) -> bool {
        self.instruction_cache.request().is_some() || self.lsu.cache.needs_l2()
    }

    /// The instruction cache goes first (`L1Cache2L2Arbiter`).
    pub fn request(&self) -> Option<Message> {
        self.instruction_cache.request().or_else(|| self.lsu.cache.request())
    }

    pub fn takes(&self, response: &Message) -> bool {
        match response.cache {
            Cache::Instruction => self.instruction_cache.takes_response(),
            Cache::Data => self.lsu.cache.takes_response(),
        }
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

    pub fn tick<O: Observer>(&mut self, inputs: Inputs, context: &mut Context<O>) -> Result<(), Stop> {
        let mut wires =
            Wires { warp_arrives: inputs.arrival.is_some(), lsu_at_limit: self.lsu.at_limit(), ..Wires::default() };
        let (active, full_buffers) = (self.residents.active(), self.issuer.full_buffers());
        let flush_requests = self.residents.flush_requests();
        let data_may_send = inputs.l2_has_room && self.instruction_cache.request().is_none();

        wires.moved |= self.instruction_cache.tick(self.fetcher.missed_line(), inputs.l2_has_room);
        let fetch = self.fetcher.start(active & !full_buffers, &self.instruction_cache);
        let before_issue = O::WANTS_DETAIL.then(|| self.issuer.standing());
        let lacks_collector = self.issue(&mut wires, context);
        if let Some(before_issue) = before_issue.filter(|_| wires.moved || self.quiet_cycles < SETTLING_CYCLES) {
            self.detail(context, Detail::Standing(self.standing(before_issue, lacks_collector)));
        }
        let replayed = self.deliver_fetch(full_buffers, context);
        wires.scheduler_is_busy = replayed != 0;

        let took_flush = self.write_back(flush_requests != 0, data_may_send, &mut wires, context);
        self.execute(Path::Vector, &mut wires, context)?;
        self.resolve_branches(&mut wires, context);
        self.execute(Path::Scalar, &mut wires, context)?;
        self.units.advance_sfu();
        wires.moved |= self.collectors.read_banks();
        self.issuer.lift_fences(self.lsu.accessing());

        if let Some(fetch) = fetch.filter(|fetch| wires.jumped & bit(fetch.warp) == 0) {
            self.report(context, fetch.warp, self.fetcher.block_of(fetch), Stage::Fetch);
        }
        members(wires.jumped | wires.ended).for_each(|warp| self.issuer.clear_buffer(warp));
        self.fetcher.advance(wires.jumped | wires.ended | replayed);

        if let Some(arrival) = inputs.arrival {
            self.admit(arrival, active, context);
        }
        if took_flush {
            self.residents.flush_taken(flush_requests, context.dispatcher.has_groups_to_start());
        }
        if let Some(Message { line, cache, level, .. }) = inputs.response.filter(|answer| answer.kind != Kind::Flush) {
            self.detail(context, Detail::L2Answered { line, is_code: cache == Cache::Instruction, level });
        }
        match inputs.response {
            Some(response) if response.cache == Cache::Data => self.lsu.cache.respond(response),
            Some(response) => self.instruction_cache.respond(response),
            None => {}
        }
        let moved = wires.moved || fetch.is_some() || wires.warp_arrives || inputs.response.is_some();
        self.still_cycles = if moved || wires.units_work { 0 } else { self.still_cycles.saturating_add(1) };
        if O::WANTS_DETAIL {
            self.quiet_cycles = if moved { 0 } else { self.quiet_cycles.saturating_add(1) };
        }
        Ok(())
    }

    fn report<O: Observer>(&self, context: &mut Context<O>, warp: usize, pc: u32, stage: Stage) {
        context.observer.observe(context.now, Event::Warp { sm: self.index, slot: warp as u8, pc, stage });
    }

    #[inline(always)]
    fn detail<O: Observer>(&self, context: &mut Context<O>, detail: Detail) {
        context.observer.detail(context.now, self.index, detail);
    }

    fn standing(&self, before_issue: Standing, lacks_collector: u64) -> Standing {
        Standing {
            collecting: self.issuer.collecting(),
            at_barrier: self.residents.at_barrier(),
            lacks_collector,
            exposure: Exposure { code_awaits_l2: self.instruction_cache.awaits_l2(), ..self.lsu.exposure() },
            ..before_issue
        }
    }

    fn admit<O: Observer>(&mut self, arrival: Arrival, taken_slots: u64, context: &mut Context<O>) {
        let warp = self.residents.admit(arrival, taken_slots, context.execution);
        context.execution.seat(self.residents.get(warp).id, Seat { sm: self.index.into(), slot: warp as u32 });
        let pc = context.execution.launch().start_pc;
        self.fetcher.set_pc(warp, pc);
        self.issuer.warp_started(warp, context.now);
        self.detail(context, Detail::Admitted { slot: warp, group: arrival.group, warp: arrival.warp });
        self.report(context, warp, pc, Stage::Start);
    }

    /// Returns the warps that lacked only a collector.
    fn issue<O: Observer>(&mut self, wires: &mut Wires, context: &mut Context<O>) -> u64 {
        let unblocked = self.issuer.unblocked(self.residents.running());
        if unblocked == [0, 0] {
            return 0;
        }
        let offers = self.collectors.offers(context.now);
        for path in [Path::Scalar, Path::Vector] {
            let Some(collector) = offers[path as usize].filter(|_| unblocked[path as usize] != 0) else { continue };
            wires.moved = true;
            if let Some((warp, op)) = self.issuer.issue(path, unblocked[path as usize]) {
                self.collectors.accept(collector, warp, op);
                self.report(context, warp, op.pc, Stage::Issue(path));
                let decode = &mut || Some(context.execution.instruction_at(op.pc)?.with_prefix(op.prefix));
                context.observer.issued(context.now, self.index, warp, op.pc, decode);
            }
        }
        let lacking =
            |path: Path| if O::WANTS_DETAIL && offers[path as usize].is_none() { unblocked[path as usize] } else { 0 };
        lacking(Path::Scalar) | lacking(Path::Vector)
    }

    /// Returns the warp that has to fetch again, as a set. A buffer that was full takes nothing as it drains.
    fn deliver_fetch<O: Observer>(&mut self, full_buffers: u64, context: &mut Context<O>) -> u64 {
        let Some(fetch) = self.fetcher.answer() else { return 0 };
        let stage = match (fetch.hit, full_buffers & bit(fetch.warp) != 0) {
            (false, _) => Stage::FetchMissed,
            (true, true) => Stage::FetchRefused,
            (true, false) => Stage::Fetched,
        };
        self.report(context, fetch.warp, self.fetcher.block_of(fetch), stage);
        if stage == Stage::Fetched {
            self.issuer.push_block(fetch.warp, fetch.pc, context.decoder, context.execution);
            return 0;
        }
        self.fetcher.set_pc(fetch.warp, fetch.pc);
        bit(fetch.warp)
    }

    /// Runs the units and the LSU, by their priority at the ports. Returns whether the LSU took the flush.
    fn write_back<O: Observer>(
        &mut self,
        wants_flush: bool,
        l2_has_room: bool,
        wires: &mut Wires,
        context: &mut Context<O>,
    ) -> bool {
        wires.units_work = !self.units.is_empty();
        let mut ports = self.units.write_back_early();
        let lsu = if self.lsu.is_idle() && !wants_flush {
            lsu::Outcome::default()
        } else {
            self.lsu.tick(context.now, wants_flush, l2_has_room, &mut ports, context.observer)
        };
        self.units.write_back_late(&mut ports);
        for (port, path) in ports.into_iter().zip([Path::Scalar, Path::Vector]) {
            if let Some(Completion { pc, warp, register, further }) = port {
                wires.moved = true;
                if self.issuer.written_back(warp.into(), register, further) {
                    self.detail(context, Detail::Released { slot: warp.into(), pc });
                }
                self.report(context, warp.into(), pc, Stage::Writeback(path));
            }
        }
        if let Some(access) = lsu.retired {
            self.report(context, access.warp.into(), access.pc, Stage::AccessDone);
        }
        wires.moved |= lsu.moved;
        lsu.took_flush
    }

    fn resolve_branches<O: Observer>(&mut self, wires: &mut Wires, context: &mut Context<O>) {
        if self.branches.is_empty() {
            return;
        }
        wires.moved = true;
        let settled = self.branches.tick(!wires.scheduler_is_busy);
        if let Some(Resolution { warp, pc, .. }) = settled.fell_through {
            self.issuer.resolved(warp);
            self.report(context, warp, pc, Stage::FellThrough);
        }
        if let Some(resolution @ Resolution { warp, pc, target }) = settled.resolved {
            wires.scheduler_is_busy = true;
            self.resolve(resolution, wires);
            self.report(context, warp, pc, Stage::Resolved { jumps: target.is_some() });
        }
    }

    fn resolve(&mut self, Resolution { warp, target, .. }: Resolution, wires: &mut Wires) {
        self.issuer.resolved(warp);
        if let Some(target) = target {
            self.fetcher.set_pc(warp, target);
            wires.jumped |= bit(warp);
        }
    }

    #[inline(always)]
    fn unit_takes(&self, warp: usize, unit: Unit, wires: &Wires) -> bool {
        match unit {
            Unit::Branch | Unit::Jump => self.branches.takes_scalar(),
            Unit::VectorBranch | Unit::Join => self.branches.takes_vector(),
            Unit::WarpScheduler => !wires.scheduler_is_busy,
            Unit::Lsu => self.lsu.has_room() && wires.lsu_at_limit & bit(warp) == 0,
            Unit::Csr | Unit::Addition(Addition::VectorCsr) if wires.warp_arrives => false,
            _ => self.units.takes(unit),
        }
    }

    #[inline(always)]
    fn execute<O: Observer>(&mut self, path: Path, wires: &mut Wires, context: &mut Context<O>) -> Result<(), Stop> {
        let Some((collector, warp, op)) = self.collectors.next_ready(path) else { return Ok(()) };
        if !self.unit_takes(warp, op.unit, wires) {
            self.report_held(path, Some(op.unit), context);
            return Ok(());
        }
        wires.moved = true;
        self.collectors.release(path, collector);
        self.report_held(path, None, context);
        self.issuer.left_collector(warp);
        self.report(context, warp, op.pc, Stage::Execute(path));
        let completion = Completion { pc: op.pc, warp: warp as u8, register: op.write, further: op.further[2] };
        match op.unit {
            Unit::Lsu | Unit::Sfu | Unit::Addition(_) => self.start_with_operands(&op, completion, context),
            unit => self.units.start(unit, completion),
        }
        let flow = self.step(warp, context)?;
        self.steer(warp, &op, flow, wires, context);
        Ok(())
    }

    #[inline(always)]
    fn report_held<O: Observer>(&mut self, path: Path, busy_unit: Option<Unit>, context: &mut Context<O>) {
        if O::WANTS_DETAIL {
            let by = match busy_unit {
                Some(Unit::Lsu) => Some(isa::Unit::Lsu),
                Some(Unit::Sfu | Unit::Addition(Addition::Approximate)) => Some(isa::Unit::Sfu),
                _ => None,
            };
            let held = (self.collectors.ready_on(path), by);
            if std::mem::replace(&mut self.held[path as usize], held) != held {
                self.detail(context, Detail::Held { path, warps: self.collectors.ready_warps(path), by });
            }
        }
    }

    #[inline(always)]
    fn step<O: Observer>(&self, slot: usize, context: &mut Context<O>) -> Result<Flow, Stop> {
        let id = self.residents.get(slot).id;
        if !O::WANTS_DETAIL {
            return context.execution.step(id);
        }
        let state = |execution: &Execution| {
            (execution.warp(id).pc, execution.warp(id).mask(), execution.counts().warp_instructions)
        };
        let (pc, mask, count) = state(context.execution);
        let flow = context.execution.step(id);
        let (_, next_mask, next_count) = state(context.execution);
        self.detail(context, Detail::Executed { slot, pc, words: (next_count - count) as u32, mask, next_mask });
        flow
    }

    /// The LSU, the SFU and the additions need the operands, so this comes before the instruction overwrites any.
    fn start_with_operands<O: Observer>(&mut self, op: &Op, completion: Completion, context: &mut Context<O>) {
        let (warp, execution) = (completion.warp.into(), &mut *context.execution);
        let resident = self.residents.get(warp);
        match execution.instruction_at(op.pc).map(|instruction| instruction.with_prefix(op.prefix)) {
            Some(access) if op.unit == Unit::Lsu => {
                let access = self.address_map.access(&access, resident, completion, execution);
                let Access { ref addresses, lanes, is_local, .. } = access;
                self.detail(context, Detail::Accesses { pc: op.pc, addresses, lanes, is_local });
                self.lsu.start(access);
            }
            Some(instruction) if op.unit != Unit::Sfu => {
                let active = execution.warp(resident.id).mask();
                self.start_addition(op, &instruction, active, completion, context);
            }
            Some(divide) => {
                let passes = sfu::passes(&divide, op.pc, execution.warp(resident.id), self.sfu_lanes);
                self.units.start_sfu(completion, passes);
                self.detail(context, Detail::Divides { pc: op.pc, cycles: passes });
            }
            None => _ = self.issuer.written_back(warp, op.write, completion.further),
        }
    }

    fn start_addition<O: Observer>(
        &mut self,
        op: &Op,
        instruction: &isa::Instruction,
        active: u32,
        mut completion: Completion,
        context: &mut Context<O>,
    ) {
        let Unit::Addition(unit) = op.unit else { return };
        if unit == Addition::VectorCsr {
            completion.register = Register::of(instruction.destination);
        }
        let cycles = self.units.additions.start(unit, instruction, active, completion);
        if unit == Addition::Approximate {
            self.detail(context, Detail::Divides { pc: op.pc, cycles });
        }
    }

    /// Goes by what the executor did, not by `op`: the word may have been overwritten since it was fetched.
    #[inline(always)]
    fn steer<O: Observer>(&mut self, warp: usize, op: &Op, flow: Flow, wires: &mut Wires, context: &mut Context<O>) {
        let resident = self.residents.get(warp);
        let next_pc = context.execution.warp(resident.id).pc;
        let jumps = flow == Flow::Jump || flow != Flow::End && next_pc != op.pc.wrapping_add(4);
        let resolution = Resolution { warp, pc: op.pc, target: jumps.then_some(next_pc) };
        match op.unit {
            Unit::Branch | Unit::Jump => self.branches.start_scalar(resolution),
            Unit::VectorBranch => self.branches.start_vector_branch(resolution),
            Unit::Join => self.branches.start_join(resolution),
            _ => self.resolve(resolution, wires),
        }
        match flow {
            Flow::Next | Flow::Jump => {}
            Flow::Barrier => self.residents.reach_barrier(warp),
            Flow::End => {
                wires.ended |= bit(warp);
                self.residents.end(warp, context.execution);
                context.dispatcher.warp_ended(Place { sm: self.index.into(), slot: resident.group_slot });
                self.report(context, warp, op.pc, Stage::End);
            }
        }
    }
}
