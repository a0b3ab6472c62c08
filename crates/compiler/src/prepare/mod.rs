//! Changes to a source's IR before LLVM optimises it, for what the source says but the optimiser would lose.

mod components;
mod rounds;
mod text;

pub use rounds::{END_ROUND, NEVER};

use text::ModuleText;

/// `module` is IR as clang prints it.
pub fn for_optimiser(module: &str) -> String {
    let mut text = ModuleText::read(module);
    text.functions.iter_mut().for_each(components::narrow_accesses);
    rounds::mark(&mut text, module);
    text.to_string()
}
