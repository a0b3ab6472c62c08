//! The data cache of 2025 loses bytes when lanes store to different parts of one word. So before such a store the
//! lanes part by the low bits of their addresses, and take turns.

use std::collections::HashMap;

use crate::ir::{Block, Function, Instruction, Op, Operand, Space};
use crate::simt::Divergence;
use ventus_isa::IntOp;

/// Puts `StartTurns` and `EndTurns` around the stores that need them. Neighbours share a pair where they can.
pub fn mark(function: &mut Function, divergence: &Divergence) {
    let sums = function.instructions().filter_map(|sum| match (sum.op, &sum.operands[..]) {
        (Op::Int(IntOp::Add), &[a, b]) if divergence.varies(a) != divergence.varies(b) => {
            Some((Operand::Value(sum.results[0]), if divergence.varies(a) { a } else { b }))
        }
        _ => None,
    });
    let varying_parts = sums.collect();
    function.blocks.iter_mut().for_each(|block| mark_in(block, divergence, &varying_parts));
}

fn mark_in(block: &mut Block, divergence: &Divergence, varying_parts: &HashMap<Operand, Operand>) {
    // Lanes whose addresses differ in the low bits also differ in those of this, whatever uniform part is added.
    let key_of = |store: &Instruction| {
        let Op::Store(access) = store.op else { return None };
        let (address, may_share_words) = (store.operands[0], matches!(access.space, Space::Global | Space::Generic));
        let key = [*varying_parts.get(&address).unwrap_or(&address), Operand::Constant(access.alignment)];
        (may_share_words && access.alignment < 4 && divergence.varies(address)).then_some(key)
    };
    let mut rest = std::mem::take(&mut block.body).into_iter();
    while let Some(first) = rest.next() {
        let Some(key) = key_of(&first) else {
            block.body.push(first);
            continue;
        };
        let can_follow = |next: &&Instruction| {
            next.op.is_pure()
                || matches!(next.op, Op::Store(access) if !access.is_volatile)
                    && key_of(next).is_none_or(|it| it == key)
        };
        let run: Vec<_> = rest.as_slice().iter().take_while(can_follow).collect();
        let length = run.iter().rposition(|next| key_of(next).is_some()).map_or(0, |last| last + 1);
        let line = first.line;
        let marker =
            |op, operands: &[Operand]| Instruction { op, results: Vec::new(), operands: operands.to_vec(), line };
        block.body.extend([marker(Op::StartTurns, &key), first].into_iter().chain(rest.by_ref().take(length)));
        block.body.push(marker(Op::EndTurns, &[]));
    }
}
