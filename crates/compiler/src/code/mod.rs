//! From a function in our own form to Ventus instructions.
//!
//! A function is compiled after those that it calls, so it knows exactly which registers they change and where they
//! want their arguments. Nothing is saved around a call, and there is no stack.

mod allocate;
mod emit;
mod forms;
mod listing;
mod live_ranges;
mod moves;
mod registers;
mod select;
mod setrpc;
mod turns;
mod windows;

pub use registers::Interface;

use super::ir::{Function, Graph, Op, Operand};
use super::program::Program;
use super::simt::{self, Divergence};
use allocate::Allocation;
use ventus_isa::IntOp;
use ventus_machine::Revision;

pub struct Code {
    pub assembly: String,
    pub bytes: usize,
    pub interface: Interface,
}

/// `callees` has the interface of each function that this one calls. `name` owns the private memory for spills.
pub fn generate(
    mut function: Function,
    name: &str,
    callees: &[Option<Interface>],
    program: &mut Program,
) -> Result<Code, String> {
    let callee_exchanges = |id: usize| callees[id].as_ref().is_some_and(|callee| callee.exchanges);
    let structured = simt::structure(&mut function, &callee_exchanges);
    tracing::trace!("{name} after restructuring: {function}");
    structured.map_err(|flaw| flaw.to_string())?;

    let (graph, revision, mut demoted) = (Graph::new(&function), program.settings.revision, Vec::new());
    loop {
        let mut attempt = function.clone();
        let mut divergence = Divergence::of(&mut attempt, &graph, &demoted);
        if revision == Revision::Ventus2025 {
            turns::mark(&mut attempt, &divergence);
        }
        select::choose_instructions(&mut attempt, &mut divergence);
        attempt.share_work(|it| {
            matches!((it.op, &it.operands[..]), (Op::Spread, _) | (Op::Int(IntOp::Copy), [Operand::Constant(_)]))
        });
        match Allocation::of(&attempt, &graph, &divergence, callees) {
            Ok(mut allocation) => {
                allocation.place_slots(program.reserve_interleaved(
                    name,
                    "the spilled registers",
                    4 * u64::from(allocation.slot_count),
                )?);
                let mut code = emit::emit(&attempt, &graph, &divergence, &allocation, callees, revision);
                code.interface.exchanges = function.instructions().any(|it| it.op.exchanges(callee_exchanges));
                return Ok(code);
            }
            // Scalars that found no register become vectors, which can be spilled.
            Err(homeless) => {
                let before = demoted.len();
                demoted.extend(homeless.into_iter().filter(|&value| value < function.value_count));
                if demoted.len() == before {
                    return Err("the calls here are nested too deeply for the scalar registers".to_owned());
                }
            }
        }
    }
}
