//! What native code and the host pass each other, besides the warp's registers.

use crate::lanes::Lanes;
use crate::warp::Warp;
use ventus_isa::Addressing;

/// Native code wraps its offset into the SIMT stack with this, so that it can never reach outside.
pub(super) const STACK_OFFSETS: u32 = 0xff0;
pub(super) const ENTRY_BYTES: u32 = 16;
/// Each divergence adds two entries and takes a lane away, so a warp never has more entries than this.
const DEEPEST: usize = 64;

/// Why native code returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Next,
    Jumped,
    AtBarrier,
    Ended,
    /// An op that the interpreter ran made it unsafe to go on.
    BailedOut,
}

impl Exit {
    /// The exits are in the order of the numbers that native code returns.
    pub const ALL: [Self; 5] = [Self::Next, Self::Jumped, Self::AtBarrier, Self::Ended, Self::BailedOut];
}

#[repr(C)]
pub(super) struct Context {
    /// The warp instructions that are left until the turn is over. The count goes on below zero.
    pub remaining: i64,
    pub thread_instructions: u64,
    /// The stamp that a verified block must have, without the mask.
    pub change_count: u64,
    pub mask: u32,
    pub pc: u32,
    pub last_pc: u32,
    /// The offset of the top entry in `stack`.
    pub top: u32,
    /// The address of lane 0's first private word.
    pub private: u32,
    pub scalar: u32,
    // The next fields are host addresses.
    pub warp: usize,
    pub sites: usize,
    pub constants: usize,
    pub entries: usize,
    pub verified: usize,
    pub assist: usize,
    pub call: usize,
    /// AVX2 has no mask registers, so it takes the mask from the top bit of each of these lanes.
    pub lane_on: Lanes,
    pub addresses: Lanes,
    pub values: Lanes,
    /// The join, the pc and the lanes of each entry. The first has a join that no pc can equal.
    pub stack: [[u32; 4]; (STACK_OFFSETS / ENTRY_BYTES) as usize + 1],
}

impl Context {
    pub fn new() -> Self {
        Self {
            remaining: 0,
            thread_instructions: 0,
            change_count: 0,
            mask: 0,
            pc: 0,
            last_pc: 0,
            top: 0,
            private: 0,
            scalar: 0,
            warp: 0,
            sites: 0,
            constants: 0,
            entries: 0,
            verified: 0,
            assist: 0,
            call: 0,
            lane_on: Lanes::ZERO,
            addresses: Lanes::ZERO,
            values: Lanes::ZERO,
            stack: [[1; 4]; _],
        }
    }

    pub fn can_hold(warp: &Warp) -> bool {
        warp.mask() != 0 && warp.stack_depth() <= DEEPEST
    }

    pub fn take_from(&mut self, warp: &Warp) {
        (self.mask, self.top) = (warp.mask(), warp.stack_depth() as u32 * ENTRY_BYTES);
        self.private = warp.place.address(Addressing::Private, 0, 0, 0);
        for (entry, [join_pc, resume_pc, mask]) in self.stack[1..].iter_mut().zip(warp.deferred()) {
            *entry = [join_pc, resume_pc, mask, 0];
        }
    }

    #[inline]
    pub fn give_mask_to(&self, warp: &mut Warp) {
        if warp.mask() != self.mask {
            warp.set_mask(self.mask);
        }
    }

    #[inline]
    pub fn give_stack_to(&self, warp: &mut Warp) {
        if self.top == 0 && warp.stack_depth() == 0 {
            return;
        }
        let entries = &self.stack[1..][..(self.top / ENTRY_BYTES) as usize];
        warp.set_deferred(entries.iter().map(|&[join_pc, resume_pc, mask, _]| [join_pc, resume_pc, mask]));
    }
}
