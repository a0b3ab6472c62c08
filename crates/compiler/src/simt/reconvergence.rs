//! Makes lanes meet again where their paths first do.
//!
//! The hardware reconverges only at a point that every lane reaches. After `break`, `return` or `&&`, that lies far
//! beyond the first block that both sides share, and all between would run once for each side: slowly, and with a
//! barrier, wrongly. So the ways out are funnelled through that first block, and part again after it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::divergence::{Divergence, Fork};
use super::verify::{Flaw, check_fork};
use crate::ir::{BlockId, Edge, Exit, Function, Graph, Op};

/// Running this many instructions twice costs less than a funnel.
const CHEAP_INSTRUCTIONS: usize = 8;
/// Far more than any graph has been seen to need. It only keeps a fault from becoming an endless build.
const MAX_FUNNELS_PER_BLOCK: usize = 64;

/// The graph must be reducible. Its loops must be shaped, and stay so.
pub fn restructure(function: &mut Function) -> Result<(), Flaw> {
    let mut budget = MAX_FUNNELS_PER_BLOCK * function.blocks.len();
    // A funnel merges values, which can make more branches divergent.
    while sweep(function, &mut budget)? {
        function.repair_values();
        function.tidy();
        function.shape_loops();
    }
    separate_joins(function);
    function.split_branch_edges();
    Ok(())
}

fn divergence_of(function: &Function, graph: &Graph) -> Divergence {
    Divergence::of(&mut function.clone(), graph, &[])
}

/// Visits the divergent branches from first to last, those that it makes included. Returns whether it made any.
fn sweep(function: &mut Function, budget: &mut usize) -> Result<bool, Flaw> {
    let mut graph = Graph::new(function);
    if !graph.is_reducible {
        return Err(Flaw::Irreducible);
    }
    let divergence = divergence_of(function, &graph);
    let mut pending: Vec<_> = graph.order.iter().rev().copied().filter(|&at| divergence.forks[at].is_some()).collect();
    let (mut joins, mut changed) = (graph.post_dominators().parent, false);
    while let Some(at) = pending.pop() {
        let Some(edges) = ways_out(function, &graph, at, joins[at]) else { continue };
        *budget = budget.checked_sub(1).ok_or(Flaw::TooTangled)?;
        let first_new = function.blocks.len();
        function.funnel(&edges);
        graph = Graph::new(function);
        (joins, changed) = (graph.post_dominators().parent, true);
        pending.extend((first_new..function.blocks.len()).filter(|&block| graph.successors[block].len() > 1));
        pending.sort_by_key(|&block| Reverse(graph.rank[block]));
    }
    Ok(changed)
}

/// The edges to funnel for this divergent branch, if that is needed or is worth it.
fn ways_out(function: &Function, graph: &Graph, at: BlockId, join: BlockId) -> Option<Vec<Edge>> {
    let region = match graph.nest[at].last() {
        // Lanes leave a loop in different rounds, and what follows would run once for each.
        Some(&id) if graph.successors[at].iter().any(|&target| !graph.is_in_loop(target, id)) => {
            graph.loops[id].blocks.clone()
        }
        _ => {
            let ahead = graph.rank[at]..meeting_rank(graph, at);
            graph.reach(&[at], |block| ahead.contains(&graph.rank[block]))
        }
    };
    let edges = edges_leaving(function, graph, &region);
    if edges.iter().all(|edge| edge.1 == edges[0].1) {
        return None;
    }
    let fork = Fork::new(graph, at, join);
    let is_needed = check_fork(function, graph, &fork).is_err();
    (is_needed || !is_cheap(function, graph, at, &fork)).then_some(edges)
}

/// The rank of the first block that both targets lead to within one round. There is one, since a function has one
/// return and a loop one edge back.
fn meeting_rank(graph: &Graph, at: BlockId) -> usize {
    const BOTH_SIDES: u8 = 3;
    // By rank, the sides that lead to a block, each as a bit.
    let mut frontier: BTreeMap<usize, u8> = BTreeMap::new();
    let (mut rank, mut sides) = (graph.rank[at], 0);
    while sides != BOTH_SIDES {
        let block = graph.order[rank];
        for (&next, side) in graph.successors[block].iter().zip([1, 2]) {
            if graph.rank[next] > rank {
                *frontier.entry(graph.rank[next]).or_default() |= if block == at { side } else { sides };
            }
        }
        // A block that goes straight back to its header leads nowhere ahead, and is then its own meeting.
        let Some(first) = frontier.pop_first() else { break };
        (rank, sides) = first;
    }
    rank
}

/// In the order of their targets. An edge through an empty block counts from that block's end, so that edges to one
/// place have one target.
fn edges_leaving(function: &Function, graph: &Graph, region: &[BlockId]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for &start in region {
        for &target in graph.successors[start].iter().filter(|&&target| !graph.is_among(target, region)) {
            let (mut from, mut to) = (start, target);
            while let Exit::Jump(next) = function.blocks[to].exit
                && function.blocks[to].is_empty()
                && graph.predecessors[to].len() == 1
            {
                (from, to) = (to, next);
            }
            edges.push((from, to));
        }
    }
    edges.sort_by_key(|edge| graph.rank[edge.1]);
    edges
}

/// Whether the blocks that both sides would run are few, and are run no more often than the branch itself.
fn is_cheap(function: &Function, graph: &Graph, at: BlockId, Fork { sides, .. }: &Fork) -> bool {
    let shared: Vec<_> = sides[0].iter().copied().filter(|&block| graph.is_among(block, &sides[1])).collect();
    let instructions = || shared.iter().flat_map(|&block| &function.blocks[block].body);
    let branches = shared.iter().filter(|&&block| graph.successors[block].len() > 1).count();
    let starts_round = |block: BlockId| graph.nest[block].last().is_some_and(|&id| graph.loops[id].header == block);
    instructions().count() + 4 * branches <= CHEAP_INSTRUCTIONS
        && !instructions().any(|instruction| instruction.op.has_effect() && !matches!(instruction.op, Op::Store(_)))
        && shared.iter().all(|&block| graph.nest[at].starts_with(&graph.nest[block]) && !starts_round(block))
}

/// Every phi at a join is a vector. One that only tells the fork from some uniform path needs a block of its own.
fn separate_joins(function: &mut Function) {
    let graph = Graph::new(function);
    let divergence = divergence_of(function, &graph);
    for join in (0..function.blocks.len()).filter(|&block| divergence.is_join[block]) {
        let forks = || divergence.forks.iter().enumerate().filter_map(|(at, fork)| Some((at, fork.as_ref()?)));
        let is_diverged = |from: BlockId| {
            let mut own = forks().filter(|(_, fork)| fork.join == join);
            own.any(|(at, fork)| at == from || fork.sides.iter().any(|side| graph.is_among(from, side)))
        };
        let edges: Vec<Edge> =
            graph.predecessors[join].iter().filter(|&&from| is_diverged(from)).map(|&from| (from, join)).collect();
        let stays_uniform = function.blocks[join].phis.iter().any(|phi| {
            edges.iter().all(|edge| phi.input_from(edge.0) == phi.input_from(edges[0].0))
                && phi.inputs.iter().all(|input| !divergence.varies(input.1))
        });
        if stays_uniform && edges.len() < graph.predecessors[join].len() {
            function.funnel(&edges);
        }
    }
    function.remove_trivial_phis();
}
