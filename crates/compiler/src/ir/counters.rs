//! LLVM often ends a loop by testing the count from before the round's step. Both counts are then live at the branch,
//! and the way back needs a copy and a jump of its own.

use ventus_isa::{Condition, IntOp};

use super::Operand::Constant;
use super::{BlockId, Exit, Function, Graph, Op, Operand, opposite};

/// Sums of two such numbers neither wrap nor turn negative.
const SMALL: u32 = 1 << 30;

impl Function {
    /// Makes such tests use the next count. The loops must be shaped.
    pub fn test_next_counts(&mut self) {
        let graph = Graph::new(self);
        for (id, inner) in graph.loops.iter().enumerate() {
            let latches = graph.predecessors[inner.header].iter().filter(|&&from| graph.is_in_loop(from, id));
            for &latch in latches {
                if let Some(better) = self.test_of_next_count(inner.header, latch) {
                    self.blocks[latch].exit.operands_mut().copy_from_slice(&better);
                }
            }
        }
    }

    fn test_of_next_count(&self, header: BlockId, latch: BlockId) -> Option<[Operand; 2]> {
        let Exit::Branch { condition, operands: [count, Constant(bound)], targets } = self.blocks[latch].exit else {
            return None;
        };
        let phi = self.blocks[header].phis.iter().find(|phi| Operand::Value(phi.result) == count)?;
        let next = phi.input_from(latch);
        let sum = self.blocks[latch].body.iter().find(|it| it.results.first().copied() == next.value())?;
        let step = match (sum.op, &sum.operands[..]) {
            (Op::Int(IntOp::Add), &[source, Constant(step)]) if source == count => step,
            _ => return None,
        };
        let starts_small = phi.inputs.iter().all(|&(from, input)| from == latch || matches!(input, Constant(..SMALL)));
        let is_same = match if targets[0] == header { condition } else { opposite(condition) } {
            Condition::Eq | Condition::Ne => true,
            Condition::Lt | Condition::Ltu => starts_small && bound < SMALL / 2 && step < SMALL / 2,
            Condition::Ge | Condition::Geu => false,
        };
        is_same.then_some([next, Constant(bound.wrapping_add(step))])
    }
}
