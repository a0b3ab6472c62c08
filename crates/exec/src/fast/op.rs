//! An instruction in the form in which the fast path runs it.

use std::cell::Cell;

use ventus_isa::{Instruction, Operand};

use super::simd::{Dispatch, Handler, Level, Outcome, Simd};
use crate::bus::Spaces;
use crate::lanes::{Lanes, MAX_LANES};
use crate::rtl_faults::{Watch, by_value};
use crate::warp::Warp;

pub(super) type OpHandler = Dispatch<Op>;

/// An instruction with its prefix folded in, ready to run.
#[repr(C)]
pub(crate) struct Op {
    handler: OpHandler,
    pub pc: u32,
    pub(super) destination: u8,
    pub(super) registers: [u8; 3],
    /// An operand that is not a vector is its scalar register plus its constant, of which one is zero.
    pub(super) constants: [u32; 3],
    pub(super) memory_hint: Cell<u32>,
    unwatched: OpHandler,
    pub watch: Watch,
    pub instruction: Instruction,
}

impl Op {
    /// Makes an op. One without a `handler` is always left to the plain path.
    pub(super) fn new(pc: u32, instruction: Instruction, handler: Option<OpHandler>, watch: Watch, simd: Simd) -> Self {
        let register = |operand| match operand {
            Operand::Scalar(register) | Operand::Vector(register) => register,
            _ => 0,
        };
        let constant = |operand| match operand {
            Operand::Immediate(value) => value,
            Operand::Pc => pc,
            _ => 0,
        };
        let unwatched = handler.unwrap_or(simd.dispatch::<Decline, _>());
        let mut op = Self {
            handler: unwatched,
            pc,
            destination: register(instruction.destination),
            registers: instruction.sources.map(register),
            constants: instruction.sources.map(constant),
            memory_hint: Cell::new(0),
            unwatched,
            watch,
            instruction,
        };
        op.set_watch(watch, simd);
        op
    }

    #[inline(always)]
    pub fn run(&self, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        self.handler.call(self, warp, spaces)
    }

    pub fn set_watch(&mut self, watch: Watch, simd: Simd) {
        self.watch = watch;
        self.handler = match watch {
            Watch::Never => self.unwatched,
            Watch::Always => simd.dispatch::<Decline, _>(),
            Watch::ByValue(_) => simd.dispatch::<Watched, _>(),
        };
    }

    #[inline(always)]
    pub(super) fn scalar(&self, source: usize, warp: &Warp) -> u32 {
        warp.x[usize::from(self.registers[source])].wrapping_add(self.constants[source])
    }

    #[inline(always)]
    pub(super) fn vector<'a>(&self, source: usize, warp: &'a Warp) -> &'a Lanes {
        &warp.v[usize::from(self.registers[source])]
    }

    /// Writes the active lanes of the destination.
    #[inline(always)]
    pub(super) fn write_lanes(&self, warp: &mut Warp, result: Lanes) -> Outcome {
        let destination = usize::from(self.destination);
        if warp.all_active() {
            // This goes lane by lane, because a copy of the whole register would go through the stack.
            for lane in 0..MAX_LANES {
                warp.v[destination][lane] = result[lane];
            }
        } else {
            warp.v[destination] = warp.lane_on().select(&result, &warp.v[destination]);
        }
        Outcome::Next
    }
}

struct Decline;

impl Handler<Op> for Decline {
    fn run<L: Level>(_: &Op, _: &mut Warp, _: &mut Spaces) -> Outcome {
        Outcome::Declined
    }
}

struct Watched;

impl Handler<Op> for Watched {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        match op.watch {
            Watch::ByValue(revision) if by_value(warp, &op.instruction, revision).is_some() => Outcome::Declined,
            _ => op.unwatched.call(op, warp, spaces),
        }
    }
}
