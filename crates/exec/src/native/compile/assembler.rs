//! x86-64 instructions with labels. Rare paths are written aside, so that the common one stays straight.

use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Register};

/// Writes one instruction: the name of its form, then its operands.
macro_rules! emit {
    ($compiler:expr, $code:ident $(, $operand:expr)*) => {{
        let operands = [$($crate::native::compile::assembler::Arg::from($operand)),*];
        $compiler.assembler.emit(iced_x86::Code::$code, &operands);
    }};
}
pub(super) use emit;

#[derive(Debug, Clone, Copy)]
pub(super) enum Arg {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(i32),
}

impl From<Register> for Arg {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<MemoryOperand> for Arg {
    fn from(memory: MemoryOperand) -> Self {
        Self::Memory(memory)
    }
}

impl From<u32> for Arg {
    fn from(value: u32) -> Self {
        Self::Immediate(value as i32)
    }
}

pub(super) fn at(base: Register, offset: usize) -> MemoryOperand {
    indexed(base, offset, Register::None, 1)
}

pub(super) fn indexed(base: Register, offset: usize, index: Register, scale: u32) -> MemoryOperand {
    MemoryOperand::with_base_index_scale_displ_size(base, index, scale, offset as i64, (offset != 0).into())
}

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

/// A condition on the host's flags, held as its number in the encoding of a conditional jump.
#[derive(Clone, Copy)]
pub(super) struct Flags(u8);

impl Flags {
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const ABOVE: Self = Self(7);
    pub const LESS: Self = Self(12);
    pub const GREATER: Self = Self(15);
    pub const ZERO: Self = Self::EQUAL;
}

impl std::ops::Not for Flags {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A place in the code: the index of a section, and an offset in that section.
type Position = (usize, usize);

#[derive(Default)]
pub(super) struct Assembler {
    /// The code so far, each section with its length. The first is the common path, the second has the rare paths that
    /// branch off it, the third those that branch off these, and so on.
    sections: Vec<(Encoder, usize)>,
    /// The index of the section that is being written.
    pub depth: usize,
    labels: Vec<Option<Position>>,
    /// The end of each jump, whose last four bytes wait for the distance to a label.
    jumps: Vec<(Position, Label)>,
}

impl Assembler {
    pub fn emit(&mut self, code: Code, operands: &[Arg]) {
        self.emit_masked(code, operands, Register::None, false);
    }

    /// Writes an instruction under an AVX-512 mask. Lanes outside the mask keep their values, unless it is `zeroing`.
    pub fn emit_masked(&mut self, code: Code, operands: &[Arg], mask: Register, zeroing: bool) {
        use Arg::{Immediate as I, Memory as M, Register as R};
        let instruction = match *operands {
            [] => Ok(Instruction::with(code)),
            [R(a)] => Instruction::with1(code, a),
            [M(a)] => Instruction::with1(code, a),
            [R(a), R(b)] => Instruction::with2(code, a, b),
            [R(a), M(b)] => Instruction::with2(code, a, b),
            [R(a), I(b)] => Instruction::with2(code, a, b),
            [M(a), R(b)] => Instruction::with2(code, a, b),
            [M(a), I(b)] => Instruction::with2(code, a, b),
            [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
            [R(a), M(b), R(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, c, d),
            _ => unreachable!("no instruction that is written has the operands {operands:?}"),
        };
        let mut instruction = instruction.expect("the compiler's operands suit their instructions");
        instruction.set_op_mask(mask);
        instruction.set_zeroing_masking(zeroing);
        let (encoder, length) = self.section();
        *length += encoder.encode(&instruction, 0).expect("the compiler's operands suit their instructions");
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = Some((self.depth, self.section().1));
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn jump(&mut self, label: Label) {
        self.refer(&[0xe9], label);
    }

    pub fn jump_if(&mut self, flags: Flags, label: Label) {
        self.refer(&[0x0f, 0x80 | flags.0], label);
    }

    pub fn call(&mut self, label: Label) {
        self.refer(&[0xe8], label);
    }

    /// Joins the sections and resolves the jumps. Returns the machine code, and the offset of each `wanted` label in
    /// it.
    pub fn finish(mut self, wanted: impl Iterator<Item = Label>) -> (Vec<u8>, Vec<usize>) {
        let (mut bytes, mut starts) = (Vec::new(), Vec::new());
        for (encoder, _) in &mut self.sections {
            starts.push(bytes.len());
            bytes.extend(encoder.take_buffer());
        }
        let offset = |(section, offset): Position| starts[section] + offset;
        let place = |label: Label| offset(self.labels[label.0].expect("every label is bound"));
        for &(end, label) in &self.jumps {
            let distance = place(label).wrapping_sub(offset(end)) as u32;
            bytes[offset(end) - 4..offset(end)].copy_from_slice(&distance.to_le_bytes());
        }
        (bytes, wanted.map(place).collect())
    }

    /// Writes a jump or a call, whose distance to the label `finish` fills in.
    fn refer(&mut self, opcode: &[u8], label: Label) {
        let (encoder, length) = self.section();
        for &byte in opcode.iter().chain(&[0; 4]) {
            encoder.write_u8(byte);
        }
        *length += opcode.len() + 4;
        let end = *length;
        self.jumps.push(((self.depth, end), label));
    }

    fn section(&mut self) -> &mut (Encoder, usize) {
        while self.sections.len() <= self.depth {
            self.sections.push((Encoder::new(64), 0));
        }
        &mut self.sections[self.depth]
    }
}
