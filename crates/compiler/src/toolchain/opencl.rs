//! From OpenCL C and LLVM IR to Ventus assembly: clang reads and optimises, and our compiler translates.
//!
//! clang is told that the target is `nvptx`. libclc has a complete library for it, and its optimiser knows that
//! branches diverge, so it keeps from duplicating the code between a branch and its reconvergence.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::scratch::{Scratch, quoted};
use super::tool::{COMPILER, Installed};
use super::{BuildFlags, ir_text};
use crate::{Settings, Translation, extensions};
use ventus_base::{Error, files};
use ventus_machine::Revision;

const HEADER: &str = include_str!("../../crt0/opencl/ventus.h");
const ARITHMETIC: &str = include_str!("../../crt0/opencl/arithmetic.cl");
/// Each is compiled only if the program calls a function whose name starts like one of these.
const LIBRARIES: [(&str, &[&str]); 2] = [
    (
        include_str!("../../crt0/opencl/sub_groups.cl"),
        &["sub_group_reduce", "sub_group_scan", "intel_sub_group_shuffle_"],
    ),
    (include_str!("../../crt0/opencl/built_ins.cl"), &["mad_hi", "smoothstep", "async_work_group", "prefetch"]),
];

const LIBCLC_VARIABLE: &str = "VENTUS_EMU_LIBCLC";
const LIBCLC: &str = "/usr/lib/clc/nvptx--.bc";
const MAX_IR_BYTES: u64 = 256 << 20;

const TARGET: &str = "--target=nvptx--";
/// Under this, IR keeps its own layout, which shows what it was made for.
const SPIR: &str = "--target=spir";
const UNOPTIMISED: [&str; 3] = ["-O2", "-Xclang", "-disable-llvm-passes"];
/// Lanes gain nothing from vectors, and unrolling a loop whose length differs between them adds divergence.
/// Nested loops must not be merged, or lanes would no longer meet again after the inner one.
const TUNING: [&str; 6] =
    ["-fno-vectorize", "-fno-slp-vectorize", "-mllvm", "-unroll-runtime=false", "-mllvm", "-keep-loops"];
const MACROS: [&str; 5] = ["-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__", "-D__VENTUS__", "-D__OPENCL_VERSION__=120"];
const EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_fp64,+__opencl_c_fp64,+__opencl_c_int64,+cl_khr_byte_addressable_store,\
    +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,+cl_khr_local_int32_base_atomics,\
    +cl_khr_local_int32_extended_atomics,+cl_khr_subgroups,+__opencl_c_subgroups,+cl_intel_subgroups";

/// What to do about clang's errors that contain these words.
const REMEDIES: [(&str, &str); 5] = [
    ("can only be declared in the outermost scope", "move the __local declaration to the top of the kernel"),
    ("cannot be declared in local address space", "declare it at the top of the kernel, and pass a __local pointer"),
    ("'pipe'", "Ventus has no pipes"),
    ("cl_khr_fp16", "Ventus has no arithmetic on half; use vload_half and vstore_half"),
    ("to 'atom", "Ventus has atomics only of 32 bits"),
];

struct FrontEnd<'a> {
    clang: Installed,
    scratch: &'a Scratch,
    warnings: Vec<String>,
    /// Numbers the scratch files.
    steps: usize,
}

pub fn compile(
    sources: &[&Path],
    flags: &BuildFlags,
    links_assembly: bool,
    scratch: &Scratch,
) -> Result<Translation, Error> {
    let mut front_end = FrontEnd { clang: COMPILER.find()?, scratch, warnings: Vec::new(), steps: 0 };
    let libclc = std::env::var_os(LIBCLC_VARIABLE).map_or_else(|| LIBCLC.into(), PathBuf::from);
    if !libclc.is_file() {
        let advice =
            format!("on Debian or Ubuntu: sudo apt install libclc-19; elsewhere, name the file in {LIBCLC_VARIABLE}");
        return Err(Error::in_file(libclc, format!("building OpenCL C needs this library; {advice}")));
    }
    let (mut modules, mut first_calls) = (Vec::new(), HashMap::new());
    for &source in sources {
        modules.push(front_end.read(source, flags, &mut first_calls)?);
    }
    for (source, module) in sources.iter().zip(&modules) {
        let is_alone = |name: &&str| !modules.iter().any(|other| ir_text::defines_for_all(other, name));
        let places = std::cell::LazyCell::new(|| crate::function_places(module));
        for symbol in ir_text::plain_inline_functions(module).filter(is_alone) {
            let place = places.get(symbol).cloned().unwrap_or_else(|| source.display().to_string());
            let why = "is plain `inline`, which gives it no definition in C99; write `static inline`";
            front_end.warnings.push(format!("{place}: `{}` {why}", crate::demangle(symbol).0));
        }
    }
    let linked = front_end.link(sources, &modules, &libclc, &flags.level)?;
    let uses_extensions = ir_text::declared(&linked).any(|symbol| symbol.starts_with(extensions::PREFIX));
    let revision = if uses_extensions { Revision::Ventus2026 } else { flags.revision };
    let settings = Settings { source: sources[0].to_owned(), revision, links_assembly, first_calls };
    let mut translation = crate::translate(&linked, settings, || {
        let mut command = front_end.opencl(ARITHMETIC)?;
        command.args(["-O2", "-S", "-w"]).args(TUNING);
        files::read_text(&front_end.run(command, Path::new("crt0/opencl/arithmetic.cl"))?)
    })?;
    translation.warnings.splice(..0, front_end.warnings);
    Ok(translation)
}

