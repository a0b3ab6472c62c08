//! The stock parts that the RTL's blocks are built from: queues, arbiters and pipeline registers.

/// Chisel's `Queue`. Several blocks look at its output while it is empty, so a slot keeps what it last held.
pub struct Queue<T> {
    slots: Box<[T]>,
    head: usize,
    len: usize,
}

impl<T: Copy + Default> Queue<T> {
    pub fn new(capacity: u32) -> Self {
        Self { slots: vec![T::default(); capacity as usize].into(), head: 0, len: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn has_room(&self) -> bool {
        self.len < self.slots.len()
    }

    /// What the output shows, valid or not.
    pub fn output(&self) -> T {
        self.slots[self.head]
    }

    pub fn front(&self) -> Option<T> {
        (self.len > 0).then(|| self.output())
    }

    pub fn push(&mut self, item: T) {
        debug_assert!(self.has_room());
        self.slots[wrap(self.head + self.len, self.slots.len())] = item;
        self.len += 1;
    }

    pub fn pop(&mut self) {
        self.head = wrap(self.head + 1, self.slots.len());
        self.len -= 1;
    }
}

/// `index % len` for an index below twice the length.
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
    pub const FROM_FIRST: Self = Self { last: u64::BITS as usize - 1 };

    pub fn peek(self, requests: u64) -> Option<usize> {
        let later = requests & (!1 << self.last);
        lowest(if later != 0 { later } else { requests })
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
pub fn positions_of(items: &[u32], wanted: u32) -> u64 {
    items.iter().enumerate().fold(0, |set, (index, &item)| set | u64::from(item == wanted) << index)
}

/// Chisel's `OHToUInt`. Given more than one member, it returns the OR of their indices.
pub fn one_hot_index(set: u64) -> usize {
    members(set).fold(0, |index, member| index | member)
}
