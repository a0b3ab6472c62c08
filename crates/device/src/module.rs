//! The handle to a program.

use std::sync::Arc;

use ventus_program::Program;

/// A program that has been built or read, with all its kernels.
///
/// A clone means the same program, and any device can launch it. Each device that does keeps its own copy of the
/// program's variables, and the code that it has decoded and compiled, until the last clone is dropped.
#[derive(Debug, Clone)]
pub struct Module {
    pub(crate) program: Arc<Program>,
}

impl Module {
    /// The names of its kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.program.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// What the compiler warned of when it built the program.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.program.warnings.iter().map(String::as_str)
    }
}
