//! Another order for groups and warps, which a seed decides.

use fastrand::Rng;

/// Turns are short, so that warps can interleave between any two accesses.
const LONGEST_TURN: u64 = 16;

pub(super) struct Shuffle {
    random: Rng,
    groups: u64,
    /// The stride has no factor in common with the number of groups, so stepping by it visits each group once.
    stride: u64,
    start: u64,
}

impl Shuffle {
    pub fn new(seed: u64, groups: u32) -> Self {
        let (mut random, groups) = (Rng::with_seed(seed), u64::from(groups.max(1)));
        let is_coprime = |&stride: &u64| {
            let (mut a, mut b) = (stride, groups);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        let stride = (random.u64(..groups)..).find(is_coprime).unwrap_or(1);
        Self { start: random.u64(..groups), random, groups, stride }
    }

    /// The group that takes this place in the order.
    pub fn group_at(&self, position: u32) -> u32 {
        ((self.start + self.stride * u64::from(position)) % self.groups) as u32
    }

    /// Picks a warp, and about how many instructions it runs.
    pub fn turn(&mut self, warps: u32) -> (u32, u64) {
        (self.random.u32(..warps), self.random.u64(..LONGEST_TURN))
    }
}
