//! LLVM has done the real optimisation. These passes clear up after lowering, which repeats itself.

use std::collections::HashMap;

use super::{Block, BlockId, Exit, Function, Graph, Instruction, Operand, Phi, reverse_postorder};

/// The values that have given way to others.
struct Replacements(Vec<Option<Operand>>);

impl Replacements {
    fn of(&self, mut operand: Operand) -> Operand {
        while let Some(next) = operand.value().and_then(|value| self.0[value]) {
            operand = next;
        }
        operand
    }

    fn apply(&self, function: &mut Function) {
        function.each_use(|_, operand| *operand = self.of(*operand));
    }
}

impl Function {
    /// Removes what is never reached or used, and blocks that only pass control on.
    pub fn tidy(&mut self) {
        self.remove_unreachable_blocks();
        self.remove_trivial_phis();
        self.remove_dead_values();
        self.bypass_empty_blocks();
        self.remove_unreachable_blocks();
        self.remove_trivial_phis();
        self.merge_chains();
        self.remove_unreachable_blocks();
    }

    /// Afterwards the blocks are in reverse postorder.
    fn remove_unreachable_blocks(&mut self) {
        self.keep_blocks(&reverse_postorder(0, &self.successors()));
    }

    /// The other blocks stay in their order.
    pub fn remove_unreachable_blocks_in_place(&mut self) {
        let mut reached = reverse_postorder(0, &self.successors());
        reached.sort_unstable();
        self.keep_blocks(&reached);
    }

    fn keep_blocks(&mut self, order: &[BlockId]) {
        let mut new_id = vec![None; self.blocks.len()];
        order.iter().enumerate().for_each(|(id, &old)| new_id[old] = Some(id));
        let mut old: Vec<_> = std::mem::take(&mut self.blocks).into_iter().map(Some).collect();
        self.blocks = order.iter().filter_map(|&id| old[id].take()).collect();
        for block in &mut self.blocks {
            for target in block.exit.targets_mut() {
                *target = new_id[*target].expect("what a kept block leads to is kept");
            }
        }
        for (block, predecessors) in self.predecessors().into_iter().enumerate() {
            for phi in &mut self.blocks[block].phis {
                phi.inputs.retain_mut(|(from, _)| {
                    new_id[*from].inspect(|&id| *from = id).is_some_and(|id| predecessors.contains(&id))
                });
            }
        }
    }

    pub fn remove_trivial_phis(&mut self) {
        let (mut replacements, mut changed) = (Replacements(vec![None; self.value_count]), true);
        while std::mem::take(&mut changed) {
            for block in &mut self.blocks {
                block.phis.retain(|phi| {
                    let inputs = phi.inputs.iter().map(|input| replacements.of(input.1));
                    let mut others = inputs.filter(|&input| input != Operand::Value(phi.result));
                    let first = others.next().unwrap_or(Operand::Undefined);
                    let is_trivial = others.all(|input| input == first);
                    replacements.0[phi.result] = is_trivial.then_some(first);
                    changed |= is_trivial;
                    !is_trivial
                });
            }
        }
        replacements.apply(self);
    }

    /// Drops each phi that differs from another only where it is undefined and the other is a constant. Unrolling
    /// leaves such a pair for every value that the loop for the last few rounds takes over.
    pub fn merge_alike_phis(&mut self) {
        let mut replacements = Replacements(vec![None; self.value_count]);
        let has_gap = |phi: &Phi| phi.inputs.iter().any(|input| input.1 == Operand::Undefined);
        for block in &self.blocks {
            for phi in block.phis.iter().filter(|phi| has_gap(phi)) {
                let serves = |other: &&Phi| {
                    phi.inputs.iter().all(|&(from, input)| match other.input_from(from) {
                        Operand::Undefined => false,
                        Operand::Constant(_) if input == Operand::Undefined => true,
                        theirs => theirs == input,
                    })
                };
                replacements.0[phi.result] = block.phis.iter().find(serves).map(|other| Operand::Value(other.result));
            }
        }
        replacements.apply(self);
    }

