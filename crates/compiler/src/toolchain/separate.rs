//! Compiling and linking as two steps, for a host program that asks for them apart.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ventus_base::Error;

use super::cache::Cache;
use super::inputs::Inputs;
use super::runner::Runner;
use super::scratch::Scratch;
use super::source::{Origin, Source};
use super::tool::COMPILER;
use super::{Build, BuildFlags, Built, build_sources, toolchain_key};

/// One text of OpenCL C that has been compiled, and has yet to be linked.
pub struct Object {
    /// It is LLVM IR with nothing optimised, since the whole program is optimised when it is linked.
    pub ir: String,
    pub warnings: Vec<String>,
}

/// Diagnostics call the text `name`. Each of the `headers` is included by its name, before any file of that name.
pub fn compile(
    name: &Path,
    text: &[u8],
    headers: Vec<(PathBuf, Vec<u8>)>,
    flags: &BuildFlags,
) -> Result<Object, Error> {
    let mut flags = flags.clone();
    if !headers.is_empty() {
        // The headers seem to lie in the current folder, where `#include <...>` would not look.
        flags.include_folders.insert(0, ".".into());
    }
    let (clang, scratch) = (COMPILER.find(None)?, &Scratch::new()?);
    let mut build = Build {
        flags: &flags,
        scratch,
        clang: Runner::new(&clang, scratch),
        linker: Err(Error::new("nothing is linked in this step")),
        cache: &Cache::of_user(),
        toolchain_key: toolchain_key(&clang, None)?,
        inputs: Inputs::default(),
    };
    let ir = build.read_opencl(&Source { headers, ..Source::in_memory(name, text) }, false)?;
    Ok(Object { ir, warnings: build.clang.warnings })
}

/// Makes one program from the IR of several objects. Diagnostics that have no place call it `name`.
pub fn link(name: &Path, objects: &[String], flags: &BuildFlags) -> Result<Built, Error> {
    if objects.is_empty() {
        return Err(Error::new("there is no object to link"));
    }
    let as_source = |ir: &String| Source { origin: Origin::Object, ..Source::in_memory(name, ir.as_bytes()) };
    build_sources(&objects.iter().map(as_source).collect::<Vec<_>>(), flags, SystemTime::now())
}
