//! From assembly to an object file.

use std::path::{Path, PathBuf};

use super::scratch::{Scratch, quoted};
use super::tool::Installed;
use super::{BuildFlags, own_macros, prelude};
use ventus_base::{Error, files};

/// Floats are left out, because LLVM would want a float register file for them: macros supply them instead.
const TARGET: [&str; 4] = ["--target=riscv32", "-march=rv32ima_zve32x", "-mabi=ilp32", "-mno-relax"];

pub struct Assembler<'a> {
    pub clang: Installed,
    pub scratch: &'a Scratch,
    pub objects: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Assembler<'_> {
    /// What people write, with our macros before it.
    pub fn add_written(&mut self, path: &Path, text: &str, flags: &BuildFlags) -> Result<(), Error> {
        let preprocessed = path.extension().is_some_and(|extension| extension == "S");
        let mut folders = vec![files::folder_of(path)];
        folders.extend(flags.include_folders.iter().map(PathBuf::as_path));
        let prelude = prelude::without(&own_macros::defined_by(text, &folders));
        let prelude = self.scratch.write(&format!("{}.inc", self.objects.len()), prelude)?;

        let mut command = self.clang.command();
        command.arg("-g");
        for folder in folders {
            command.arg("-I").arg(folder);
        }
        if preprocessed {
            command.args(["-x", "assembler-with-cpp"]).args(flags.defines.iter().map(|define| format!("-D{define}")));
        }
        self.add(command, path, &unit(&prelude, path, text, if preprocessed { &[] } else { &flags.defines })?)
    }

    /// What our compiler wrote for `source`.
    pub fn add_compiled(&mut self, source: &Path, text: &str) -> Result<(), Error> {
        let mut command = self.clang.command();
        command.arg("-gdwarf-4");
        self.add(command, source, text)
    }

    fn add(&mut self, mut command: std::process::Command, source: &Path, text: &str) -> Result<(), Error> {
        let input = self.scratch.write(&format!("{}.s", self.objects.len()), text)?;
        let object = input.with_extension("o");
        command.args(TARGET).args(self.scratch.debug_flags()).arg("-c").arg(&input).arg("-o").arg(&object);
        self.warnings.extend(self.clang.run(command, source, self.scratch.path())?);
        self.objects.push(object);
        Ok(())
    }
}

/// The source behind its prelude, with a line marker so that errors and debug lines name the user's own file.
fn unit(prelude: &Path, path: &Path, text: &str, defines: &[String]) -> Result<String, Error> {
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
