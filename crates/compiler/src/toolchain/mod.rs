//! From sources to a Ventus ELF file, with stock `clang` and `lld`, and our embedded `crt0/` and `ldscripts/`.

mod assembly;
mod cache;
mod diagnostics;
pub mod direct;
pub mod features;
mod flags;
mod front_end;
mod inputs;
mod ir_text;
mod library;
mod opencl;
mod prelude;
mod preprocessed;
mod runner;
mod scratch;
pub mod separate;
mod source;
mod tool;

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use tracing::{debug_span, info_span};
use ventus_base::{Error, ErrorKind, files};

use cache::{Cache, Key};
pub use flags::BuildFlags;
use inputs::{Inputs, Snapshot};
use runner::{Arguments, Runner};
use scratch::Scratch;
use source::{Origin, Source};
use tool::{ASSEMBLER, COMPILER, Installed, LINKER};

/// A symbol that only our start-up code has.
pub const START_UP_MARK: &str = "__ventus_emu_start";

const LINKER_SCRIPT: &str = include_str!("../../ldscripts/ventus.ld");
/// clang looks for included files in the folders that these name.
const INCLUDE_VARIABLES: [&str; 2] = ["CPATH", "C_INCLUDE_PATH"];
/// This changes clang's arguments.
const OVERRIDE_VARIABLE: &str = "CCC_OVERRIDE_OPTIONS";

#[derive(Serialize, Deserialize)]
pub struct Built {
    #[serde(skip)]
    pub elf: Vec<u8>,
    /// Those about the sources as a whole.
    pub warnings: Vec<String>,
    /// Those about single kernels. A launch finds its own in the kernel's signature.
    pub kernel_warnings: Vec<String>,
    /// The sources and every file that they include, sorted.
    pub inputs: Vec<PathBuf>,
}

impl Built {
    /// A line of JSON, and then the ELF file.
    fn to_cache_entry(&self, snapshot: &Snapshot) -> Option<Vec<u8>> {
        Some([&serde_json::to_vec(&(snapshot, self)).ok()?[..], b"\n", &self.elf].concat())
    }

    /// There is none if the files that it was built from have changed.
    fn from_cache_entry(entry: &[u8]) -> Option<Self> {
        let end_of_line = entry.iter().position(|&byte| byte == b'\n')?;
        let (snapshot, built): (Snapshot, Self) = serde_json::from_slice(&entry[..end_of_line]).ok()?;
        snapshot.is_current().then(|| Self { elf: entry[end_of_line + 1..].to_vec(), ..built })
    }
}

/// What the steps of one build share.
struct Build<'a> {
    flags: &'a BuildFlags,
    scratch: &'a Scratch,
    clang: Runner<'a>,
    /// Most programs need none, so a missing one is an error only when it is wanted.
    linker: Result<Runner<'a>, Error>,
    cache: &'a Cache,
    /// The start of every key: it covers the tools and the built-in library.
    toolchain_key: Key,
    inputs: Inputs,
}

pub fn is_source(path: &Path) -> bool {
    matches!(files::extension(path).as_str(), "s" | "cl" | "ll" | "bc")
}

/// Builds the sources into one program, or takes that from the cache.
pub fn build(paths: &[PathBuf], flags: &BuildFlags) -> Result<Built, Error> {
    let started = SystemTime::now();
    if paths.is_empty() {
        return Err(Error::new("no source is named"));
    }
    let mut sources = Vec::new();
    for path in paths {
        sources.push(Source::read(path)?);
        if !is_source(path) {
            return Err(Error::in_file(path, "a source must end in .cl, .ll, .bc, .s or .S"));
        }
    }
    build_sources(&sources, flags, started)
}

/// Builds OpenCL C that is in no file. Diagnostics call it `name`, and it includes files from the current folder.
pub fn build_text(name: &Path, text: &[u8], flags: &BuildFlags) -> Result<Built, Error> {
    build_sources(&[Source::in_memory(name, text)], flags, SystemTime::now())
}

