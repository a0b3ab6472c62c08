//! The fast path: each common instruction gets a handler made for its operation, its operand forms and the host's
//! vector unit. A handler never traps. It declines, having changed nothing, and the plain path takes over.

mod across_lanes;
mod arithmetic;
mod control;
mod memory;
mod op;
mod simd;
mod translation;

#[cfg(target_arch = "x86_64")]
pub(super) use arithmetic::on_host;
pub(super) use op::Op;
pub(super) use simd::Outcome;
pub use simd::{Jit, Simd};
pub(super) use translation::Translation;
