//! Scalar integer operations and CSRs. Scalar registers stay in the warp, where the host reads them as fast.

use std::mem::offset_of;

use iced_x86::Register::{self, AL, EAX, ECX};
use iced_x86::{Code, MemoryOperand};

use super::assembler::emit;
use super::compiler::Compiler;
use super::frame::in_warp;
use super::value::Value;
use crate::csr::stored_index;
use crate::fast::Op;
use crate::warp::Warp;
use ventus_isa::{CsrOp, IntOp, Operand, csr};

/// Where a scalar register lies in the warp.
pub(super) fn home(register: u8) -> MemoryOperand {
    in_warp(offset_of!(Warp, x) + 4 * usize::from(register))
}

pub(super) fn reconvergence() -> MemoryOperand {
    in_warp(offset_of!(Warp, csrs.reconvergence))
}

impl Compiler<'_> {
    /// Returns where each of an op's sources is.
    pub(super) fn sources(&mut self, op: &Op) -> [Value; 3] {
        op.instruction.sources.map(|source| match source {
            Operand::None | Operand::Scalar(0) => Value::Constant(0),
            Operand::Scalar(register) => Value::Scalar(home(register)),
            Operand::Vector(register) => self.registers.value(register),
            Operand::Immediate(value) => Value::Constant(value),
            Operand::Pc => Value::Constant(op.pc),
            Operand::Lane => self.lanes(|lane| lane),
        })
    }

    pub(super) fn load(&mut self, register: Register, value: Value) {
        match value {
            Value::Constant(value) => emit!(self, Mov_r32_imm32, register, value),
            Value::Scalar(word) => emit!(self, Mov_r32_rm32, register, word),
            _ => unreachable!("a scalar is a constant or in memory"),
        }
    }

    pub(super) fn add(&mut self, register: Register, value: Value) {
        match value {
            Value::Constant(0) => {}
            Value::Constant(value) => emit!(self, Add_rm32_imm32, register, value),
            Value::Scalar(word) => emit!(self, Add_r32_rm32, register, word),
            _ => unreachable!("a scalar is a constant or in memory"),
        }
    }

    pub(super) fn load_sum(&mut self, register: Register, a: Value, b: Value) {
        if let (Value::Constant(a), Value::Constant(b)) = (a, b) {
            return self.load(register, Value::Constant(a.wrapping_add(b)));
        }
        self.load(register, a);
        self.add(register, b);
    }

    pub(super) fn set_result(&mut self, op: &Op, value: Register) {
        if let Operand::Scalar(register @ 1..) = op.instruction.destination {
            emit!(self, Mov_rm32_r32, home(register), value);
        }
    }

    /// Writes a common scalar operation with the host's general registers. Returns false for one that is left to the
    /// host's vectors.
    pub(super) fn scalar_integer(&mut self, operation: IntOp, op: &Op, [a, b, _]: [Value; 3]) -> bool {
        let code = match operation {
            IntOp::Copy | IntOp::Add => {
                self.load_sum(EAX, a, if operation == IntOp::Add { b } else { Value::Constant(0) });
                self.set_result(op, EAX);
                return true;
            }
            IntOp::Sub => Code::Sub_r32_rm32,
            IntOp::And => Code::And_r32_rm32,
            IntOp::Or => Code::Or_r32_rm32,
            IntOp::Xor => Code::Xor_r32_rm32,
            IntOp::Mul => Code::Imul_r32_rm32,
            IntOp::Lt | IntOp::Ltu => Code::Cmp_r32_rm32,
            IntOp::Sll => Code::VEX_Shlx_r32_rm32_r32,
            IntOp::Srl => Code::VEX_Shrx_r32_rm32_r32,
            IntOp::Sra => Code::VEX_Sarx_r32_rm32_r32,
            _ => return false,
        };
        self.load(EAX, a);
        self.load(ECX, b);
        match operation {
            IntOp::Sll | IntOp::Srl | IntOp::Sra => self.assembler.emit(code, &[EAX.into(), EAX.into(), ECX.into()]),
            _ => self.assembler.emit(code, &[EAX.into(), ECX.into()]),
        }
        if let IntOp::Lt | IntOp::Ltu = operation {
            self.assembler.emit(if operation == IntOp::Lt { Code::Setl_rm8 } else { Code::Setb_rm8 }, &[AL.into()]);
            emit!(self, Movzx_r32_rm8, EAX, AL);
        }
        self.set_result(op, EAX);
        true
    }

    pub(super) fn set_reconvergence(&mut self, op: &Op, [a, b, _]: [Value; 3]) -> bool {
        self.load_sum(EAX, a, b);
        emit!(self, Mov_rm32_r32, reconvergence(), EAX);
        self.set_result(op, EAX);
        true
    }

    pub(super) fn set_vector_length(&mut self, op: &Op, [wanted, vector_type, _]: [Value; 3]) -> bool {
        if op.instruction.sources[0] == Operand::Scalar(0) {
            return false;
        }
        self.load(EAX, wanted);
        self.load(ECX, Value::Constant(self.place.lanes));
        emit!(self, Cmp_r32_rm32, EAX, ECX);
        emit!(self, Cmova_r32_rm32, EAX, ECX);
        self.load(ECX, vector_type);
        emit!(self, Mov_rm32_r32, in_warp(offset_of!(Warp, csrs.vector_length)), EAX);
        emit!(self, Mov_rm32_r32, in_warp(offset_of!(Warp, csrs.vector_type)), ECX);
        self.set_result(op, EAX);
        true
    }

    /// Writes the CSR accesses that start-up code and work-item functions make. Returns false for any other.
    pub(super) fn csr(&mut self, operation: CsrOp, op: &Op, [value, number, _]: [Value; 3]) -> bool {
        let Value::Constant(number) = number else { return false };
        let only_reads = operation != CsrOp::Write && value == Value::Constant(0);
        if let Some(index) = stored_index(number) {
            let stored = in_warp(offset_of!(Warp, csrs.stored) + 4 * index);
            self.load(EAX, Value::Scalar(stored));
            self.load(ECX, value);
            match operation {
                CsrOp::Write => {}
                CsrOp::Set => emit!(self, Or_r32_rm32, ECX, EAX),
                CsrOp::Clear => emit!(self, VEX_Andn_r32_r32_rm32, ECX, ECX, EAX),
            }
            emit!(self, Mov_rm32_r32, stored, ECX);
        } else if number == csr::FRM && value == Value::Constant(0) {
            // Native code runs only while `frm` is zero.
            self.load(EAX, value);
        } else if only_reads && let Some(offset) = place_of(number) {
            self.load(EAX, Value::Scalar(in_warp(offset)));
            if number == csr::FIRST_ITEM {
                emit!(self, Imul_r32_rm32_imm32, EAX, EAX, self.place.lanes);
            }
        } else {
            return false;
        }
        self.set_result(op, EAX);
        true
    }
}

/// The offset in a warp of the field from which a read-only CSR is read.
fn place_of(number: u32) -> Option<usize> {
    Some(match number {
        csr::FIRST_ITEM | csr::WARP => offset_of!(Warp, place.warp),
        csr::WARPS => offset_of!(Warp, place.warps),
        csr::METADATA => offset_of!(Warp, place.metadata),
        csr::GROUP_TAG => offset_of!(Warp, place.group_index),
        csr::LOCAL_BASE => offset_of!(Warp, place.local_base),
        csr::PRIVATE_BASE => offset_of!(Warp, place.private_base),
        csr::GROUP_X..=csr::GROUP_Z => offset_of!(Warp, place.group) + 4 * (number - csr::GROUP_X) as usize,
        _ => return None,
    })
}
