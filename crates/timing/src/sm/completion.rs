//! An instruction on its way to writeback, and the two ports that it can go to.

use std::num::NonZeroU64;

use super::register::Register;
use crate::detail::Path;
use crate::parts::pass_on;

/// An instruction that has yet to be written back. It is packed in a word, so that a pipeline register moves in one
/// host instruction. From the lowest byte up, it has the warp, the number of extra registers, the register in two bytes
/// whose top bit is always set, and the pc.
#[derive(Debug, Clone, Copy)]
pub struct Completion(NonZeroU64);

/// What is written back in a cycle: the scalar port, then the vector port. Units claim them in order of priority.
pub type Ports = [Option<Completion>; 2];

impl Completion {
    const PRESENT: NonZeroU64 = NonZeroU64::new(1 << 31).unwrap();

    /// A stand-in for an idle port. Writing it back changes nothing, since `x0` is never pending.
    pub const NOTHING: Self = Self(Self::PRESENT);

    /// Makes a completion for warp 0. [`Completion::in_warp`] gives it to another.
    pub fn new(pc: u32, register: Register, extra_registers: u8) -> Self {
        Self(Self::PRESENT | u64::from(pc) << 32 | u64::from(register.0) << 16 | u64::from(extra_registers) << 8)
    }

    #[inline(always)]
    pub fn in_warp(self, warp: usize) -> Self {
        Self(self.0 | warp as u64)
    }

    pub fn warp(self) -> usize {
        (self.0.get() as u8).into()
    }

    /// The number of registers after its own that it also writes. Only `mma` has any.
    pub fn extra_registers(self) -> u8 {
        (self.0.get() >> 8) as u8
    }

    pub fn register(self) -> Register {
        Register((self.0.get() >> 16) as u16 & u16::MAX >> 1)
    }

    pub fn pc(self) -> u32 {
        (self.0.get() >> 32) as u32
    }

    pub fn port(self) -> Path {
        if self.register().is_vector() { Path::Vector } else { Path::Scalar }
    }
}

/// Moves a unit's output on if there is room. Returns whether it did.
#[inline(always)]
pub fn claim(place: &mut Option<Completion>, output: &mut Option<Completion>) -> bool {
    let claims = place.is_none() & output.is_some();
    pass_on(output, place);
    claims
}

/// Does the same as [`claim`], with whichever of two places suits the output's register.
#[inline(always)]
pub fn claim_own([scalar, vector]: &mut Ports, output: &mut Option<Completion>) -> bool {
    match output.map(Completion::port) {
        Some(Path::Scalar) => claim(scalar, output),
        _ => claim(vector, output),
    }
}
