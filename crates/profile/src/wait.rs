//! What each warp of an SM is waiting for, kept so that a few operations find the warps for which that has changed.

use ventus_timing::assign_bit;

use crate::cause::Cause;

/// A warp's state, as far as it is known before the wait ends. Where several apply, the first counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Wait {
    // These waits are charged to the instruction that issued last.
    BusyLsu,
    BusySfu,
    BusyOther,
    Collecting,
    Branch,
    Barrier,
    // These waits are charged to the instruction that will issue next.
    Register,
    Fence,
    NoCollector,
    #[default]
    Fetch,
    NotChosen,
}

impl Wait {
    pub const COUNT: usize = Self::NotChosen as usize + 1;
    /// The number of codes is a power of two, so that an array of this length needs no bounds check.
    pub const CODES: usize = 16;
    /// The waits from this one on are charged to the next instruction.
    pub const FIRST_AT_NEXT: usize = Self::Register as usize;
    pub const ALL: [Self; Self::COUNT] = {
        use Wait::*;
        [BusyLsu, BusySfu, BusyOther, Collecting, Branch, Barrier, Register, Fence, NoCollector, Fetch, NotChosen]
    };

    /// Returns the wait's cause, unless that depends on what is awaited. A part of it may still be due to a flush.
    pub fn cause(self) -> Option<Cause> {
        match self {
            Self::Register | Self::Fence => None,
            Self::BusyLsu => Some(Cause::BusyLsu),
            Self::BusySfu => Some(Cause::BusySfu),
            Self::BusyOther => Some(Cause::BusyOther),
            Self::Collecting | Self::NoCollector => Some(Cause::Collector),
            Self::Branch => Some(Cause::Branch),
            Self::Barrier => Some(Cause::Barrier),
            Self::Fetch => Some(Cause::Fetch),
            Self::NotChosen => Some(Cause::NotChosen),
        }
    }

    /// In this Gray code, each wait differs from the one before in one bit.
    const fn code(self) -> usize {
        self as usize ^ self as usize >> 1
    }
}

const BY_CODE: [Wait; Wait::CODES] = {
    let (mut waits, mut index) = ([Wait::NotChosen; _], 0);
    while index < Wait::COUNT {
        waits[Wait::ALL[index].code()] = Wait::ALL[index];
        index += 1;
    }
    waits
};

/// The waits of all warps, as bit planes: each bit of the code has the set of the warps whose wait has that bit.
#[derive(Clone, Copy, Default)]
pub struct Waits([u64; 4]);

impl Waits {
    /// Gives each warp the first wait that applies to it. `applying` has a set of warps for each wait but the last.
    #[inline(always)]
    pub fn first_of(applying: [u64; Wait::COUNT - 1]) -> Self {
        let (mut planes, mut in_none) = ([0; 4], !0);
        for (index, warps) in applying.into_iter().enumerate() {
            // The remaining warps move on to the next wait, which flips one bit of their code.
            in_none &= !warps;
            planes[index.trailing_ones() as usize] ^= in_none;
        }
        Self(planes)
    }

    #[inline(always)]
    pub fn of(&self, slot: usize) -> Wait {
        BY_CODE[self.0.iter().rfold(0, |code, plane| 2 * code + (plane >> slot & 1)) as usize]
    }

    pub fn set(&mut self, slot: usize, wait: Wait) {
        for (index, plane) in self.0.iter_mut().enumerate() {
            assign_bit(plane, slot, wait.code() >> index & 1 != 0);
        }
    }

    /// Returns the set of the warps that have a different wait in `other`.
    #[inline(always)]
    pub fn differences(&self, other: &Self) -> u64 {
        self.0.iter().zip(other.0).fold(0, |warps, (plane, other)| warps | plane ^ other)
    }

    #[inline(always)]
    pub fn warps_in(&self, wait: Wait) -> u64 {
        !self.differences(&Self(std::array::from_fn(|index| if wait.code() >> index & 1 != 0 { !0 } else { 0 })))
    }
}
