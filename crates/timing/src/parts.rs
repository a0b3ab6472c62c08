//! The stock parts that the RTL's blocks are built from: queues, arbiters and pipeline registers.

use std::hint::select_unpredictable;
use std::ops::{Index, IndexMut};

/// After this many cycles in which nothing has moved, the registers that merely delay a signal have caught up too.
pub const SETTLING_CYCLES: u32 = 4;
/// The cycle of something that is not going to happen.
pub const NEVER: u64 = u64::MAX;

/// An array with a value for each possible member of a bit set. Indices wrap around, so they need no bounds check.
#[derive(Clone, Copy)]
pub struct Table<T, const LEN: usize = 64>([T; LEN]);

impl<T, const LEN: usize> Table<T, LEN> {
    pub fn from_fn(value_of: impl FnMut(usize) -> T) -> Self {
        Self(std::array::from_fn(value_of))
    }

    pub fn filled(value: T) -> Self
    where
        T: Copy,
    {
        Self([value; LEN])
    }
}

impl<T, const LEN: usize> Index<usize> for Table<T, LEN> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.0[index % LEN]
    }
}

impl<T, const LEN: usize> IndexMut<usize> for Table<T, LEN> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index % LEN]
    }
}

/// Chisel's `Queue`. Several blocks look at its output while it is empty, so a slot keeps what it last held.
pub struct Queue<T, const SLOTS: usize> {
    slots: Table<T, SLOTS>,
    head: usize,
    len: usize,
}

impl<T: Copy + Default, const SLOTS: usize> Queue<T, SLOTS> {
    pub fn new() -> Self {
        Self { slots: Table::filled(T::default()), head: 0, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn has_room(&self) -> bool {
        self.len < SLOTS
    }

    /// What the queue's output wires show, even while it is empty.
    pub fn output(&self) -> &T {
        &self.slots[self.head]
    }

    pub fn front(&self) -> Option<&T> {
        (self.len > 0).then(|| self.output())
    }

    pub fn push(&mut self, item: T) {
        debug_assert!(self.has_room());
        self.slots[self.head.wrapping_add(self.len)] = item;
        self.len += 1;
    }

    pub fn pop(&mut self) -> T {
        let item = *self.output();
        (self.head, self.len) = (self.head.wrapping_add(1), self.len - 1);
        item
    }
}

/// Returns `index % len` without dividing. The index must be below twice the length.
pub fn wrap(index: usize, len: usize) -> usize {
    if index < len { index } else { index - len }
}

/// Grants the first request after the last winner. The default is Chisel's `RRArbiter` from a zeroed state, which
/// behaves as if request 0 had just won.
#[derive(Clone, Copy, Default)]
pub struct RoundRobin {
    pub last: usize,
}

impl RoundRobin {
    /// An arbiter whose first grant goes to the lowest request.
    pub const FROM_FIRST: Self = Self { last: u64::BITS as usize - 1 };

    /// Returns the request that would win, without granting it.
    #[inline]
    pub fn peek(self, requests: u64) -> Option<usize> {
        let later = requests & (!1 << self.last);
        lowest(select_unpredictable(later != 0, later, requests))
    }

    pub fn grant(&mut self, requests: u64) -> Option<usize> {
        self.last = self.peek(requests)?;
        Some(self.last)
    }
}

/// Moves each item of a pipeline into the next register if that is free, so that a stall squeezes out bubbles.
pub fn advance<T>(stages: &mut [Option<T>]) {
    for stage in (1..stages.len()).rev() {
        if stages[stage].is_none() {
            stages[stage] = stages[stage - 1].take();
        }
    }
}

/// Moves an item into a register if that is free. It has no branch, because the host could not predict it.
#[inline(always)]
pub fn pass_on<T: Copy>(from: &mut Option<T>, to: &mut Option<T>) {
    let is_free = to.is_none();
    (*to, *from) = (select_unpredictable(is_free, *from, *to), select_unpredictable(is_free, None, *from));
}

pub fn bit(index: usize) -> u64 {
    1 << index
}

/// The set of the indices below `count`, which is 1 to 64.
pub fn first_bits(count: u32) -> u64 {
    u64::MAX >> (u64::BITS - count)
}

pub fn assign_bit(set: &mut u64, index: usize, value: bool) {
    *set = *set & !bit(index) | u64::from(value) << index;
}

pub fn lowest(set: u64) -> Option<usize> {
    (set != 0).then_some(set.trailing_zeros() as usize)
}

/// The members of a set, lowest first.
pub fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = lowest(set)?;
        set &= set - 1;
        Some(member)
    })
}

/// The set of the positions at which `items` holds `wanted`.
#[inline(always)]
pub fn positions_of(items: &[u32], wanted: u32) -> u64 {
    let add = |set: u64, &item: &u32| 2 * set + u64::from(item == wanted);
    // These are the presets' sizes, for which a loop would cost more than the work.
    match items {
        [a, b] => [a, b].into_iter().rfold(0, add),
        [a, b, c, d] => [a, b, c, d].into_iter().rfold(0, add),
        _ => items.iter().rfold(0, add),
    }
}

/// The lowest of the positions in `set` at which `items` holds `wanted`.
#[inline(always)]
pub fn find_among(set: u64, items: &[u32], wanted: u32) -> Option<usize> {
    lowest(positions_of(items, wanted) & set)
}

/// Chisel's `OHToUInt`. Given more than one member, it returns the OR of their indices.
pub fn one_hot_index(set: u64) -> usize {
    members(set).fold(0, |index, member| index | member)
}
