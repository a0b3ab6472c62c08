//! Decides which accesses are ordered, whatever order this run happened to take.
//!
//! Each access gets a time, which moves on at each barrier, fence and atomic. An access is ordered before a later one
//! by the same work-item. After a fence that holds for its whole warp, and after a barrier for its whole group. It
//! holds for everyone if an atomic followed the access, and the later work-item has since used an atomic's result.

use std::collections::HashMap;

use ventus_exec::Place;
use ventus_isa::{Instruction, Operand};

const ATOMIC: u32 = 1;
/// This flag marks a scalar access that was made for several lanes.
const WHOLE_WARP: u32 = 2;

/// The record of one access. A time of 0 means that there was no access.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// The low bits of the pc hold the flags `ATOMIC` and `WHOLE_WARP`.
    pc: u32,
    /// The lane's number in the launch.
    pub who: u32,
    time: u32,
}

/// The history of one place in memory: its latest store, and two later loads or atomics by work-items that are as far
/// apart as possible.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub store: Mark,
    others: [Mark; 2],
}

#[derive(Default)]
pub struct Clock {
    ticks: u32,
    /// For each warp, known by its first lane, the time before which its accesses were followed by an atomic.
    warps_released: HashMap<u32, u32>,
    /// For each group, known by its first lane, the time before which its accesses were followed by an atomic.
    groups_released: HashMap<u32, u32>,
}

#[derive(Default)]
pub struct GroupClock {
    pub barrier: u32,
    /// For each address, the group's stores that repeated another's value and so left no mark.
    pub repeats: HashMap<u32, Vec<Repeat>>,
}

/// Lanes of one warp that have stored what a place already held.
pub struct Repeat {
    mark: Mark,
    lanes: u32,
}

#[derive(Default)]
pub struct WarpClock {
    pub fence: u32,
    pub acquired: u32,
    /// The registers that hold the result of an atomic, each until it is used or overwritten.
    awaited: Vec<Operand>,
}

/// A warp that is accessing memory, with all that decides which earlier accesses are ordered before it.
pub struct Accessor<'a> {
    clock: &'a Clock,
    mark: Mark,
    group_first: u32,
    group_lanes: u32,
    warp_lanes: u32,
    barrier: u32,
    fence: u32,
    acquired: u32,
    /// Whether a scalar access stands for one by each lane, as in compiled code.
    has_work_items: bool,
}

#[derive(Clone, Copy)]
pub struct Conflict {
    pub other: Mark,
    pub is_store: bool,
}

impl Mark {
    pub fn pc(self) -> u32 {
        self.pc & !3
    }

    pub fn is_atomic(self) -> bool {
        self.pc & ATOMIC != 0
    }

    pub fn exists(self) -> bool {
        self.time != 0
    }
}

impl Marks {
    /// Returns the marks of another lane, given that these are lane 0's and that all lanes made the same accesses.
    pub fn of_lane(self, lane: u32) -> Self {
        let moved = |mark: Mark| Mark { who: mark.who.wrapping_add(if mark.exists() { lane } else { 0 }), ..mark };
        Self { store: moved(self.store), others: self.others.map(moved) }
    }
}

fn group_first(place: &Place) -> u32 {
    place.group_index.wrapping_mul(place.warps * place.lanes)
}

impl Clock {
    fn now(&self) -> u32 {
        self.ticks.saturating_add(1)
    }

    /// Returns a time that is after all accesses so far.
    pub fn tick(&mut self) -> u32 {
        self.ticks = self.now();
        self.now()
    }

    pub fn release(&mut self, place: &Place, group: &GroupClock, warp: &mut WarpClock, result: Operand) {
        let now = self.tick();
        self.warps_released.insert(group_first(place).wrapping_add(place.first_item()), now);
        self.groups_released.insert(group_first(place), group.barrier);
        warp.awaited.push(result);
    }
}

impl WarpClock {
    pub fn awaits_a_use(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Returns whether the instruction uses or overwrites an atomic's result.
    #[inline(always)]
    pub fn note_use(&mut self, instruction: &Instruction, clock: &Clock) -> bool {
        let count = self.awaited.len();
        if count == 0 {
            return false;
        }
        if self.awaited.iter().any(|result| instruction.sources.contains(result)) {
            self.acquired = clock.now();
        }
        self.awaited.retain(|result| !instruction.sources.contains(result) && instruction.destination != *result);
        self.awaited.len() < count
    }
}

impl<'a> Accessor<'a> {
    pub fn new(
        pc: u32,
        place: &Place,
        clock: &'a Clock,
        group: &GroupClock,
        warp: &WarpClock,
        has_work_items: bool,
    ) -> Self {
        Self {
            clock,
            mark: Mark { pc, who: group_first(place).wrapping_add(place.first_item()), time: clock.now() },
            group_first: group_first(place),
            group_lanes: place.warps * place.lanes,
            warp_lanes: place.lanes,
            barrier: group.barrier,
            fence: warp.fence,
            acquired: warp.acquired,
            has_work_items,
        }
    }

    /// Says whether the access is an atomic, and whether it is a scalar access for several lanes.
    pub fn set_flags(&mut self, is_atomic: bool, is_for_whole_warp: bool) {
        self.mark.pc |= if is_atomic { ATOMIC } else { 0 } | if is_for_whole_warp { WHOLE_WARP } else { 0 };
    }

    #[inline(always)]
    pub fn mark(&self, lane: usize) -> Mark {
        Mark { who: self.mark.who.wrapping_add(lane as u32), ..self.mark }
    }

