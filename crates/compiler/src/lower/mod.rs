//! From a function in LLVM IR to ours: vectors and aggregates come apart, and every value becomes 32-bit words.
//!
//! An integer that does not fill its last word has zeros above it.

mod assembly;
mod atomics;
mod bits;
mod calls;
pub mod extensions;
mod float;
mod frame;
pub mod generic_pointers;
mod half;
mod integer;
mod intrinsics;
mod memory;
mod objects;
mod operations;
mod printf;
mod sub_groups;
mod work_items;

use std::collections::HashMap;

use super::ir::{BlockId, Builder, Exit, Function, Op, Operand, Words, reverse_postorder};
use super::llvm::{self, Instruction, LOCAL_SPACE, Module, Type, Typed, Value};
use super::prepare::{END_ROUND, NEVER};
use super::program::Program;
use super::signature::LOCAL_ROW_BYTES;
use frame::Frame;
use ventus_base::Error;
use ventus_isa::{IntOp, csr};

/// The error is why the instruction cannot be translated.
type Lowered<T = Words> = Result<T, String>;

/// `s0`, which the start-up code points at the group's static local memory.
const STATIC_LOCAL_BASE: u8 = 8;
const MAX_VALUE_WORDS: usize = 1 << 12;

struct Lowering<'a, 'p> {
    b: Builder,
    program: &'p mut Program,
    module: &'a Module<'a>,
    source: &'a llvm::Function<'a>,
    values: HashMap<&'a str, Words>,
    frame: Frame<'a>,
    /// In x, y and z, if the hardware gives them.
    local_ids: Option<[Operand; 3]>,
    /// Each edge is a block of its own, in which the phis of its target get their inputs.
    edges: Vec<(BlockId, &'a str, &'a str)>,
    end: BlockId,
    /// The function that the latest instruction calls, if it is a call.
    calling: &'a str,
    /// For each half that was rounded in software, the float with the same value.
    floats_of_halves: HashMap<Operand, Operand>,
}

/// A kernel reads its parameters from the argument buffer. It is lowered again, as no kernel, if something calls it.
pub fn lower<'a>(
    source: &'a llvm::Function<'a>,
    as_kernel: bool,
    module: &'a Module<'a>,
    program: &mut Program,
) -> Result<Function, Error> {
    let mut b = Builder::new(as_kernel, program.line(module, source.attachments.get("dbg").copied()));
    let end = b.new_block();
    let (values, frame, local_ids, edges, floats_of_halves) = Default::default();
    let mut lowering =
        Lowering { b, program, module, source, values, frame, local_ids, edges, end, calling: "", floats_of_halves };
    match lowering.function() {
        Ok(()) => Ok(lowering.b.function),
        Err(why) => Err(match lowering.program.settings.first_calls.get(lowering.calling) {
            Some(place) if lowering.b.line.line == 0 => Error::new(why).within(place),
            _ => Error::new(lowering.program.placed(lowering.b.line, why)),
        }),
    }
}

