//! A decoded instruction, with its operands resolved.

use super::field::sign_extend;
use super::{CsrOp, Field, Format, Meaning, Mma, PrefixKind, Row, csr};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Instruction {
    pub row: &'static Row,
    pub word: u32,
    pub destination: Operand,
    pub sources: [Operand; 3],
    /// Whether the low bits of v0's first lane switch lanes off (`v0.t`).
    pub masked: bool,
    pub prefix: Prefix,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    None,
    Scalar(u8),
    Vector(u8),
    Immediate(u32),
    Pc,
    /// Each lane's own number.
    Lane,
}

/// What `regext` or `regexti` adds to the next instruction. The default adds nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Prefix {
    /// Bits 7 to 5 of the register numbers in the rd, rs1, rs2 and rs3 fields.
    registers: [u8; 4],
    /// Bits 10 to 5 of a five-bit immediate.
    immediate: Option<u8>,
}

impl Operand {
    /// Returns `count` vector registers from this one on, or fewer at the end of the register file. Any other operand
    /// is repeated.
    pub fn and_following(self, count: usize) -> impl Iterator<Item = Self> {
        (0..count as u8).map_while(move |step| match self {
            Self::Vector(first) => first.checked_add(step).map(Self::Vector),
            _ => Some(self),
        })
    }
}

impl Instruction {
    pub fn decode(word: u32) -> Option<Self> {
        let mut row = Row::matching(word)?;
        // In the RTL the CSR's number picks the register file, and the first Spike with these CSRs agreed.
        if row.meaning == Meaning::Csr(CsrOp::Set)
            && row.has(Field::Rs1)
            && Field::Rs1.extract(word) == 0
            && csr::is_per_lane(Field::Csr.extract(word))
        {
            row = Row::named("csrr.v")?;
        }
        Some(Self::resolve(row, word, Prefix::default()))
    }

    #[must_use]
    pub fn with_prefix(&self, prefix: Prefix) -> Self {
        if prefix == self.prefix { *self } else { Self::resolve(self.row, self.word, prefix) }
    }

    fn resolve(row: &'static Row, word: u32, prefix: Prefix) -> Self {
        let masked = row.has(Field::Vm) && Field::Vm.extract(word) == 0;
        let mut instruction =
            Self { row, word, destination: Operand::None, sources: [Operand::None; 3], masked, prefix };
        instruction.destination = instruction.operand(row.destination);
        instruction.sources = row.sources.map(|field| instruction.operand(field));
        instruction
    }

    #[inline]
    pub fn meaning(&self) -> Meaning {
        self.row.meaning
    }

    pub fn operand(&self, field: Field) -> Operand {
        let value = field.extract(self.word);
        let register = |position: usize| self.prefix.registers[position] << 5 | value as u8;
        match (field, self.prefix.immediate) {
            (Field::Rd, _) => Operand::Scalar(register(0)),
            (Field::Rs1, _) => Operand::Scalar(register(1)),
            (Field::Rs2, _) => Operand::Scalar(register(2)),
            (Field::Rs3, _) => Operand::Scalar(register(3)),
            (Field::Vd, _) => Operand::Vector(register(0)),
            (Field::Vs1, _) => Operand::Vector(register(1)),
            (Field::Vs2, _) => Operand::Vector(register(2)),
            (Field::V0, _) => Operand::Vector(0),
            (Field::Pc, _) => Operand::Pc,
            (Field::Lane, _) => Operand::Lane,
            (Field::None, _) => Operand::None,
            (Field::Simm5 | Field::Uimm5, Some(high)) if self.row.destination == Field::Vd => {
                Operand::Immediate(sign_extend(u32::from(high) << 5 | value & 0x1f, 11))
            }
            _ => Operand::Immediate(value),
        }
    }

    /// The prefix that this instruction is, if it is one.
    pub fn as_prefix(&self) -> Option<Prefix> {
        let Meaning::Prefix(kind) = self.meaning() else { return None };
        let bits = Field::Uimm12.extract(self.word);
        let group = |index: u32| (bits >> (3 * index) & 7) as u8;
        Some(match kind {
            PrefixKind::Registers => Prefix { registers: [0, 1, 2, 3].map(group), immediate: None },
            PrefixKind::Immediate => {
                Prefix { registers: [group(0), 0, group(1), 0], immediate: Some((bits >> 6) as u8) }
            }
        })
    }

    /// The instruction's own rounding mode. It has none if it lacks the rm field, or if that field defers to `frm`.
    pub fn static_rounding(&self) -> Option<u32> {
        const DYNAMIC: u32 = 7;
        let mode = Field::Rm.extract(self.word);
        if mode != DYNAMIC && self.row.has(Field::Rm) { Some(mode) } else { None }
    }

    /// The destination, then the sources.
    pub fn operands(&self) -> [Operand; 4] {
        let [a, b, c] = self.sources;
        [self.destination, a, b, c]
    }

    pub fn mma(&self) -> Option<Mma> {
        (self.meaning() == Meaning::Mma).then(|| Mma::of(self.word))
    }

    /// The kind of float in its result, if that holds any.
    pub fn result_format(&self) -> Option<Format> {
        match self.meaning() {
            Meaning::Mma => Some(Mma::of(self.word).c.format),
            Meaning::Narrow(format) | Meaning::Packed(format, _) | Meaning::Approximate(format, _) => Some(format),
            meaning => meaning.gives_floats().then_some(Format::F32),
        }
    }

    /// Each register that it writes, lowest first. Only `mma` has several.
    pub fn destinations(&self) -> impl Iterator<Item = Operand> + use<> {
        self.destination.and_following(self.mma().map_or(1, |mma| mma.c.registers()))
    }

    /// Each register, or other operand, that it reads.
    pub fn reads(&self) -> impl Iterator<Item = Operand> + use<> {
        let counts = self.mma().map_or([1; 3], |mma| mma.sources().map(|matrix| matrix.registers()));
        self.sources.into_iter().zip(counts).flat_map(|(source, count)| source.and_following(count))
    }

    pub fn last_destination(&self) -> Operand {
        self.destinations().last().unwrap_or(self.destination)
    }

    /// Whether it acts for each lane rather than once for the warp.
    pub fn is_vector(&self) -> bool {
        self.operands().iter().any(|operand| matches!(operand, Operand::Vector(_)))
    }
}