    #[inline(always)]
    pub fn is_of_group(&self, mark: Mark) -> bool {
        mark.who.wrapping_sub(self.group_first) < self.group_lanes
    }

    /// Returns the lane that left a mark, if this warp left it during this very instruction.
    pub fn own_lane(&self, mark: Mark) -> Option<usize> {
        let lane = mark.who.wrapping_sub(self.mark.who);
        (lane < self.warp_lanes && (mark.pc, mark.time) == (self.mark.pc, self.mark.time)).then_some(lane as usize)
    }

    /// Whether the access `now` is ordered after the access `past`.
    #[inline(always)]
    pub fn follows(&self, past: Mark, past_is_store: bool, now: Mark) -> bool {
        let is_ordered_in_warp = || match (past.pc & WHOLE_WARP != 0, now.pc & WHOLE_WARP != 0) {
            _ if past.time < self.fence => true,
            (false, false) => past.who == now.who,
            (past_is_whole, _) => !self.has_work_items || past_is_whole && past_is_store,
        };
        !past.exists()
            || self.is_of_group(past) && (past.time < self.barrier || self.is_of_warp(past) && is_ordered_in_warp())
            || past.time < self.acquired && self.was_released(past)
    }

    #[cold]
    fn was_released(&self, past: Mark) -> bool {
        let is_covered = |times: &HashMap<u32, u32>, span: u32| {
            times.get(&(past.who - past.who % span)).is_some_and(|&time| past.time < time)
        };
        is_covered(&self.clock.warps_released, self.warp_lanes)
            || is_covered(&self.clock.groups_released, self.group_lanes)
    }

    /// Once two groups have read a place, any store conflicts with one of them, so a third reader need not be recorded.
    #[inline(always)]
    fn is_read_by_two_groups(&self, Marks { others: [first, second], .. }: &Marks) -> bool {
        second.exists() && first.who.abs_diff(second.who) >= self.group_lanes
    }

    #[inline(always)]
    pub fn is_read_shared(&self, marks: &Marks) -> bool {
        !marks.store.exists() && self.is_read_by_two_groups(marks) && !marks.others.iter().any(|it| it.is_atomic())
    }

    /// Records a load or an atomic. Either conflicts with a store, and a load conflicts with an atomic.
    #[inline(always)]
    pub fn read(&self, marks: &mut Marks, now: Mark) -> Option<Conflict> {
        let [first, second] = marks.others;
        let is_unlike = |other: Mark| other.exists() && other.is_atomic() != now.is_atomic();
        let (has_unlike, mut conflict) = (is_unlike(first) || is_unlike(second), None);
        if !self.follows(marks.store, true, now) {
            conflict = Some(Conflict { other: marks.store, is_store: true });
        } else if has_unlike {
            let other = marks.others.into_iter().find(|&other| is_unlike(other) && !self.follows(other, false, now));
            conflict = other.map(|other| Conflict { other, is_store: false });
        }
        if has_unlike || !self.is_read_by_two_groups(marks) {
            if self.follows(first, false, now) {
                marks.others[0] = now;
            } else if !second.exists() || self.is_of_group(second) || !self.is_of_group(first) {
                marks.others[1] = now;
            }
        }
        conflict
    }

    fn is_of_warp(&self, mark: Mark) -> bool {
        mark.who.wrapping_sub(self.mark.who) < self.warp_lanes
    }

    /// Records that these `lanes` have stored the same value as the store `first`.
    #[cold]
    pub fn note_repeat(&self, repeats: &mut Vec<Repeat>, first: Mark, mut lanes: u32) {
        if self.is_of_warp(first) {
            lanes |= 1 << first.who.wrapping_sub(self.mark.who);
        }
        match repeats.iter_mut().find(|repeat| self.is_of_warp(repeat.mark)) {
            Some(own) if own.mark.time >= first.time => own.lanes |= lanes,
            Some(outdated) => *outdated = Repeat { mark: self.mark, lanes },
            None => repeats.push(Repeat { mark: self.mark, lanes }),
        }
    }

    /// Whether the loading `lanes` would find the conflicting store's value there even without it.
    #[cold]
    pub fn has_repeated(&self, repeats: &[Repeat], conflict: Conflict, now: Mark, lanes: u32) -> bool {
        let mut since = repeats.iter().filter(|repeat| conflict.is_store && repeat.mark.time >= conflict.other.time);
        since.any(|repeat| {
            // This asks for a fence or a barrier, which order all lanes.
            let nobody = Mark { pc: 0, who: !now.who, ..now };
            self.is_of_warp(repeat.mark) && lanes & !repeat.lanes == 0
                || self.follows(Mark { pc: 0, ..repeat.mark }, true, nobody)
        })
    }

    /// Records a store. If an earlier store is unordered, `repeats` is asked whether both have the same value. Such a
    /// store leaves no mark, and its conflict is returned with `true`.
    #[inline(always)]
    pub fn write(&self, marks: &mut Marks, now: Mark, repeats: impl FnOnce(Mark) -> bool) -> Option<(Conflict, bool)> {
        let conflict = if !self.follows(marks.store, true, now) {
            let conflict = Conflict { other: marks.store, is_store: true };
            if repeats(marks.store) {
                return Some((conflict, true));
            }
            Some(conflict)
        } else {
            marks
                .others
                .into_iter()
                .find(|&other| !self.follows(other, false, now))
                .map(|other| Conflict { other, is_store: false })
        };
        *marks = Marks { store: now, others: Default::default() };
        conflict.map(|conflict| (conflict, false))
    }
}
