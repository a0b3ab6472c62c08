//! A warp's lanes as host vectors. A chunk is as many lanes as one host vector holds, and code is written for one chunk
//! at a time. Everything in which AVX2 and AVX-512 differ is here.
//!
//! Host vectors 0 to 3 are scratch. A first operand that has to be loaded goes to 0, and a second to 1.

use iced_x86::Code;
use iced_x86::Register::{self, EAX, ECX, K1, K3, K4, XMM0, YMM0, ZMM0};

use super::assembler::{Arg, Flags, Label, at, emit, indexed};
use super::compiler::Compiler;
use super::frame::{CONSTANTS, MASK, in_context};
use super::opcodes::*;
use super::value::Value;
use crate::lanes::{Lanes, MAX_LANES};
use crate::native::context::Context;
use ventus_isa::Condition;

#[derive(Clone, Copy)]
pub(super) enum Test {
    Int(Condition),
    Float(u32),
}

impl Test {
    pub const DIFFERENT: Self = Self::Int(Condition::Ne);
    pub const AT_LEAST: Self = Self::Int(Condition::Geu);
    pub const FLOAT_EQ: Self = Self::Float(0);
    pub const UNORDERED: Self = Self::Float(3);
    pub const FLOAT_NE: Self = Self::Float(4);
    pub const FLOAT_LT: Self = Self::Float(0x11);
    pub const FLOAT_LE: Self = Self::Float(0x12);
}

/// The outcome of a test. With AVX-512 it is in a mask register. With AVX2 it is in host vector 0, where it may be
/// inverted.
#[must_use]
pub(super) struct Predicate {
    inverted: bool,
}

