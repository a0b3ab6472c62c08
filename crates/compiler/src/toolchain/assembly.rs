//! From assembly to object files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tracing::debug_span;
use ventus_base::Error;

use super::runner::{Arguments, as_operand};
use super::scratch::quoted;
use super::source::{self, Origin, Source};
use super::{Build, direct, prelude};
use crate::Translation;

/// Floats are left out, because LLVM would want a float register file for them: macros supply them instead.
const TARGET: [&str; 4] = ["--target=riscv32", "-march=rv32ima_zve32x", "-mabi=ilp32", "-mno-relax"];
const START_UP: Embedded = Embedded { name: "crt0/start.s", text: include_str!("../../crt0/start.s") };
const WORK_ITEMS: Embedded = Embedded { name: "crt0/work_items.s", text: include_str!("../../crt0/work_items.s") };
/// With this symbol set, the start-up code looks for partial groups.
const PARTIAL_GROUPS: &str = ".Lallows_partial_groups";
/// The directives with which the assembler itself reads a file.
const READING_DIRECTIVES: [&str; 2] = [".include", ".incbin"];

struct Embedded {
    name: &'static str,
    text: &'static str,
}

/// The ELF file of a program that is all compiled, unless that takes the real assembler and linker.
pub fn link_directly(compiled: &Translation) -> Option<Vec<u8>> {
    let _span = debug_span!("link_directly").entered();
    if compiled.has_inline_assembly {
        return None;
    }
    direct::link(&compiled.assembly, (START_UP.name, START_UP.text), &start_up_symbols(compiled))
}

fn start_up_symbols(compiled: &Translation) -> Vec<String> {
    Vec::from_iter(compiled.allows_partial_groups.then(|| PARTIAL_GROUPS.to_owned()))
}

