//! What turns one work-item's code into a warp's: which values and branches differ between lanes, and where the lanes
//! of a divergent branch meet again.

mod divergence;
mod loops;
mod reconvergence;
#[cfg(test)]
mod tests;
mod verify;

pub use divergence::Divergence;

use crate::ir::{Function, Graph};
use verify::{Census, Flaw};

/// Gives a freshly lowered function a graph in which the hardware's joins bring lanes together as the source says.
/// Afterwards its loops are shaped, and no edge of a branch needs a copy.
pub fn structure(function: &mut Function, callee_exchanges: &dyn Fn(usize) -> bool) -> Result<(), Flaw> {
    loops::make_reducible(function, callee_exchanges);
    function.tidy();
    function.verify().map_err(Flaw::Malformed)?;
    function.connect_to_return();
    function.shape_loops();
    let source = Census::of(function, &Graph::new(function));
    function.share_work(|instruction| instruction.op.is_pure());
    function.remove_dead_values();
    reconvergence::restructure(function)?;
    verify::verify(function, &source)
}
