//! The fast path: each common instruction gets a handler made for its operation, its operand forms and the host's
//! vector unit. A handler never traps. It declines, having changed nothing, and the plain path takes over.

mod across_lanes;
mod arithmetic;
mod control;
mod memory;
mod simd;

use std::cell::Cell;

#[cfg(target_arch = "x86_64")]
pub(super) use arithmetic::on_host;
use simd::{Entry, Handler, Level};
pub use simd::{Jit, Simd};

use super::bus::Spaces;
use super::caveats::{self, Watch};
use super::lanes::{Lanes, MAX_LANES};
use super::warp::Warp;
use ventus_isa::{Instruction, Meaning, Operand};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The pc is not updated: the engine does that once for a run of ops.
    Next,
    /// The pc is set to a target.
    Jumped,
    Declined,
}

/// An instruction with its prefix folded in, ready to run.
#[repr(C)]
pub(super) struct Op {
    entry: Entry,
    pub pc: u32,
    destination: u8,
    registers: [u8; 3],
    /// An operand that is not a vector is its scalar register plus its constant, of which one is zero.
    constants: [u32; 3],
    memory_hint: Cell<u32>,
    unwatched: Entry,
    pub watch: Watch,
    pub instruction: Instruction,
}

#[derive(Clone, Copy)]
pub(super) struct Translation {
    pub simd: Simd,
    pub keeps_flags: bool,
}

impl Translation {
    pub fn op(self, pc: u32, instruction: Instruction, watch: Watch) -> Op {
        let register = |operand| match operand {
            Operand::Scalar(register) | Operand::Vector(register) => register,
            _ => 0,
        };
        let constant = |operand| match operand {
            Operand::Immediate(value) => value,
            Operand::Pc => pc,
            _ => 0,
        };
        let unwatched = self.handler(&instruction).unwrap_or(self.simd.entry::<Decline>());
        let mut op = Op {
            entry: unwatched,
            pc,
            destination: register(instruction.destination),
            registers: instruction.sources.map(register),
            constants: instruction.sources.map(constant),
            memory_hint: Cell::new(0),
            unwatched,
            watch,
            instruction,
        };
        op.set_watch(watch, self.simd);
        op
    }

    fn handler(self, instruction: &Instruction) -> Option<Entry> {
        if self.simd.with_jit(Jit::WhenHot) == Simd::PLAIN || instruction.masked {
            return None;
        }
        match instruction.meaning() {
            Meaning::Int(operation) => Some(arithmetic::integer(self.simd, operation, instruction)),
            Meaning::Float(operation) if !self.keeps_flags => arithmetic::float(self.simd, operation, instruction),
            Meaning::Widen(_) | Meaning::Narrow(_) | Meaning::Packed(..) => {
                arithmetic::on_halves(self.simd, instruction.meaning())
            }
            Meaning::Shuffle(_) => Some(across_lanes::shuffle(self.simd)),
            Meaning::Mma => Some(across_lanes::mma(self.simd)),
            Meaning::Load(..) | Meaning::Store(..) => memory::handler(self.simd, instruction),
            _ => control::handler(self.simd, instruction),
        }
    }
}

impl Op {
    #[inline(always)]
    pub fn run(&self, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        self.entry.call(self, warp, spaces)
    }

    pub fn set_watch(&mut self, watch: Watch, simd: Simd) {
        self.watch = watch;
        self.entry = match watch {
            Watch::Never => self.unwatched,
            Watch::Always => simd.entry::<Decline>(),
            Watch::ByValue(_) => simd.entry::<Watched>(),
        };
    }

    #[inline(always)]
    fn scalar(&self, source: usize, warp: &Warp) -> u32 {
        warp.x[usize::from(self.registers[source])].wrapping_add(self.constants[source])
    }

    #[inline(always)]
    fn vector<'a>(&self, source: usize, warp: &'a Warp) -> &'a Lanes {
        &warp.v[usize::from(self.registers[source])]
    }

    /// Writes the active lanes of the destination.
    #[inline(always)]
    fn write_lanes(&self, warp: &mut Warp, result: Lanes) -> Outcome {
        let destination = usize::from(self.destination);
        if warp.all_active() {
            // Lane by lane, because a copy of the whole would go through the stack.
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

impl Handler for Decline {
    fn run<L: Level>(_: &Op, _: &mut Warp, _: &mut Spaces) -> Outcome {
        Outcome::Declined
    }
}

struct Watched;

impl Handler for Watched {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, spaces: &mut Spaces) -> Outcome {
        match op.watch {
            Watch::ByValue(revision) if caveats::by_value(warp, &op.instruction, revision).is_some() => {
                Outcome::Declined
            }
            _ => op.unwatched.call(op, warp, spaces),
        }
    }
}
