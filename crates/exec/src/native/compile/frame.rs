//! The host registers with a fixed use, and the labels of the routines that all blocks share.
//!
//! rax, rcx, rdx, rsi, rdi, r8 and r9 are scratch.

use iced_x86::Register::{self, *};

use super::assembler::{Label, at};

pub(super) const WARP: Register = RBX;
pub(super) const CONTEXT: Register = RBP;
pub(super) const CONSTANTS: Register = R10;
pub(super) const SITES: Register = R11;
pub(super) const REMAINING: Register = R12;
pub(super) const THREAD_INSTRUCTIONS: Register = R13;
pub(super) const ACTIVE_COUNT: Register = R14D;
pub(super) const MASK: Register = R15D;

/// A field of the context, as a word or as lanes.
macro_rules! in_context {
    (lanes $field:ident) => {
        super::value::Value::Lanes(super::frame::CONTEXT, std::mem::offset_of!(Context, $field))
    };
    ($field:ident) => {
        super::assembler::at(super::frame::CONTEXT, std::mem::offset_of!(Context, $field))
    };
}
pub(super) use in_context;

#[derive(Clone, Copy)]
pub(super) struct Routines {
    /// Code jumps here with an `Exit` in eax.
    pub leave: Label,
    /// Code calls this with the assist's index in esi. It may leave instead of returning.
    pub assist: Label,
    /// Code calls this when `MASK` has changed. It keeps the general scratch registers.
    pub apply_mask: Label,
    /// Code calls this with the lanes that go on in eax, and the pc of the others in edi.
    pub diverge: Label,
    /// Code calls these two with a draft's page in rsi, an offset in eax, and a bit in ecx for each word from there on.
    /// They keep rax.
    pub mark_read: Label,
    pub mark_written: Label,
}

pub(super) fn in_warp(offset: usize) -> iced_x86::MemoryOperand {
    at(WARP, offset)
}
