//! Makes lanes meet again where their paths first do.
//!
//! The hardware reconverges only at a point that every lane reaches. After `break`, `return` or `&&`, that lies far
//! beyond the first block that both sides share, and all between would run once for each side: slowly, and with a
//! barrier, wrongly. So the ways out are funnelled through that first block, and part again after it.

use super::Divergence;
use crate::ir::{BlockId, Function, Graph, Op};

/// Running this many instructions twice costs less than a funnel.
const CHEAP_INSTRUCTIONS: usize = 8;
/// A funnel is itself a divergent branch, which the next sweep sees. Stopping early costs only speed.
const MAX_SWEEPS: usize = 32;

type Edges = Vec<(BlockId, BlockId)>;

/// The loops must be shaped, and stay so. Afterwards no edge of a branch needs a copy.
pub fn restructure(function: &mut Function) {
    for _ in 0..MAX_SWEEPS {
        if !sweep(function) {
            break;
        }
        function.repair_values();
        function.tidy();
        function.shape_loops();
    }
    separate_joins(function);
    function.split_branch_edges();
}

fn divergence_of(function: &Function, graph: &Graph) -> Divergence {
    Divergence::of(&mut function.clone(), graph, &[])
}

/// Returns whether it changed anything.
fn sweep(function: &mut Function) -> bool {
    let mut graph = Graph::new(function);
    if !graph.is_reducible || function.blocks.len() < 4 {
        return false;
    }
    let divergence = divergence_of(function, &graph);
    let forks: Vec<_> = graph.order.iter().copied().filter(|&block| divergence.forks[block].is_some()).collect();
    let (mut joins, mut changed) = (graph.post_dominators().parent, false);
    for fork in forks {
        if let Some(edges) = ways_out(function, &graph, fork, joins[fork]) {
            function.funnel(&edges);
            graph = Graph::new(function);
            (joins, changed) = (graph.post_dominators().parent, true);
        }
    }
    changed
}

/// The edges to funnel for this divergent branch, if it is worth it.
fn ways_out(function: &Function, graph: &Graph, fork: BlockId, join: BlockId) -> Option<Edges> {
    let (targets, own_loop) = (&graph.successors[fork], graph.nest[fork].last().copied());
    let is_inside = |block| own_loop.is_none_or(|id| graph.is_in_loop(block, id));
    let (region, repeated) = match own_loop {
        // Lanes leave a loop in different rounds, and what follows would run once for each.
        Some(id) if !targets.iter().all(|&target| is_inside(target)) => {
            let after = graph.reach(targets, |block| block != join).into_iter().filter(|&block| !is_inside(block));
            (graph.loops[id].blocks.clone(), after.collect::<Vec<_>>())
        }
        _ => {
            let is_ahead = |block| block != join && graph.rank[block] > graph.rank[fork] && is_inside(block);
            let [left, right] = [targets[0], targets[1]].map(|target| graph.reach(&[target], is_ahead));
            let shared: Vec<_> = left.into_iter().filter(|&block| graph.is_among(block, &right)).collect();
            let meeting = graph.rank[*shared.first()?];
            let region = graph.reach(&[fork], |block| (graph.rank[fork]..meeting).contains(&graph.rank[block]));
            (region, shared)
        }
    };
    let leaves_loop_later = !is_inside(join) && repeated.first().is_some_and(|&block| is_inside(block));
    if !leaves_loop_later && is_cheap(function, graph, fork, &repeated) {
        return None;
    }
    let edges = region.iter().flat_map(|&from| graph.successors[from].iter().map(move |&to| (from, to)));
    let mut edges: Edges = edges.filter(|edge| !graph.is_among(edge.1, &region)).collect();
    edges.sort_by_key(|edge| graph.rank[edge.1]);
    Some(edges).filter(|edges| edges.iter().any(|edge| edge.1 != edges[0].1))
}

fn is_cheap(function: &Function, graph: &Graph, fork: BlockId, blocks: &[BlockId]) -> bool {
    let instructions = || blocks.iter().flat_map(|&block| &function.blocks[block].body);
    let needs_company = |op| match op {
        Op::Load(access) | Op::Store(access) => access.is_volatile,
        _ => op.has_effect(),
    };
    let branches = blocks.iter().filter(|&&block| graph.successors[block].len() > 1).count();
    instructions().count() + 4 * branches <= CHEAP_INSTRUCTIONS
        && !instructions().any(|instruction| needs_company(instruction.op))
        && blocks.iter().all(|&block| graph.nest[fork].starts_with(&graph.nest[block]))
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
        let edges: Edges =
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
