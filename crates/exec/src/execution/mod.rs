//! One launch in progress: its resident groups, its code and its counts. An engine decides which warp runs when.

#[cfg(target_arch = "x86_64")]
mod hosting;
mod probing;
mod stepping;
mod turns;
mod worker;

use std::ops::{AddAssign, ControlFlow};

pub use stepping::Suspended;
pub(super) use worker::Worker;

use super::bus::{Global, Spaces};
use super::caveats::{BARRIER_AFTER_END, Caveat, Caveats, Watch};
use super::code::Code;
use super::fast::{Outcome, Simd};
use super::hang::Watchdog;
use super::inspector::Inspector;
use super::lanes::Lanes;
use super::launch::Launch;
use super::local::LocalMemory;
use super::memory::Memory;
use super::native::Native;
use super::observer::Observer;
use super::shuffle::Shuffle;
use super::step::{self, Flow};
use super::stop::{Fault, Hang, LiveWarp, Site, Stop, Trap};
use super::warp::{Place, Seat, Status, Warp};
use ventus_isa::Instruction;
use ventus_isa::LOCAL_WINDOW;
use ventus_machine::Revision;

/// A slot for a resident group. It is reused once that group has ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GroupId(pub u32);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WarpId {
    pub group: GroupId,
    /// The warp's number in its group.
    pub index: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub simd: Simd,
    pub revision: Revision,
    pub max_instructions: u64,
    pub threads: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub warp_instructions: u64,
    /// Each warp instruction, scalar or not, times the lanes then active.
    pub thread_instructions: u64,
    pub groups_finished: u32,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.warp_instructions += more.warp_instructions;
        self.thread_instructions += more.thread_instructions;
        self.groups_finished += more.groups_finished;
    }
}

/// How far a launch has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    pub kernel: &'a str,
    pub groups: u32,
    pub groups_finished: u32,
    pub warp_instructions: u64,
}

impl Counts {
    pub fn progress_of(self, launch: &Launch) -> Progress<'_> {
        let Self { warp_instructions, groups_finished, .. } = self;
        Progress { kernel: &launch.kernel, groups: launch.group_count(), groups_finished, warp_instructions }
    }
}

/// Called many times a second while a launch runs. Breaking interrupts the launch.
pub type Monitor<'a> = dyn FnMut(Progress) -> ControlFlow<()> + 'a;

pub(super) struct Group {
    pub resident: bool,
    pub warps: Vec<Warp>,
    pub local: LocalMemory,
}

pub struct Execution<'a> {
    launch: &'a Launch,
    memory: Global<'a>,
    monitor: &'a mut Monitor<'a>,
    observers: Vec<&'a mut dyn Observer>,
    inspector: Option<&'a mut dyn Inspector>,
    pub(super) shuffle: Option<Shuffle>,
    max_instructions: u64,
    /// The limit again, or 0 if something watches, so that one test on the fast path serves for both.
    unwatched_until: u64,
    code: Code,
    caveats: Caveats,
    groups: Vec<Group>,
    counts: Counts,
    pub(super) watchdog: Watchdog,
    stores_into_code: Vec<u32>,
    native: Option<Box<Native>>,
    threads: usize,
}

impl<'a> Execution<'a> {
    pub fn new(launch: &'a Launch, memory: &'a mut Memory, settings: Settings, monitor: &'a mut Monitor<'a>) -> Self {
        let code = Code::new(memory, launch.start_pc, settings.simd);
        let state = Suspended::new(settings.max_instructions, code, Caveats::new(settings.revision));
        Self { threads: settings.threads, ..Self::resume(launch, memory, state, monitor) }
    }

    pub fn launch(&self) -> &'a Launch {
        self.launch
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// What the RTL would have done otherwise, by pc.
    pub fn caveats(&self) -> impl Iterator<Item = (u32, Instruction, Caveat)> {
        self.caveats.reported()
    }

