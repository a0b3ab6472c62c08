//! A GDB server for a job in functional mode.

mod link;
mod monitor;
mod registers;
mod server;
mod stepper;
mod target;

pub use link::Link;
pub use server::serve;
