//! How long a divide or a root takes (`SFUexe`, `IntDivMod.scala`, `FloatDivSqrt.scala`). The unit makes a pass for
//! each group of its width that has an active lane, and a pass lasts as long as its slowest lane.

use super::access::operand_lanes;
use ventus_exec::{Lanes, MAX_LANES, Warp, first_lanes};
use ventus_isa::{FloatOp, Instruction, IntOp, Meaning};

/// The cycles of a divider's states `s_idle` and `s_finish`. A special case, such as a divisor of zero, takes only
/// these.
const HANDSHAKE: u32 = 2;
/// The cycle of the integer divider's `s_pre`, which finds a quotient of zero, or of the float divider's `s_norm`.
const NORMALISE: u32 = 1;
/// The cycle of the integer divider's `s_recovery`.
const RECOVER: u32 = 1;
/// The integer divider takes a cycle for each bit of the quotient, and counts those in five bits.
const STEP_COUNTER_RANGE: u32 = 32;
/// The cycles of `FracDivSqrt`: its start, 14 radix-4 steps, its recovery and its finish.
const FRACTION: u32 = 1 + 14 + 1 + 1;
/// The cycle of the float divider's `s_round`.
const ROUND: u32 = 1;
/// What the RTL gives a scalar root as its unused second operand. A vector root gets its pc.
const SCALAR_ROOT_OPERAND: u32 = 4;

/// The cycles of all the passes of an instruction at `pc` that the warp has yet to run.
pub fn passes(instruction: &Instruction, pc: u32, warp: &Warp, width: u32) -> u32 {
    let meaning = instruction.meaning();
    let (a, b) = (operand_lanes(warp, instruction.sources[0]), operand_lanes(warp, instruction.sources[1]));
    let cycles = match meaning {
        Meaning::Int(op) => {
            Lanes::from_fn(|lane| integer_divide(a[lane], b[lane], matches!(op, IntOp::Div | IntOp::Rem)))
        }
        Meaning::Float(FloatOp::Div) => Lanes::from_fn(|lane| float_divide(a[lane], b[lane])),
        Meaning::Float(FloatOp::Sqrt) => {
            let unused_operand = if instruction.is_vector() { pc } else { SCALAR_ROOT_OPERAND };
            Lanes::from_fn(|lane| root(a[lane], unused_operand))
        }
        // The RTL has no working exponential. It is taken to cost what a divide does.
        _ => Lanes([float_pass(false); MAX_LANES]),
    };
    // The idle lanes of a pass compute 1 / 1.
    let idle_cycles = if let Meaning::Int(_) = meaning { integer_divide(1, 1, false) } else { float_pass(false) };

    let (active, whole_group) = (warp.lanes_for(instruction), first_lanes(width));
    let cycles = Lanes::from_fn(|lane| if active & 1 << lane != 0 { cycles[lane] } else { 0 });
    let pass = |(cycles, first_lane): (&[u32], u32)| match active >> first_lane & whole_group {
        0 => 0,
        group => cycles.iter().copied().fold(if group == whole_group { 0 } else { idle_cycles }, u32::max),
    };
    cycles.chunks(width as usize).zip((0..).step_by(width as usize)).map(pass).sum()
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
    if is_special(dividend) | is_special(divisor) {
        return HANDSHAKE;
    }
    float_pass(is_subnormal(dividend) | is_subnormal(divisor))
}

fn root(radicand: u32, unused_operand: u32) -> u32 {
    if is_special(radicand) | f32::from_bits(radicand).is_sign_negative() {
        return HANDSHAKE;
    }
    float_pass(is_subnormal(radicand) | is_subnormal(unused_operand))
}

fn float_pass(normalises: bool) -> u32 {
    HANDSHAKE + if normalises { NORMALISE } else { 0 } + FRACTION + ROUND
}

fn is_special(bits: u32) -> bool {
    let value = f32::from_bits(bits);
    (value == 0.0) | !value.is_finite()
}

fn is_subnormal(bits: u32) -> bool {
    (1..f32::MIN_POSITIVE.to_bits()).contains(&f32::from_bits(bits).abs().to_bits())
}