impl<'a> Lowering<'a, '_> {
    fn function(&mut self) -> Lowered<()> {
        self.read_local_ids();
        self.lay_out_frame()?;
        self.parameters()?;
        let results = self.phis_for(self.end, &self.source.returns)?;
        self.b.function.blocks[self.end].exit = Exit::Return(results);

        let blocks = &self.source.blocks;
        let numbers: HashMap<&str, usize> = blocks.iter().map(|block| block.label.as_str()).zip(0..).collect();
        let labels_of = |block: &'a llvm::Block| block.instructions.last().into_iter().flat_map(|last| &last.labels);
        let successors: Vec<Vec<_>> =
            blocks.iter().map(|block| labels_of(block).map(|label| numbers[label]).collect()).collect();
        let starts: Vec<_> = blocks.iter().map(|_| self.b.new_block()).collect();
        self.b.end_block(Exit::Jump(starts[0]));
        for number in reverse_postorder(0, &successors) {
            self.b.block = starts[number];
            for instruction in &blocks[number].instructions {
                let line = self.program.line(self.module, instruction.location);
                if line.line != 0 {
                    self.b.line = line;
                }
                self.calling = instruction.detail;
                let words = self.statement(instruction, &blocks[number].label)?;
                self.values.extend(instruction.result.map(|name| (name, words)));
            }
        }
        for (edge, from, to) in std::mem::take(&mut self.edges) {
            (self.b.block, self.b.line) = (edge, self.b.function.blocks[edge].line);
            let mut inputs = Vec::new();
            for phi in blocks[numbers[to]].instructions.iter().take_while(|phi| phi.opcode == "phi") {
                let (input, _) = phi.operands.iter().zip(&phi.labels).find(|(_, label)| **label == from).unzip();
                inputs.extend(self.words(input.ok_or("a phi lacks an input")?)?);
            }
            self.jump(starts[numbers[to]], &inputs);
        }
        Ok(())
    }

    fn statement(&mut self, instruction: &'a Instruction<'a>, label: &'a str) -> Lowered {
        let Instruction { opcode, operands, labels, .. } = instruction;
        let mut edge_to = |target: &'a str| {
            let edge = self.b.new_block();
            self.edges.push((edge, label, target));
            edge
        };
        match *opcode {
            "phi" => return self.phis_for(self.b.block, &instruction.ty),
            "br" | "switch" => {
                let edges: Vec<_> = labels.iter().map(|target| edge_to(target)).collect();
                match (&operands[..], &edges[..]) {
                    ([test], &[yes, no]) if *opcode == "br" => {
                        let test = self.word(test)?;
                        self.b.branch(test, [yes, no]);
                    }
                    ([_, _, ..], _) => self.switch(instruction, &edges)?,
                    _ => self.b.end_block(Exit::Jump(edges[0])),
                }
            }
            "ret" | "unreachable" => {
                let results = operands.first().map(|result| self.words(result)).transpose()?;
                self.b.function.blocks[self.end].line = self.b.line;
                self.jump(self.end, &results.unwrap_or_default());
            }
            "asm" => return self.assembly(instruction),
            "call" if instruction.detail == END_ROUND => self.end_round(instruction)?,
            "call" if instruction.detail == NEVER => {
                let warps = self.csr(csr::WARPS);
                return Ok(vec![self.b.int(IntOp::Eq, warps, 0)]);
            }
            _ => return self.operation(instruction),
        }
        Ok(Vec::new())
    }

    fn end_round(&mut self, call: &'a Instruction<'a>) -> Lowered<()> {
        let [Typed { value: Value::Bits(height), .. }] = call.operands[..] else {
            return Err(format!("`{END_ROUND}` is the compiler's own name"));
        };
        let (mark, after) = (self.b.new_block(), self.b.new_block());
        self.jump(mark, &[]);
        self.b.block = mark;
        self.b.emit(Op::EndRound(height as u32), &[], &[]);
        self.jump(after, &[]);
        self.b.block = after;
        Ok(())
    }

    fn phis_for(&mut self, block: BlockId, ty: &Type) -> Lowered {
        Ok(ones_of(ty)?.into_iter().map(|ones| self.b.phi(block, ones, Vec::new())).collect())
    }

    /// Ends the block, and gives the target's phis these inputs.
    fn jump(&mut self, target: BlockId, inputs: &[Operand]) {
        let inputs = inputs.iter().copied().chain(std::iter::repeat(Operand::Undefined));
        for (phi, input) in self.b.function.blocks[target].phis.iter_mut().zip(inputs) {
            phi.inputs.push((self.b.block, input));
        }
        self.b.end_block(Exit::Jump(target));
    }

    fn switch(&mut self, switch: &'a Instruction<'a>, edges: &[BlockId]) -> Lowered<()> {
        let (subject, bits) = (self.words(&switch.operands[0])?, switch.operands[0].ty.bits());
        let mut cases = Vec::new();
        for (case, &edge) in switch.operands[1..].iter().zip(&edges[1..]) {
            cases.push((self.words(case)?, edge));
        }
        cases.sort_by(|a, b| a.0.iter().rev().cmp(b.0.iter().rev()));
        let default = self.source.blocks.iter().find(|block| block.label == switch.labels[0]);
        let is_exhaustive = default.is_some_and(|block| block.instructions[0].opcode == "unreachable");
        self.search(&subject, bits, &cases, Some(edges[0]).filter(|_| !is_exhaustive));
        Ok(())
    }

    /// Halves the cases until few are left.
    fn search(&mut self, subject: &[Operand], bits: u32, cases: &[(Words, BlockId)], default: Option<BlockId>) {
        if cases.len() > 3 {
            let (low, high) = cases.split_at(cases.len() / 2);
            let halves = [self.b.new_block(), self.b.new_block()];
            let is_low = self.b.compare_wide("ult", subject, &high[0].0, bits);
            self.b.branch(is_low, halves);
            for (block, half) in halves.into_iter().zip([low, high]) {
                self.b.block = block;
                self.search(subject, bits, half, default);
            }
            return;
        }
        let last = default.unwrap_or(cases[cases.len() - 1].1);
        for (case, edge) in cases.iter().filter(|case| case.1 != last) {
            let differs = self.b.compare_wide("ne", subject, case, bits);
            self.b.continue_if(differs, *edge);
        }
        self.b.end_block(Exit::Jump(last));
    }

    fn word(&mut self, typed: &'a Typed<'a>) -> Lowered<Operand> {
        self.words(typed)?.first().copied().ok_or_else(|| "a value has no bits".to_owned())
    }

    fn words(&mut self, typed: &'a Typed<'a>) -> Lowered {
        let each = |word: fn(u32) -> Operand| Ok(ones_of(&typed.ty)?.into_iter().map(word).collect());
        match &typed.value {
            Value::Local(name) => self.values.get(name).cloned().ok_or_else(|| format!("%{name} has no value")),
            Value::Global(name) => Ok(vec![self.address_of(name)?]),
            Value::Bits(bits) => {
                let words = ones_of(&typed.ty)?.into_iter().zip(0..);
                Ok(words
                    .map(|(ones, index)| Operand::Constant((bits >> (32 * index).min(127)) as u32 & ones))
                    .collect())
            }
            Value::Zero => each(|_| Operand::Constant(0)),
            // Even an undefined value must have zeros above its bits.
            Value::Undefined => each(|ones| if ones == u32::MAX { Operand::Undefined } else { Operand::Constant(0) }),
            Value::Elements(parts) => {
                Ok(parts.iter().map(|part| self.words(part)).collect::<Lowered<Vec<_>>>()?.concat())
            }
            Value::Bytes(bytes) => Ok(bytes.iter().map(|&byte| Operand::Constant(byte.into())).collect()),
            Value::Expression(expression) => self.operation(expression),
        }
    }

    fn address_of(&mut self, name: &str) -> Lowered<Operand> {
        if crate::data::is_block_function(name, self.module) {
            return Ok(Operand::Constant(0));
        }
        let variable = self.module.variables.get(name);
        let variable = variable.ok_or_else(|| format!("the address of the function `{name}` is taken"))?;
        if variable.space == LOCAL_SPACE {
            let base = self.b.value(Op::Register(STATIC_LOCAL_BASE), &[]);
            let start = self.b.int(IntOp::Add, base, self.program.local_offset(name));
            return Ok(self.aligned_in_local_memory(start, variable.alignment));
        }
        Ok(self.b.value(Op::Address(self.program.data.symbol_for(name, self.module)?), &[]))
    }

    /// The address of an object whose room begins at `start`.
    fn aligned_in_local_memory(&mut self, start: Operand, alignment: u32) -> Operand {
        if alignment <= LOCAL_ROW_BYTES {
            return start;
        }
        let raised = self.b.int(IntOp::Add, start, alignment - 1);
        self.b.int(IntOp::And, raised, alignment.wrapping_neg())
    }
}

/// For each word of a value, the bits that can be 1.
fn ones_of(ty: &Type) -> Lowered<Vec<u32>> {
    if ty.words() > MAX_VALUE_WORDS {
        return Err(format!("a value is larger than the limit of {} bytes", 4 * MAX_VALUE_WORDS));
    }
    if ty.is_aggregate() || matches!(ty, Type::Vector(..)) {
        let members = ty.members().take_while(|_| ty.words() > 0).map(|(_, member)| ones_of(member));
        return Ok(members.collect::<Lowered<Vec<_>>>()?.concat());
    }
    Ok((0..ty.bits()).step_by(32).map(|start| bits::low_ones(ty.bits() - start)).collect())
}
