//! Tells a program's ABI generation from its start-up code, since no ELF field names it.

use std::fmt;

use crate::isa::{Instruction, Meaning, Operand, csr};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    /// From July 2023: every warp's stack starts at the base of local memory.
    G1,
    /// 2024 and 2025: a stack for each warp, and fixed resource sizes.
    G2,
    /// From late 2025: the launch sizes the stacks.
    G3,
    /// 2026: the stacks come last in local memory.
    G4,
    /// Start-up code that sets no stack, or none at all.
    Unknown,
}

const STACK_POINTER: Operand = Operand::Scalar(2);
const STACK_SIZE_WORD: u32 = 56;
const STACK_OFFSET_WORD: u32 = 60;

impl Generation {
    /// `words` run from the entry point on.
    pub fn of_start_up(words: impl Iterator<Item = u32>) -> Self {
        let (mut metadata_register, mut metadata_words) = (None, Vec::new());
        let (mut reads_warp, mut sets_stack) = (false, false);
        for instruction in words.take(256).map_while(Instruction::decode) {
            match (instruction.meaning(), instruction.sources) {
                (Meaning::Jump, [Operand::Scalar(_), ..]) | (Meaning::End, _) => break,
                (Meaning::Csr(_), [_, Operand::Immediate(csr::WARP), _]) => reads_warp = true,
                (Meaning::Csr(_), [_, Operand::Immediate(csr::METADATA), _]) => {
                    metadata_register = Some(instruction.destination);
                    continue;
                }
                (Meaning::Load(..), [base, Operand::Immediate(offset), _]) if Some(base) == metadata_register => {
                    metadata_words.push(offset);
                }
                _ => {}
            }
            sets_stack |= instruction.destination == STACK_POINTER;
            metadata_register.take_if(|register| *register == instruction.destination);
        }
        match (sets_stack, reads_warp) {
            (false, _) => Self::Unknown,
            _ if metadata_words.contains(&STACK_OFFSET_WORD) => Self::G4,
            _ if metadata_words.contains(&STACK_SIZE_WORD) => Self::G3,
            (true, true) => Self::G2,
            (true, false) => Self::G1,
        }
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Unknown { f.write_str("unknown") } else { fmt::Debug::fmt(self, f) }
    }
}
