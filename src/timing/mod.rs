//! The timing model.

use crate::exec::{Execution, Stop};
use crate::machine::Machine;

pub struct Gpu;

impl Gpu {
    pub fn new(_: &Machine) -> Self {
        Self
    }

    pub fn run(&mut self, execution: &mut Execution) -> (u64, Result<(), Stop>) {
        (0, execution.run_functional())
    }
}
