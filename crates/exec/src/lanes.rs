//! One value for each lane of a warp.

use std::ops::{Deref, DerefMut};

pub const MAX_LANES: usize = 32;

/// The values always fill 32 lanes and are aligned for the host's vectors. A narrower warp ignores the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; MAX_LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0; MAX_LANES]);

    #[inline(always)]
    pub fn from_fn(mut value_of: impl FnMut(usize) -> u32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..MAX_LANES {
            lanes[lane] = value_of(lane);
        }
        lanes
    }

    /// Takes the bits of `set` where `self` has a one, and those of `clear` elsewhere.
    #[inline(always)]
    pub fn select(&self, set: &Self, clear: &Self) -> Self {
        Self::from_fn(|lane| clear[lane] ^ (clear[lane] ^ set[lane]) & self[lane])
    }

    /// Whether each lane is `stride` more than the one before. One lane is tried first, which rules out most.
    #[inline(always)]
    pub fn has_stride(&self, stride: u32) -> bool {
        self[MAX_LANES - 1].wrapping_sub(self[0]) == stride * (MAX_LANES as u32 - 1)
            && !Self::any(|lane| self[lane].wrapping_sub(self[0]) != stride * lane as u32)
    }

    /// Whether a test holds in any lane. It has no early exit, so that it compiles to a few vector instructions.
    #[inline(always)]
    pub fn any(mut holds_in: impl FnMut(usize) -> bool) -> bool {
        let mut found = 0u32;
        for lane in 0..MAX_LANES {
            found |= all_ones_if(holds_in(lane));
        }
        found != 0
    }
}

impl Deref for Lanes {
    type Target = [u32; MAX_LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[inline(always)]
pub fn all_ones_if(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

/// The mask of the lowest `count` lanes.
pub fn first_lanes(count: u32) -> u32 {
    u32::MAX.checked_shl(count).map_or(u32::MAX, |high| !high)
}

/// Lists the lanes of a mask from the lowest on.
#[inline(always)]
pub fn lanes_in(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % MAX_LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
