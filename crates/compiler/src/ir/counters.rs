//! LLVM often steps a loop's counter early, or ends the loop by testing the count from before the step. Both counts are
//! then live at once, and the way back needs a copy and a jump of its own.

use ventus_isa::{Condition, IntOp};

use super::Operand::Constant;
use super::{BlockId, Exit, Function, Graph, Instruction, Op, Operand, Phi, opposite};

/// The sum of three such numbers neither wraps nor turns negative.
const SMALL: u32 = 1 << 29;

impl Function {
    /// Steps each counter at the end of the round where it can, and lets the last test use the next count. The loops
    /// must be shaped.
    pub fn step_counters_last(&mut self) {
        let (graph, homes) = (Graph::new(self), self.homes());
        let mut uses = vec![0; self.value_count];
        self.each_use(|_, operand| operand.value().into_iter().for_each(|value| uses[value] += 1));
        for (id, inner) in graph.loops.iter().enumerate() {
            let is_latch = |from: &&BlockId| graph.is_in_loop(**from, id);
            let latch = *graph.predecessors[inner.header].iter().find(is_latch).expect("a loop has an edge back");
            for phi in self.blocks[inner.header].phis.clone() {
                let Some(next) = phi.input_from(latch).value() else { continue };
                let body = &mut self.blocks[homes[next]].body;
                let Some((position, step)) = step_of(&phi, next, body) else { continue };
                if uses[next] == 1 && graph.nest[latch].last() == Some(&id) {
                    let sum = body.remove(position);
                    self.blocks[latch].body.push(sum);
                }
                let is_invariant = |bound: Operand| {
                    bound.value().is_none_or(|value| homes.get(value).is_some_and(|&home| !graph.is_in_loop(home, id)))
                };
                self.test_next_count(&phi, step, [inner.header, latch], is_invariant);
            }
        }
    }

    fn test_next_count(
        &mut self,
        phi: &Phi,
        step: u32,
        [header, latch]: [BlockId; 2],
        is_invariant: impl Fn(Operand) -> bool,
    ) {
        let Exit::Branch { condition, operands, targets } = self.blocks[latch].exit else { return };
        let Some(side) = operands.iter().position(|&operand| operand == Operand::Value(phi.result)) else { return };
        let bound = operands[1 - side];
        let starts_small = phi.inputs.iter().all(|&(from, input)| from == latch || matches!(input, Constant(..SMALL)));
        let is_same_test = match if targets[0] == header { condition } else { opposite(condition) } {
            Condition::Eq | Condition::Ne => is_invariant(bound),
            Condition::Lt | Condition::Ltu => {
                side == 0 && starts_small && step < SMALL && matches!(bound, Constant(..SMALL))
            }
            Condition::Ge | Condition::Geu => false,
        };
        if !is_same_test {
            return;
        }
        let next_bound = if let Constant(bound) = bound {
            Constant(bound.wrapping_add(step))
        } else {
            let (result, line) = (self.new_value(), self.blocks[latch].line);
            let operands = vec![bound, Constant(step)];
            self.blocks[latch].body.push(Instruction {
                op: Op::Int(IntOp::Add),
                results: vec![result],
                operands,
                line,
            });
            Operand::Value(result)
        };
        let operands = self.blocks[latch].exit.operands_mut();
        (operands[side], operands[1 - side]) = (phi.input_from(latch), next_bound);
    }
}

/// If `next` is the phi plus a constant: its position in the body, and that constant.
fn step_of(phi: &Phi, next: usize, body: &[Instruction]) -> Option<(usize, u32)> {
    let position = body.iter().position(|instruction| instruction.results == [next])?;
    match (body[position].op, &body[position].operands[..]) {
        (Op::Int(IntOp::Add), &[Operand::Value(count), Constant(step)]) if count == phi.result => {
            Some((position, step))
        }
        _ => None,
    }
}
