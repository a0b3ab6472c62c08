//! From assembly to a Ventus ELF file, with stock `clang` and `lld` and our embedded `crt0/` and `ldscripts/`.

mod own_macros;
mod prelude;
mod tool;

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, files};
use tool::{ASSEMBLER, LINKER};

/// A symbol that only our start-up code has.
pub const START_UP_MARK: &str = "__ventus_emu_start";

const LINKER_SCRIPT: &str = include_str!("../../ldscripts/ventus.ld");
const RUNTIME: [(&str, &str); 2] = [
    ("crt0/start.s", include_str!("../../crt0/start.s")),
    ("crt0/work_items.s", include_str!("../../crt0/work_items.s")),
];

/// Floats are left out, because LLVM would want a float register file for them: macros supply them instead.
const TARGET: [&str; 4] = ["--target=riscv32", "-march=rv32ima_zve32x", "-mabi=ilp32", "-mno-relax"];

#[derive(Debug, Clone, Default)]
pub struct BuildFlags {
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
}

pub struct Built {
    pub elf: Vec<u8>,
    pub warnings: Vec<String>,
}

pub fn is_source(path: &Path) -> bool {
    matches!(files::extension(path).as_str(), "s" | "cl" | "ll" | "bc")
}

pub fn build(sources: &[PathBuf], flags: &BuildFlags) -> Result<Built, Error> {
    let mut units = Vec::new();
    for path in sources {
        if files::extension(path) != "s" {
            return Err(Error::in_file(path, "only assembly, ending in .s or .S, can be built"));
        }
        units.push((path.as_path(), files::read_text(path)?, flags));
    }
    let no_flags = BuildFlags::default();
    units.extend(RUNTIME.map(|(name, text)| (Path::new(name), text.to_owned(), &no_flags)));

    let (assembler, linker) = (ASSEMBLER.find()?, LINKER.find()?);
    let scratch =
        tempfile::tempdir().map_err(|cause| Error::new(format!("cannot make a temporary folder: {cause}")))?;
    let write = |name: &str, text: &str| {
        let path = scratch.path().join(name);
        fs::write(&path, text).map(|()| path.clone()).map_err(|cause| Error::in_file(&path, cause))
    };
    let mut link = linker.command();
    let mut warnings = Vec::new();
    for (index, (path, text, flags)) in units.iter().enumerate() {
        let preprocessed = path.extension().is_some_and(|extension| extension == "S");
        let mut folders = vec![files::folder_of(path)];
        folders.extend(flags.include_folders.iter().map(PathBuf::as_path));
        let prelude = write(&format!("{index}.inc"), &prelude::without(&own_macros::defined_by(text, &folders)))?;
        let input = write(
            &format!("{index}.s"),
            &unit(&prelude, path, text, if preprocessed { &[] } else { &flags.defines })?,
        )?;
        let object = input.with_extension("o");

        let mut assemble = assembler.command();
        assemble.args(TARGET).args(["-c", "-g", "-fdebug-compilation-dir=."]);
        assemble.arg(format!("-fdebug-prefix-map={}=.", scratch.path().display()));
        for folder in folders {
            assemble.arg("-I").arg(folder);
        }
        if preprocessed {
            assemble.args(["-x", "assembler-with-cpp"]).args(flags.defines.iter().map(|define| format!("-D{define}")));
        }
        assemble.arg(&input).arg("-o").arg(&object);
        warnings.extend(assembler.run(assemble, path, scratch.path())?);
        link.arg(object);
    }
    let output = scratch.path().join("program.riscv");
    link.args(["--gc-sections", "--error-limit=10", "-T"])
        .arg(write("ventus.ld", LINKER_SCRIPT)?)
        .arg("-o")
        .arg(&output);
    warnings.extend(linker.run(link, units[0].0, scratch.path())?);
    Ok(Built { elf: fs::read(&output).map_err(|cause| Error::in_file(&output, cause))?, warnings })
}

/// The source behind its prelude, with a line marker so that errors and debug lines name the user's own file.
fn unit(prelude: &Path, path: &Path, text: &str, defines: &[String]) -> Result<String, Error> {
    let quoted = |path: &Path| format!("\"{}\"", path.to_string_lossy().replace(['"', '\\', '\n', '\r'], "_"));
    let mut unit = format!(".include {}\n", quoted(prelude));
    for define in defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let is_plain = |text: &str, also: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
        };
        if !is_plain(name, "_.$") || !is_plain(value, "_.$+-*/()<>&|~ ") {
            return Err(Error::new(format!(
                "-D {define}: in a .s file this sets a symbol, so it must be NAME or NAME=EXPRESSION"
            )));
        }
        unit += &format!(".set {name}, {value}\n");
    }
    Ok(format!("{unit}# 1 {}\n{}\n", quoted(path), text.replace("\r\n", "\n")))
}
