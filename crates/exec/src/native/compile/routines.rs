//! Writes the routines that all blocks share: entering and leaving native code, assists, masks and marks.

use super::assembler::{Flags, Label, emit, indexed};
use super::compiler::Compiler;
use super::frame::{ACTIVE_COUNT, CONSTANTS, CONTEXT, MASK, REMAINING, SITES, THREAD_INSTRUCTIONS, WARP, in_context};
use crate::memory::PageContents;
use crate::native::context::Context;
use crate::native::context::Exit;
use iced_x86::Register::{self, *};
use std::mem::offset_of;

const SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

impl Compiler<'_> {
    /// Writes the shared routines. The first is the image's entry, with the type `fn(context, block) -> Exit`.
    pub(super) fn write_routines(&mut self) {
        let (routines, resume, finish) = (self.routines, self.assembler.label(), self.assembler.label());
        for register in SAVED {
            emit!(self, Push_r64, register);
        }
        emit!(self, Mov_r64_rm64, CONTEXT, RDI);
        emit!(self, Mov_r64_rm64, REMAINING, in_context!(remaining));
        emit!(self, Xor_r64_rm64, THREAD_INSTRUCTIONS, THREAD_INSTRUCTIONS);
        emit!(self, Mov_r32_rm32, MASK, in_context!(mask));
        self.assembler.call(resume);
        emit!(self, Jmp_rm64, RSI);

        // The pushes and the call of this routine leave the stack aligned as the host expects.
        self.assembler.bind(routines.assist);
        self.put_away_pinned();
        emit!(self, Mov_r64_rm64, RDI, CONTEXT);
        emit!(self, Call_rm64, in_context!(assist));
        emit!(self, Test_rm8_r8, AL, AL);
        self.assembler.jump_if(Flags::ZERO, resume);
        emit!(self, Pop_r64, RAX);
        emit!(self, Mov_r32_imm32, EAX, Exit::BailedOut as u32);
        self.assembler.jump(finish);

        self.assembler.bind(routines.leave);
        self.put_away_pinned();
        self.assembler.bind(finish);
        emit!(self, Mov_rm64_r64, in_context!(remaining), REMAINING);
        emit!(self, Mov_rm64_r64, in_context!(thread_instructions), THREAD_INSTRUCTIONS);
        for register in SAVED.into_iter().rev() {
            emit!(self, Pop_r64, register);
        }
        emit!(self, Retnq);

        self.assembler.bind(resume);
        emit!(self, Mov_r64_rm64, WARP, in_context!(warp));
        emit!(self, Mov_r64_rm64, CONSTANTS, in_context!(constants));
        emit!(self, Mov_r64_rm64, SITES, in_context!(sites));
        self.load_pinned();
        self.assembler.jump(routines.apply_mask);

        self.assembler.bind(routines.diverge);
        self.write_diverge();
        self.assembler.bind(routines.apply_mask);
        emit!(self, Popcnt_r32_rm32, ACTIVE_COUNT, MASK);
        self.spread_mask();
        emit!(self, Retnq);

        self.write_marker(routines.mark_read, true);
        self.write_marker(routines.mark_written, false);
    }

    fn put_away_pinned(&mut self) {
        self.store_pinned();
        emit!(self, Mov_rm32_r32, in_context!(mask), MASK);
        emit!(self, VEX_Vzeroupper);
    }

    /// Writes a routine that marks words as `Page::load` and `Page::store` do. The words may reach into a second row.
    fn write_marker(&mut self, label: Label, reads: bool) {
        self.assembler.bind(label);
        emit!(self, Mov_r32_rm32, EDX, EAX);
        emit!(self, Shr_rm32_imm8, EDX, 2);
        emit!(self, Mov_r32_rm32, EDI, EDX);
        emit!(self, And_rm32_imm32, EDI, 31);
        emit!(self, VEX_Shlx_r64_rm64_r64, RCX, RCX, RDI);
        emit!(self, Shr_rm32_imm8, EDX, 5);
        for row in [0, 4] {
            let written = indexed(RSI, offset_of!(PageContents, written) + row, RDX, 4);
            if reads {
                emit!(self, Mov_r32_rm32, EDI, written);
                emit!(self, VEX_Andn_r32_r32_rm32, EDI, EDI, ECX);
                emit!(self, Or_rm32_r32, indexed(RSI, offset_of!(PageContents, read) + row, RDX, 4), EDI);
            } else {
                emit!(self, Or_rm32_r32, written, ECX);
            }
            emit!(self, Shr_rm64_imm8, RCX, 32);
        }
        emit!(self, Retnq);
    }
}
