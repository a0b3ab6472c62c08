//! Forms multiply-adds, and accesses that add a scalar base to a vector offset. It looks only within a block, since a
//! scalar that is read further on might have changed by then.

use std::collections::{BTreeSet, HashMap};

use ventus_isa::{IntOp, Width};

use crate::ir::Operand::Constant;
use crate::ir::{Block, Function, Instruction, Op, Operand, Space};
use crate::simt::Divergence;

pub fn fuse(function: &mut Function, divergence: &mut Divergence) {
    let mut uses: HashMap<Operand, usize> = HashMap::new();
    function.each_use(|_, operand| *uses.entry(*operand).or_default() += 1);
    for block in &mut function.blocks {
        form_indexed_accesses(block, &uses, divergence);
        form_multiply_adds(block, &uses, divergence);
    }
    function.value_count = divergence.is_vector.len();
    function.remove_dead_values();
}

fn form_multiply_adds(block: &mut Block, uses: &HashMap<Operand, usize>, divergence: &Divergence) {
    let mut products = HashMap::new();
    for Instruction { op, results, operands, .. } in &mut block.body {
        match (*op, &operands[..]) {
            (Op::Int(IntOp::Mul), &[x, y]) => {
                products.insert(Operand::Value(results[0]), [x, y]);
            }
            (Op::Int(IntOp::Add), &[a, b]) if divergence.varies(a) && divergence.varies(b) => {
                for (product, addend) in [(a, b), (b, a)] {
                    if let Some(&[x, y]) = products.get(&product).filter(|_| uses[&product] == 1) {
                        (*op, *operands) = (Op::Int(IntOp::MulAdd), vec![x, y, addend]);
                    }
                }
            }
            _ => {}
        }
    }
}

/// The sums of one scalar and some vectors that serve only as addresses.
#[derive(Default)]
struct Family {
    sums: usize,
    accesses: usize,
    /// Those that are not 0.
    offsets: BTreeSet<u32>,
}

impl Family {
    /// An indexed access has no offset, so the scalar takes an addition for each offset instead of one for each sum.
    /// Each mention of a vector counts as half an instruction, since it may need a prefix.
    fn gains_by_indexing(&self) -> bool {
        2 * self.offsets.len() + self.accesses <= 3 * self.sums
    }
}

fn form_indexed_accesses(block: &mut Block, uses: &HashMap<Operand, usize>, divergence: &mut Divergence) {
    let mut offsets: HashMap<Operand, Vec<u32>> = HashMap::new();
    for (address, offset) in block.body.iter().filter_map(word_access) {
        offsets.entry(address).or_default().push(offset);
    }
    let (mut parts, mut families) = (HashMap::new(), HashMap::<Operand, Family>::new());
    for instruction in &block.body {
        let (Op::Int(IntOp::Add), &[a, b @ Operand::Value(_)]) = (instruction.op, &instruction.operands[..]) else {
            continue;
        };
        let sum = Operand::Value(instruction.results[0]);
        if let Some(offsets) = offsets.get(&sum).filter(|offsets| offsets.len() == uses[&sum])
            && divergence.varies(a) != divergence.varies(b)
        {
            let [scalar, vector] = if divergence.varies(a) { [b, a] } else { [a, b] };
            parts.insert(sum, [scalar, vector]);
            let family = families.entry(scalar).or_default();
            family.sums += 1;
            family.accesses += offsets.len();
            family.offsets.extend(offsets.iter().filter(|&&offset| offset != 0));
        }
    }
    let mut bases = HashMap::new();
    for mut instruction in std::mem::take(&mut block.body) {
        if let Some((address, offset)) = word_access(&instruction)
            && let Some(&[scalar, vector]) = parts.get(&address)
            && families[&scalar].gains_by_indexing()
        {
            let moved_base = || {
                let (result, operands) = (divergence.is_vector.len(), vec![scalar, Constant(offset)]);
                divergence.is_vector.push(false);
                block.body.push(Instruction {
                    op: Op::Int(IntOp::Add),
                    results: vec![result],
                    operands,
                    line: instruction.line,
                });
                Operand::Value(result)
            };
            let base = if offset == 0 { scalar } else { *bases.entry((scalar, offset)).or_insert_with(moved_base) };
            instruction.operands[..2].copy_from_slice(&[base, vector]);
        }
        block.body.push(instruction);
    }
}

/// The address and the offset of an access that has an indexed form.
fn word_access(instruction: &Instruction) -> Option<(Operand, u32)> {
    match (instruction.op, &instruction.operands[..]) {
        (Op::Load(access) | Op::Store(access), &[address, Constant(offset), ..]) => {
            (access.width == Width::U32 && access.space != Space::Interleaved).then_some((address, offset))
        }
        _ => None,
    }
}
