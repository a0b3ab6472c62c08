//! Which accesses are ordered, whatever order this run took.
//!
//! An access is stamped with a time that moves on at each barrier, fence and atomic. It comes before a later one of
//! its own work-item; of its warp, after a fence; of its group, after a barrier; and of anyone, if an atomic followed
//! it and the other has since used an atomic's result.

use std::collections::HashMap;

use ventus_exec::Place;
use ventus_isa::{Instruction, Operand};

const ATOMIC: u32 = 1;
/// A scalar access, made for several lanes.
const WHOLE_WARP: u32 = 2;

/// One access. With time 0 it is none.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// With the two flags in its low bits.
    pc: u32,
    /// The lane's number in the launch.
    pub who: u32,
    time: u32,
}

/// The latest store to a place, and two loads or atomics since that are as far apart as could be found.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub store: Mark,
    others: [Mark; 2],
}

#[derive(Default)]
pub struct Clock {
    ticks: u32,
    /// By a warp's first lane: its accesses before this time were followed by an atomic.
    warps_released: HashMap<u32, u32>,
    /// Likewise for a whole group.
    groups_released: HashMap<u32, u32>,
}

#[derive(Default)]
pub struct GroupClock {
    pub barrier: u32,
    /// Its stores that repeated another's value, and so left no mark. By address.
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

/// An instruction's view of the past.
pub struct Actor<'a> {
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
    /// Those of another lane, given that these are lane 0's and all lanes did alike.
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

    /// Returns whether it used or dropped an atomic's result.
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

impl<'a> Actor<'a> {
    /// `flags` say whether it is an atomic, and whether it is a scalar access for several lanes.
    pub fn new(
        pc: u32,
        flags: [bool; 2],
        place: &Place,
        clocks: (&'a Clock, &GroupClock, &WarpClock),
        has_work_items: bool,
    ) -> Self {
        let (clock, group, warp) = clocks;
        let pc = pc | if flags[0] { ATOMIC } else { 0 } | if flags[1] { WHOLE_WARP } else { 0 };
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

    #[inline(always)]
    pub fn mark(&self, lane: usize) -> Mark {
        Mark { who: self.mark.who.wrapping_add(lane as u32), ..self.mark }
    }

    #[inline(always)]
    pub fn is_of_group(&self, mark: Mark) -> bool {
        mark.who.wrapping_sub(self.group_first) < self.group_lanes
    }

    /// The lane, if the mark is from this warp at this instruction.
    pub fn own_lane(&self, mark: Mark) -> Option<usize> {
        let lane = mark.who.wrapping_sub(self.mark.who);
        (lane < self.warp_lanes && (mark.pc, mark.time) == (self.mark.pc, self.mark.time)).then_some(lane as usize)
    }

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

    /// Then any store conflicts with one of them, and a third reader adds nothing.
    #[inline(always)]
    fn is_read_by_two_groups(&self, Marks { others: [first, second], .. }: &Marks) -> bool {
        second.exists() && first.who.abs_diff(second.who) >= self.group_lanes
    }

    #[inline(always)]
    pub fn is_settled(&self, marks: &Marks) -> bool {
        !marks.store.exists() && self.is_read_by_two_groups(marks) && !marks.others.iter().any(|it| it.is_atomic())
    }

    /// A load or an atomic. It conflicts with a store, and with one of the other kind.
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

    /// These `lanes` have repeated the store `first`.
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

    /// `repeats` is asked, of an unordered earlier store, whether this one has the same value. Then it leaves no mark.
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