impl FrontEnd<'_> {
    fn input(&mut self, ending: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        self.steps += 1;
        self.scratch.write(&format!("{}.{ending}", self.steps), contents)
    }

    fn opencl(&mut self, text: &str) -> Result<Command, Error> {
        let mut command = self.clang.command();
        command.args([TARGET, "-cl-std=CL1.2", "-Xclang", EXTENSIONS]).args(MACROS).args(self.scratch.debug_flags());
        let header = HEADER.to_owned() + &extensions::declarations();
        command.arg("-include").arg(self.scratch.write("ventus.h", header)?).arg(self.input("cl", text)?);
        Ok(command)
    }

    fn ir(&mut self, target: &str, contents: impl AsRef<[u8]>) -> Result<(Command, PathBuf), Error> {
        let (mut command, input) = (self.clang.command(), self.input("ll", contents)?);
        command.args([target, "-Wno-override-module"]).arg(&input);
        Ok((command, input))
    }

    /// Returns the file that it wrote.
    fn run(&mut self, mut command: Command, source: &Path) -> Result<PathBuf, Error> {
        let output = self.input("out", "")?;
        command.args(["-fno-discard-value-names", "-emit-llvm", "-o"]).arg(&output);
        self.warnings.extend(self.clang.run(command, source, self.scratch.path()).map_err(with_remedies)?);
        Ok(output)
    }

    /// A source as text, with nothing optimised or linked yet.
    fn read(
        &mut self,
        source: &Path,
        flags: &BuildFlags,
        first_calls: &mut HashMap<String, String>,
    ) -> Result<String, Error> {
        let kind = files::extension(source);
        let mut command = if kind == "cl" {
            let mut command = self.opencl(&format!("#line 1 {}\n{}", quoted(source), files::read_text(source)?))?;
            command
                .args(["-gline-tables-only", "-cl-kernel-arg-info", "-fno-caret-diagnostics", "-iquote"])
                .arg(files::folder_of(source));
            command.args(&flags.opencl).args(flags.defines.iter().map(|define| format!("-D{define}")));
            command.args(flags.include_folders.iter().flat_map(|folder| [Path::new("-I"), folder]));
            command
        } else if kind == "ll" {
            let text = files::read_text(source)?;
            for (symbol, line) in ir_text::calls(&text) {
                first_calls.entry(symbol.to_owned()).or_insert_with(|| format!("{}:{line}", source.display()));
            }
            let (command, input) = self.ir(SPIR, text)?;
            self.clang.alias(input, source);
            command
        } else {
            self.ir(SPIR, files::read_bytes(source, files::MAX_TEXT_BYTES)?)?.0
        };
        command.args(UNOPTIMISED).arg("-S");
        let text = files::read_text_within(&self.run(command, source)?, MAX_IR_BYTES)?;
        let text =
            if kind == "cl" { text } else { ir_text::from_spir(&text).map_err(|why| Error::in_file(source, why))? };
        Ok(crate::prepare::for_optimiser(&text))
    }

    /// One optimised module, with what it needs of the libraries.
    fn link(&mut self, sources: &[&Path], modules: &[String], libclc: &Path, level: &str) -> Result<String, Error> {
        let (mut linking, _) = self.ir(TARGET, ir_text::for_linking(&modules[0]))?;
        let mut add = |how: &str, bitcode: &Path| {
            linking.args(["-Xclang", how, "-Xclang"]).arg(bitcode);
        };
        for (source, module) in sources.iter().zip(modules).skip(1) {
            let (mut command, _) = self.ir(TARGET, ir_text::for_linking(module))?;
            command.args(UNOPTIMISED).arg("-c");
            add("-mlink-bitcode-file", &self.run(command, source)?);
        }
        for (library, prefixes) in LIBRARIES {
            let mut wanted =
                modules.iter().flat_map(|module| ir_text::declared(module)).map(|it| crate::demangle(it).0);
            if wanted.any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix))) {
                let mut command = self.opencl(library)?;
                command.args(UNOPTIMISED).arg("-c");
                add("-mlink-builtin-bitcode", &self.run(command, Path::new("crt0/opencl"))?);
            }
        }
        add("-mlink-builtin-bitcode", libclc);
        linking.arg(format!("-O{level}")).args(TUNING).arg("-S");
        files::read_text_within(&self.run(linking, sources[0])?, MAX_IR_BYTES)
    }
}

fn with_remedies(error: Error) -> Error {
    let advised = |line: &str| match REMEDIES.iter().find(|(words, _)| line.contains(words)) {
        Some((_, remedy)) => format!("{line}; {remedy}"),
        None => line.to_owned(),
    };
    Error::new(error.to_string().lines().map(advised).collect::<Vec<_>>().join("\n"))
}
