//! Writing users' files without losing any.
//!
//! Before anything runs, a [`Plan`] decides whether each output may be written. Each is then written as a [`Draft`]
//! beside the file that it replaces, and a [`Batch`] gives all the drafts of one run their names together.

mod batch;
mod content;
mod destination;
mod failure;
mod plan;
mod unnamed;

use std::io::{self, Write};
use std::path::Path;

pub use batch::{Batch, Draft};
pub use content::Content;
pub use destination::{is_same_file, is_stream};
pub use failure::unwritable;
pub use plan::Plan;

use crate::Error;

/// Refuses a lone JSON report before a long run rather than after it.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    let mut plan = Plan::default();
    plan.write(path, Content::Report);
    plan.check()
}

/// Writes a lone file. It stays as it was unless `fill` and every write succeed.
pub fn write_whole(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut batch = Batch::default();
    batch.write(path, fill)?;
    batch.commit()
}
