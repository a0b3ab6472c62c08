//! Inline assembly can ask for a value in a scalar register although it may differ between lanes. The statement then
//! runs once for each value, with the lanes that have it.

use std::collections::BTreeSet;

use ventus_isa::{Condition, IntOp};

use super::Divergence;
use crate::ir::Operand::{Constant, Undefined};
use crate::ir::{Access, BlockId, Exit, Function, Instruction, Line, Op, Operand, Phi, Space};

/// `sp`, which points to the words of local memory through which a warp's lanes exchange values.
const EXCHANGE_WORDS: u8 = 2;

/// The statements that have a vector for a scalar input.
pub fn with_varying_scalars(function: &Function, divergence: &Divergence) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    for instruction in function.instructions() {
        let Op::Assembly(statement) = instruction.op else { continue };
        let mut inputs = function.assembly[statement].owners(false).zip(&instruction.operands);
        if inputs.any(|(owner, &word)| !owner.is_vector && divergence.varies(word)) {
            found.insert(statement);
        }
    }
    found
}

/// Puts the statement into a loop. Each round takes one lane's scalars, and serves all lanes that have the same.
pub fn repeat_for_each_value(function: &mut Function, statement: usize) {
    let position_in =
        |block: BlockId| function.blocks[block].body.iter().position(|it| it.op == Op::Assembly(statement));
    let found = (0..function.blocks.len()).find_map(|block| Some((block, position_in(block)?)));
    let (before, position) = found.expect("the function has the statement");
    let after = function.split_block(before, position);
    let mut instruction = function.blocks[after].body.remove(0);
    let line = instruction.line;
    let [header, serve, latch] = [(); 3].map(|()| function.new_block(Exit::Jump(after), line));

    let is_scalar: Vec<_> = function.assembly[statement].owners(false).map(|owner| !owner.is_vector).collect();
    let access = Access { is_volatile: true, ..Access::word(Space::Local) };
    let base = append(function, header, Op::Register(EXCHANGE_WORDS), &[], line);
    let mut differences = Constant(0);
    for (word, _) in
        instruction.operands.iter_mut().zip(is_scalar).filter(|(word, is_scalar)| *is_scalar && word.value().is_some())
    {
        // Of the lanes that store to one word, the same one wins each time.
        let operands = vec![base, Constant(0), *word];
        function.blocks[header].body.push(Instruction { op: Op::Store(access), results: Vec::new(), operands, line });
        let chosen = append(function, header, Op::Load(access), &[base, Constant(0)], line);
        let difference = append(function, header, Op::Int(IntOp::Xor), &[*word, chosen], line);
        differences = append(function, header, Op::Int(IntOp::Or), &[difference, differences], line);
        *word = chosen;
    }
    for result in &mut instruction.results {
        let own = function.new_value();
        let inputs = vec![(header, Undefined), (serve, Operand::Value(own))];
        function.blocks[latch].phis.push(Phi { result: std::mem::replace(result, own), inputs });
    }
    let if_served = |targets| Exit::Branch { condition: Condition::Eq, operands: [differences, Constant(0)], targets };
    function.blocks[before].exit = Exit::Jump(header);
    function.blocks[header].exit = if_served([serve, latch]);
    function.blocks[serve].body.push(instruction);
    function.blocks[serve].exit = Exit::Jump(latch);
    function.blocks[latch].exit = if_served([after, header]);
}

fn append(function: &mut Function, block: BlockId, op: Op, operands: &[Operand], line: Line) -> Operand {
    let result = function.new_value();
    function.blocks[block].body.push(Instruction { op, results: vec![result], operands: operands.to_vec(), line });
    Operand::Value(result)
}
