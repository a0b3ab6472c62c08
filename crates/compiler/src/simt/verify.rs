//! Shows that lanes which belong together run every convergent operation together, or else fails the build.
//!
//! Lanes belong together at a block while they are in the same round of every loop around it. They part only at a
//! divergent branch, and stay apart until its join. So it is enough that, for each such branch,
//! - no convergent operation can be reached from both sides before the join, and
//! - no side starts a new round of a loop that holds the join and a convergent operation.

use super::divergence::{Divergence, Fork};
use crate::ir::{BlockId, Function, Graph, Line};

/// Why a function cannot be trusted on a warp.
#[derive(Debug, PartialEq, Eq)]
pub enum Flaw {
    /// A rule of the IR is broken.
    Malformed(String),
    Irreducible,
    /// A pass has copied or dropped a convergent operation, or moved it into or out of a loop.
    Moved,
    /// The operation at this line can run once for each side of a branch.
    RunsApart(Line),
    /// The operation at this line can run with lanes from different rounds of a loop.
    MixesRounds(Line),
    /// Restructuring came to no end within its budget.
    TooTangled,
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Malformed(rule) => write!(f, "the compiler has made malformed code of this function: {rule}"),
            Self::Irreducible => write!(f, "the compiler has left a cycle with several entries in this function"),
            Self::Moved => write!(f, "the compiler has moved an operation that lanes must reach together"),
            Self::RunsApart(at) | Self::MixesRounds(at) => {
                write!(f, "the compiler cannot show that lanes reach the operation of line {} together", at.line)
            }
            Self::TooTangled => {
                write!(f, "this function's jumps are too tangled for its lanes to meet again; split it")
            }
        }
    }
}

/// Each convergent operation with its line and the number of loops around it. No pass may change these.
#[derive(PartialEq, Eq)]
pub struct Census(Vec<(u32, u32, usize)>);

impl Census {
    pub fn of(function: &Function, graph: &Graph) -> Self {
        let mut operations = Vec::new();
        for (block, nest) in function.blocks.iter().zip(&graph.nest) {
            for instruction in block.body.iter().filter(|instruction| instruction.op.is_convergent()) {
                operations.push((instruction.line.line, instruction.line.column, nest.len()));
            }
        }
        operations.sort_unstable();
        Self(operations)
    }
}

/// `source` was taken while the function's loops were still those of the source.
pub fn verify(function: &Function, source: &Census) -> Result<(), Flaw> {
    function.verify().map_err(Flaw::Malformed)?;
    let graph = Graph::new(function);
    if !graph.is_reducible {
        return Err(Flaw::Irreducible);
    }
    if Census::of(function, &graph) != *source {
        return Err(Flaw::Moved);
    }
    let divergence = Divergence::of(&mut function.clone(), &graph, &[]);
    divergence.forks.iter().flatten().try_for_each(|fork| check_fork(function, &graph, fork))
}

pub fn check_fork(function: &Function, graph: &Graph, Fork { join, sides }: &Fork) -> Result<(), Flaw> {
    let shared = sides[0].iter().copied().filter(|&block| graph.is_among(block, &sides[1]));
    if let Some(line) = first_convergent(function, shared) {
        return Err(Flaw::RunsApart(line));
    }
    for around in graph.nest[*join].iter().map(|&id| &graph.loops[id]) {
        if sides.iter().any(|side| graph.is_among(around.header, side))
            && let Some(line) = first_convergent(function, around.blocks.iter().copied())
        {
            return Err(Flaw::MixesRounds(line));
        }
    }
    Ok(())
}

fn first_convergent(function: &Function, blocks: impl Iterator<Item = BlockId>) -> Option<Line> {
    let mut instructions = blocks.flat_map(|block| &function.blocks[block].body);
    instructions.find(|instruction| instruction.op.is_convergent()).map(|instruction| instruction.line)
}
