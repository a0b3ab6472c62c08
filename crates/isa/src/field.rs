//! Where each operand lies in an instruction word.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Rd,
    Rs1,
    Rs2,
    Rs3,
    Vd,
    Vs1,
    Vs2,
    Imm12,
    Uimm12,
    Imm11,
    /// A store's offset, whose bits lie on both sides of its register fields.
    Split12,
    Split11,
    Simm5,
    Uimm5,
    Shamt,
    Upper,
    Branch,
    Jump,
    Csr,
    Vtype11,
    Vtype10,
    /// The rounding mode.
    Rm,
    /// The bit that is 0 when v0 masks the instruction.
    Vm,
    /// An atomic's acquire and release bits.
    Order,
    Predecessors,
    Successors,
    // The remaining operands are implicit, and take no bits of the word.
    V0,
    Pc,
    Lane,
    None,
}

/// `width` bits that lie at bit `in_word` of the instruction and at bit `in_value` of the operand.
#[derive(Debug, Clone, Copy)]
pub struct Segment {
    pub in_word: u32,
    pub width: u32,
    pub in_value: u32,
}

impl Segment {
    pub fn ones(self) -> u32 {
        (1 << self.width) - 1
    }
}

impl Field {
    /// The pieces in which the field lies in a word, from the value's lowest bits to its highest.
    pub fn segments(self) -> impl Iterator<Item = Segment> {
        let segments: &[(u32, u32, u32)] = match self {
            Self::Rd | Self::Vd => &[(7, 5, 0)],
            Self::Rs1 | Self::Vs1 | Self::Simm5 | Self::Uimm5 => &[(15, 5, 0)],
            Self::Rs2 | Self::Vs2 | Self::Shamt => &[(20, 5, 0)],
            Self::Rs3 => &[(27, 5, 0)],
            Self::Imm12 | Self::Uimm12 | Self::Csr => &[(20, 12, 0)],
            Self::Imm11 | Self::Vtype11 => &[(20, 11, 0)],
            Self::Vtype10 => &[(20, 10, 0)],
            Self::Split12 => &[(7, 5, 0), (25, 7, 5)],
            Self::Split11 => &[(7, 5, 0), (25, 6, 5)],
            Self::Upper => &[(12, 20, 12)],
            Self::Branch => &[(8, 4, 1), (25, 6, 5), (7, 1, 11), (31, 1, 12)],
            Self::Jump => &[(21, 10, 1), (20, 1, 11), (12, 8, 12), (31, 1, 20)],
            Self::Rm => &[(12, 3, 0)],
            Self::Vm => &[(25, 1, 0)],
            Self::Order => &[(25, 2, 0)],
            Self::Predecessors => &[(24, 4, 0)],
            Self::Successors => &[(20, 4, 0)],
            Self::V0 | Self::Pc | Self::Lane | Self::None => &[],
        };
        segments.iter().map(|&(in_word, width, in_value)| Segment { in_word, width, in_value })
    }

    pub fn is_signed(self) -> bool {
        use Field::*;
        matches!(self, Imm12 | Imm11 | Split12 | Split11 | Simm5 | Branch | Jump)
    }

    pub fn is_scalar_register(self) -> bool {
        matches!(self, Self::Rd | Self::Rs1 | Self::Rs2 | Self::Rs3)
    }

    pub fn is_vector_register(self) -> bool {
        matches!(self, Self::Vd | Self::Vs1 | Self::Vs2)
    }

    pub fn value_bits(self) -> u32 {
        self.segments().last().map_or(0, |top| top.in_value + top.width)
    }

    /// The value in `word`, sign-extended if the field is signed.
    pub fn extract(self, word: u32) -> u32 {
        let value =
            self.segments().fold(0, |value, part| value | (word >> part.in_word & part.ones()) << part.in_value);
        if self.is_signed() { sign_extend(value, self.value_bits()) } else { value }
    }

    /// The bits that `value` sets in a word. What does not fit is dropped.
    pub fn insert(self, value: u32) -> u32 {
        self.segments().fold(0, |word, part| word | (value >> part.in_value & part.ones()) << part.in_word)
    }
}

pub(super) fn sign_extend(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}
