//! Makes every cycle a loop with one header, whose rounds are those of the source.
//!
//! Lanes belong together while they are in the same round of every loop, so it matters where a round ends. The graph
//! alone does not say: `goto` gives a cycle several entries, and LLVM may merge two loops or move a header. So
//! `prepare/rounds.rs` marks the ends of rounds before LLVM optimises, and the marks decide here.

use std::collections::BTreeSet;

use crate::ir::cycles::{cyclic_components, is_on_cycle, reversed};
use crate::ir::{BlockId, Edge, Function, Op};

type Blocks = BTreeSet<BlockId>;

/// The blocks must be in the order of LLVM's text. Afterwards the marks are gone.
pub fn make_reducible(function: &mut Function) {
    function.remove_unreachable_blocks_in_place();
    let mut pending = vec![(0..function.blocks.len()).collect::<Blocks>()];
    let mut successors = function.successors();
    let mut predecessors = reversed(&successors);
    let mut changed = false;
    while let Some(blocks) = pending.pop() {
        for mut blocks in cyclic_components(&successors, &predecessors, &blocks) {
            let cycle = Cycle { function, successors: &successors, predecessors: &predecessors, blocks: &blocks };
            match cycle.plan() {
                Plan::Keep { header } => {
                    blocks.remove(&header);
                }
                Plan::AddHeader { edges } => {
                    function.funnel(&edges);
                    successors = function.successors();
                    predecessors = reversed(&successors);
                    changed = true;
                }
            }
            // Whatever cycles are left are inner loops.
            pending.push(blocks);
        }
    }
    for block in &mut function.blocks {
        block.body.retain(|instruction| !matches!(instruction.op, Op::EndRound(_)));
    }
    if changed {
        function.repair_values_across_rounds();
    }
}

enum Plan {
    Keep {
        header: BlockId,
    },
    /// A new header takes these edges, which are all that enter the cycle or end a round, and sends each on.
    AddHeader {
        edges: Vec<Edge>,
    },
}

/// A strongly connected component.
struct Cycle<'a> {
    function: &'a Function,
    successors: &'a [Vec<BlockId>],
    predecessors: &'a [Vec<BlockId>],
    blocks: &'a Blocks,
}

impl Cycle<'_> {
    fn plan(&self) -> Plan {
        let entering = self.edges_into(self.blocks, |from| !self.blocks.contains(&from));
        let entries: Blocks = entering.iter().map(|edge| edge.1).collect();
        let only_entry = entries.first().copied().filter(|_| entries.len() == 1);
        let is_convergent = self.blocks.iter().any(|&block| self.function.blocks[block].is_convergent());
        let marks = if is_convergent { self.outermost_marks() } else { Blocks::new() };
        if let Some(header) = only_entry
            && self.has_same_rounds(header, &marks)
        {
            return Plan::Keep { header };
        }
        let ending = if marks.is_empty() {
            // Without marks, the first block in the text is the best guess at where the source's loop starts.
            let candidates = if is_convergent { self.blocks } else { &entries };
            self.edges_into(&candidates.iter().copied().take(1).collect(), |from| self.blocks.contains(&from))
        } else {
            self.edges_into(self.blocks, |from| marks.contains(&from))
        };
        // The edges that end a round come first, since the header then tests for them first.
        Plan::AddHeader { edges: [ending, entering].concat() }
    }

    fn edges_into(&self, targets: &Blocks, is_source: impl Fn(BlockId) -> bool) -> Vec<Edge> {
        let all = targets.iter().flat_map(|&to| self.predecessors[to].iter().map(move |&from| (from, to)));
        all.filter(|edge| is_source(edge.0)).collect()
    }

    /// The blocks that end a round of the outermost loop. Unrolling makes several.
    fn outermost_marks(&self) -> Blocks {
        let height_of = |block: BlockId| match self.function.blocks[block].body.first()?.op {
            Op::EndRound(height) => Some(height),
            _ => None,
        };
        let highest = self.blocks.iter().filter_map(|&block| height_of(block)).max();
        self.blocks.iter().copied().filter(|&block| highest.is_some() && height_of(block) == highest).collect()
    }

    /// Whether each way round passes the header exactly if it passes a mark.
    fn has_same_rounds(&self, header: BlockId, marks: &Blocks) -> bool {
        marks.is_empty()
            || !self.goes_round(header, |block| !marks.contains(&block))
                && !marks.iter().any(|&mark| self.goes_round(mark, |block| block != header))
    }

    fn goes_round(&self, start: BlockId, allowed: impl Fn(BlockId) -> bool) -> bool {
        is_on_cycle(self.successors, start, |block| self.blocks.contains(&block) && allowed(block))
    }
}
