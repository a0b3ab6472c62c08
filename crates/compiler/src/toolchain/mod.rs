//! From sources to a Ventus ELF file, with stock `clang`, `lld` and libclc, and our embedded `crt0/` and `ldscripts/`.

mod assembly;
mod ir_text;
mod opencl;
mod own_macros;
mod prelude;
mod scratch;
mod tool;

use std::fs;
use std::path::{Path, PathBuf};

use assembly::Assembler;
use scratch::Scratch;
use tool::{ASSEMBLER, LINKER};
use ventus_base::{Error, files};
use ventus_machine::Revision;

/// A symbol that only our start-up code has.
pub const START_UP_MARK: &str = "__ventus_emu_start";

const LINKER_SCRIPT: &str = include_str!("../../ldscripts/ventus.ld");
const START_UP: &str = include_str!("../../crt0/start.s");
const WORK_ITEMS: &str = include_str!("../../crt0/work_items.s");

#[derive(Debug, Clone)]
pub struct BuildFlags {
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// What follows `-O`.
    pub level: String,
    /// OpenCL's own options, as clang spells them.
    pub opencl: Vec<String>,
    /// The RTL whose faults compiled code keeps clear of.
    pub revision: Revision,
}

impl Default for BuildFlags {
    fn default() -> Self {
        let (defines, include_folders, opencl) = Default::default();
        Self { defines, include_folders, level: "2".to_owned(), opencl, revision: Revision::Ventus2025 }
    }
}

pub struct Built {
    pub elf: Vec<u8>,
    pub warnings: Vec<String>,
}

pub fn is_source(path: &Path) -> bool {
    matches!(files::extension(path).as_str(), "s" | "cl" | "ll" | "bc")
}

pub fn build(sources: &[PathBuf], flags: &BuildFlags) -> Result<Built, Error> {
    for path in sources {
        files::checked_size(path, files::MAX_TEXT_BYTES)?;
        if !is_source(path) {
            return Err(Error::in_file(path, "a source must end in .cl, .ll, .bc, .s or .S"));
        }
    }
    let (written, compiled): (Vec<&Path>, Vec<&Path>) =
        sources.iter().map(PathBuf::as_path).partition(|path| files::extension(path) == "s");
    let scratch = Scratch::new()?;
    let translation =
        (!compiled.is_empty()).then(|| opencl::compile(&compiled, flags, !written.is_empty(), &scratch)).transpose()?;
    let (clang, linker) = (ASSEMBLER.find()?, LINKER.find()?);
    let mut assembler = Assembler { clang, scratch: &scratch, objects: Vec::new(), warnings: Vec::new() };
    if let Some(translation) = translation {
        assembler.warnings = translation.warnings;
        assembler.add_compiled(compiled[0], &translation.assembly)?;
    }
    for path in &written {
        assembler.add_written(path, &files::read_text(path)?, flags)?;
    }
    assembler.add_written(Path::new("crt0/start.s"), START_UP, &BuildFlags::default())?;
    if !written.is_empty() {
        assembler.add_written(Path::new("crt0/work_items.s"), WORK_ITEMS, &BuildFlags::default())?;
    }

    let Assembler { objects, mut warnings, .. } = assembler;
    let (mut link, output) = (linker.command(), scratch.path().join("program.riscv"));
    link.args(objects)
        .args(["--gc-sections", "--error-limit=10", "-T"])
        .arg(scratch.write("ventus.ld", LINKER_SCRIPT)?);
    link.arg("-o").arg(&output);
    warnings.extend(linker.run(link, &sources[0], scratch.path())?);
    Ok(Built { elf: fs::read(&output).map_err(|cause| Error::in_file(&output, cause))?, warnings })
}
