//! The rows of `isa/`, and finding the one for a word or a name.

use std::sync::LazyLock;

use super::{
    Addressing, Condition, CsrOp, Field, FloatOp, Format, Function, IntOp, Meaning, PackedOp, PrefixKind, ShuffleKind,
    Unit, Width,
};

pub static ROWS: &[Row] = include!(concat!(env!("OUT_DIR"), "/rows.rs"));

/// One instruction of the tables. `isa/README.md` explains their columns.
#[derive(Debug, PartialEq, Eq)]
pub struct Row {
    pub name: &'static str,
    pub syntax: &'static [Argument],
    /// A word is this instruction if it has `bits` where `mask` has ones.
    pub mask: u32,
    pub bits: u32,
    /// The bits that the decoder does not look at.
    pub ignored: u32,
    pub unit: Unit,
    pub meaning: Meaning,
    pub destination: Field,
    pub sources: [Field; 3],
    /// Whether LLVM's assembler does not know it as Ventus does, so that it is assembled by a macro.
    pub needs_macro: bool,
    /// Whether it is a fault on `ventus-2025`.
    pub needs_2026: bool,
    pub rtl: RtlSupport,
}

/// An operand as it is written in assembly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Plain(Field),
    Address { offset: Field, base: Field },
}

/// What upstream's Chisel RTL makes of an instruction, whatever its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RtlSupport {
    Right,
    Absent,
    Hangs,
    Wrong,
}

const OPCODE_MASK: u32 = 0x7f;

static ROWS_BY_OPCODE: LazyLock<Vec<Vec<&'static Row>>> = LazyLock::new(|| {
    let mut buckets = vec![Vec::new(); OPCODE_MASK as usize + 1];
    for row in ROWS {
        buckets[(row.bits & OPCODE_MASK) as usize].push(row);
    }
    buckets
});

impl Row {
    pub fn matching(word: u32) -> Option<&'static Row> {
        ROWS_BY_OPCODE[(word & OPCODE_MASK) as usize].iter().copied().find(|row| (word ^ row.bits) & row.mask == 0)
    }

    pub fn named(name: &str) -> Option<&'static Row> {
        ROWS.iter().find(|row| row.name == name)
    }

    /// The fields that take bits of the word, in the order in which they are written.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        let fields = self.syntax.iter().flat_map(|argument| match *argument {
            Argument::Plain(field) => [field, Field::None],
            Argument::Address { offset, base } => [offset, base],
        });
        fields.filter(|field| field.value_bits() > 0)
    }

    pub fn has(&self, field: Field) -> bool {
        self.syntax.contains(&Argument::Plain(field))
    }

    /// Encodes the instruction with one value for each of [`Row::fields`]. Returns `None` if the values do not fit.
    pub fn encode(&self, values: &[u32]) -> Option<u32> {
        let word = self.fields().zip(values).fold(self.bits, |word, (field, &value)| word | field.insert(value));
        self.fields().map(|field| field.extract(word)).eq(values.iter().copied()).then_some(word)
    }
}
