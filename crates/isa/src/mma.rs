//! The shape, types and layouts that an `mma` word names, and where its matrices lie in the registers.

use super::Format;

/// The matrices of one `mma`, which computes D = A B + C. D replaces C.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mma {
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
}

/// The shape and layout of a matrix. Its elements fill the lanes of one register and then of the next, by rows or by
/// columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub format: Format,
    pub by_columns: bool,
}

impl Mma {
    /// An `mma` needs a warp of this many lanes, all of them active.
    pub const LANES: usize = 32;
    pub(super) const OPCODE: u32 = 0x0a;

    /// Decodes a word that matches one of the `mma` rows.
    pub fn of(word: u32) -> Self {
        let bit = |position: u32| word >> position & 1 == 1;
        let side = |is_long: bool| if is_long { 16 } else { 8 };
        let (m, n, k) = (side(bit(25)), side(bit(26)), side(!bit(27)));
        let (input, output) = match (word >> 28, bit(12)) {
            (_, false) => (Format::F16, Format::F16),
            (0, true) => (Format::Tf32, Format::F32),
            (1, true) => (Format::F16, Format::F32),
            (_, true) => (Format::Bf16, Format::F32),
        };
        Self {
            a: Matrix { rows: m, columns: k, format: input, by_columns: bit(14) },
            // Upstream names the layout of B's transpose, so the mnemonic has `row` where this bit is set.
            b: Matrix { rows: k, columns: n, format: input, by_columns: bit(13) },
            c: Matrix { rows: m, columns: n, format: output, by_columns: false },
        }
    }

    pub fn sources(&self) -> [Matrix; 3] {
        [self.a, self.b, self.c]
    }

    /// The number of registers that upstream sets aside for each of A, B and C. With k = 8, 16-bit inputs fill only the
    /// first half.
    pub fn windows(&self) -> [usize; 3] {
        [self.a.rows / 4, self.b.columns / 4, self.c.registers()]
    }

    pub fn multiply_adds(&self) -> usize {
        self.c.rows * self.c.columns * self.a.columns
    }

    /// The cycles for which it feeds a tensor core, which reads at most one register of each matrix in a cycle.
    pub fn cycles(&self, multiply_adds_per_cycle: u32) -> u32 {
        let arithmetic = self.multiply_adds().div_ceil(multiply_adds_per_cycle as usize);
        self.sources().iter().map(Matrix::registers).fold(arithmetic, usize::max) as u32
    }
}

impl Matrix {
    pub fn registers(&self) -> usize {
        self.rows * self.columns / (Mma::LANES * self.format.per_word())
    }

    /// Returns where an element lies: its register, counted from the matrix's first, its lane, and its half of that
    /// lane's word.
    #[inline(always)]
    pub fn place(&self, row: usize, column: usize) -> [usize; 3] {
        let index = if self.by_columns { column * self.rows + row } else { row * self.columns + column };
        let (word, part) = if self.format.per_word() == 2 { (index / 2, index % 2) } else { (index, 0) };
        [word / Mma::LANES, word % Mma::LANES, part]
    }
}
