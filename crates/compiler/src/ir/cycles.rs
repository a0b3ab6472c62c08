//! The cycles of any directed graph, whether or not they are loops with a single entry.

use std::collections::BTreeSet;

/// A graph as the successors of each node.
type Successors = [Vec<usize>];

/// The nodes that `starts` lead to, themselves included, through nodes that are all `allowed`.
pub fn reachable(
    successors: &Successors,
    starts: impl IntoIterator<Item = usize>,
    allowed: impl Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if allowed(node) && found.insert(node) {
            pending.extend(&successors[node]);
        }
    }
    found
}

/// Whether a path through `allowed` nodes leads from the node back to it.
pub fn is_on_cycle(successors: &Successors, node: usize, allowed: impl Fn(usize) -> bool) -> bool {
    reachable(successors, successors[node].iter().copied(), allowed).contains(&node)
}

/// The strongly connected components among `nodes` that have a cycle, by Kosaraju's algorithm.
pub fn cyclic_components(
    successors: &Successors,
    predecessors: &Successors,
    nodes: &BTreeSet<usize>,
) -> Vec<BTreeSet<usize>> {
    let (mut unvisited, mut postorder) = (nodes.clone(), Vec::new());
    while let Some(root) = unvisited.pop_first() {
        let mut path = vec![(root, successors[root].iter())];
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|next| unvisited.remove(next)) {
                Some(&next) => path.push((next, successors[next].iter())),
                None => {
                    postorder.push(*node);
                    path.pop();
                }
            }
        }
    }
    let (mut unassigned, mut components) = (nodes.clone(), Vec::new());
    for root in postorder.into_iter().rev() {
        let component = reachable(predecessors, [root], |node| unassigned.contains(&node));
        for node in &component {
            unassigned.remove(node);
        }
        if successors[root].iter().any(|next| component.contains(next)) {
            components.push(component);
        }
    }
    components
}

/// The graph with every edge turned round.
pub fn reversed(successors: &Successors) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        for &to in targets {
            predecessors[to].push(from);
        }
    }
    predecessors
}
