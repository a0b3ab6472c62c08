//! The tests of everything but the timing model, in one binary because each binary is slow to link.

mod arithmetic;
mod command_line;
mod decoding;
mod documents;
mod export;
mod fast_path;
mod faults;
mod floats;
mod job_files;
mod known_faults;
mod launches;
mod long_runs;
mod memory;
mod mutations;
mod notes;
mod opencl;
mod simt;
mod source_lines;
mod support;
mod toolchain;
mod upstream;
mod work_items;
