//! Inputs: ELF files with arguments, launch dumps and job files. Each becomes a [`Job`].

mod argument;
mod array;
mod array_file;
mod call;
mod contents;
mod dump;
mod element;
mod expectation;
mod expected;
mod footprint;
mod grid;
mod hex;
mod item;
mod job;
mod job_data;
mod job_file;
mod layout;
mod named_file;
mod npy;
mod npy_header;
mod parameters;
mod print_format;
pub(crate) mod printed;
mod program;
mod ramp;
mod record;
mod start_up;
mod survey;
mod timed;
mod tolerance;

pub use array::Array;
pub(crate) use call::Call;
pub use dump::{DESCRIPTOR_VALUES, Dump, DumpedBuffer, apply_local_size, described_launch};
pub use element::{Element, parse_size, parse_u32};
pub(crate) use footprint::STACK_BYTES_PER_WARP;
pub use grid::{Extents, Grid};
pub use job::Job;
pub(crate) use job::Step;
pub use job_file::Overrides;
pub use layout::{
    ARGUMENTS_NAME, HEAP, MAX_BUFFER_BYTES, METADATA_NAME, PAGE, PRINT_NAME, PRIVATE_NAME, PRIVATE_SLOTS,
    prepare_private_memory,
};
pub use named_file::{NamedFile, Role};
pub use program::{Kernel, Program, Section, Symbol};
pub use record::{Resources, Stacks};
pub use start_up::Generation;
pub use survey::Survey;
pub(crate) use timed::Choice;
pub use tolerance::Tolerance;
