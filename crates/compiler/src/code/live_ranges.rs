//! When each value must be held, as ranges of positions in the order of the code.
//!
//! An instruction changes a vector register only in the active lanes, so a vector lives as it would for one work-item.
//! A scalar register is shared with the lanes that wait, so a scalar must also last through the other side of a fork.

use std::ops::Range;

use super::windows;
use crate::ir::{BlockId, Function, Graph, Op, Value};
use crate::simt::Divergence;
use ventus_isa::ROWS;

/// An instruction has three positions: it reads, then what it calls runs, then it writes.
pub const STEP: u32 = 3;
pub const CALLS: u32 = 1;
const WRITES: u32 = 2;

/// In order, and apart.
pub type Ranges = Vec<Range<u32>>;

pub struct LiveRanges {
    pub of_value: Vec<Ranges>,
    pub of_block: Vec<Range<u32>>,
}

impl LiveRanges {
    pub fn new(function: &Function, graph: &Graph, divergence: &Divergence) -> Self {
        let mut live = Self { of_value: Vec::new(), of_block: vec![0..0; function.blocks.len()] };
        let mut end = 0;
        for &id in &graph.order {
            let start = end;
            end += STEP * (function.blocks[id].body.len() as u32 + 2);
            live.of_block[id] = start..end;
        }
        // Where each value starts, and where each of its uses ends.
        let (mut starts, mut uses) = (vec![(0, 0); function.value_count], vec![Vec::new(); function.value_count]);
        for (id, block) in function.blocks.iter().enumerate() {
            for phi in &block.phis {
                starts[phi.result] = (id, live.of_block[id].start);
                for (from, input) in phi.inputs.iter().filter_map(|input| Some((input.0, input.1.value()?))) {
                    uses[input].push((from, live.of_block[from].end));
                }
            }
            let operands =
                block.body.iter().map(|instruction| &instruction.operands[..]).chain([block.exit.operands()]);
            for (index, operands) in operands.enumerate() {
                let position = live.position(id, index);
                operands
                    .iter()
                    .filter_map(|operand| operand.value())
                    .for_each(|value| uses[value].push((id, position + CALLS)));
                // C may have to be copied to where D will be, before A and B are read.
                if let Some(Op::Mma(row)) = block.body.get(index).map(|instruction| instruction.op) {
                    let [a, b, _] = windows::matrices(&ROWS[row], operands);
                    let factors = a.iter().chain(b).filter_map(|operand| operand.value());
                    factors.for_each(|value| uses[value].push((id, position + STEP)));
                }
                // Inline assembly may write an output before it has read all its inputs.
                if let Some(Op::Assembly(statement)) = block.body.get(index).map(|instruction| instruction.op) {
                    let inputs = function.assembly[statement].owners(false).zip(operands);
                    let untied =
                        inputs.filter(|(owner, _)| owner.tied_to.is_none()).filter_map(|(_, input)| input.value());
                    untied.for_each(|value| uses[value].push((id, position + STEP)));
                }
                for &result in block.body.get(index).into_iter().flat_map(|instruction| &instruction.results) {
                    starts[result] = (id, position + WRITES);
                    uses[result].push((id, position + STEP));
                }
            }
        }
        let in_warp = divergence.predecessors_in_warp(graph, |_, _| true);
        let mut entered_by = vec![usize::MAX; function.blocks.len()];
        for (value, ((home, start), mut pending)) in starts.into_iter().zip(uses).enumerate() {
            let predecessors = if divergence.is_vector[value] { &graph.predecessors } else { &in_warp };
            let mut ranges = Vec::new();
            while let Some((block, end)) = pending.pop() {
                ranges.push(if block == home { start } else { live.of_block[block].start }..end);
                if block != home && std::mem::replace(&mut entered_by[block], value) != value {
                    pending.extend(predecessors[block].iter().map(|&from| (from, live.of_block[from].end)));
                }
            }
            live.of_value.push(joined(ranges));
        }
        live
    }

    pub fn is_live(&self, value: Value, position: u32) -> bool {
        let ranges = &self.of_value[value];
        ranges.get(ranges.partition_point(|range| range.end <= position)).is_some_and(|range| range.start <= position)
    }

    /// Of an instruction, or after the last, of the block's exit.
    pub fn position(&self, block: BlockId, index: usize) -> u32 {
        self.of_block[block].start + STEP * (index as u32 + 1)
    }
}

pub fn joined(mut ranges: Vec<Range<u32>>) -> Ranges {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}

pub fn overlap(a: &Ranges, b: &Ranges) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter()
        .any(|range| many.get(many.partition_point(|it| it.end <= range.start)).is_some_and(|it| it.start < range.end))
}
