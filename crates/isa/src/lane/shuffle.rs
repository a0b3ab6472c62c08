//! Which lane a shuffle reads.

use crate::ShuffleKind;

impl ShuffleKind {
    /// Returns the lane that `lane` reads. If the one that the shuffle names is not `active`, a lane reads itself.
    #[inline(always)]
    pub fn source(self, lane: usize, immediate: u32, active: u32) -> usize {
        let (own, amount) = (lane as u32, immediate & 31);
        let named = match self {
            Self::Index => amount,
            Self::Up => own.wrapping_sub(amount),
            Self::Down => own + amount,
            Self::Butterfly => own ^ amount,
        };
        if named < u32::BITS && active >> named & 1 == 1 { named as usize } else { lane }
    }
}
