//! From a function in our own form to Ventus instructions.
//!
//! A function is compiled after those that it calls, so it knows exactly which registers they change and where they
//! want their arguments. Nothing is saved around a call, and there is no stack.

mod addresses;
mod allocate;
mod assembly;
mod bundles;
mod emit;
mod forms;
mod fuse;
mod listing;
mod live_ranges;
mod moves;
mod registers;
mod schedule;
mod select;
mod setrpc;
mod split;
mod turns;
mod windows;

pub use registers::Interface;

use super::ir::{Function, Graph, Op, Operand, Value};
use super::program::Program;
use super::simt::{self, Divergence, Flaw};
use allocate::Allocation;
use live_ranges::LiveRanges;
use ventus_isa::IntOp;
use ventus_machine::Revision;

pub struct Code {
    pub assembly: String,
    /// It leaves out inline assembly, which only the assembler can measure.
    pub bytes: usize,
    pub interface: Interface,
}

/// Each round of splitting serves one level of loops.
const MAX_SPLITTING_ROUNDS: usize = 3;

/// What stays the same while a function's code is made.
struct Context<'a> {
    graph: &'a Graph,
    callees: &'a [Option<Interface>],
    revision: Revision,
    /// Whether inline assembly may use macros of the program's, whose size is unknown.
    has_own_macros: bool,
    /// The values from this one on are made anew in each attempt, so a scalar among them cannot become a vector.
    first_temporary: Value,
}

impl Context<'_> {
    fn callee(&self, id: usize) -> &Interface {
        self.callees[id].as_ref().expect("callees are compiled first")
    }
}

/// `callees` has the interface of each function that this one calls. `name` owns the private memory for spills.
pub fn generate(
    mut function: Function,
    name: &str,
    callees: &[Option<Interface>],
    program: &mut Program,
) -> Result<Code, String> {
    if function.assembly.iter().any(|statement| assembly::stages(statement).is_none()) {
        return Err("the operands and clobbers of inline assembly here need more registers than it can name".to_owned());
    }
    let structured = simt::structure(&mut function);
    tracing::trace!("{name} after restructuring: {function}");
    structured.map_err(|flaw| flaw.to_string())?;

    let graph = Graph::new(&function);
    addresses::regroup(&mut function, &graph);
    let (revision, has_own_macros) = (program.settings.revision, program.has_file_scope_assembly);
    let context = Context { graph: &graph, callees, revision, has_own_macros, first_temporary: function.value_count };
    let mut demoted = Vec::new();
    loop {
        let mut attempt = function.clone();
        let mut divergence = Divergence::of(&mut attempt, &graph, &demoted);
        if !simt::with_varying_scalars(&attempt, &divergence).is_empty() {
            return Err("too many scalar registers are in use for the inline assembly here".to_owned());
        }
        choose_instructions(&mut attempt, &mut divergence, &context);
        let mut allocation = allocate(&mut attempt, &mut divergence, &context);
        if allocation.homeless.is_empty() {
            attempt.verify().map_err(|rule| Flaw::Malformed(rule).to_string())?;
            let spilled_bytes = 4 * u64::from(allocation.slot_count);
            allocation.place_slots(program.reserve_interleaved(name, "the spilled registers", spilled_bytes)?);
            return Ok(emit::emit(&attempt, &divergence, &allocation, &context));
        }
        // Scalars that found no register become vectors, which can be spilled.
        let before = demoted.len();
        demoted.extend(allocation.homeless.into_iter().filter(|&value| value < context.first_temporary));
        if demoted.len() == before {
            return Err("the calls here are nested too deeply for the scalar registers".to_owned());
        }
    }
}

fn choose_instructions(function: &mut Function, divergence: &mut Divergence, context: &Context) {
    if context.revision == Revision::Ventus2025 {
        turns::mark(function, divergence);
    }
    fuse::fuse(function, divergence);
    schedule::reorder(function, context.graph, divergence);
    select::choose_rows(function, divergence);
    function.share_work(|instruction| {
        let is_constant = matches!(instruction.operands[..], [Operand::Constant(_)]);
        instruction.op == Op::Spread || instruction.op == Op::Int(IntOp::Copy) && is_constant
    });
}

/// Allocates registers, and splits what loops cannot keep in low ones for as long as that pays.
fn allocate(function: &mut Function, divergence: &mut Divergence, context: &Context) -> Allocation {
    let allocation_of = |function: &Function, divergence: &Divergence| {
        Allocation::of(function, LiveRanges::new(function, context.graph, divergence), &divergence.is_vector, context)
    };
    let mut best = allocation_of(function, divergence);
    for _ in 0..MAX_SPLITTING_ROUNDS {
        if best.crowded_out.is_empty() || !best.homeless.is_empty() {
            break;
        }
        let mut split = function.clone();
        split::around_loops(&mut split, context.graph, &mut divergence.is_vector, &best.crowded_out);
        let allocation = allocation_of(&split, divergence);
        if allocation.cost >= best.cost || !allocation.homeless.is_empty() {
            break;
        }
        (*function, best) = (split, allocation);
    }
    best
}
