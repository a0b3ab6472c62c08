//! Integer operations on lanes. The rarer scalar operations are compiled in the same way, on a single chunk.

use iced_x86::Register::XMM3;

use super::assembler::{Flags, emit};
use super::compiler::Compiler;
use super::frame::MASK;
use super::opcodes::*;
use super::registers::Target;
use super::scalars;
use super::value::Value;
use super::vectors::{Predicate, Test};
use crate::fast::Op;
use crate::rtl_faults::Watch;
use ventus_isa::{Condition, IntOp, Operand, Unit};

const ONES: Value = Value::Constant(u32::MAX);

impl Compiler<'_> {
    /// Writes an integer op. Returns false, having written nothing, if the op is left to the interpreter.
    pub(super) fn integer(&mut self, operation: IntOp, op: &Op, sources: [Value; 3], target: Option<Target>) -> bool {
        let [a, b, _] = sources;
        if operation == IntOp::Mulhsu {
            return false;
        }
        self.for_lanes_of(op, target, |it| {
            // The interpreter takes the awkward operands. The rest make a signed division that a double does exactly,
            // and on which the RTL has no fault to note.
            if let IntOp::Div | IntOp::Rem = operation {
                it.assist_if_any(|it| it.compare(Test::Int(Condition::Eq), a, Value::Constant(1 << 31)));
                it.assist_if_any(|it| it.compare(Test::Int(Condition::Eq), b, Value::Constant(0)));
            } else if let IntOp::Divu | IntOp::Remu = operation {
                it.assist_if_any(|it| it.compare(Test::Int(Condition::Lt), a, Value::Constant(0)));
                it.assist_if_any(|it| it.compare(Test::Int(Condition::Lt), b, Value::Constant(1)));
            }
            it.deliver(op, target, |it, out| it.integer_chunk(operation, out, sources));
        });
        true
    }

    /// Calls `write`. For a scalar instruction, it sees a single chunk with all its lanes on.
    pub(super) fn for_lanes_of(&mut self, op: &Op, target: Option<Target>, write: impl FnOnce(&mut Self)) {
        let (masked, chunks) = (self.masked, self.shape.chunks);
        if target.is_none() {
            if masked && op.watch != Watch::Never && op.instruction.row.unit == Unit::Sfu {
                let assistance = self.assistance();
                emit!(self, Test_rm32_imm32, MASK, 1);
                self.assembler.jump_if(Flags::ZERO, assistance);
            }
            (self.masked, self.shape.chunks) = (false, 1);
        }
        write(self);
        (self.masked, self.shape.chunks) = (masked, chunks);
    }

    /// Writes a result as [`Self::write`] does, but to a scalar destination as well as a vector one.
    pub(super) fn deliver(&mut self, op: &Op, target: Option<Target>, mut compute: impl FnMut(&mut Self, u32)) {
        match (target, op.instruction.destination) {
            (Some(target), _) => self.write(target, compute),
            (None, Operand::Scalar(register @ 1..)) => {
                compute(self, 3);
                self.vector(FIRST_LANE, &[scalars::home(register).into(), XMM3.into()]);
            }
            _ => {}
        }
    }

    /// Hands the op to the interpreter if a test holds in any active lane.
    pub(super) fn assist_if_any(&mut self, test: impl FnMut(&mut Self) -> Predicate) {
        let assistance = self.assistance();
        self.jump_if_any(assistance, test);
    }

    /// Sets host vector `out` to 1 where the test holds, and to 0 elsewhere.
    pub(super) fn test_into(&mut self, out: u32, test: Test, a: Value, b: Value) {
        let predicate = self.compare(test, a, b);
        self.one_if(out, predicate);
    }

    fn integer_chunk(&mut self, operation: IntOp, out: u32, [a, b, c]: [Value; 3]) {
        use IntOp::*;
        let (opcode, a, b) = match (operation, b) {
            (Copy, _) | (Add | Sub | Or | Xor, Value::Constant(0)) => return self.copy(out, a),
            (Eq | Ne | Lt | Ge | Ltu | Geu, _) => {
                return self.test_into(out, Test::Int(Condition::ALL[operation as usize - Eq as usize]), a, b);
            }
            (Sll | Srl | Sra, Value::Constant(bits)) => {
                self.shift([SLL_BY, SRL_BY, SRA_BY][operation as usize - Sll as usize], out, a, bits & 31);
                return;
            }
            (Sll, _) => (SLL, a, self.binary(AND, 1, b, Value::Constant(31))),
            (Srl, _) => (SRL, a, self.binary(AND, 1, b, Value::Constant(31))),
            (Sra, _) => (SRA, a, self.binary(AND, 1, b, Value::Constant(31))),
            (Add, _) => (ADD, a, b),
            (Sub, _) => (SUB, a, b),
            (And, _) => (AND, a, b),
            (Or, _) => (OR, a, b),
            (Xor, _) => (XOR, a, b),
            (Andn, _) => (NOT_AND, b, a),
            (Orn, _) => (XOR, self.binary(NOT_AND, 0, a, b), ONES),
            (Nand, _) => (XOR, self.binary(AND, 0, a, b), ONES),
            (Nor, _) => (XOR, self.binary(OR, 0, a, b), ONES),
            (Xnor, _) => (XOR, self.binary(XOR, 0, a, b), ONES),
            (Min, _) => (MIN, a, b),
            (Max, _) => (MAX, a, b),
            (Minu, _) => (MINU, a, b),
            (Maxu, _) => (MAXU, a, b),
            (Mul, _) => (MUL, a, b),
            (MulAdd, _) => (ADD, c, self.binary(MUL, 2, a, b)),
            (NegMulSub, _) => (SUB, c, self.binary(MUL, 2, a, b)),
            (Mulh, _) => self.high_products(MUL_EVEN, a, b),
            (Mulhu, _) => self.high_products(MULU_EVEN, a, b),
            (Mulhsu, _) => unreachable!("it is left to the interpreter"),
            (Div | Divu, _) => {
                let quotient = self.quotient(a, b);
                return self.copy(out, quotient);
            }
            (Rem | Remu, _) => {
                let quotient = self.quotient(a, b);
                (SUB, a, self.binary(MUL, 2, quotient, b))
            }
        };
        self.binary(opcode, out, a, b);
    }

    /// Computes the high words of products. The host multiplies only every other lane to 64 bits, so this does the even
    /// and the odd lanes apart, and returns the operation that merges them.
    fn high_products(&mut self, multiply: Opcode, a: Value, b: Value) -> (Opcode, Value, Value) {
        let even = self.binary(multiply, 2, a, b);
        let even = self.shift(SRL_PAIRS_BY, 2, even, 32);
        let (a, b) = (self.shift(SRL_PAIRS_BY, 0, a, 32), self.shift(SRL_PAIRS_BY, 1, b, 32));
        let odd = self.binary(multiply, 0, a, b);
        let odd = self.shift(SRL_PAIRS_BY, 0, odd, 32);
        (OR, self.shift(SLL_PAIRS_BY, 0, odd, 32), even)
    }

    /// Divides in doubles, of which a host vector holds only half a chunk at a time.
    fn quotient(&mut self, a: Value, b: Value) -> Value {
        for (half, out) in [(0, 2), (1, 1)] {
            for (value, scratch) in [(a, 0), (b, 1)] {
                let mut vector = self.in_host(value, scratch);
                if half == 1 {
                    self.vector(EXTRACT_HALF, &[self.low_half(scratch).into(), self.host(vector).into(), 1.into()]);
                    vector = scratch;
                }
                self.vector(TO_DOUBLES, &[self.host(scratch).into(), self.low_half(vector).into()]);
            }
            self.binary(DIV_DOUBLES, 0, Value::Host(0), Value::Host(1));
            self.vector(FROM_DOUBLES, &[self.low_half(out).into(), self.host(0).into()]);
        }
        self.vector(INSERT_HALF, &[self.host(2).into(), self.host(2).into(), self.low_half(1).into(), 1.into()]);
        Value::Host(2)
    }
}
