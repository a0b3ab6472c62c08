//! What turns one work-item's code into a warp's: which values and branches differ between lanes, and where the lanes
//! of a divergent branch meet again.

mod divergence;
mod loops;
mod reconvergence;
mod scalar_inputs;
#[cfg(test)]
mod tests;
mod verify;

pub use divergence::Divergence;
pub use scalar_inputs::with_varying_scalars;
pub use verify::Flaw;

use crate::ir::{Function, Graph};
use verify::Census;

/// Gives a freshly lowered function a graph in which the hardware's joins bring lanes together as the source says.
/// Afterwards its loops are shaped, and no edge of a branch needs a copy.
pub fn structure(function: &mut Function) -> Result<(), Flaw> {
    loops::make_reducible(function);
    if function.assembly.is_empty() {
        return structure_loops_and_branches(function);
    }
    // Which inputs of inline assembly vary is known only at the end, and repeating a statement changes the graph.
    let (mut lowered, mut repeated) = (function.clone(), Vec::new());
    loop {
        structure_loops_and_branches(function)?;
        let mut analysed = function.clone();
        let divergence = Divergence::of(&mut analysed, &Graph::new(function), &[]);
        let statements = with_varying_scalars(&analysed, &divergence);
        if statements.is_empty() {
            return Ok(());
        }
        for statement in statements {
            if repeated.contains(&statement) {
                return Err(Flaw::Malformed("a scalar input of inline assembly stays a vector".to_owned()));
            }
            repeated.push(statement);
            scalar_inputs::repeat_for_each_value(&mut lowered, statement);
        }
        function.clone_from(&lowered);
    }
}

fn structure_loops_and_branches(function: &mut Function) -> Result<(), Flaw> {
    function.tidy();
    function.verify().map_err(Flaw::Malformed)?;
    function.connect_to_return();
    function.shape_loops();
    let source = Census::of(function, &Graph::new(function));
    function.step_counters_last();
    function.share_work(|instruction| instruction.op.is_pure());
    function.merge_alike_phis();
    function.remove_dead_values();
    reconvergence::restructure(function)?;
    verify::verify(function, &source)
}
