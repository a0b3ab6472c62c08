//! Programs and their launches: ELF files, dumps, grids and arguments, and the ABI that lays them out in memory.

mod argument;
mod dump;
mod element;
mod footprint;
mod grid;
pub mod hex;
mod invocation;
mod layout;
pub mod parameters;
mod print_format;
mod printed;
mod program;
mod record;
mod source_map;
mod start_up;
mod survey;

pub use argument::{Argument, MAX_ARGUMENT_BYTES, Pointee};
pub use dump::{DESCRIPTOR_VALUES, Dump, DumpedBuffer, apply_local_size, described_launch};
pub use element::{Element, Kind, parse_size, parse_u32, split_list};
pub use footprint::STACK_BYTES_PER_WARP;
pub use grid::{Extents, Grid};
pub use invocation::Invocation;
pub use layout::{HEAP, MAX_BUFFER_BYTES, PAGE, PRIVATE_SLOTS, PROGRAM_RANGES};
pub use printed::{PRINT_BUFFER_BYTES, Printed, read_printed};
pub use program::{Kernel, Program, Section, Symbol};
pub use record::{Resources, Stacks};
pub use source_map::{SourceLine, SourceMap, read_source};
pub use start_up::Generation;
pub use survey::Survey;
