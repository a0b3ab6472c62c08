//! Handlers that apply a lane function: one loop, specialised for each operation and operand form.

use std::marker::PhantomData;

use super::op::{Op, OpHandler};
use super::simd::{Handler, Level, Outcome, Simd};
use crate::bus::Spaces;
use crate::lanes::{Lanes, all_ones_if};
use crate::warp::Warp;
use ventus_isa::{FloatOp, Format, Instruction, IntOp, Meaning, Operand, PackedOp, Specialise};

pub(super) fn integer(simd: Simd, operation: IntOp, instruction: &Instruction) -> OpHandler {
    match instruction.sources[0] {
        Operand::Lane => simd.dispatch::<LaneNumbers, _>(),
        _ => operation.specialise(ForInteger(simd, instruction)),
    }
}

pub(super) fn float(simd: Simd, operation: FloatOp, instruction: &Instruction) -> Option<OpHandler> {
    Some(on_host(operation, instruction)?.specialise(ForFloat(simd, instruction)))
}

/// Returns the operation that gives an instruction's result on the host's FPU. There is none for most static rounding
/// modes.
pub(crate) fn on_host(operation: FloatOp, instruction: &Instruction) -> Option<FloatOp> {
    const NEAREST_EVEN: u32 = 0;
    const TOWARD_ZERO: u32 = 1;
    match (operation, instruction.static_rounding()) {
        (_, None | Some(NEAREST_EVEN)) => Some(operation),
        (FloatOp::ToI32, Some(TOWARD_ZERO)) => Some(FloatOp::TruncateI32),
        (FloatOp::ToU32, Some(TOWARD_ZERO)) => Some(FloatOp::TruncateU32),
        _ => None,
    }
}

/// Returns the handler for a conversion or for packed arithmetic on 16-bit floats.
pub(super) fn on_halves(simd: Simd, meaning: Meaning) -> Option<OpHandler> {
    macro_rules! handlers {
        ($($meaning:pat => |$a:pat_param, $b:pat_param, $c:pat_param| $result:expr,)*) => {
            match meaning {
                $($meaning => {
                    struct Function;
                    impl LaneFunction for Function {
                        const ROUNDS: bool = false;

                        #[inline(always)]
                        fn apply($a: u32, $b: u32, $c: u32) -> u32 {
                            $result
                        }
                    }
                    Some(simd.dispatch::<OnLanes<Function, true, true>, _>())
                })*
                _ => None,
            }
        };
    }
    use Format::{Bf16, F16};
    use PackedOp::*;
    handlers! {
        Meaning::Widen(F16) => |a, _, _| F16.widen(a),
        Meaning::Widen(Bf16) => |a, _, _| Bf16.widen(a),
        Meaning::Narrow(F16) => |a, _, _| F16.narrow(a),
        Meaning::Narrow(Bf16) => |a, _, _| Bf16.narrow(a),
        Meaning::Packed(F16, Add) => |a, b, c| Add.apply(F16, a, b, c),
        Meaning::Packed(F16, Mul) => |a, b, c| Mul.apply(F16, a, b, c),
        Meaning::Packed(F16, MulAdd) => |a, b, c| MulAdd.apply(F16, a, b, c),
        Meaning::Packed(Bf16, Add) => |a, b, c| Add.apply(Bf16, a, b, c),
        Meaning::Packed(Bf16, Mul) => |a, b, c| Mul.apply(Bf16, a, b, c),
        Meaning::Packed(Bf16, MulAdd) => |a, b, c| MulAdd.apply(Bf16, a, b, c),
    }
}

trait LaneFunction {
    /// Whether the result depends on the rounding mode. If it does, `apply` is right only while `frm` says nearest
    /// even.
    const ROUNDS: bool;

    fn apply(a: u32, b: u32, c: u32) -> u32;

    /// Gives the same result as `apply`, in a form that the compiler can vectorise.
    #[inline(always)]
    fn apply_to_lane(a: u32, b: u32, c: u32) -> u32 {
        Self::apply(a, b, c)
    }
}

struct Integer<const INDEX: usize>;

impl<const INDEX: usize> LaneFunction for Integer<INDEX> {
    const ROUNDS: bool = false;

    #[inline(always)]
    fn apply(a: u32, b: u32, c: u32) -> u32 {
        const { IntOp::ALL[INDEX] }.apply(a, b, c)
    }

