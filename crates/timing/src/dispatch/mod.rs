//! The work-group scheduler (`cta/cta_scheduler.scala`): from the host's list of groups to warps on SMs, and back.

mod allocator;
mod gatherer;
mod group_buffer;
mod resource_table;
mod search_loop;
mod splitter;

use self::allocator::Allocator;
use self::gatherer::Gatherer;
use self::group_buffer::{GroupBuffer, Verdict};
use self::resource_table::{GapReport, ResourceTables};
use self::search_loop::SearchLoop;
use self::splitter::Splitter;
use super::observer::{Event, Observer};
use ventus_exec::Launch;
use ventus_machine::Machine;

/// An amount of local memory, of scalar registers and of vector registers, in that order.
type Resources = [u32; 3];

/// What every work-group of a launch takes from an SM.
#[derive(Clone, Copy, Default)]
struct Demand {
    warps: u32,
    resources: Resources,
}

/// Where a work-group lives: an SM, and one of its group slots.
#[derive(Debug, Clone, Copy, Default)]
pub struct GroupSlot {
    pub sm: usize,
    pub slot: usize,
}

/// A warp on its way to an SM.
#[derive(Debug, Clone, Copy, Default)]
pub struct Arrival {
    pub place: GroupSlot,
    pub group: u32,
    pub warp: u32,
    pub local_offset: u32,
}

/// 4aa6893 gives a group's register totals nine bits.
const WRAPPED_REGISTER_TOTAL: u32 = 1 << 9;

impl Demand {
    fn of(launch: &Launch, wraps_register_totals: bool) -> Self {
        let total = |per_warp: u32| {
            let total = per_warp.saturating_mul(launch.warps_per_group);
            if wraps_register_totals { total % WRAPPED_REGISTER_TOTAL } else { total }
        };
        let resources = [launch.local_bytes, total(launch.scalar_registers), total(launch.vector_registers)];
        Self { warps: launch.warps_per_group, resources }
    }
}

