//! What the integer operations make of one lane. Scalar and vector forms, and both engines, share these.

use crate::{Condition, IntOp, Width};

impl IntOp {
    pub fn commutes(self) -> bool {
        use IntOp::*;
        matches!(self, Add | And | Or | Xor | Min | Max | Minu | Maxu | Eq | Ne | Mul | Mulh | Mulhu | MulAdd)
    }

    #[inline(always)]
    pub fn apply(self, a: u32, b: u32, c: u32) -> u32 {
        let (signed_a, signed_b) = (a as i32, b as i32);
        match self {
            Self::Copy => a,
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Andn => a & !b,
            Self::Orn => a | !b,
            Self::Nand => !(a & b),
            Self::Nor => !(a | b),
            Self::Xnor => !(a ^ b),
            Self::Sll => a.wrapping_shl(b),
            Self::Srl => a.wrapping_shr(b),
            Self::Sra => signed_a.wrapping_shr(b) as u32,
            Self::Min => signed_a.min(signed_b) as u32,
            Self::Max => signed_a.max(signed_b) as u32,
            Self::Minu => a.min(b),
            Self::Maxu => a.max(b),
            Self::Eq => Condition::Eq.holds(a, b).into(),
            Self::Ne => Condition::Ne.holds(a, b).into(),
            Self::Lt => Condition::Lt.holds(a, b).into(),
            Self::Ge => Condition::Ge.holds(a, b).into(),
            Self::Ltu => Condition::Ltu.holds(a, b).into(),
            Self::Geu => Condition::Geu.holds(a, b).into(),
            Self::Mul => a.wrapping_mul(b),
            Self::Mulh => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
            Self::Mulhsu => ((i64::from(signed_a) * i64::from(b)) >> 32) as u32,
            Self::Mulhu => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::MulAdd => c.wrapping_add(a.wrapping_mul(b)),
            Self::NegMulSub => c.wrapping_sub(a.wrapping_mul(b)),
            Self::Div | Self::Divu if b == 0 => u32::MAX,
            Self::Rem | Self::Remu if b == 0 => a,
            Self::Div => signed_a.wrapping_div(signed_b) as u32,
            Self::Divu => a / b,
            Self::Rem => signed_a.wrapping_rem(signed_b) as u32,
            Self::Remu => a % b,
        }
    }
}

impl Condition {
    #[inline(always)]
    pub fn holds(self, a: u32, b: u32) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => (a as i32) < b as i32,
            Self::Ge => a as i32 >= b as i32,
            Self::Ltu => a < b,
            Self::Geu => a >= b,
        }
    }
}

impl Width {
    /// The register value of the element at the start of `bytes`, if it is all there.
    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> Option<u32> {
        Some(match self {
            Self::I8 => *bytes.first()? as i8 as u32,
            Self::U8 => u32::from(*bytes.first()?),
            Self::I16 => i16::from_le_bytes(*bytes.first_chunk()?) as u32,
            Self::U16 => u32::from(u16::from_le_bytes(*bytes.first_chunk()?)),
            Self::U32 => u32::from_le_bytes(*bytes.first_chunk()?),
        })
    }

    #[inline(always)]
    pub fn write(self, bytes: &mut [u8], value: u32) -> Option<()> {
        match self {
            Self::I8 | Self::U8 => *bytes.first_mut()? = value as u8,
            Self::I16 | Self::U16 => *bytes.first_chunk_mut()? = (value as u16).to_le_bytes(),
            Self::U32 => *bytes.first_chunk_mut()? = value.to_le_bytes(),
        }
        Some(())
    }
}
