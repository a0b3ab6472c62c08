//! Finds the values that need a vector register.
//!
//! The rules follow the hardware. A divergent branch runs its sides one after the other, in an order that is not known,
//! and they meet only at its `join`. Until then the active lanes have all come the same way, so a value is uniform
//! unless it is made from one that is not, or merged at a `join`, or read by lanes that waited while others changed it.

use std::collections::HashMap;

use crate::ir::{Block, BlockId, Exit, Function, Graph, Instruction, Op, Operand, Space, Value};
use ventus_isa::{FloatOp, IntOp};

/// A divergent branch.
pub struct Fork {
    /// A post-dominator, with no work between it and the nearest.
    pub join: BlockId,
    /// For each target, the blocks that can run before the join, in order.
    pub sides: [Vec<BlockId>; 2],
}

impl Fork {
    pub fn new(graph: &Graph, at: BlockId, join: BlockId) -> Self {
        Self { join, sides: [0, 1].map(|side| graph.reach(&[graph.successors[at][side]], |block| block != join)) }
    }
}

pub struct Divergence {
    pub is_vector: Vec<bool>,
    /// By block.
    pub forks: Vec<Option<Fork>>,
    pub is_join: Vec<bool>,
    /// Whether a block can run while lane 0 is switched off.
    may_lack_lanes: Vec<bool>,
}

impl Divergence {
    /// `demoted` values get vector registers in any case. Adds to the function the vector copies that waiting lanes need.
    pub fn of(function: &mut Function, graph: &Graph, demoted: &[Value]) -> Self {
        let (count, joins) = (function.blocks.len(), graph.post_dominators().parent);
        let mut found = Self {
            is_vector: vec![false; function.value_count],
            forks: (0..count).map(|_| None).collect(),
            is_join: vec![false; count],
            may_lack_lanes: vec![!function.is_kernel; count],
        };
        function.parameters.iter().chain(demoted).for_each(|&value| found.is_vector[value] = true);
        let mut unchecked = Vec::new();
        loop {
            while found.propagate(function, graph, &joins, &mut unchecked) {}
            if unchecked.is_empty() {
                return found;
            }
            std::mem::take(&mut unchecked).into_iter().for_each(|fork| found.copy_stale_values(function, graph, fork));
        }
    }

    pub fn varies(&self, operand: Operand) -> bool {
        operand.value().is_some_and(|value| self.is_vector[value])
    }

    /// Returns whether anything changed.
    fn propagate(&mut self, function: &Function, graph: &Graph, joins: &[BlockId], new: &mut Vec<BlockId>) -> bool {
        let mut changed = false;
        for &id in &graph.order {
            let block = &function.blocks[id];
            for phi in &block.phis {
                if self.is_join[id] || phi.inputs.iter().any(|input| self.varies(input.1)) {
                    changed |= !std::mem::replace(&mut self.is_vector[phi.result], true);
                }
            }
            for Instruction { op, results, operands, .. } in &block.body {
                if let Op::Assembly(statement) = *op {
                    for (&result, owner) in results.iter().zip(function.assembly[statement].owners(true)) {
                        changed |= owner.is_vector && !std::mem::replace(&mut self.is_vector[result], true);
                    }
                } else if needs_lanes(*op, self.may_lack_lanes[id])
                    || operands.iter().any(|&operand| self.varies(operand))
                {
                    results.iter().for_each(|&result| changed |= !std::mem::replace(&mut self.is_vector[result], true));
                }
            }
            if let Exit::Branch { operands, .. } = block.exit
                && self.forks[id].is_none()
                && operands.iter().any(|&operand| self.varies(operand))
            {
                // With nothing to do before the next join, that one serves for both.
                let join = match &function.blocks[joins[id]] {
                    Block { phis, body, exit: Exit::Jump(next), .. }
                        if phis.is_empty()
                            && body.is_empty()
                            && self.is_join[*next]
                            && function.blocks[*next].phis.is_empty() =>
                    {
                        *next
                    }
                    _ => joins[id],
                };
                let fork = Fork::new(graph, id, join);
                fork.sides.iter().flatten().for_each(|&block| self.may_lack_lanes[block] = true);
                (self.is_join[join], self.forks[id], changed) = (true, Some(fork), true);
                new.push(id);
            }
        }
        changed
    }