impl Compiler<'_> {
    pub(super) fn host(&self, vector: u32) -> Register {
        (if self.shape.is_avx512() { ZMM0 } else { YMM0 }) + vector
    }

    pub(super) fn low_half(&self, vector: u32) -> Register {
        (if self.shape.is_avx512() { YMM0 } else { XMM0 }) + vector
    }

    pub(super) fn vector(&mut self, opcode: Opcode, operands: &[Arg]) {
        self.assembler.emit(if self.shape.is_avx512() { opcode.avx512 } else { opcode.avx2 }, operands);
    }

    pub(super) fn for_each_chunk(&mut self, mut write: impl FnMut(&mut Self)) {
        for chunk in 0..self.shape.chunks {
            self.chunk = chunk;
            write(self);
        }
        self.chunk = 0;
    }

    /// Returns a constant with a value for each lane, which the image keeps in memory.
    pub(super) fn lanes(&mut self, value_of: impl Fn(u32) -> u32) -> Value {
        let lanes = Lanes::from_fn(|lane| value_of(lane as u32));
        let index = *self.constant_indices.entry(lanes.0).or_insert_with(|| {
            self.constants.push(lanes);
            self.constants.len() - 1
        });
        Value::Lanes(CONSTANTS, index * size_of::<Lanes>())
    }

    /// Returns the value's current chunk as a register or a memory operand. It may be loaded into host vector
    /// `scratch`.
    pub(super) fn operand(&mut self, value: Value, scratch: u32) -> Arg {
        match value {
            Value::Lanes(base, offset) => at(base, offset + (4 * self.shape.host_lanes * self.chunk) as usize).into(),
            Value::Constant(word) => {
                let Value::Lanes(base, offset) = self.lanes(|_| word) else { unreachable!("constants are in memory") };
                at(base, offset).into()
            }
            _ => {
                let vector = self.in_host(value, scratch);
                self.host(vector).into()
            }
        }
    }

    /// Returns the host vector that has the value's current chunk. If none has, it is loaded into `scratch`.
    pub(super) fn in_host(&mut self, value: Value, scratch: u32) -> u32 {
        match value {
            Value::Group(first) => return first + self.chunk,
            Value::Host(vector) => return vector,
            Value::Scalar(word) => self.vector(BROADCAST, &[self.host(scratch).into(), word.into()]),
            Value::Lanes(..) | Value::Constant(_) => self.unary(LOAD, scratch, value),
        }
        scratch
    }

    pub(super) fn register(&mut self, value: Value, scratch: u32) -> Arg {
        let vector = self.in_host(value, scratch);
        self.host(vector).into()
    }

    pub(super) fn copy(&mut self, out: u32, value: Value) {
        let vector = self.in_host(value, out);
        if vector != out {
            self.unary(LOAD, out, Value::Host(vector));
        }
    }

    /// Stores the current chunk of a value to `target`, which must be lanes in memory.
    pub(super) fn store(&mut self, target: Value, value: Value) {
        let operands = [self.operand(target, 0), self.register(value, 0)];
        self.vector(STORE, &operands);
    }

    pub(super) fn unary(&mut self, opcode: Opcode, out: u32, a: Value) {
        let operands = [self.host(out).into(), self.operand(a, 0)];
        self.vector(opcode, &operands);
    }

    pub(super) fn binary(&mut self, opcode: Opcode, out: u32, a: Value, b: Value) -> Value {
        let operands = [self.host(out).into(), self.register(a, 0), self.operand(b, 1)];
        self.vector(opcode, &operands);
        Value::Host(out)
    }

    pub(super) fn shift(&mut self, opcode: Opcode, out: u32, a: Value, bits: u32) -> Value {
        let operands = [self.host(out).into(), self.register(a, out), bits.into()];
        self.vector(opcode, &operands);
        Value::Host(out)
    }

    /// Tests the current chunk of two values. It may change host vectors 0 and 1.
    pub(super) fn compare(&mut self, test: Test, a: Value, b: Value) -> Predicate {
        use Condition::*;
        let (a, out) = (self.register(a, 0), self.host(0));
        if self.shape.is_avx512() {
            let (code, which) = match test {
                Test::Float(which) => (Code::EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, which),
                Test::Int(Ltu) => (Code::EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, 1),
                Test::Int(Geu) => (Code::EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, 5),
                Test::Int(signed) => (Code::EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, [0, 4, 1, 5][signed as usize]),
            };
            let operands = [(K3 + self.chunk).into(), a, self.operand(b, 1), which.into()];
            self.assembler.emit_masked(code, &operands, self.active_lanes(), false);
            return Predicate { inverted: false };
        }
        match test {
            Test::Float(which) => emit!(self, VEX_Vcmpps_ymm_ymm_ymmm256_imm8, out, a, self.operand(b, 1), which),
            Test::Int(Eq | Ne) => emit!(self, VEX_Vpcmpeqd_ymm_ymm_ymmm256, out, a, self.operand(b, 1)),
            Test::Int(Lt | Ge) => emit!(self, VEX_Vpcmpgtd_ymm_ymm_ymmm256, out, self.register(b, 1), a),
            Test::Int(Ltu | Geu) => {
                emit!(self, VEX_Vpmaxud_ymm_ymm_ymmm256, self.host(1), a, self.operand(b, 1));
                emit!(self, VEX_Vpcmpeqd_ymm_ymm_ymmm256, out, a, self.host(1));
            }
        }
        Predicate { inverted: matches!(test, Test::Int(Ne | Ge | Ltu)) }
    }

    /// Sets host vector `out` to 1 where the predicate holds, and to 0 elsewhere.
    pub(super) fn one_if(&mut self, out: u32, predicate: Predicate) {
        if self.shape.is_avx512() {
            let operands = [self.host(out).into(), self.operand(Value::Constant(1), 0)];
            self.assembler.emit_masked(LOAD.avx512, &operands, K3 + self.chunk, true);
        } else {
            self.binary(if predicate.inverted { NOT_AND } else { AND }, out, Value::Host(0), Value::Constant(1));
        }
    }

    /// Puts `value` in the active lanes of a host vector where the predicate holds.
    pub(super) fn replace_if(&mut self, vector: u32, predicate: Predicate, value: u32) {
        let (vector, value) = (self.host(vector), self.operand(Value::Constant(value), 0));
        if self.shape.is_avx512() {
            self.assembler.emit_masked(LOAD.avx512, &[vector.into(), value], K3 + self.chunk, false);
        } else {
            self.keep_active(predicate, 0);
            emit!(self, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, vector, vector, value, self.host(0));
        }
    }

    /// Sets host vector `out` to `new` in the active lanes, and to `old` in the rest.
    pub(super) fn blend(&mut self, out: u32, old: Value, new: Value) {
        let (out, old, new) = (self.host(out).into(), self.register(old, 0), self.operand(new, 3));
        if self.shape.is_avx512() {
            let blend = Code::EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32;
            self.assembler.emit_masked(blend, &[out, old, new], self.active_lanes(), false);
        } else {
            emit!(self, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, out, old, new, self.register(lane_on(), 1));
        }
    }

    /// Jumps if a test, made for each chunk, holds in any active lane. It leaves host vector 2 alone.
    pub(super) fn jump_if_any(&mut self, label: Label, mut test: impl FnMut(&mut Self) -> Predicate) {
        if self.shape.is_avx512() {
            self.for_each_chunk(|it| _ = test(it));
            emit!(self, VEX_Kortestw_kr_kr, K3, if self.shape.chunks > 1 { K4 } else { K3 });
            return self.assembler.jump_if(!Flags::ZERO, label);
        }
        // Where the tests are inverted, it is their conjunction that must be all ones.
        let mut inverted = false;
        self.for_each_chunk(|it| {
            let predicate = test(it);
            inverted = predicate.inverted && !it.masked;
            if it.masked {
                it.keep_active(predicate, 0);
            }
            match it.chunk {
                0 => it.copy(3, Value::Host(0)),
                _ => _ = it.binary(if inverted { AND } else { OR }, 3, Value::Host(3), Value::Host(0)),
            }
        });
        let tested = if inverted { Value::Constant(u32::MAX) } else { Value::Host(3) };
        emit!(self, VEX_Vtestps_ymm_ymmm256, self.host(3), self.operand(tested, 0));
        self.assembler.jump_if(if inverted { !Flags::BELOW } else { !Flags::ZERO }, label);
    }

    /// Sets eax to the active lanes in which the condition holds.
    pub(super) fn lanes_where(&mut self, condition: Condition, a: Value, b: Value) {
        let mut inverted = false;
        self.for_each_chunk(|it| {
            inverted = it.compare(Test::Int(condition), a, b).inverted;
            let bits = if it.chunk == 0 { EAX } else { ECX };
            if it.shape.is_avx512() {
                emit!(it, VEX_Kmovw_r32_kr, bits, K3 + it.chunk);
            } else {
                emit!(it, VEX_Vmovmskps_r32_ymm, bits, it.host(0));
            }
            if it.chunk > 0 {
                emit!(it, Shl_rm32_imm8, ECX, it.chunk * it.shape.host_lanes);
                emit!(it, Or_r32_rm32, EAX, ECX);
            }
        });
        if inverted {
            emit!(self, VEX_Andn_r32_r32_rm32, EAX, EAX, MASK);
        } else {
            emit!(self, And_r32_rm32, EAX, MASK);
        }
    }

    /// Loads into host vector 2 the word at each active lane's offset, in host vector 0, from `base`.
    pub(super) fn gather(&mut self, base: Register) -> Value {
        let (out, words) = (self.host(2), indexed(base, 0, self.host(0), 1));
        // A gather merges into its destination, so without this clearing it would wait for the previous gather.
        self.binary(XOR, 2, Value::Host(2), Value::Host(2));
        if self.shape.is_avx512() {
            emit!(self, VEX_Kmovw_kr_km16, K3, K1 + self.chunk);
            self.assembler.emit_masked(Code::EVEX_Vpgatherdd_zmm_k1_vm32z, &[out.into(), words.into()], K3, false);
        } else {
            self.copy(1, if self.masked { lane_on() } else { Value::Constant(u32::MAX) });
            emit!(self, VEX_Vpgatherdd_ymm_vm32y_ymm, out, words, self.host(1));
        }
        Value::Host(2)
    }

    /// Spreads the mask from its general register to where the vector instructions take it from.
    pub(super) fn spread_mask(&mut self) {
        if self.shape.is_avx512() {
            emit!(self, VEX_Kmovd_kr_r32, K1, MASK);
            emit!(self, VEX_Kshiftrd_kr_kr_imm8, K1 + 1, K1, 16);
            return;
        }
        emit!(self, VEX_Vmovd_xmm_rm32, XMM0, MASK);
        emit!(self, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, XMM0);
        let to_the_top = self.lanes(|lane| MAX_LANES as u32 - 1 - lane);
        self.for_each_chunk(|it| {
            let on = it.binary(SLL, 1, Value::Host(0), to_the_top);
            it.store(lane_on(), on);
        });
    }

    fn active_lanes(&self) -> Register {
        if self.masked { K1 + self.chunk } else { Register::None }
    }

    /// For AVX2: sets the top bit of the active lanes in which the predicate holds.
    fn keep_active(&mut self, Predicate { inverted }: Predicate, out: u32) {
        let active = if self.masked { lane_on() } else { Value::Constant(u32::MAX) };
        if self.masked || inverted {
            self.binary(if inverted { NOT_AND } else { AND }, out, Value::Host(0), active);
        }
    }
}

fn lane_on() -> Value {
    in_context!(lanes lane_on)
}