    #[inline(always)]
    fn apply_to_lane(a: u32, b: u32, c: u32) -> u32 {
        let signed = || quotient((a as i32).into(), (b as i32).into()) | all_ones_if(b == 0);
        let unsigned = || quotient(a.into(), b.into()) | all_ones_if(b == 0);
        match const { IntOp::ALL[INDEX] } {
            IntOp::Div => signed(),
            IntOp::Divu => unsigned(),
            IntOp::Rem => a.wrapping_sub(signed().wrapping_mul(b)),
            IntOp::Remu => a.wrapping_sub(unsigned().wrapping_mul(b)),
            _ => Self::apply(a, b, c),
        }
    }
}

/// Divides two words. No host divides vectors of integers, but a double has enough bits for this quotient to be exact.
#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    const SHIFTS_INTEGERS_TO_THE_LOW_BITS: f64 = (3u64 << 51) as f64;
    ((a / b).trunc() + SHIFTS_INTEGERS_TO_THE_LOW_BITS).to_bits() as u32
}

struct Float<const INDEX: usize>;

impl<const INDEX: usize> LaneFunction for Float<INDEX> {
    const ROUNDS: bool = FloatOp::ALL[INDEX].rounds();

    #[inline(always)]
    fn apply(a: u32, b: u32, c: u32) -> u32 {
        const { FloatOp::ALL[INDEX] }.on_host(a, b, c)
    }
}

struct ForInteger<'a>(Simd, &'a Instruction);

impl Specialise for ForInteger<'_> {
    type Output = OpHandler;

    fn of<const INDEX: usize>(self) -> OpHandler {
        for_operands::<Integer<INDEX>>(self.0, self.1)
    }
}

struct ForFloat<'a>(Simd, &'a Instruction);

impl Specialise for ForFloat<'_> {
    type Output = OpHandler;

    fn of<const INDEX: usize>(self) -> OpHandler {
        for_operands::<Float<INDEX>>(self.0, self.1)
    }
}

/// Picks the handler for an instruction's kinds of operands. In a vector instruction, at most one of the first two
/// sources that it uses is scalar, and the third never is.
fn for_operands<F: LaneFunction>(simd: Simd, instruction: &Instruction) -> OpHandler {
    match instruction.operands() {
        [Operand::Scalar(_), ..] => simd.dispatch::<OnScalars<F>, _>(),
        [_, Operand::Vector(_), Operand::Vector(_) | Operand::None, _] => simd.dispatch::<OnLanes<F, true, true>, _>(),
        [_, Operand::Vector(_), ..] => simd.dispatch::<OnLanes<F, true, false>, _>(),
        _ => simd.dispatch::<OnLanes<F, false, true>, _>(),
    }
}

struct OnScalars<F>(PhantomData<F>);

impl<F: LaneFunction> Handler<Op> for OnScalars<F> {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        if F::ROUNDS && warp.csrs.rounding != 0 {
            return Outcome::Declined;
        }
        warp.set_x(op.destination, F::apply(op.scalar(0, warp), op.scalar(1, warp), op.scalar(2, warp)));
        Outcome::Next
    }
}

struct OnLanes<F, const A_IS_VECTOR: bool, const B_IS_VECTOR: bool>(PhantomData<F>);

impl<F: LaneFunction, const A_IS_VECTOR: bool, const B_IS_VECTOR: bool> Handler<Op>
    for OnLanes<F, A_IS_VECTOR, B_IS_VECTOR>
{
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        if F::ROUNDS && warp.csrs.rounding != 0 {
            return Outcome::Declined;
        }
        let (a, b, c) = (op.vector(0, warp), op.vector(1, warp), op.vector(2, warp));
        let (scalar_a, scalar_b) = (op.scalar(0, warp), op.scalar(1, warp));
        let result = Lanes::from_fn(
            #[inline(always)]
            |i| {
                F::apply_to_lane(
                    if A_IS_VECTOR { a[i] } else { scalar_a },
                    if B_IS_VECTOR { b[i] } else { scalar_b },
                    c[i],
                )
            },
        );
        op.write_lanes(warp, result)
    }
}

struct LaneNumbers;

impl Handler<Op> for LaneNumbers {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        op.write_lanes(warp, Lanes::from_fn(|lane| lane as u32))
    }
}