/// The sources were read after the time `started`.
fn build_sources(sources: &[Source], flags: &BuildFlags, started: SystemTime) -> Result<Built, Error> {
    let _span = info_span!("build", source = %sources[0].path.display()).entered();
    if flags.defines.iter().any(String::is_empty) {
        return Err(Error::new("the build option -D lacks its value"));
    }
    let lookup_span = debug_span!("look_up").entered();
    let clang = if sources.iter().all(|source| source.kind() == "s") { &ASSEMBLER } else { &COMPILER }.find(None)?;
    let linker = LINKER.find(clang.path.parent());
    let (cache, toolchain_key) = (Cache::of_user(), toolchain_key(&clang, linker.as_ref().ok())?);
    let mut key = toolchain_key.clone().with(format!("{flags:?}"));
    for Source { path, bytes, origin, .. } in sources {
        key = key.with(format!("{path:?} {origin:?}")).with(bytes);
    }
    if let Some(built) = cache.get(&key).and_then(|entry| Built::from_cache_entry(&entry)) {
        tracing::debug!("the cache has this build");
        return Ok(built);
    }
    drop(lookup_span);

    let scratch = &Scratch::new()?;
    let (clang, linker) = (
        Runner::new(&clang, scratch),
        linker.as_ref().map(|linker| Runner::new(linker, scratch)).map_err(Error::clone),
    );
    let inputs = first_inputs(sources, flags);
    let mut build = Build { flags, scratch, clang, linker, cache: &cache, toolchain_key, inputs };
    let built = build.program(sources)?;
    let _span = debug_span!("store").entered();
    if let Some(entry) = build.inputs.snapshot(started).and_then(|snapshot| built.to_cache_entry(&snapshot)) {
        cache.put(&key, &entry);
    }
    Ok(built)
}

/// Marks an error as the fault of the sources, and not of a tool or a missing file.
fn in_sources(error: Error) -> Error {
    let log = error.to_string();
    error.of_kind(ErrorKind::Build { log })
}

fn toolchain_key(clang: &Installed, linker: Option<&Installed>) -> Result<Key, Error> {
    let mut key =
        Key::new().with(clang.fingerprint()?).with(linker.map(Installed::fingerprint).transpose()?.unwrap_or_default());
    for variable in INCLUDE_VARIABLES.into_iter().chain([OVERRIDE_VARIABLE, LINKER.variable]) {
        key = key.with(env::var_os(variable).unwrap_or_default().as_encoded_bytes());
    }
    for (name, text) in library::files() {
        key = key.with(name).with(text.as_bytes());
    }
    Ok(key)
}

/// The inputs that are known before any tool has run.
fn first_inputs(sources: &[Source], flags: &BuildFlags) -> Inputs {
    let mut inputs = Inputs::default();
    for source in sources {
        match source.origin {
            Origin::Memory => inputs.note_text(&source.text()),
            Origin::Object => {}
            _ => inputs.files.extend([source.path.clone()]),
        }
    }
    inputs.folders.extend(flags.include_folders.iter().cloned());
    for folders in INCLUDE_VARIABLES.into_iter().filter_map(env::var_os) {
        inputs.folders.extend(env::split_paths(&folders));
    }
    inputs.note_text(&flags.defines.concat());
    inputs
}

impl<'a> Build<'a> {
    fn program(&mut self, sources: &[Source]) -> Result<Built, Error> {
        let (written, compiled): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.kind() == "s");
        let translation = (!compiled.is_empty()).then(|| self.compile(&compiled, !written.is_empty())).transpose()?;
        // Whoever names a linker gets it.
        let may_link_directly = written.is_empty() && !LINKER.is_named();
        let elf = match translation.as_ref().filter(|_| may_link_directly).and_then(assembly::link_directly) {
            Some(elf) => elf,
            None => {
                let mut objects = Vec::new();
                if let Some(translation) = &translation {
                    objects = self.assemble_compiled(&compiled[0].path, translation)?;
                }
                if !written.is_empty() {
                    objects.extend(self.assemble_written(&written, compiled.is_empty())?);
                }
                self.link(&objects, &sources[0].path)?
            }
        };
        let kernel_warnings = match translation {
            Some(translation) if !self.flags.has_option("-w") => translation.kernel_warnings,
            _ => Vec::new(),
        };
        let mut warnings = std::mem::take(&mut self.clang.warnings);
        warnings.extend(self.linker.iter().flat_map(|linker| &linker.warnings).cloned());
        Ok(Built { elf, warnings, kernel_warnings, inputs: self.inputs.files.iter().cloned().collect() })
    }

    fn linker(&mut self) -> Result<&mut Runner<'a>, Error> {
        self.linker.as_mut().map_err(|missing| missing.clone())
    }

    fn link(&mut self, objects: &[PathBuf], source: &Path) -> Result<Vec<u8>, Error> {
        let _span = debug_span!("link").entered();
        let (mut arguments, output) = (Arguments::default(), self.scratch.new_path("riscv"));
        arguments.add_all(objects).add_all(["--gc-sections", "--error-limit=10", "--threads=1"]);
        arguments.add("-T").add(self.scratch.write("ld", LINKER_SCRIPT)?).add("-o").add(&output);
        self.linker()?.run(arguments, source)?;
        fs::read(&output).map_err(|cause| Error::in_file(&output, cause))
    }
}
