//! Where `setrpc` must name a join. The name lasts until the next, so a loop with one way to diverge needs it only once.

use crate::ir::{BlockId, Function, Graph, Op};
use crate::simt::Divergence;

/// For each block, the join to name before its exit.
pub fn place(function: &Function, graph: &Graph, divergence: &Divergence) -> Vec<Option<BlockId>> {
    let names_others = |block: BlockId| {
        function.blocks[block]
            .body
            .iter()
            .any(|instruction| matches!(instruction.op, Op::Call(_) | Op::Assembly(_) | Op::StartTurns))
    };
    let spoils: Vec<bool> = (0..function.blocks.len()).map(names_others).collect();
    let join_of = |block: BlockId| divergence.forks[block].as_ref().map(|fork| fork.join);
    let mut wanted: Vec<_> = (0..function.blocks.len()).map(join_of).collect();
    for (id, inner) in graph.loops.iter().enumerate() {
        let mut joins = inner.blocks.iter().filter_map(|&block| join_of(block));
        if let Some(first) = joins.next()
            && joins.all(|join| join == first)
            && !inner.blocks.iter().any(|&block| spoils[block])
        {
            graph.entries(id).for_each(|before| wanted[before] = Some(first));
        }
    }

    // What is named at the end of each block, among those that have been visited.
    let renames =
        |side: &[BlockId], join| side.iter().any(|&block| spoils[block] || wanted[block].is_some_and(|it| it != join));
    let (predecessors, mut after) = (divergence.predecessors_in_warp(graph, renames), vec![None; wanted.len()]);
    let before_exit = |after: &[Option<Option<BlockId>>], block: BlockId| {
        let known = predecessors[block].iter().filter_map(|&from| after[from]);
        known.reduce(|a, b| a.filter(|_| a == b)).flatten().filter(|_| !spoils[block])
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &graph.order {
            let named = Some(wanted[block].or_else(|| before_exit(&after, block)));
            changed |= std::mem::replace(&mut after[block], named) != named;
        }
    }
    (0..wanted.len()).map(|block| wanted[block].filter(|_| wanted[block] != before_exit(&after, block))).collect()
}