/// For each key of the machine that limits the groups on an SM: its name, its value, and what one group takes of it.
pub fn group_limits(machine: &Machine, launch: &Launch) -> [(&'static str, u32, u32); 5] {
    let Demand { warps, resources: [local, scalar, vector] } = Demand::of(launch, machine.register_totals_wrap);
    [
        ("warps_per_sm", machine.warps_per_sm, warps),
        ("groups_per_sm", machine.groups_per_sm, 1),
        ("local_memory_bytes", machine.local_memory_bytes, local),
        ("vector_registers", machine.vector_registers, vector),
        ("scalar_registers", machine.scalar_registers, scalar),
    ]
}

/// The block that takes a launch's work-groups from the host, starts their warps on SMs, and reports their end.
pub struct Dispatcher {
    wraps_register_totals: bool,
    demand: Demand,
    groups: u32,
    accepted: u32,
    started: u32,
    finished: u32,
    buffer: GroupBuffer,
    allocator: Allocator,
    tables: ResourceTables,
    splitter: Splitter,
    gatherer: Gatherer,
    search_loop: SearchLoop<Search>,
    is_asleep: bool,
    may_sleep: bool,
}

/// All the state that changes while the dispatcher tries groups that do not fit.
type Search = (allocator::SearchState, group_buffer::SearchState);

impl Dispatcher {
    pub fn new(machine: &Machine) -> Self {
        let capacity = [machine.local_memory_bytes, machine.scalar_registers, machine.vector_registers];
        Self {
            wraps_register_totals: machine.register_totals_wrap,
            demand: Demand::default(),
            groups: 0,
            accepted: 0,
            started: 0,
            finished: 0,
            buffer: GroupBuffer::new(machine),
            allocator: Allocator::new(machine, capacity),
            tables: ResourceTables::new(machine, capacity),
            splitter: Splitter::new(machine),
            gatherer: Gatherer::new(machine),
            search_loop: SearchLoop::default(),
            is_asleep: false,
            may_sleep: true,
        }
    }

    /// The first cycle in which a group can be accepted. After reset, the dispatcher first clears a counter for each
    /// group slot.
    pub fn first_cycle(machine: &Machine) -> u64 {
        u64::from(machine.sms * machine.groups_per_sm)
    }

    pub fn begin(&mut self, launch: &Launch) {
        self.demand = Demand::of(launch, self.wraps_register_totals);
        (self.groups, self.accepted, self.started, self.finished) = (launch.group_count(), 0, 0, 0);
        self.is_asleep = false;
    }

    /// Stops it from ever sleeping, so that tests can compare the two ways.
    pub fn keep_awake(&mut self) {
        self.may_sleep = false;
    }

    /// Whether it needs no cycles until a warp ends.
    pub fn is_asleep(&self) -> bool {
        self.is_asleep
    }

    pub fn has_groups_to_start(&self) -> bool {
        self.started < self.groups
    }

    pub fn is_finished(&self) -> bool {
        self.finished == self.groups
    }

    fn is_idle(&self) -> bool {
        !self.has_groups_to_start() && self.allocator.is_idle() && self.is_only_searching()
    }

    /// Whether no group is on its way to or from an SM. This is true for most of a long launch, while the SMs are full.
    fn is_only_searching(&self) -> bool {
        self.splitter.is_idle() && self.gatherer.is_idle() && self.tables.is_idle() && !self.allocator.has_found_place()
    }

    /// Tells the dispatcher that a warp of this group has ended. Call it after [`Dispatcher::tick`].
    pub fn warp_ended(&mut self, place: GroupSlot) {
        self.gatherer.warp_ended(place);
        self.is_asleep = false;
    }

    /// Runs a cycle. Returns the warp that it sends to an SM, if any.
    #[inline(never)]
    pub fn tick(&mut self, now: u64, observer: &mut impl Observer) -> Option<Arrival> {
        if !self.is_only_searching() {
            for _ in 0..self.search_loop.wake(now) {
                self.search_only(now, &mut ());
            }
            return self.work(now, observer);
        }
        if self.is_idle() {
            self.is_asleep = self.may_sleep;
        } else if let Some(Verdict::Rejected(_)) = self.search_only(now, observer)
            && self.may_sleep
            && self.allocator.is_idle()
        {
            self.is_asleep =
                self.search_loop.sleeps_after(now, (self.allocator.search_state(), self.buffer.search_state()));
        }
        None
    }

    fn search_only(&mut self, now: u64, observer: &mut impl Observer) -> Option<Verdict> {
        self.search(now, [None; 3], false, observer)
    }

    fn work(&mut self, now: u64, observer: &mut impl Observer) -> Option<Arrival> {
        // A group goes on once the buffer, the allocator and the resource tables have each done their part.
        let mut ready = None;
        if self.splitter.has_room()
            && let (Some(group), Some(place), Some(local_offset)) =
                (self.buffer.placed, self.allocator.placed, self.tables.local_offset())
        {
            (self.buffer.placed, self.allocator.placed) = (None, None);
            self.tables.take_bases();
            self.gatherer.expect(place, group, self.demand);
            ready = Some(Arrival { place, group, warp: 0, local_offset });
        }
        let arrival = self.splitter.tick(self.demand.warps, ready);
        self.started += u32::from(arrival.is_some_and(|arrival| arrival.warp == 0));

        if let Some(group) = self.gatherer.count() {
            self.finished += 1;
            observer.observe(now, Event::GroupDone(group));
        }
        let release = if self.allocator.can_queue_release() { self.gatherer.release() } else { None };
        let reports = self.tables.reports(|sm| self.allocator.takes_report(sm));
        let (allocated, released) = self.tables.tick(self.allocator.request(self.demand), release, reports);
        self.gatherer.tick(released);

        self.search(now, reports, allocated, observer);
        if released && let Some((place, demand)) = release {
            self.allocator.queue_release(place, demand.warps);
        }
        arrival
    }

    #[inline(always)]
    fn search(
        &mut self,
        now: u64,
        reports: [Option<GapReport>; 3],
        allocated: bool,
        observer: &mut impl Observer,
    ) -> Option<Verdict> {
        let candidate = if self.allocator.is_free() { self.buffer.take_candidate() } else { None };
        let verdict = self.allocator.tick(self.demand, candidate, reports, allocated, self.buffer.placed.is_none());
        if self.buffer.tick((self.accepted < self.groups).then_some(self.accepted), verdict) {
            observer.observe(now, Event::GroupAccepted(self.accepted));
            self.accepted += 1;
        }
        verdict
    }
}
