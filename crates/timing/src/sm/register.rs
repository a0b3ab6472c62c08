//! How the pipeline names a register.

use std::ops::Range;

use crate::detail::Path;
use ventus_isa::Operand;

/// A scalar register, a vector register or none, as an index into a scoreboard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Register(pub u16);

impl Register {
    pub const X0: Self = Self(0);
    pub const V0: Self = Self(256);
    pub const NONE: Self = Self(512);

    pub fn of(operand: Operand) -> Self {
        match operand {
            Operand::Scalar(number) => Self(number.into()),
            Operand::Vector(number) => Self(Self::V0.0 + u16::from(number)),
            _ => Self::NONE,
        }
    }

    /// The scoreboard's entries for the `count` vector registers after this one, as far as there are any.
    pub fn following(self, count: u8) -> Range<usize> {
        let next = usize::from(self.0) + 1;
        next..(next + usize::from(count)).min(Self::NONE.0.into()).max(next)
    }

    pub fn is_vector(self) -> bool {
        self.0 & Self::V0.0 != 0
    }

    pub fn file(self) -> Option<Path> {
        (self != Self::NONE).then_some(if self.0 < Self::V0.0 { Path::Scalar } else { Path::Vector })
    }
}
