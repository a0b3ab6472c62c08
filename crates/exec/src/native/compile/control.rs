//! How a block ends: it counts its instructions, and goes on to the next block or leaves. The SIMT stack is kept here.

use std::mem::offset_of;

use iced_x86::MemoryOperand;
use iced_x86::Register::{CL, EAX, ECX, EDI, EDX, RAX, RCX, RDX};

use super::assembler::{Flags, at, emit, indexed};
use super::compiler::Compiler;
use super::frame::{ACTIVE_COUNT, CONTEXT, MASK, REMAINING, THREAD_INSTRUCTIONS, in_context};
use super::output::Block;
use super::scalars::reconvergence;
use super::value::Value;
use crate::fast::Op;
use crate::native::context::Context;
use crate::native::context::{ENTRY_BYTES, Exit, STACK_OFFSETS};
use ventus_isa::{Condition, Meaning};

/// A field of the SIMT stack's entry at the offset in ecx.
fn stack_field(field: usize) -> MemoryOperand {
    indexed(CONTEXT, offset_of!(Context, stack) + 4 * field, RCX, 1)
}

const JOIN_PC: usize = 0;
const RESUME_PC: usize = 1;
const LANES: usize = 2;

impl Compiler<'_> {
    /// Whether `end_block` compiles this kind of instruction. An `endprg` with lanes off may be a fault, so that is
    /// left to the interpreter.
    pub(super) fn is_transfer(&self, meaning: Meaning) -> bool {
        match meaning {
            Meaning::Branch(_) | Meaning::SimtBranch(_) | Meaning::Jump | Meaning::Join => true,
            Meaning::Barrier => !self.is_inspected,
            Meaning::End => !self.is_inspected && !self.masked,
            _ => false,
        }
    }

    /// Counts the block's `words`, and goes on from its `last` op. If `steers` is true, that op has yet to be compiled.
    pub(super) fn end_block(&mut self, last: &Op, words: u32, steers: bool) {
        emit!(self, Sub_rm64_imm32, REMAINING, words);
        emit!(self, Imul_r32_rm32_imm32, EAX, ACTIVE_COUNT, words);
        emit!(self, Add_r64_rm64, THREAD_INSTRUCTIONS, RAX);
        let (pc, [a, b, c]) = (last.pc, self.sources(last));
        if self.is_inspected {
            emit!(self, Mov_rm32_imm32, in_context!(last_pc), pc);
        }
        let next = Block { masked: self.masked, pc: pc.wrapping_add(4) };
        let target = Block { pc: pc.wrapping_add(if let Value::Constant(offset) = c { offset } else { 0 }), ..next };
        match last.instruction.meaning() {
            _ if !steers => {}
            Meaning::Branch(condition) => {
                self.load(EAX, a);
                self.load(ECX, b);
                emit!(self, Cmp_r32_rm32, EAX, ECX);
                self.jump_to_if(flags_of(condition), target, pc);
            }
            Meaning::SimtBranch(condition) => {
                self.lanes_where(condition, a, b);
                emit!(self, Cmp_r32_rm32, EAX, MASK);
                self.jump_to_if(Flags::EQUAL, target, pc);
                let diverge = self.aside(|it| it.diverge(target.pc, pc));
                emit!(self, Test_rm32_r32, EAX, EAX);
                self.assembler.jump_if(!Flags::ZERO, diverge);
            }
            Meaning::Jump => return self.jump_and_link(last, a, b),
            Meaning::Barrier => return self.leave_for(next.pc, pc, Exit::AtBarrier),
            Meaning::End => return self.leave_for(next.pc, pc, Exit::Ended),
            // With all its lanes on, a warp has nothing on its stack.
            Meaning::Join if self.masked => {
                let resume = self.aside(|it| it.resume_deferred(pc));
                emit!(self, Mov_r32_rm32, ECX, in_context!(top));
                emit!(self, Cmp_rm32_imm32, stack_field(JOIN_PC), pc);
                self.assembler.jump_if(Flags::EQUAL, resume);
            }
            _ => {}
        }
        if self.following != Some(next) {
            self.go_to(next, pc, Exit::Next);
        }
    }

    /// Leaves native code unless the block is verified. The stamp is put together as in `VerifiedBlocks::stamp`.
    pub(super) fn leave_unless_verified(&mut self, block: Block) {
        let out = self.aside(|it| {
            emit!(it, Mov_rm32_imm32, in_context!(pc), block.pc);
            emit!(it, Mov_r32_imm32, EAX, Exit::Next as u32);
            it.assembler.jump(it.routines.leave);
        });
        emit!(self, Mov_r32_rm32, EAX, MASK);
        emit!(self, Or_r64_rm64, RAX, in_context!(change_count));
        emit!(self, Mov_r64_rm64, RCX, in_context!(verified));
        emit!(self, Cmp_r64_rm64, RAX, at(RCX, size_of::<u64>() * block.index(self.first_pc)));
        self.assembler.jump_if(!Flags::EQUAL, out);
    }

    fn jump_and_link(&mut self, op: &Op, a: Value, b: Value) {
        self.load_sum(EDX, a, b);
        self.load(EAX, Value::Constant(op.pc.wrapping_add(4)));
        self.set_result(op, EAX);
        if let (Value::Constant(a), Value::Constant(b)) = (a, b) {
            return self.go_to(Block { masked: self.masked, pc: a.wrapping_add(b) & !1 }, op.pc, Exit::Jumped);
        }
        emit!(self, And_rm32_imm32, EDX, !1);
        self.go_to_edx(op.pc);
    }

    /// Jumps to a block if the flags hold. A backward jump is probably a loop's, so it stays on the common path.
    fn jump_to_if(&mut self, flags: Flags, target: Block, pc: u32) {
        if target.pc > pc {
            let taken = self.aside(|it| it.go_to(target, pc, Exit::Jumped));
            return self.assembler.jump_if(flags, taken);
        }
        let not_taken = self.assembler.label();
        self.assembler.jump_if(!flags, not_taken);
        self.go_to(target, pc, Exit::Jumped);
        self.assembler.bind(not_taken);
    }

    /// Goes to a block. It leaves native code instead if that block is not in the image, or if this is a jump and the
    /// warp's turn is over.
    fn go_to(&mut self, block: Block, from: u32, exit: Exit) {
        match self.labels.get(&block).copied() {
            Some(label) if exit == Exit::Next => return self.assembler.jump(label),
            Some(label) => {
                emit!(self, Test_rm64_r64, REMAINING, REMAINING);
                self.assembler.jump_if(Flags::GREATER, label);
            }
            None => {}
        }
        self.leave_for(block.pc, from, exit);
    }

    /// Goes to the block whose pc is in edx, which it looks up as [`Block::index`] does.
    fn go_to_edx(&mut self, from: u32) {
        let out = self.aside(|it| it.leave(from, Exit::Jumped));
        emit!(self, Mov_rm32_r32, in_context!(pc), EDX);
        emit!(self, Test_rm64_r64, REMAINING, REMAINING);
        self.assembler.jump_if(!Flags::GREATER, out);
        emit!(self, Sub_rm32_imm32, EDX, self.first_pc);
        emit!(self, Ror_rm32_imm8, EDX, 2);
        emit!(self, Cmp_rm32_imm32, EDX, self.words);
        self.assembler.jump_if(!Flags::BELOW, out);
        emit!(self, Xor_r32_rm32, ECX, ECX);
        emit!(self, Cmp_rm32_imm32, MASK, self.shape.all_lanes());
        emit!(self, Setne_rm8, CL);
        emit!(self, Lea_r32_m, EDX, indexed(RCX, 0, RDX, 2));
        emit!(self, Mov_r64_rm64, RCX, in_context!(entries));
        emit!(self, Mov_r64_rm64, RDX, indexed(RCX, 0, RDX, 8));
        emit!(self, Test_rm64_r64, RDX, RDX);
        self.assembler.jump_if(Flags::ZERO, out);
        emit!(self, Jmp_rm64, RDX);
    }

    fn leave_for(&mut self, pc: u32, from: u32, exit: Exit) {
        emit!(self, Mov_rm32_imm32, in_context!(pc), pc);
        self.leave(from, exit);
    }

    fn leave(&mut self, from: u32, exit: Exit) {
        emit!(self, Mov_rm32_imm32, in_context!(last_pc), from);
        emit!(self, Mov_r32_imm32, EAX, exit as u32);
        self.assembler.jump(self.routines.leave);
    }

    /// Splits the warp as `Warp::branch` does. The lanes that take the branch are in eax, and go first unless they are
    /// more than half.
    fn diverge(&mut self, target: u32, pc: u32) {
        let (next, others_first) = (pc.wrapping_add(4), self.assembler.label());
        emit!(self, Popcnt_r32_rm32, EDX, EAX);
        emit!(self, Add_r32_rm32, EDX, EDX);
        emit!(self, Cmp_r32_rm32, EDX, ACTIVE_COUNT);
        self.assembler.jump_if(Flags::ABOVE, others_first);
        let split = |it: &mut Self, now, later, exit| {
            emit!(it, Mov_r32_imm32, EDI, later);
            it.assembler.call(it.routines.diverge);
            it.go_to(Block { masked: true, pc: now }, pc, exit);
        };
        split(self, target, next, Exit::Jumped);
        self.assembler.bind(others_first);
        emit!(self, Xor_r32_rm32, EAX, MASK);
        split(self, next, target, Exit::Next);
    }

    /// Writes the body of `Routines::diverge`, which pushes two entries on the SIMT stack. The lower one brings all the
    /// lanes back, and the upper one runs those that wait.
    pub(super) fn write_diverge(&mut self) {
        emit!(self, Mov_r32_rm32, ECX, in_context!(top));
        emit!(self, Mov_r32_rm32, EDX, reconvergence());
        for resume_pc in [EDX, EDI] {
            self.move_top(ENTRY_BYTES);
            emit!(self, Mov_rm32_r32, stack_field(JOIN_PC), EDX);
            emit!(self, Mov_rm32_r32, stack_field(RESUME_PC), resume_pc);
            emit!(self, Mov_rm32_r32, stack_field(LANES), MASK);
            emit!(self, Xor_r32_rm32, MASK, EAX);
        }
        emit!(self, Mov_r32_rm32, MASK, EAX);
    }

    fn resume_deferred(&mut self, pc: u32) {
        emit!(self, Mov_r32_rm32, EDX, stack_field(RESUME_PC));
        emit!(self, Mov_r32_rm32, MASK, stack_field(LANES));
        self.move_top(ENTRY_BYTES.wrapping_neg());
        self.assembler.call(self.routines.apply_mask);
        self.go_to_edx(pc);
    }

    fn move_top(&mut self, bytes: u32) {
        emit!(self, Add_rm32_imm32, ECX, bytes);
        emit!(self, And_rm32_imm32, ECX, STACK_OFFSETS);
        emit!(self, Mov_rm32_r32, in_context!(top), ECX);
    }
}

fn flags_of(condition: Condition) -> Flags {
    match condition {
        Condition::Eq => Flags::EQUAL,
        Condition::Ne => !Flags::EQUAL,
        Condition::Lt => Flags::LESS,
        Condition::Ge => !Flags::LESS,
        Condition::Ltu => Flags::BELOW,
        Condition::Geu => !Flags::BELOW,
    }
}