    pub fn remove_dead_values(&mut self) {
        let (mut sources, mut pending) = (vec![Vec::new(); self.value_count], Vec::new());
        for block in &self.blocks {
            block.phis.iter().for_each(|phi| sources[phi.result].extend(phi.inputs.iter().map(|input| input.1)));
            for instruction in &block.body {
                let users =
                    if instruction.op.has_effect() { &mut pending } else { &mut sources[instruction.results[0]] };
                users.extend(&instruction.operands);
            }
            pending.extend(block.exit.operands());
        }
        let mut is_live = vec![false; self.value_count];
        while let Some(operand) = pending.pop() {
            if let Some(value) = operand.value() {
                is_live[value] = true;
                pending.append(&mut sources[value]);
            }
        }
        for block in &mut self.blocks {
            block.phis.retain(|phi| is_live[phi.result]);
            block.body.retain(|instruction| instruction.op.has_effect() || is_live[instruction.results[0]]);
        }
    }

    fn bypass_empty_blocks(&mut self) {
        // The blocks are in order, so a run of empty ones is bypassed from its end.
        for (empty, predecessors) in self.predecessors().into_iter().enumerate().skip(1).rev() {
            let Exit::Jump(target) = self.blocks[empty].exit else { continue };
            // Without its header, a loop could become one with the loop inside it.
            let is_header = predecessors.iter().any(|&from| from >= empty);
            if is_header || !self.blocks[empty].is_empty() {
                continue;
            }
            for from in predecessors {
                let phis = &self.blocks[target].phis;
                if !self.blocks[from].exit.targets().contains(&target) {
                    self.redirect(from, empty, target);
                    for phi in &mut self.blocks[target].phis {
                        phi.inputs.push((from, phi.input_from(empty)));
                    }
                } else if phis.iter().all(|phi| phi.input_from(from) == phi.input_from(empty)) {
                    self.blocks[from].exit = Exit::Jump(target);
                }
            }
        }
    }

    fn merge_chains(&mut self) {
        let predecessors = self.predecessors();
        for first in 0..self.blocks.len() {
            while let Exit::Jump(next) = self.blocks[first].exit
                && next != first
                && predecessors[next].len() == 1
            {
                let spent = Block { phis: Vec::new(), body: Vec::new(), exit: Exit::Jump(next), line: self.line };
                let Block { body, exit, line, .. } = std::mem::replace(&mut self.blocks[next], spent);
                exit.targets().iter().for_each(|&target| self.rename_source(target, next, first));
                let block = &mut self.blocks[first];
                block.body.extend(body);
                (block.exit, block.line) = (exit, line);
            }
        }
    }

    /// Moves the `chosen` instructions out of loops where they can go, and keeps only the first of those that are
    /// alike. They must be pure, and the loops shaped.
    pub fn share_work(&mut self, chosen: impl Fn(&Instruction) -> bool) {
        let (graph, mut homes) = (Graph::new(self), self.homes());
        let mut replacements = Replacements(vec![None; self.value_count]);
        let mut known: HashMap<_, Vec<_>> = HashMap::new();
        for &block in &graph.order {
            for mut instruction in std::mem::take(&mut self.blocks[block].body) {
                instruction.operands.iter_mut().for_each(|operand| *operand = replacements.of(*operand));
                let mut home: BlockId = block;
                if chosen(&instruction) {
                    let sources = instruction.operands.iter().filter_map(|operand| operand.value());
                    let is_invariant = |&&id: &&usize| sources.clone().all(|value| !graph.is_in_loop(homes[value], id));
                    let outermost = graph.nest[block].iter().find(is_invariant);
                    home = outermost.and_then(|&id| graph.entries(id).next()).unwrap_or(block);

                    let result = instruction.results[0];
                    let alike = known.entry((instruction.op, instruction.operands.clone())).or_default();
                    if let Some(&first) = alike.iter().rfind(|&&first| graph.dominators.dominates(homes[first], home)) {
                        replacements.0[result] = Some(Operand::Value(first));
                        continue;
                    }
                    alike.push(result);
                    homes[result] = home;
                }
                self.blocks[home].body.push(instruction);
            }
        }
        replacements.apply(self);
    }
}
