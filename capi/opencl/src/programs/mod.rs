//! Programs, their kernels, and the launches of those.

mod binary;
pub mod building;
pub mod kernel;
pub mod kernel_info;
pub mod nd_range;
pub mod program;
