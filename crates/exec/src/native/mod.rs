//! Compiles the hot code of a kernel to x86-64, with AVX2 or AVX-512.
//!
//! Runs of ops are interpreted and counted until that has cost about as much as compiling them would. Then all that have
//! run become one image of blocks that jump straight to each other. Each run is compiled for a warp with all its lanes
//! on, or for one with some off, or both, as it was met. Native code does only the common case of an op. For any other
//! it asks the interpreter to assist, so traps, caveats and rare instructions exist only there.

mod cache;
mod compile;
mod context;
mod image;
mod kernel;
mod site;
mod verified;

pub(crate) use cache::NativeCache;
pub(crate) use kernel::Native;
