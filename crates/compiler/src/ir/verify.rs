//! Checks that a function is well formed, so that a faulty pass stops the build instead of making wrong code.

use super::{BlockId, Exit, Function, Graph, Operand, reverse_postorder};

/// Where a value is made: its block, and 0 for a parameter or a phi, or else its instruction's number from 1.
type Definition = (BlockId, usize);

impl Function {
    /// The error names the first rule that is broken.
    pub fn verify(&self) -> Result<(), String> {
        self.verify_control_flow()?;
        self.verify_values()
    }

    fn verify_control_flow(&self) -> Result<(), String> {
        for (id, block) in self.blocks.iter().enumerate() {
            let targets = block.exit.targets();
            if targets.iter().any(|&target| target == 0 || target >= self.blocks.len()) {
                return Err(format!("b{id} leads to the entry or to no block"));
            }
            if targets.len() == 2 && targets[0] == targets[1] {
                return Err(format!("both targets of b{id} are the same"));
            }
        }
        if reverse_postorder(0, &self.successors()).len() != self.blocks.len() {
            return Err("a block cannot be reached".to_owned());
        }
        if self.blocks.iter().filter(|block| matches!(block.exit, Exit::Return(_))).count() > 1 {
            return Err("several blocks return".to_owned());
        }
        for (block, predecessors) in self.blocks.iter().zip(self.predecessors()) {
            for phi in &block.phis {
                let mut sources: Vec<_> = phi.inputs.iter().map(|input| input.0).collect();
                sources.sort_unstable();
                if sources != predecessors {
                    return Err(format!("the phi %{} lacks one input for each predecessor", phi.result));
                }
            }
        }
        Ok(())
    }

    fn verify_values(&self) -> Result<(), String> {
        let (graph, definitions) = (Graph::new(self), self.definitions()?);
        let check = |operand: Operand, block: BlockId, position: usize| {
            let Operand::Value(value) = operand else { return Ok(()) };
            let is_available = match definitions.get(value).copied().flatten() {
                Some((home, made)) if home == block => made < position,
                Some((home, _)) => graph.dominators.dominates(home, block),
                None => false,
            };
            if is_available { Ok(()) } else { Err(format!("b{block} can use %{value} before it is made")) }
        };
        for (id, block) in self.blocks.iter().enumerate() {
            for &(from, input) in block.phis.iter().flat_map(|phi| &phi.inputs) {
                check(input, from, usize::MAX)?;
            }
            for (instruction, position) in block.body.iter().zip(1..) {
                instruction.operands.iter().try_for_each(|&operand| check(operand, id, position))?;
            }
            block.exit.operands().iter().try_for_each(|&operand| check(operand, id, usize::MAX))?;
        }
        Ok(())
    }

    fn definitions(&self) -> Result<Vec<Option<Definition>>, String> {
        let mut definitions = vec![None; self.value_count];
        let mut define = |value: usize, definition| match definitions.get_mut(value) {
            Some(slot @ None) => {
                *slot = Some(definition);
                Ok(())
            }
            _ => Err(format!("%{value} is made twice, or is no value")),
        };
        self.parameters.iter().try_for_each(|&parameter| define(parameter, (0, 0)))?;
        for (id, block) in self.blocks.iter().enumerate() {
            block.phis.iter().try_for_each(|phi| define(phi.result, (id, 0)))?;
            for (instruction, position) in block.body.iter().zip(1..) {
                instruction.results.iter().try_for_each(|&result| define(result, (id, position)))?;
            }
        }
        Ok(definitions)
    }
}
