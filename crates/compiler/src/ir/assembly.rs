//! A statement of inline assembly. Its instruction has an operand for each word of the inputs, and a result for each
//! word of the outputs.

use std::ops::Range;

#[derive(Debug, Clone)]
pub struct Assembly {
    /// No other statement of the program has this number.
    pub number: usize,
    pub template: Vec<Piece>,
    /// The outputs come first.
    pub operands: Vec<AssemblyOperand>,
    /// Registers that it changes besides its outputs.
    pub clobbers: Vec<Register>,
    /// A line that makes the assembler blame the statement's own file and line.
    pub line_marker: String,
}

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    /// The first register of the operand with this index.
    Operand(usize),
}

#[derive(Debug, Clone)]
pub struct AssemblyOperand {
    pub is_output: bool,
    pub is_vector: bool,
    /// Its place among the instruction's results or operands. Its registers are consecutive.
    pub words: Range<usize>,
    /// For an input, the output whose registers it must be in.
    pub tied_to: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Register {
    pub is_vector: bool,
    pub number: u8,
}

impl Assembly {
    /// For each result, or else each operand, of the instruction: the operand of the statement that it is a word of.
    pub fn owners(&self, of_results: bool) -> impl Iterator<Item = &AssemblyOperand> {
        let chosen = self.operands.iter().filter(move |operand| operand.is_output == of_results);
        chosen.flat_map(|operand| operand.words.clone().map(move |_| operand))
    }
}
