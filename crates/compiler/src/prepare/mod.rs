//! Changes to a source before LLVM optimises it, for what it says but clang would refuse or the optimiser would lose.

mod components;
mod constraints;
mod divisors;
mod half_products;
mod restrict;
mod rounds;
mod text;

pub use constraints::{CLOBBERS_START, VECTOR_CONSTRAINT, respelled};
pub use restrict::RESTRICT;
pub use rounds::{END_ROUND, NEVER};

use text::ModuleText;

/// `module` is IR as clang prints it.
pub fn for_optimiser(module: &str) -> String {
    let mut text = ModuleText::read(module);
    text.functions.iter_mut().for_each(components::narrow_accesses);
    text.functions.iter_mut().for_each(divisors::guard);
    for index in rounds::mark(&mut text, module) {
        restrict::hide(&mut text.functions[index]);
    }
    half_products::unfused(&text.to_string())
}