    /// If one side of a fork comes round to it again, it overwrites scalar registers while the other side's lanes wait.
    /// Those lanes then read a vector copy, and the loop itself keeps the scalar.
    fn copy_stale_values(&mut self, function: &mut Function, graph: &Graph, at: BlockId) {
        let Some(Fork { join, sides }) = &self.forks[at] else { return };
        let looping = (0..2).filter(|&side| graph.is_among(at, &sides[side]));
        for (side, waiting) in looping.map(|side| (&sides[side], graph.successors[at][1 - side])) {
            for &home in side.iter().filter(|&&home| graph.dominators.dominates(home, at)) {
                let scalars = function.blocks[home].defined().filter(|&value| !self.is_vector[value]);
                let mut copies: HashMap<Value, Option<Value>> = scalars.map(|value| (value, None)).collect();
                if copies.is_empty() {
                    continue;
                }
                let stale = graph.reach(&[waiting, *join], |it| it != home && graph.dominators.dominates(home, it));
                let mut made = Vec::new();
                function.each_use(|user, operand| {
                    if let Some(value) = operand.value()
                        && let Some(copy) = copies.get_mut(&value).filter(|_| graph.is_among(user, &stale))
                    {
                        *operand = Operand::Value(*copy.get_or_insert_with(|| {
                            made.push((value, self.is_vector.len()));
                            self.is_vector.push(true);
                            self.is_vector.len() - 1
                        }));
                    }
                });
                function.value_count = self.is_vector.len();
                let block = &mut function.blocks[home];
                for (value, copy) in made {
                    let after = block.body.iter().position(|instruction| instruction.results.contains(&value));
                    let line = after.map_or(block.line, |index| block.body[index].line);
                    let spread = Instruction {
                        op: Op::Spread,
                        results: vec![copy],
                        operands: vec![Operand::Value(value)],
                        line,
                    };
                    block.body.insert(after.map_or(0, |index| index + 1), spread);
                }
            }
        }
    }

    /// For each block, those that can run just before it in the warp: its predecessors, and for the target of a fork,
    /// the ends of the other side, if `matters` holds of that side and its join.
    pub fn predecessors_in_warp(
        &self,
        graph: &Graph,
        matters: impl Fn(&[BlockId], BlockId) -> bool,
    ) -> Vec<Vec<BlockId>> {
        let mut predecessors = graph.predecessors.clone();
        for (at, fork) in self.forks.iter().enumerate() {
            let Some(Fork { join, sides }) = fork else { continue };
            for (side, blocks) in sides.iter().enumerate().filter(|(_, blocks)| matters(blocks, *join)) {
                let ends = graph.predecessors[*join].iter().filter(|&&end| graph.is_among(end, blocks));
                predecessors[graph.successors[at][1 - side]].extend(ends);
            }
        }
        predecessors
    }
}

/// Whether the operation must run in lanes, even on uniform operands.
fn needs_lanes(op: Op, may_lack_lanes: bool) -> bool {
    match op {
        Op::Spread | Op::Lane | Op::Call(_) | Op::Atomic(_) | Op::LoadReserved | Op::StoreConditional => true,
        Op::LaneCsr(_) | Op::Row(_) | Op::Mma(_) => true,
        Op::Load(access) => access.space == Space::Interleaved,
        // The RTL's scalar conversions ignore their rounding mode, and its scalar SFU computes in lane 0.
        Op::Float(FloatOp::TruncateI32 | FloatOp::TruncateU32) => true,
        Op::Float(FloatOp::Div | FloatOp::Sqrt) | Op::Int(IntOp::Div | IntOp::Divu | IntOp::Rem | IntOp::Remu) => {
            may_lack_lanes
        }
        _ => false,
    }
}
