//! How long a divide or a root takes (`SFUexe`, `IntDivMod.scala`, `FloatDivSqrt.scala`). The unit makes a pass for
//! each group of its width that has an active lane, and a pass lasts as long as its slowest lane.

use std::num::FpCategory;

use crate::exec::{Warp, first_lanes, lanes_in};
use crate::isa::{FloatOp, Instruction, IntOp, Meaning};

/// A divider's `s_idle` and `s_finish`, which is all that a special case takes.
const HANDSHAKE: u32 = 2;
/// The integer divider's `s_pre`, which finds a quotient of zero, and the float divider's `s_norm`.
const NORMALISE: u32 = 1;
/// `s_recovery`. Before it comes a cycle for each bit of the quotient, counted in five bits.
const RECOVER: u32 = 1;
const STEP_COUNTER_RANGE: u32 = 32;
/// `FracDivSqrt`: its start, 14 radix-4 steps, recovery and finish. Then `s_round`.
const FRACTION: u32 = 1 + 14 + 1 + 1;
const ROUND: u32 = 1;
/// What the RTL gives a scalar root as its unused second operand. A vector root gets its pc.
const SCALAR_ROOT_OPERAND: u32 = 4;

/// The cycles of all the passes of an instruction at `pc` that the warp has yet to run.
pub fn passes(instruction: &Instruction, pc: u32, warp: &Warp, width: u32) -> u32 {
    let meaning = instruction.meaning();
    let lane_cycles = |lane: usize| {
        let [a, b, _] = instruction.sources.map(|source| warp.read(source, lane));
        match meaning {
            Meaning::Int(op) => integer_divide(a, b, matches!(op, IntOp::Div | IntOp::Rem)),
            Meaning::Float(FloatOp::Div) => float_divide(a, b),
            Meaning::Float(FloatOp::Sqrt) => root(a, if instruction.is_vector() { pc } else { SCALAR_ROOT_OPERAND }),
            // The RTL has no working exponential. It is taken to cost what a divide does.
            _ => float_pass(false),
        }
    };
    // The idle lanes of a pass compute 1 / 1.
    let idle_cycles = if let Meaning::Int(_) = meaning { integer_divide(1, 1, false) } else { float_pass(false) };

    let (active, whole_group) = (warp.lanes_for(instruction), first_lanes(width));
    let pass = |first_lane: u32| {
        let group = active >> first_lane & whole_group;
        let slowest = lanes_in(group << first_lane).map(lane_cycles).max()?;
        Some(if group == whole_group { slowest } else { slowest.max(idle_cycles) })
    };
    (0..u32::BITS).step_by(width as usize).filter_map(pass).sum()
}

fn integer_divide(dividend: u32, divisor: u32, signed: bool) -> u32 {
    if divisor == 0 || signed && (dividend as i32).checked_div(divisor as i32).is_none() {
        return HANDSHAKE;
    }
    let magnitude = |value: u32| if signed { (value as i32).unsigned_abs() } else { value };
    let (dividend, divisor) = (magnitude(dividend), magnitude(divisor));
    if dividend < divisor {
        return HANDSHAKE + NORMALISE;
    }
    let steps = (divisor.leading_zeros() - dividend.leading_zeros() + 1) % STEP_COUNTER_RANGE;
    HANDSHAKE + NORMALISE + steps.max(1) + RECOVER
}

fn float_divide(dividend: u32, divisor: u32) -> u32 {
    if is_special(dividend) || is_special(divisor) {
        return HANDSHAKE;
    }
    float_pass(is_subnormal(dividend) || is_subnormal(divisor))
}

fn root(radicand: u32, unused_operand: u32) -> u32 {
    if is_special(radicand) || f32::from_bits(radicand).is_sign_negative() {
        return HANDSHAKE;
    }
    float_pass(is_subnormal(radicand) || is_subnormal(unused_operand))
}

fn float_pass(normalises: bool) -> u32 {
    HANDSHAKE + if normalises { NORMALISE } else { 0 } + FRACTION + ROUND
}

fn is_special(bits: u32) -> bool {
    matches!(f32::from_bits(bits).classify(), FpCategory::Zero | FpCategory::Infinite | FpCategory::Nan)
}

fn is_subnormal(bits: u32) -> bool {
    f32::from_bits(bits).is_subnormal()
}
