//! Cuts the lives of values at the borders of loops, so that the part inside can have a better register than the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ventus_isa::IntOp;

use crate::ir::{BlockId, Function, Graph, Instruction, Op, Operand, Value};

/// Splits each bundle around the deepest loops that use it.
pub fn around_loops(function: &mut Function, graph: &Graph, is_vector: &mut Vec<bool>, bundles: &[Vec<Value>]) {
    let mut splitter = Splitter { homes: function.homes(), function, graph, is_vector };
    for (id, values) in deepest_loops(splitter.function, graph, bundles) {
        splitter.copy_on_entry(id, &values);
        splitter.copy_on_exits(id, &values);
    }
}

/// For each loop, the values to split around it.
fn deepest_loops(function: &Function, graph: &Graph, bundles: &[Vec<Value>]) -> BTreeMap<usize, BTreeSet<Value>> {
    let owners: HashMap<Value, usize> =
        bundles.iter().zip(0..).flat_map(|(values, index)| values.iter().map(move |&value| (value, index))).collect();
    // For each bundle, the innermost loop of each of its uses, behind that loop's depth.
    let mut loops = vec![BTreeSet::new(); bundles.len()];
    for (block, nest) in function.blocks.iter().zip(&graph.nest) {
        let Some(&innermost) = nest.last() else { continue };
        let operands = block.body.iter().flat_map(|instruction| &instruction.operands).chain(block.exit.operands());
        for value in operands.filter_map(|operand| operand.value()).chain(block.defined()) {
            if let Some(&owner) = owners.get(&value) {
                loops[owner].insert((nest.len(), innermost));
            }
        }
    }
    let mut chosen: BTreeMap<usize, BTreeSet<Value>> = BTreeMap::new();
    for (values, loops) in bundles.iter().zip(loops) {
        let deepest = loops.last().map_or(0, |last| last.0);
        for (_, id) in loops.range((deepest, 0)..) {
            chosen.entry(*id).or_default().extend(values);
        }
    }
    chosen
}

struct Splitter<'a> {
    function: &'a mut Function,
    graph: &'a Graph,
    is_vector: &'a mut Vec<bool>,
    homes: Vec<BlockId>,
}

impl Splitter<'_> {
    /// The loop then reads copies of what was made before it, and its phis start from copies.
    fn copy_on_entry(&mut self, id: usize, values: &BTreeSet<Value>) {
        let (graph, header) = (self.graph, self.graph.loops[id].header);
        let before = graph.entries(id).next().expect("a loop has a block before it");
        let is_outside = |homes: &[BlockId], value| values.contains(&value) && !graph.is_in_loop(homes[value], id);
        let mut copies =
            self.redirect_uses(|homes, user, value| graph.is_in_loop(user, id) && is_outside(homes, value), before);
        for position in 0..self.function.blocks[header].phis.len() {
            let source = self.function.blocks[header].phis[position].input_from(before);
            if let Some(source) = source.value().filter(|source| values.contains(source)) {
                let copy = self.new_value_like(source, before);
                let inputs = &mut self.function.blocks[header].phis[position].inputs;
                inputs.iter_mut().filter(|input| input.0 == before).for_each(|input| input.1 = Operand::Value(copy));
                copies.push((source, copy));
            }
        }
        self.insert(copies, before, self.function.blocks[before].body.len());
    }

    /// What follows each way out then reads copies of what the loop made.
    fn copy_on_exits(&mut self, id: usize, values: &BTreeSet<Value>) {
        let graph = self.graph;
        let targets = graph.loops[id].blocks.iter().flat_map(|&block| &graph.successors[block]);
        for &exit in targets.filter(|&&target| !graph.is_in_loop(target, id)) {
            let is_chosen = |homes: &[BlockId], user, value| {
                values.contains(&value) && graph.is_in_loop(homes[value], id) && graph.dominators.dominates(exit, user)
            };
            let copies = self.redirect_uses(is_chosen, exit);
            self.insert(copies, exit, 0);
        }
    }

    /// Gives the chosen uses a copy that is yet to be put into `home`. Returns each source with its copy.
    fn redirect_uses(
        &mut self,
        is_chosen: impl Fn(&[BlockId], BlockId, Value) -> bool,
        home: BlockId,
    ) -> Vec<(Value, Value)> {
        let (first, mut sources) = (self.function.value_count, Vec::new());
        self.function.each_use(|user, operand| {
            if let Some(value) = operand.value().filter(|&value| is_chosen(&self.homes, user, value)) {
                let known = sources.iter().position(|&source| source == value);
                *operand = Operand::Value(first + known.unwrap_or(sources.len()));
                if known.is_none() {
                    sources.push(value);
                }
            }
        });
        sources.into_iter().map(|source| (source, self.new_value_like(source, home))).collect()
    }

    fn new_value_like(&mut self, source: Value, home: BlockId) -> Value {
        self.is_vector.push(self.is_vector[source]);
        self.homes.push(home);
        self.function.new_value()
    }

    fn insert(&mut self, copies: Vec<(Value, Value)>, block: BlockId, position: usize) {
        let block = &mut self.function.blocks[block];
        let instructions = copies.into_iter().map(|(source, copy)| Instruction {
            op: if self.is_vector[source] { Op::Spread } else { Op::Int(IntOp::Copy) },
            results: vec![copy],
            operands: vec![Operand::Value(source)],
            line: block.line,
        });
        block.body.splice(position..position, instructions);
    }
}
