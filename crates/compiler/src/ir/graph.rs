//! The shape of a function's control flow: its order, dominators and loops. Every block must be reachable.

use super::{BlockId, Function};

/// The nodes that `root` reaches. Where it has the choice, a node's first successor comes first.
pub fn reverse_postorder(root: usize, successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(root, successors[root].iter())];
    seen[root] = true;
    while let Some((node, rest)) = path.last_mut() {
        match rest.rfind(|&&next| !seen[next]) {
            Some(&next) => {
                seen[next] = true;
                path.push((next, successors[next].iter()));
            }
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

fn ranks(order: &[usize], count: usize) -> Vec<usize> {
    let mut ranks = vec![usize::MAX; count];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    ranks
}

pub struct Dominators {
    /// The root is its own.
    pub parent: Vec<BlockId>,
    rank: Vec<usize>,
    /// Each subtree, as a range in a preorder of the tree.
    subtree: Vec<std::ops::Range<usize>>,
}

impl Dominators {
    fn new(order: &[BlockId], predecessors: &[Vec<BlockId>]) -> Self {
        const UNKNOWN: usize = usize::MAX;
        let count = predecessors.len();
        let mut tree = Self { parent: vec![UNKNOWN; count], rank: ranks(order, count), subtree: vec![0..1; count] };
        tree.parent[order[0]] = order[0];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &order[1..] {
                let known = predecessors[block].iter().copied().filter(|&from| tree.parent[from] != UNKNOWN);
                let parent = known.reduce(|a, b| tree.common(a, b)).unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut tree.parent[block], parent) != parent;
            }
        }
        let mut sizes = vec![1; count];
        order[1..].iter().rev().for_each(|&block| sizes[tree.parent[block]] += sizes[block]);
        for &block in &order[1..] {
            let start = tree.subtree[tree.parent[block]].end;
            tree.subtree[tree.parent[block]].end += sizes[block];
            tree.subtree[block] = start..start + 1;
        }
        tree
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.subtree[above].contains(&self.subtree[below].start)
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.parent[a] } else { b = self.parent[b] }
        }
        a
    }
}

pub struct Loop {
    pub header: BlockId,
    /// With those of inner loops.
    pub blocks: Vec<BlockId>,
}

pub struct Graph {
    pub successors: Vec<Vec<BlockId>>,
    pub predecessors: Vec<Vec<BlockId>>,
    /// Only an edge that closes a cycle goes backwards in this, and each loop's blocks lie together.
    pub order: Vec<BlockId>,
    pub rank: Vec<usize>,
    pub dominators: Dominators,
    /// Outer ones come first.
    pub loops: Vec<Loop>,
    /// The loops around each block, from the outermost.
    pub nest: Vec<Vec<usize>>,
    /// Whether every cycle has one entry, and so is among the loops.
    pub is_reducible: bool,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let (successors, predecessors) = (function.successors(), function.predecessors());
        let mut order = reverse_postorder(0, &successors);
        let dominators = Dominators::new(&order, &predecessors);
        let rank = &dominators.rank;
        let (mut loops, mut nest, mut is_reducible) = (Vec::new(), vec![Vec::new(); successors.len()], true);
        for &header in &order {
            let backward = predecessors[header].iter().copied().filter(|&from| rank[from] >= rank[header]);
            let (mut pending, others): (Vec<_>, Vec<_>) =
                backward.partition(|&from| dominators.dominates(header, from));
            is_reducible &= others.is_empty();
            if pending.is_empty() {
                continue;
            }
            let mut blocks = vec![header];
            nest[header].push(loops.len());
            while let Some(block) = pending.pop() {
                if nest[block].last() != Some(&loops.len()) {
                    nest[block].push(loops.len());
                    blocks.push(block);
                    pending.extend(&predecessors[block]);
                }
            }
            loops.push(Loop { header, blocks });
        }
        order.sort_by_cached_key(|&block| {
            nest[block].iter().map(|&id| rank[loops[id].header]).chain([rank[block]]).collect::<Vec<_>>()
        });
        let rank = ranks(&order, successors.len());
        loops.iter_mut().for_each(|inner| inner.blocks.sort_unstable_by_key(|&block| rank[block]));
        Self { successors, predecessors, order, rank, dominators, loops, nest, is_reducible }
    }

    /// Every block must reach the function's return.
    pub fn post_dominators(&self) -> Dominators {
        let end = self.successors.iter().position(Vec::is_empty).expect("the function returns");
        let order = reverse_postorder(end, &self.predecessors);
        assert_eq!(order.len(), self.order.len(), "every block reaches the return");
        Dominators::new(&order, &self.successors)
    }

    /// A guess at how often the block runs for each call of the function.
    pub fn frequency(&self, block: BlockId) -> f64 {
        const ROUNDS: f64 = 8.0;
        ROUNDS.powi(self.nest[block].len().min(8) as i32)
    }

    pub fn is_in_loop(&self, block: BlockId, id: usize) -> bool {
        self.nest[block].contains(&id)
    }

    /// The blocks outside a loop that lead into it.
    pub fn entries(&self, id: usize) -> impl Iterator<Item = BlockId> {
        self.predecessors[self.loops[id].header].iter().copied().filter(move |&from| !self.is_in_loop(from, id))
    }

    /// The blocks that `starts` lead to, themselves included, through blocks that are all `allowed`. In order.
    pub fn reach(&self, starts: &[BlockId], allowed: impl Fn(BlockId) -> bool) -> Vec<BlockId> {
        let (mut found, mut pending) = (std::collections::BTreeSet::new(), starts.to_vec());
        while let Some(block) = pending.pop() {
            if allowed(block) && found.insert(self.rank[block]) {
                pending.extend(&self.successors[block]);
            }
        }
        found.into_iter().map(|rank| self.order[rank]).collect()
    }

    /// Whether a list that is in order has the block.
    pub fn is_among(&self, block: BlockId, blocks: &[BlockId]) -> bool {
        blocks.binary_search_by_key(&self.rank[block], |&other| self.rank[other]).is_ok()
    }
}

impl Function {
    pub fn successors(&self) -> Vec<Vec<BlockId>> {
        self.blocks.iter().map(|block| block.exit.targets().to_vec()).collect()
    }

    pub fn predecessors(&self) -> Vec<Vec<BlockId>> {
        super::cycles::reversed(&self.successors())
    }
}
