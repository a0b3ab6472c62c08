//! The [`Execution`] itself: what it borrows, how its groups start and end, and how it stops.

use ventus_isa::{DefaultFloatMode, Instruction, LOCAL_WINDOW};
use ventus_machine::RtlFault;

use super::group::Group;
use super::hang::Watchdog;
use super::shuffle::Shuffle;
use super::state::{Decoded, ExecutionState, Settings};
use crate::bus::Global;
use crate::code::Code;
use crate::counts::{Counts, HostWork, Monitor};
use crate::inspector::Inspector;
use crate::lanes::Lanes;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::observer::Observer;
use crate::rtl_faults::Caveats;
use crate::step;
use crate::stop::{Fault, Hang, LiveWarp, Location, Stop, Trap};
use crate::warp::{GroupId, Place, Seat, Status, Warp, WarpId};

/// An [`ExecutionState`] joined with its memory and with whatever watches it. Guest code runs only through one.
pub struct Execution<'a> {
    pub(super) launch: &'a Launch,
    pub(super) memory: Global<'a>,
    pub(super) monitor: Option<&'a mut Monitor<'a>>,
    pub(super) observers: Vec<&'a mut dyn Observer>,
    pub(super) inspector: Option<&'a mut dyn Inspector>,
    pub(super) settings: Settings,
    /// The instruction limit, or 0 if something watches, so that one test on the fast path serves for both.
    pub(super) unwatched_until: u64,
    pub(super) code: &'a mut Code,
    pub(super) caveats: &'a mut Caveats,
    pub(super) groups: &'a mut Vec<Group>,
    pub(super) counts: &'a mut Counts,
    pub(super) stores_into_code: Vec<u32>,
    work: &'a mut HostWork,
    shuffle: Option<&'a mut Shuffle>,
    watchdog: &'a mut Watchdog,
    _float_mode: DefaultFloatMode,
}

impl<'a> Execution<'a> {
    /// Goes on with a launch. `launch` and `memory` must be those with which `state` began.
    pub fn resume(launch: &'a Launch, memory: &'a mut Memory, state: &'a mut ExecutionState) -> Self {
        Self::on(launch, Global::Real(memory), state)
    }

    pub(crate) fn on(launch: &'a Launch, memory: Global<'a>, state: &'a mut ExecutionState) -> Self {
        let ExecutionState { settings, decoded: Decoded { code, groups }, caveats, counts, work, shuffle, watchdog } =
            state;
        Self {
            launch,
            memory,
            monitor: None,
            observers: Vec::new(),
            inspector: None,
            settings: *settings,
            unwatched_until: settings.max_instructions,
            code,
            caveats,
            groups,
            counts,
            stores_into_code: Vec::new(),
            work,
            shuffle: shuffle.as_mut(),
            watchdog,
            _float_mode: DefaultFloatMode::enter(),
        }
    }

    pub fn monitor_with(&mut self, monitor: &'a mut Monitor<'a>) {
        self.monitor = Some(monitor);
    }

    /// Shows `observer` all that happens from now on.
    pub fn observe(&mut self, observer: &'a mut dyn Observer) {
        self.observers.push(observer);
        self.unwatched_until = 0;
    }

    /// An inspector must see the launch from its start.
    pub fn inspect_with(&mut self, inspector: &'a mut dyn Inspector) {
        (self.inspector, self.unwatched_until) = (Some(inspector), 0);
    }

    /// Whether each instruction must be interpreted, for an observer or a shuffled order.
    pub(crate) fn is_watched(&self) -> bool {
        !self.observers.is_empty() || self.shuffle.is_some()
    }

    pub(crate) fn is_inspected(&self) -> bool {
        self.inspector.is_some()
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings
    }

    pub(crate) fn code(&self) -> &Code {
        self.code
    }

    pub(crate) fn work_mut(&mut self) -> &mut HostWork {
        self.work
    }

    /// If the launch is shuffled, this returns the warp whose turn it is, and about how many instructions it runs.
    pub(crate) fn shuffled_turn(&mut self) -> Option<(u32, u64)> {
        self.shuffle.as_mut().map(|shuffle| shuffle.turn(self.launch.warps_per_group))
    }

    /// Functional mode is so much faster that it must look for a hang more rarely.
    pub(crate) fn watch_for_hangs_functionally(&mut self) {
        self.watchdog.suit_functional_mode();
    }

    pub fn launch(&self) -> &'a Launch {
        self.launch
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn counts(&self) -> Counts {
        *self.counts
    }

