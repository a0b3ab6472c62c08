//! Instruction logs, in the formats of upstream's Spike and RTL.

mod line;
mod read;
mod rtl;
mod source;
mod spike;
mod text;
mod write;

pub use line::{Body, Fact, Line};
pub use read::{LogReader, Next};
pub use write::LogWriter;