    /// Makes the group with this index resident, with its local memory `local_offset` bytes into the window.
    pub fn start_group(&mut self, group_index: u32, local_offset: u32) -> GroupId {
        let (launch, group_index) =
            (self.launch, self.shuffle.as_ref().map_or(group_index, |it| it.group_at(group_index)));
        let slot = self.groups.iter().position(|group| !group.resident).unwrap_or_else(|| {
            let warps = (0..launch.warps_per_group).map(|_| Warp::new()).collect();
            self.groups.push(Group { resident: false, warps, local: LocalMemory::default() });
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
        self.observers.iter_mut().for_each(|observer| observer.group_started(id, &group.warps));
        self.inspector.iter_mut().for_each(|inspector| inspector.group_started(id, &group.warps));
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
        self.observers.iter_mut().for_each(|observer| observer.group_ended(group));
        self.watchdog.rearm(self.counts.warp_instructions);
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

    /// Each lane's address and the lanes that act, for a memory instruction that the warp has yet to run.
    #[inline]
    pub fn addresses(&self, id: WarpId, instruction: &Instruction) -> (Lanes, u32) {
        let warp = self.warp(id);
        (warp.addresses(instruction), warp.lanes_for(instruction))
    }

    /// Runs one instruction, with any prefixes before it.
    #[inline(always)]
    pub fn step(&mut self, id: WarpId) -> Result<Flow, Stop> {
        if self.counts.warp_instructions >= self.unwatched_until {
            return self.step_watched(id);
        }
        self.advance::<true, false>(id, 0, 0)
    }

    /// Reports progress and looks for a hang. Engines call it every few thousand instructions or cycles.
    pub fn poll(&mut self) -> Result<(), Stop> {
        if (self.monitor)(self.counts.progress_of(self.launch)).is_break() {
            return Err(Stop::Interrupted);
        }
        if self.watchdog.finds_repeat(self.counts.warp_instructions, &self.groups, &self.memory) {
            return Err(self.hang(Hang::StateRepeats));
        }
        Ok(())
    }

    /// Runs one op, or whole runs of ops until one needs the plain path, or the count is `until` at a jump or `limit`.
    #[inline(always)]
    fn advance<const ONE_OP: bool, const INSPECTED: bool>(
        &mut self,
        id: WarpId,
        until: u64,
        limit: u64,
    ) -> Result<Flow, Stop> {
        let Group { warps, local, .. } = &mut self.groups[id.group.0 as usize];
        let warp = &mut warps[id.index as usize];
        let mut spaces = Spaces::new(&mut self.memory, local, &self.code, &mut self.stores_into_code);
        loop {
            let (start_pc, active) = (warp.pc, u64::from(warp.active_count()));
            let Some(run) = self.code.run_at(start_pc) else {
                if let Err((pc, trap)) = self.code.translate(start_pc, &spaces.global, &self.caveats) {
                    warp.pc = pc;
                    return Err(self.fault(id, None, trap));
                }
                spaces.code = self.code.span.clone();
                continue;
            };
            let (all, start) = (&self.code.ops, run.start as usize);
            let ops = if ONE_OP { std::slice::from_ref(&all[start]) } else { &all[start..run.end as usize] };
            let (mut outcome, mut last) = (Outcome::Next, &ops[0]);
            let mut skimmed_until = start;
            for (op, index) in ops.iter().zip(start..) {
                if INSPECTED && let Some(inspector) = self.inspector.as_mut().filter(|_| index >= skimmed_until) {
                    let next = &self.code.computations[index..start + ops.len()];
                    skimmed_until = index + next[0].map_or(0, |_| inspector.skim(id, warp.mask(), next));
                    if skimmed_until == index {
                        inspector.inspect(id, op.pc, &op.instruction, warp, &mut spaces);
                    }
                }
                (outcome, last) = (op.run(warp, &mut spaces), op);
                if outcome != Outcome::Next {
                    break;
                }
            }
            // Each word is an instruction, the folded prefixes too. Only the last op can have changed the mask.
            let words = u64::from(last.pc.wrapping_sub(start_pc) / 4 + 1);
            self.counts.warp_instructions += words;
            self.counts.thread_instructions += words * active;
            warp.last_pc = Some(last.pc);
            let flow = match outcome {
                Outcome::Jumped => Flow::Jump,
                Outcome::Next => {
                    warp.pc = last.pc.wrapping_add(4);
                    Flow::Next
                }
                Outcome::Declined => {
                    warp.pc = last.pc;
                    let index = start + ops.partition_point(|op| op.pc < last.pc);
                    return self.run_declined(id, index);
                }
            };
            if ONE_OP || self.counts.warp_instructions >= if flow == Flow::Jump { until } else { limit } {
                return Ok(flow);
            }
        }
    }

    #[inline(never)]
    fn run_declined(&mut self, id: WarpId, op_index: usize) -> Result<Flow, Stop> {
        let warp = &self.groups[id.group.0 as usize].warps[id.index as usize];
        let op = &mut self.code.ops[op_index];
        let instruction = op.instruction;
        if op.watch != Watch::Never && self.caveats.observe(warp, &instruction) {
            op.stop_watching();
        }
        self.run_plain(id, instruction)
    }

    #[inline]
    fn run_plain(&mut self, id: WarpId, instruction: Instruction) -> Result<Flow, Stop> {
        let Group { warps, local, .. } = &mut self.groups[id.group.0 as usize];
        let warp = &mut warps[id.index as usize];
        let mut spaces = Spaces::new(&mut self.memory, local, &self.code, &mut self.stores_into_code);
        let flow = match step::step(warp, &instruction, &mut spaces) {
            Ok(flow) => flow,
            Err(trap) => return Err(self.fault(id, Some(instruction), trap)),
        };
        while let Some(address) = self.stores_into_code.pop() {
            self.code.revalidate(address, &self.memory);
        }
        if matches!(flow, Flow::Barrier | Flow::End) {
            self.release_barrier(id);
        }
        Ok(flow)
    }

    /// For a warp that has just stopped running.
    fn release_barrier(&mut self, id: WarpId) {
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
            self.caveats.note(pc, &barrier, BARRIER_AFTER_END);
        }
    }

    #[cold]
    fn fault(&self, id: WarpId, instruction: Option<Instruction>, trap: Trap) -> Stop {
        let warp = self.warp(id);
        // A wild pc is the fault of the instruction that led there.
        let site = match (trap, warp.last_pc) {
            (Trap::BadPc(_), Some(pc)) => self.site(warp, pc),
            _ => Site { instruction, ..self.site(warp, warp.pc) },
        };
        Stop::Fault(Box::new(Fault { site, trap }))
    }

    #[cold]
    pub fn hang(&self, why: Hang) -> Stop {
        let mut live = Vec::new();
        for group in self.groups.iter().filter(|group| group.resident) {
            let running =
                || group.warps.iter().filter(|warp| warp.status == Status::Running).map(|warp| warp.place.warp);
            live.extend(group.warps.iter().filter_map(|warp| match warp.status {
                Status::Running => Some(LiveWarp { site: self.site(warp, warp.pc), waits_for: Vec::new() }),
                Status::AtBarrier => {
                    Some(LiveWarp { site: self.site(warp, warp.last_pc?), waits_for: running().collect() })
                }
                Status::Ended => None,
            }));
        }
        live.sort_by_key(|LiveWarp { site: Site { group: [x, y, z], .. }, .. }| (*z, *y, *x));
        Stop::Hang { why, warps: live }
    }

    fn site(&self, warp: &Warp, pc: u32) -> Site {
        let instruction = step::decode(self.memory.read_word(pc), pc).ok();
        Site { group: warp.place.group, warp: warp.place.warp, mask: warp.mask(), pc, instruction }
    }
}
