//! Compiles blocks of ops to x86-64.

mod across_lanes;
mod arithmetic;
mod assembler;
mod blocks;
mod compiler;
mod control;
mod floats;
mod frame;
mod memory;
mod opcodes;
mod output;
mod registers;
mod routines;
mod scalars;
mod spilling;
mod value;
mod vectors;

pub(super) use blocks::compile;
pub(super) use output::{Assist, Assumptions, Block, MachineCode};
pub(super) use value::Shape;
