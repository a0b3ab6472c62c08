//! Float operations, rounding to nearest even. Where the host's rules differ from RISC-V's, the interpreter assists.

use super::compiler::Compiler;
use super::opcodes::*;
use super::registers::Target;
use super::value::Value;
use super::vectors::Test;
use crate::fast::{Op, on_host};
use crate::rtl_faults::Watch;
use ventus_isa::FloatOp::{self, *};
use ventus_isa::Meaning;
use ventus_isa::softfloat::SIGN;

const TWO_TO_THE_31: Value = Value::Constant(0x4f00_0000);

/// Whether an instruction can make a NaN on the host that is not RISC-V's canonical one.
pub(super) fn gives_raw_nans(meaning: Meaning) -> bool {
    matches!(meaning, Meaning::Float(Add | Sub | Mul | Div | Sqrt | MulAdd | MulSub | NegMulAdd | NegMulSub))
}

/// Whether an instruction treats all NaNs alike, so that those in its sources need not be made canonical first.
pub(super) fn takes_any_nan(meaning: Meaning) -> bool {
    gives_raw_nans(meaning) || matches!(meaning, Meaning::Float(Eq | Ne | Lt | Le | Min | Max))
}

impl Compiler<'_> {
    /// Writes a float op. Returns false, having written nothing, if the op is left to the interpreter.
    pub(super) fn float(&mut self, operation: FloatOp, op: &Op, sources: [Value; 3], target: Option<Target>) -> bool {
        let ([a, b, _], is_watched) = (sources, op.watch != Watch::Never);
        let has_caveat = is_watched && op.instruction.static_rounding().is_some_and(|mode| mode != 0);
        let Some(operation) = on_host(operation, &op.instruction) else { return false };
        if has_caveat || matches!(operation, Exp | Class) {
            return false;
        }
        self.for_lanes_of(op, target, |it| {
            match operation {
                Min | Max => it.assist_if_any(|it| it.compare(Test::UNORDERED, a, b)),
                Ne if is_watched => it.assist_if_any(|it| it.compare(Test::UNORDERED, a, b)),
                ToU32 | TruncateU32 => it.assist_if_any(|it| it.compare(Test::AT_LEAST, a, TWO_TO_THE_31)),
                ToI32 | TruncateI32 => it.assist_if_any(|it| {
                    let magnitude = it.binary(AND, 0, a, Value::Constant(!SIGN));
                    it.compare(Test::AT_LEAST, magnitude, TWO_TO_THE_31)
                }),
                _ => {}
            }
            if is_watched && matches!(operation, Min | Max) {
                it.assist_if_any(|it| {
                    let (one_way, the_other) = it.both_ways(FMIN, a, b);
                    it.compare(Test::DIFFERENT, one_way, the_other)
                });
            }
            it.deliver(op, target, |it, out| {
                it.float_chunk(operation, out, sources);
                if target.is_none() && gives_raw_nans(Meaning::Float(operation)) {
                    it.canonicalise_nans(out);
                }
            });
        });
        true
    }

    fn float_chunk(&mut self, operation: FloatOp, out: u32, [a, b, c]: [Value; 3]) {
        let (opcode, a, b) = match operation {
            Add => (FADD, a, b),
            Sub => (FSUB, a, b),
            Mul => (FMUL, a, b),
            Div => (FDIV, a, b),
            Sqrt => return self.unary(FSQRT, out, a),
            MulAdd => return self.fused(FMADD, out, a, b, c),
            MulSub => return self.fused(FMSUB, out, a, b, c),
            // RISC-V names the sign of the addend before the negation, and x86 after it.
            NegMulAdd => return self.fused(FNMSUB, out, a, b, c),
            NegMulSub => return self.fused(FNMADD, out, a, b, c),
            Min | Max => {
                let (one_way, the_other) = self.both_ways(if operation == Min { FMIN } else { FMAX }, a, b);
                (if operation == Min { OR } else { AND }, one_way, the_other)
            }
            Sgnj | Sgnjn => {
                let differences = self.binary(XOR, 2, a, b);
                let select = if operation == Sgnj { AND } else { NOT_AND };
                (XOR, a, self.binary(select, 2, differences, Value::Constant(SIGN)))
            }
            Sgnjx => (XOR, a, self.binary(AND, 2, b, Value::Constant(SIGN))),
            Eq => return self.test_into(out, Test::FLOAT_EQ, a, b),
            Ne => return self.test_into(out, Test::FLOAT_NE, a, b),
            Lt => return self.test_into(out, Test::FLOAT_LT, a, b),
            Le => return self.test_into(out, Test::FLOAT_LE, a, b),
            ToI32 | ToU32 => return self.unary(ROUND, out, a),
            TruncateI32 | TruncateU32 => return self.unary(TRUNCATE, out, a),
            FromI32 => return self.unary(TO_FLOAT, out, a),
            // Each half converts exactly, so only the sum rounds.
            FromU32 => {
                let high = self.shift(SRL_BY, 2, a, 16);
                self.unary(TO_FLOAT, 2, high);
                let low = self.binary(AND, 0, a, Value::Constant(0xffff));
                self.unary(TO_FLOAT, 0, low);
                (FADD, low, self.binary(FMUL, 2, high, Value::Constant(65536f32.to_bits())))
            }
            Exp | Class => unreachable!("they are left to the interpreter"),
        };
        self.binary(opcode, out, a, b);
    }

    fn fused(&mut self, opcode: Opcode, out: u32, a: Value, b: Value, c: Value) {
        let sum = if c == Value::Group(out.wrapping_sub(self.chunk)) { out } else { 2 };
        self.copy(sum, c);
        self.binary(opcode, sum, a, b);
        self.copy(out, Value::Host(sum));
    }

    /// Computes a minimum or maximum with its operands in both orders. Of two zeros the host picks the second, so the
    /// results differ only for -0 and +0.
    fn both_ways(&mut self, opcode: Opcode, a: Value, b: Value) -> (Value, Value) {
        let the_other = self.binary(opcode, 2, b, a);
        (self.binary(opcode, 0, a, b), the_other)
    }
}
