//! Turns the compiler's output and the start-up code into an ELF file without running an assembler or a linker.
//!
//! Starting those two tools would be a third of a build's time, and the compiler has encoded nearly every instruction
//! already. Only the few forms that it and `crt0/start.s` use are known here. For anything else each step gives `None`,
//! and the real tools take over. A test holds both ways to the same program.

mod assembler;
mod elf;
mod expression;
mod layout;
mod statements;

use assembler::Assembler;

/// `start_up` is the name of that code's file and its text, and `defined` are the symbols that its `.ifdef`s find.
pub fn link(compiled: &str, start_up: (&str, &str), defined: &[String]) -> Option<Vec<u8>> {
    let mut assembler = Assembler::new();
    assembler.add_compiled(compiled)?;
    assembler.add_written(start_up.0, start_up.1, defined)?;
    elf::write(&layout::lay_out(assembler.unit)?)
}