impl Build<'_> {
    /// Assembles what our compiler wrote for `source`, and the start-up code.
    pub(super) fn assemble_compiled(&mut self, source: &Path, compiled: &Translation) -> Result<Vec<PathBuf>, Error> {
        let _span = debug_span!("assemble").entered();
        self.inputs.is_incomplete |= READING_DIRECTIVES.iter().any(|directive| compiled.assembly.contains(directive));
        self.linker()?.start_ahead(1)?;
        self.clang.start_ahead(2)?;
        let mut unit = compiled.assembly.as_bytes().to_vec();
        if compiled.has_inline_assembly {
            let own_macros = prelude::macro_names(&compiled.assembly).map(str::to_owned).collect();
            unit = self.behind_prelude(source, &unit, &own_macros, &[])?;
        }
        let mut arguments = Arguments::default();
        arguments.add("-gdwarf-4");
        let object = self.assemble(arguments, source, &unit)?;
        Ok(vec![object, self.assemble_embedded(&START_UP, &start_up_symbols(compiled))?])
    }

    /// Assembles what people wrote, and the functions that it may call.
    pub(super) fn assemble_written(
        &mut self,
        sources: &[&Source],
        needs_start_up: bool,
    ) -> Result<Vec<PathBuf>, Error> {
        let _span = debug_span!("assemble").entered();
        self.linker()?.start_ahead(1)?;
        self.clang.start_ahead(2 + usize::from(needs_start_up))?;
        let mut objects = Vec::new();
        for source in sources {
            objects.push(self.assemble_file(source)?);
        }
        if needs_start_up {
            objects.push(self.assemble_embedded(&START_UP, &[])?);
        }
        objects.push(self.assemble_embedded(&WORK_ITEMS, &[])?);
        Ok(objects)
    }

    fn assemble_embedded(&mut self, embedded: &Embedded, symbols: &[String]) -> Result<PathBuf, Error> {
        let (mut arguments, name) = (Arguments::default(), Path::new(embedded.name));
        arguments.add("-g");
        let unit = self.behind_prelude(name, embedded.text.as_bytes(), &HashSet::new(), symbols)?;
        self.assemble(arguments, name, &unit)
    }

    fn assemble_file(&mut self, source: &Source) -> Result<PathBuf, Error> {
        let (flags, path) = (self.flags, &source.path);
        let mut folders = source.folders(&flags.include_folders);
        let mut arguments = Arguments::default();
        arguments.add("-g");
        for folder in &folders {
            arguments.add("-I").add(as_operand(folder));
        }
        let rule_file = (path.extension() == Some("S".as_ref())).then(|| self.scratch.new_path("d"));
        if let Some(rule_file) = &rule_file {
            arguments.add_all(["-x", "assembler-with-cpp", "-MD", "-MT", "unit", "-MF"]).add(rule_file);
            arguments.add_all(flags.defines.iter().map(|define| format!("-D{define}")));
        }

        // People who wrote Ventus assembly before have their own macros for it, and LLVM refuses a second definition.
        let texts = source::with_includes(source, &folders);
        let own_macros = texts.iter().flat_map(|text| prelude::macro_names(text)).map(str::to_owned).collect();
        // The assembler looks in the current folder first.
        folders.insert(0, Path::new(""));
        let text = self.with_readable_includes(&source.bytes, &folders, &mut Vec::new())?;
        let symbols = if rule_file.is_some() { &[] } else { &flags.defines[..] };
        let unit = self.behind_prelude(path, &text, &own_macros, symbols)?;
        let object = self.assemble(arguments, path, &unit)?;

        if let Some(rule_file) = rule_file {
            for header in self.inputs.add_dependencies(&rule_file, self.scratch)? {
                self.with_readable_includes(&Source::read(&header)?.bytes, &folders, &mut Vec::new())?;
            }
        }
        Ok(object)
    }

    /// Notes the files that the assembler will read for `text`. It takes no byte-order mark, so in the text that is
    /// returned, a file with one is included as a copy without. `including` holds the files that led here.
    fn with_readable_includes(
        &mut self,
        text: &[u8],
        folders: &[&Path],
        including: &mut Vec<PathBuf>,
    ) -> Result<Vec<u8>, Error> {
        let mut readable = Vec::new();
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let spelled = String::from_utf8_lossy(line);
            let lower_case = spelled.to_ascii_lowercase();
            let directive = READING_DIRECTIVES.into_iter().find_map(|name| Some((name, lower_case.find(name)?)));
            let Some((directive, start)) = directive else {
                readable.extend(line);
                continue;
            };
            let name = source::file_name_in(spelled[start + directive.len()..].trim_start());
            let path = name.and_then(|name| source::locate(name, folders));
            // A macro may make up the name, and a line may hold more than one statement.
            self.inputs.is_incomplete |=
                path.is_none() || lower_case.matches(".inc").count() > 2 || spelled.contains(';');
            self.inputs.files.extend(path.clone());
            let copy = match &path {
                Some(path) if directive == ".include" => self.readable_copy(path, folders, including)?,
                _ => None,
            };
            match name.zip(copy) {
                Some((name, copy)) => {
                    readable.extend(spelled.replacen(&format!("\"{name}\""), &quoted(&copy), 1).bytes())
                }
                None => readable.extend(line),
            }
        }
        Ok(readable)
    }

    /// There is none if the assembler can read the file itself.
    fn readable_copy(
        &mut self,
        path: &Path,
        folders: &[&Path],
        including: &mut Vec<PathBuf>,
    ) -> Result<Option<PathBuf>, Error> {
        if including.iter().any(|outer| outer == path) {
            return Ok(None);
        }
        let source = Source::read(path)?;
        including.push(path.to_owned());
        let readable = self.with_readable_includes(&source.bytes, folders, including)?;
        including.pop();
        if source.origin == Origin::File && readable == source.bytes {
            return Ok(None);
        }
        let copy = self.scratch.write("inc", readable)?;
        self.clang.alias(&copy, path);
        Ok(Some(copy))
    }

    /// The text behind our macros, with a line marker so that errors and debug lines name the user's own file.
    fn behind_prelude(
        &self,
        path: &Path,
        text: &[u8],
        own_macros: &HashSet<String>,
        symbols: &[String],
    ) -> Result<Vec<u8>, Error> {
        let mut head = format!(".include {}\n", quoted(&self.scratch.write("inc", prelude::without(own_macros))?));
        for symbol in symbols {
            head += &setting_of(symbol)?;
        }
        let mut unit = format!("{head}# 1 {}\n", quoted(path)).into_bytes();
        for line in text.split(|&byte| byte == b'\n') {
            unit.extend(line.strip_suffix(b"\r").unwrap_or(line));
            unit.push(b'\n');
        }
        Ok(unit)
    }

    fn assemble(&mut self, mut arguments: Arguments, source: &Path, text: &[u8]) -> Result<PathBuf, Error> {
        let (input, object) = (self.scratch.write("s", text)?, self.scratch.new_path("o"));
        arguments.add_all(TARGET).add_all(self.scratch.debug_flags()).add("-c").add(input).add("-o").add(&object);
        self.clang.run(arguments, source)?;
        Ok(object)
    }
}

/// The directive for a `-D` flag.
fn setting_of(define: &str) -> Result<String, Error> {
    let (name, value) = define.split_once('=').unwrap_or((define, "1"));
    let is_plain = |text: &str, also: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
    };
    if !is_plain(name, "_.$") || !is_plain(value, "_.$+-*/()<>&|~ ") {
        return Err(Error::new(format!(
            "-D {define}: in a .s file this sets a symbol, so it must be NAME or NAME=EXPRESSION"
        )));
    }
    Ok(format!(".set {name}, {value}\n"))
}