    /// Makes the group with this index resident, with its local memory `local_offset` bytes into the window.
    pub fn start_group(&mut self, group_index: u32, local_offset: u32) -> GroupId {
        let launch = self.launch;
        let group_index = self.shuffle.as_ref().map_or(group_index, |shuffle| shuffle.group_at(group_index));
        let slot = self.groups.iter().position(|group| !group.resident).unwrap_or_else(|| {
            let mut group = Group::default();
            group.vacate(launch.warps_per_group);
            self.groups.push(group);
            self.groups.len() - 1
        });
        let (pool, index) = launch.private_slots.map_or((launch.private_base, group_index), |pool| (pool, slot as u32));
        let place = Place {
            lanes: launch.lanes,
            warp: 0,
            warps: launch.warps_per_group,
            group_index,
            group: launch.group_at(group_index),
            metadata: launch.metadata,
            local_base: LOCAL_WINDOW.start + local_offset,
            private_base: pool.wrapping_add(index.wrapping_mul(launch.private_bytes_per_group() as u32)),
            grid: launch.grid(),
            revision: self.caveats.revision,
        };
        let group = &mut self.groups[slot];
        group.resident = true;
        group.local.restart(&launch.local_contents);
        for (warp, number) in group.warps.iter_mut().zip(0..) {
            let items = launch.items_per_group().saturating_sub(number * launch.lanes);
            warp.restart(launch.start_pc, Place { warp: number, ..place }, items, self.code.vector_registers);
        }
        let id = GroupId(slot as u32);
        for observer in &mut self.observers {
            observer.group_started(id, &group.warps);
        }
        if let Some(inspector) = &mut self.inspector {
            inspector.group_started(id, &group.warps);
        }
        self.watchdog.rearm(self.counts.warp_instructions);
        id
    }

    /// Records where the timing model has put a warp.
    pub fn seat(&mut self, id: WarpId, seat: Seat) {
        self.groups[id.group.0 as usize].warps[id.index as usize].seat = seat;
    }

    pub fn end_group(&mut self, group: GroupId) {
        self.groups[group.0 as usize].resident = false;
        self.counts.groups_finished += 1;
        for observer in &mut self.observers {
            observer.group_ended(group);
        }
        self.watchdog.rearm(self.counts.warp_instructions);
    }

    /// Whether every warp of a group has ended.
    pub fn has_ended(&self, group: GroupId) -> bool {
        self.groups[group.0 as usize].warps.iter().all(|warp| warp.status == Status::Ended)
    }

    #[inline]
    pub fn warp(&self, id: WarpId) -> &Warp {
        &self.groups[id.group.0 as usize].warps[id.index as usize]
    }

    /// The word at `pc`, decoded and without any prefix. It never faults, so it suits a speculative fetch.
    #[inline]
    pub fn instruction_at(&mut self, pc: u32) -> Option<Instruction> {
        self.code.instruction_at(pc, &self.memory).ok()
    }

    /// Returns each lane's address and the lanes that act, for a memory instruction that the warp has yet to run.
    #[inline]
    pub fn addresses(&self, id: WarpId, instruction: &Instruction) -> (Lanes, u32) {
        let warp = self.warp(id);
        (warp.addresses(instruction), warp.lanes_for(instruction))
    }

    /// Reports progress and looks for a hang. Engines call it every few thousand instructions or cycles.
    pub fn poll(&mut self) -> Result<(), Stop> {
        if let Some(monitor) = &mut self.monitor
            && monitor(self.counts.progress_of(self.launch)).is_break()
        {
            return Err(Stop::Interrupted);
        }
        if self.watchdog.finds_repeat(self.counts.warp_instructions, self.groups, &self.memory) {
            return Err(self.hang(Hang::StateRepeats));
        }
        Ok(())
    }

    /// Opens the barrier if the warp that has just stopped running was the last.
    pub(super) fn release_barrier(&mut self, id: WarpId) {
        let warps = &mut self.groups[id.group.0 as usize].warps;
        if warps.get(id.index as usize + 1).is_some_and(|next| next.status == Status::Running) {
            return;
        }
        let any_ended = warps.iter().any(|warp| warp.status == Status::Ended);
        let waiting_pc = warps.iter().find(|warp| warp.status == Status::AtBarrier).and_then(|warp| warp.last_pc);
        if Warp::release_barrier(warps)
            && any_ended
            && let Some(pc) = waiting_pc
            && let Some(barrier) = self.instruction_at(pc)
        {
            self.caveats.note(pc, &barrier, RtlFault::BarrierAfterEnd);
        }
    }

    #[cold]
    pub(super) fn fault(&self, id: WarpId, instruction: Option<Instruction>, trap: Trap) -> Stop {
        let warp = self.warp(id);
        // A wild pc is the fault of the instruction that led there.
        let location = match (trap, warp.last_pc) {
            (Trap::BadPc(_), Some(pc)) => self.location(warp, pc),
            _ => Location { instruction, ..self.location(warp, warp.pc) },
        };
        Stop::Fault(Box::new(Fault { location, trap }))
    }

    #[cold]
    pub fn hang(&self, why: Hang) -> Stop {
        let mut live = Vec::new();
        for group in self.groups.iter().filter(|group| group.resident) {
            let running =
                || group.warps.iter().filter(|warp| warp.status == Status::Running).map(|warp| warp.place.warp);
            live.extend(group.warps.iter().filter_map(|warp| match warp.status {
                Status::Running => Some(LiveWarp { location: self.location(warp, warp.pc), waits_for: Vec::new() }),
                Status::AtBarrier => {
                    Some(LiveWarp { location: self.location(warp, warp.last_pc?), waits_for: running().collect() })
                }
                Status::Ended => None,
            }));
        }
        live.sort_by_key(|LiveWarp { location: Location { group: [x, y, z], .. }, .. }| (*z, *y, *x));
        Stop::Hang { why, warps: live }
    }

    fn location(&self, warp: &Warp, pc: u32) -> Location {
        let instruction = step::decode(self.memory.read_word(pc), pc).ok();
        Location { group: warp.place.group, warp: warp.place.warp, mask: warp.mask(), pc, instruction }
    }
}
