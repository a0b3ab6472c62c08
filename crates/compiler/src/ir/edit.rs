//! Changes to a function's control flow that keep its meaning.

use std::collections::{BTreeMap, HashMap};

use super::{BlockId, Edge, Exit, Function, Graph, Instruction, Op, Operand, Phi, Value, reverse_postorder};
use ventus_isa::{Condition, csr};

impl Function {
    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub(super) fn rename_source(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let inputs = self.blocks[block].phis.iter_mut().flat_map(|phi| &mut phi.inputs);
        inputs.filter(|input| input.0 == old).for_each(|input| input.0 = new);
    }

    pub(super) fn redirect(&mut self, from: BlockId, old: BlockId, new: BlockId) {
        self.blocks[from].exit.targets_mut().iter_mut().filter(|target| **target == old).for_each(|to| *to = new);
    }

    fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let middle = self.new_block(Exit::Jump(to), self.blocks[from].line);
        self.redirect(from, to, middle);
        self.rename_source(to, from, middle);
        middle
    }

    /// Moves the instructions from `position` on into a new block, which is returned.
    pub fn split_block(&mut self, block: BlockId, position: usize) -> BlockId {
        let rest = self.new_block(self.blocks[block].exit.clone(), self.blocks[block].line);
        for target in self.blocks[rest].exit.targets().to_vec() {
            self.rename_source(target, block, rest);
        }
        self.blocks[rest].body = self.blocks[block].body.split_off(position);
        self.blocks[block].exit = Exit::Jump(rest);
        rest
    }

    /// Afterwards, a branch is the only way into each of its targets, and they have no phis.
    pub fn split_branch_edges(&mut self) {
        let predecessors = self.predecessors();
        for (from, targets) in self.successors().into_iter().enumerate().filter(|(_, targets)| targets.len() == 2) {
            for to in targets {
                if predecessors[to].len() > 1 || !self.blocks[to].phis.is_empty() {
                    self.split_edge(from, to);
                }
            }
        }
    }

    /// Leads all these edges through one new block, which then sends each on to its old target, in the order of their
    /// first mention. With several targets, values may no longer dominate their uses: see [`Self::repair_values`].
    pub fn funnel(&mut self, edges: &[Edge]) {
        let mut targets: Vec<BlockId> = Vec::new();
        for (_, to) in edges {
            if !targets.contains(to) {
                targets.push(*to);
            }
        }
        let line = self.blocks[edges[0].0].line;
        let mouth = self.new_block(Exit::Jump(targets[0]), line);
        let edges: Vec<_> = edges.iter().map(|&(from, to)| (self.split_edge(from, to), to)).collect();
        edges.iter().for_each(|&(from, _)| self.blocks[from].exit = Exit::Jump(mouth));
        let number = |to| Operand::Constant(targets.iter().take_while(|&&target| target != to).count() as u32);
        let choice = self.add_phi(mouth, edges.iter().map(|&(from, to)| (from, number(to))).collect());

        let mut sender = mouth;
        for (index, &target) in targets.iter().enumerate() {
            for position in 0..self.blocks[target].phis.len() {
                let phi = &mut self.blocks[target].phis[position];
                let inputs = edges.iter().map(|&(from, _)| (from, phi.input_from(from))).collect();
                phi.inputs.retain(|input| !edges.contains(&(input.0, target)));
                let merged = self.add_phi(mouth, inputs);
                self.blocks[target].phis[position].inputs.push((sender, merged));
            }
            if let Some(&next) = targets.get(index + 1) {
                let rest = self.new_block(Exit::Jump(next), line);
                let operands = [choice, number(target)];
                self.blocks[sender].exit = Exit::Branch { condition: Condition::Eq, operands, targets: [target, rest] };
                sender = rest;
            }
        }
    }

    fn add_phi(&mut self, block: BlockId, inputs: Vec<(BlockId, Operand)>) -> Operand {
        let result = self.new_value();
        self.blocks[block].phis.push(Phi { result, inputs });
        Operand::Value(result)
    }

    /// Adds phis where a funnel has opened a path from above a value to its use, which no work-item takes.
    pub fn repair_values(&mut self) {
        self.repair(false);
    }

    /// Likewise after a funnel has become a loop's header, so that a value may now have to last into the next round.
    pub fn repair_values_across_rounds(&mut self) {
        self.repair(true);
    }

    fn repair(&mut self, across_rounds: bool) {
        let (graph, homes) = (Graph::new(self), self.homes());
        let dominators = &graph.dominators;
        let mut stranded: BTreeMap<Value, Vec<BlockId>> = BTreeMap::new();
        self.each_use(|user, operand| {
            if let Some(value) = operand.value().filter(|&value| !dominators.dominates(homes[value], user)) {
                stranded.entry(value).or_default().push(user);
            }
        });
        let mut replacements = HashMap::new();
        for (value, users) in stranded {
            // The value is undefined from this block up.
            let mut top = users.iter().fold(homes[value], |top, &user| dominators.common(top, user));
            while across_rounds && !graph.nest[top].is_empty() {
                top = dominators.parent[top];
            }
            let (mut merges, mut unfilled) = (HashMap::new(), Vec::new());
            let mut held_in = |function: &mut Self, unfilled: &mut Vec<_>, mut block: BlockId| loop {
                match graph.predecessors[block][..] {
                    _ if dominators.dominates(homes[value], block) => break Operand::Value(value),
                    _ if block == top => break Operand::Undefined,
                    [only] => block = only,
                    _ => {
                        break *merges.entry(block).or_insert_with(|| {
                            unfilled.push((block, function.blocks[block].phis.len()));
                            function.add_phi(block, Vec::new())
                        });
                    }
                }
            };
            for user in users {
                replacements.insert((Operand::Value(value), user), held_in(self, &mut unfilled, user));
            }
            while let Some((block, position)) = unfilled.pop() {
                let inputs = graph.predecessors[block].iter().map(|&from| (from, held_in(self, &mut unfilled, from)));
                self.blocks[block].phis[position].inputs = inputs.collect();
            }
        }
        self.each_use(|user, operand| *operand = *replacements.get(&(*operand, user)).unwrap_or(operand));
    }

    /// Gives each loop one block before it that leads nowhere else, and one edge back to its header.
    pub fn shape_loops(&mut self) {
        let graph = Graph::new(self);
        for (id, header) in graph.loops.iter().map(|inner| inner.header).enumerate() {
            let edges = graph.predecessors[header].iter().map(|&from| (from, header));
            let (back, entering): (Vec<_>, Vec<_>) = edges.partition(|edge| graph.is_in_loop(edge.0, id));
            if entering.len() > 1 || graph.successors[entering[0].0].len() > 1 {
                self.funnel(&entering);
            }
            if back.len() > 1 {
                self.funnel(&back);
            }
        }
        self.remove_trivial_phis();
    }

    /// Gives each endless loop a way out that is never taken, so that every branch has somewhere to reconverge.
    pub fn connect_to_return(&mut self) {
        let end = self.return_block().unwrap_or_else(|| self.new_block(Exit::Return(Vec::new()), self.line));
        let mut changed = false;
        loop {
            let mut returns = vec![false; self.blocks.len()];
            reverse_postorder(end, &self.predecessors()).into_iter().for_each(|block| returns[block] = true);
            let order = reverse_postorder(0, &self.successors());
            let Some(last) = order.into_iter().rfind(|&block| !returns[block]) else { break };
            let target = self.blocks[last].exit.targets()[0];
            let (gate, warps) = (self.split_edge(last, target), self.new_value());
            let block = &mut self.blocks[gate];
            let (op, line) = (Op::Csr(csr::WARPS), block.line);
            block.body.push(Instruction { op, results: vec![warps], operands: Vec::new(), line });
            let operands = [Operand::Value(warps), Operand::Constant(0)];
            block.exit = Exit::Branch { condition: Condition::Ne, operands, targets: [target, end] };
            self.blocks[end].phis.iter_mut().for_each(|phi| phi.inputs.push((gate, Operand::Undefined)));
            changed = true;
        }
        if changed {
            self.repair_values();
        }
    }
}
