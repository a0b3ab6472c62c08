//! The code that runs before a kernel. No ELF field names the ABI generation, but this code shows it.

use std::fmt;
use std::str::FromStr;

use ventus_base::Error;
use ventus_isa::{Instruction, IntOp, Meaning, Operand, Row, csr, metadata};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Generation {
    /// Before July 2023, when words had other meanings.
    G0,
    /// From July 2023: every warp's stack starts at the base of local memory.
    G1,
    /// 2024 and 2025: a stack for each warp, and fixed resource sizes.
    G2,
    /// From late 2025: the resource record sizes the launch.
    G3,
    /// 2026: the stacks come last in local memory.
    G4,
    /// Start-up code that sets no stack, or none at all.
    Unknown,
}

const STACK_POINTER: Operand = Operand::Scalar(2);
const PRIVATE_POINTER: Operand = Operand::Scalar(4);
/// How far into start-up code, or a kernel's prologue, to look.
const MAX_WORDS: usize = 256;

/// What start-up code does before it calls the kernel.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct StartUp {
    sets_stack: bool,
    reads_warp: bool,
    reads_stack_bytes: bool,
    reads_stack_offset: bool,
    /// `tp` starts at the size of private memory.
    pub starts_private_stack_at_top: bool,
}

impl StartUp {
    /// `words` run from the entry point on.
    pub fn of(words: impl Iterator<Item = u32>) -> Self {
        let (mut found, mut metadata_register) = (Self::default(), None);
        for instruction in words.take(MAX_WORDS).map_while(Instruction::decode) {
            match (instruction.meaning(), instruction.sources) {
                (Meaning::Jump, [Operand::Scalar(_), ..]) | (Meaning::End, _) => break,
                (Meaning::Csr(_), [_, Operand::Immediate(csr::WARP), _]) => found.reads_warp = true,
                (Meaning::Csr(_), [_, Operand::Immediate(csr::METADATA), _]) => {
                    metadata_register = Some(instruction.destination);
                    continue;
                }
                (Meaning::Load(..), [base, Operand::Immediate(offset), _]) if Some(base) == metadata_register => {
                    found.reads_stack_bytes |= offset == metadata::STACK_BYTES;
                    found.reads_stack_offset |= offset == metadata::STACK_OFFSET;
                    found.starts_private_stack_at_top |=
                        offset == metadata::PRIVATE_BYTES && instruction.destination == PRIVATE_POINTER;
                }
                _ => {}
            }
            found.sets_stack |= instruction.destination == STACK_POINTER;
            metadata_register.take_if(|register| *register == instruction.destination);
        }
        found
    }

    pub fn generation(self) -> Generation {
        match self {
            Self { sets_stack: false, .. } => Generation::Unknown,
            Self { reads_stack_offset: true, .. } => Generation::G4,
            Self { reads_stack_bytes: true, .. } => Generation::G3,
            Self { reads_warp: true, .. } => Generation::G2,
            _ => Generation::G1,
        }
    }
}

impl Generation {
    /// `words` run from the entry point on.
    pub fn of_start_up(words: impl Iterator<Item = u32>) -> Self {
        StartUp::of(words).generation()
    }

    pub fn is_sized_by_record(self) -> bool {
        matches!(self, Self::G3 | Self::G4)
    }
}

/// Whether the function with these words takes its frame of private memory above `tp`.
pub(super) fn private_stack_grows_up(words: impl Iterator<Item = u32>) -> bool {
    let mut prologue = words.take(MAX_WORDS).map_while(Instruction::decode);
    prologue.find(|instruction| instruction.destination == PRIVATE_POINTER).is_some_and(|first| {
        first.meaning() == Meaning::Int(IntOp::Add)
            && !matches!(first.sources[1], Operand::Immediate(bytes) if (bytes as i32) < 0)
    })
}

/// G4's start-up code, for a file that was linked without any.
pub(super) fn supplied(global_pointer: u32) -> Vec<u8> {
    let [zero, ra, sp, gp, tp, t0, t1, t2, s0, a0, t3] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 28];
    let upper = global_pointer.wrapping_add(0x800) & !0xfff;
    let code: [(&str, &[u32]); 18] = [
        ("lui", &[gp, upper]),
        ("addi", &[gp, gp, global_pointer.wrapping_sub(upper)]),
        ("csrrwi", &[zero, csr::FRM, 0]),
        ("csrrs", &[t0, csr::METADATA, zero]),
        ("csrrs", &[t1, csr::LOCAL_BASE, zero]),
        ("lw", &[t2, metadata::STACK_OFFSET, t0]),
        ("lw", &[t3, metadata::STACK_BYTES, t0]),
        ("lw", &[tp, metadata::PRIVATE_STACK_OFFSET, t0]),
        ("lw", &[a0, metadata::ARGUMENTS, t0]),
        ("lw", &[t0, metadata::ENTRY, t0]),
        ("add", &[t1, t1, t2]),
        ("csrrs", &[sp, csr::WARP, zero]),
        ("csrrs", &[s0, csr::WARPS, zero]),
        ("mul", &[sp, sp, t3]),
        ("mul", &[s0, s0, t3]),
        ("add", &[sp, sp, t1]),
        ("add", &[s0, s0, t1]),
        ("jalr", &[ra, 0, t0]),
    ];
    let encode = |(name, values)| Row::named(name).and_then(|row| row.encode(values)).expect("each fits its row");
    code.into_iter().chain([("endprg", &[][..])]).map(encode).flat_map(u32::to_le_bytes).collect()
}

impl FromStr for Generation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut runnable = [Self::G1, Self::G2, Self::G3, Self::G4].into_iter();
        runnable
            .find(|generation| generation.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Error::new(format!("`{text}` is none of the ABI generations G1, G2, G3 and G4")))
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Unknown { f.write_str("unknown") } else { fmt::Debug::fmt(self, f) }
    }
}
