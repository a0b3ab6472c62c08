//! Compiles each handler once for every level of host SIMD, and supplies what the compiler cannot vectorise itself.
//!
//! The invariant behind every `unsafe` here: a `Simd` exists only for a level that this host has, and the `Level` types
//! are private, so their code is reached only through a `Dispatch` that such a `Simd` made.
#![allow(unsafe_code)]

use crate::bus::Spaces;
use crate::lanes::Lanes;
use crate::warp::Warp;
use ventus_isa::Width;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The warp goes on to the next op. The engine updates the pc once for a whole run of ops.
    Next,
    /// The op has set the pc to a target.
    Jumped,
    /// The op has changed nothing, and the plain path must run it.
    Declined,
}

/// A way of running lanes that this host has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Simd(Kind, Jit);

/// When functional mode compiles guest code to host code. Only the AVX2 and AVX-512 levels can.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Jit {
    Never,
    /// Code is compiled once interpreting it has cost about as much as compiling would.
    WhenHot,
    /// Code is compiled before it first runs, which suits tests.
    AtOnce,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    /// This level has no fast path at all.
    pub const PLAIN: Self = Self(Kind::Plain, Jit::WhenHot);

    /// Lists the host's levels from the slowest on. The baseline is what every host of the architecture has: SSE2, or
    /// NEON.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Kind::Plain),
            Some(Kind::Baseline),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(Kind::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(Kind::Avx512),
        ];
        levels.into_iter().flatten().map(|kind| Self(kind, Jit::WhenHot)).collect()
    }

    #[must_use]
    pub fn with_jit(self, jit: Jit) -> Self {
        Self(self.0, jit)
    }

    /// Returns when to compile, and how many lanes a host vector holds.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn jit(self) -> Option<(Jit, usize)> {
        match self {
            Self(Kind::Plain | Kind::Baseline, _) | Self(_, Jit::Never) => None,
            Self(Kind::Avx2, jit) => Some((jit, 8)),
            Self(Kind::Avx512, jit) => Some((jit, 16)),
        }
    }

    pub fn name(self) -> String {
        format!("{:?}", self.0).to_lowercase()
    }

    pub(super) fn dispatch<H: Handler<Op>, Op>(self) -> Dispatch<Op> {
        Dispatch(match self.0 {
            Kind::Plain | Kind::Baseline => H::run::<Baseline>,
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => x86::avx2::<H, Op>,
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => x86::avx512::<H, Op>,
        })
    }
}

impl Default for Simd {
    fn default() -> Self {
        Self::available().pop().unwrap_or(Self::PLAIN)
    }
}

/// Code that runs one kind of `Op`. `run` and all that it calls must be inlined, or they are compiled for the baseline.
pub(super) trait Handler<Op> {
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome;
}

/// A handler, compiled for one level that this host has.
pub(super) struct Dispatch<Op>(unsafe fn(&Op, &mut Warp, &mut Spaces) -> Outcome);

impl<Op> Clone for Dispatch<Op> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Op> Copy for Dispatch<Op> {}

impl<Op> Dispatch<Op> {
    #[inline(always)]
    pub fn call(self, op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        // SAFETY: the host has the features that the function was compiled for.
        unsafe { self.0(op, warp, spaces) }
    }
}

pub(super) trait Level {
    /// Returns a mask whose bit i is the top bit of lane i.
    #[inline(always)]
    fn top_bits(lanes: &Lanes) -> u32 {
        lanes.iter().enumerate().fold(0, |bits, (lane, value)| bits | (value >> 31) << lane)
    }

    /// Loads the word at each byte offset. It returns `None` if one is not within `bytes`.
    #[inline(always)]
    fn gather_words(bytes: &[u8], offsets: &Lanes) -> Option<Lanes> {
        gather(Width::U32, bytes, offsets)
    }
}

#[inline(always)]
pub(super) fn gather(width: Width, bytes: &[u8], offsets: &Lanes) -> Option<Lanes> {
    let mut values = Lanes::ZERO;
    for (value, &offset) in values.iter_mut().zip(offsets.iter()) {
        *value = width.read(bytes.get(offset as usize..)?)?;
    }
    Some(values)
}

struct Baseline;

impl Level for Baseline {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Handler, Lanes, Level, Outcome, Spaces, Warp};

    pub fn has_avx2() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
    }

    pub fn has_avx512() -> bool {
        has_avx2()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    pub fn avx2<H: Handler<Op>, Op>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        H::run::<Avx2>(op, warp, spaces)
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq")]
    pub fn avx512<H: Handler<Op>, Op>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        H::run::<Avx2>(op, warp, spaces)
    }

    struct Avx2;

    impl Level for Avx2 {
        #[inline(always)]
        fn top_bits(lanes: &Lanes) -> u32 {
            // SAFETY: the host has AVX2, and any bits are valid in both types.
            unsafe {
                let [a, b, c, d] = transmute::<Lanes, [__m256; 4]>(*lanes);
                (_mm256_movemask_ps(a)
                    | _mm256_movemask_ps(b) << 8
                    | _mm256_movemask_ps(c) << 16
                    | _mm256_movemask_ps(d) << 24) as u32
            }
        }

        #[inline(always)]
        fn gather_words(bytes: &[u8], offsets: &Lanes) -> Option<Lanes> {
            let last = bytes.len().checked_sub(4)?.min(i32::MAX as usize) as u32;
            if Lanes::any(|lane| offsets[lane] > last) {
                return None;
            }
            // SAFETY: the host has AVX2, and each offset is positive and has four of `bytes` from it on.
            unsafe {
                let mut parts = transmute::<Lanes, [__m256i; 4]>(*offsets);
                for part in &mut parts {
                    *part = _mm256_i32gather_epi32::<1>(bytes.as_ptr().cast(), *part);
                }
                Some(transmute::<[__m256i; 4], Lanes>(parts))
            }
        }
    }
}
