//! What each warp of an SM is waiting for, kept so that a few operations find the warps for which that has changed.

use ventus_timing::assign_bit;

use crate::cause::Cause;

/// What can be said of a warp's cycle while it lasts. Where several hold, the first counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Wait {
    // These are spent at the instruction that issued last.
    BusyLsu,
    BusySfu,
    BusyOther,
    Collecting,
    Branch,
    Barrier,
    // These are spent at the one that will issue next.
    Register,
    Fence,
    NoCollector,
    #[default]
    Fetch,
    NotChosen,
}

impl Wait {
    pub const COUNT: usize = Self::NotChosen as usize + 1;
    /// A power of two, so that an array of this length needs no bounds check.
    pub const CODES: usize = 16;
    /// The waits from this one on are spent at the next instruction.
    pub const FIRST_AHEAD: usize = Self::Register as usize;
    pub const ALL: [Self; Self::COUNT] = {
        use Wait::*;
        [BusyLsu, BusySfu, BusyOther, Collecting, Branch, Barrier, Register, Fence, NoCollector, Fetch, NotChosen]
    };

    /// Its cause, unless that depends on what it waits for. A flush may yet take a part.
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

    /// Its Gray code, in which each wait differs from the one before in one bit.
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

/// For each bit of the code, the set of the warps whose wait has it.
#[derive(Clone, Copy, Default)]
pub struct Waits([u64; 4]);

impl Waits {
    /// From the warps to which each wait but the last applies.
    #[inline(always)]
    pub fn first_of(applying: [u64; Wait::COUNT - 1]) -> Self {
        let (mut planes, mut in_none) = ([0; 4], !0);
        for (index, warps) in applying.into_iter().enumerate() {
            // These go on to the next wait, and so flip the bit in which its code differs.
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

    /// The warps whose wait is another there.
    #[inline(always)]
    pub fn differences(&self, other: &Self) -> u64 {
        self.0.iter().zip(other.0).fold(0, |warps, (plane, other)| warps | plane ^ other)
    }

    #[inline(always)]
    pub fn warps_in(&self, wait: Wait) -> u64 {
        !self.differences(&Self(std::array::from_fn(|index| if wait.code() >> index & 1 != 0 { !0 } else { 0 })))
    }
}
