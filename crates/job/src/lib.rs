//! Jobs: buffers, a sequence of launches and the results to expect, from a job file, the command line or dumps.

mod argument_text;
mod array;
mod array_file;
mod contents;
mod expectation;
mod expected;
mod file_plan;
mod float_tracer;
mod index;
mod item;
mod job;
mod job_data;
mod job_file;
mod job_machine;
mod machine;
mod named_file;
mod npy;
mod npy_header;
mod origins;
mod outcome;
mod output;
mod ramp;
mod run;
mod timed;
mod tolerance;

pub use array::{Array, Layout};
pub use file_plan::file_plan_of;
pub use job::{Job, Step};
pub use job_file::Overrides;
pub use named_file::{FileUse, NamedFile};
pub use outcome::Outcome;
pub use run::JobRun;
pub use tolerance::Tolerance;
