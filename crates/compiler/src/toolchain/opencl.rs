//! From OpenCL C and LLVM IR to Ventus assembly: clang reads and optimises, and our compiler translates.
//!
//! clang is told that the target is `nvptx`. Its optimiser then knows that branches diverge, so it keeps from
//! duplicating the code between a branch and its reconvergence.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tracing::debug_span;
use ventus_base::{Error, files};
use ventus_machine::Revision;

use super::runner::Arguments;
use super::source::{Origin, Source};
use super::{Build, in_sources, ir_text, library};
use crate::{Settings, Translation, demangle, extensions};

pub const TARGET: &str = "--target=nvptx--";
pub const UNOPTIMISED: [&str; 3] = ["-O2", "-Xclang", "-disable-llvm-passes"];
/// Lanes gain nothing from vectors, and unrolling a loop whose length differs between them adds divergence. Merging
/// the headers of nested loops would let a barrier run while lanes are apart.
const TUNING: [&str; 6] =
    ["-fno-vectorize", "-fno-slp-vectorize", "-mllvm", "-unroll-runtime=false", "-mllvm", "-keep-loops"];
const MAX_IR_BYTES: u64 = 256 << 20;

impl Build<'_> {
    pub(super) fn compile(&mut self, sources: &[&Source], links_assembly: bool) -> Result<Translation, Error> {
        // Reading and optimising take a run each.
        self.clang.start_ahead(2)?;
        let (mut modules, mut first_calls) = (Vec::new(), HashMap::new());
        for source in sources {
            let module = match source.kind().as_str() {
                _ if source.origin == Origin::Object => source.text(),
                "cl" => self.read_opencl(source, sources.len() == 1)?,
                _ => self.read_spir(source)?,
            };
            modules.push(ir_text::with_whole_kernels(&module));
            if source.kind() == "ll" {
                for (symbol, line) in ir_text::calls(&source.text()) {
                    first_calls.entry(symbol.to_owned()).or_insert_with(|| format!("{}:{line}", source.path.display()));
                }
            }
        }
        let sources = &sources.iter().map(|source| source.path.as_path()).collect::<Vec<_>>();
        let modules = ir_text::without_unused_functions(&modules);
        if !self.flags.has_option("-w") {
            self.warn_of_plain_inline_functions(sources, &modules);
        }
        sources.iter().zip(&modules).try_for_each(|(source, module)| refuse_constructors(source, module))?;
        let prepared = |module: &String| library::intrinsics::as_functions(&crate::prepare::for_optimiser(module));
        let modules: Vec<_> = modules.iter().map(prepared).collect();
        let linked = self.link_and_optimise(sources, &modules)?;

        let _span = debug_span!("translate").entered();
        let uses_extensions = ir_text::declarations(&linked).any(|(symbol, _)| symbol.starts_with(extensions::PREFIX));
        let revision = if uses_extensions { Revision::Ventus2026 } else { self.flags.revision };
        let beyond_rtl = self.flags.allows_instructions_of_2026();
        let settings = Settings { source: sources[0].to_owned(), revision, beyond_rtl, links_assembly, first_calls };
        crate::translate(&linked, settings, |symbols| self.runtime(symbols, sources[0])).map_err(in_sources)
    }

    fn warn_of_plain_inline_functions(&mut self, sources: &[&Path], modules: &[String]) {
        for (source, module) in sources.iter().zip(modules) {
            let places = std::cell::LazyCell::new(|| crate::function_places(module));
            for symbol in ir_text::plain_inline_functions(module) {
                if !modules.iter().any(|other| ir_text::defines_for_all(other, symbol)) {
                    let place = places.get(symbol).cloned().unwrap_or_else(|| source.display().to_string());
                    let why = "is plain `inline`, which gives it no definition in C99; write `static inline`";
                    self.clang.warnings.push(format!("{place}: `{}` {why}", demangle(symbol).0));
                }
            }
        }
    }

    /// One optimised module, with the built-in functions that it calls.
    fn link_and_optimise(&mut self, sources: &[&Path], modules: &[String]) -> Result<String, Error> {
        let mut linking = self.with_module(&modules[0])?;
        for (source, module) in sources.iter().zip(modules).skip(1) {
            let mut arguments = self.with_module(module)?;
            arguments.add_all(UNOPTIMISED).add("-c");
            linking.add_all(["-Xclang", "-mlink-bitcode-file", "-Xclang"]).add(self.emit(arguments, source)?);
        }
        let is_undefined = |symbol: &str| !modules.iter().any(|module| ir_text::defines_for_all(module, symbol));
        let declarations = modules.iter().flat_map(|module| ir_text::declarations(module));
        if let Some(unit) = library::unit_for(declarations.filter(|(symbol, _)| is_undefined(symbol))) {
            let bitcode = self.built_ins(&unit, sources[0])?;
            linking.add_all(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).add(bitcode);
        }

        let _span = debug_span!("optimise").entered();
        // Doubles will need the runtime, which takes one more run.
        self.clang.start_ahead(if modules.iter().any(|module| module.contains(" double")) { 2 } else { 1 })?;
        linking.add(format!("-O{}", self.flags.level)).add_all(TUNING);
        self.emit_text(linking, sources[0])
    }

    fn with_module(&self, module: &str) -> Result<Arguments, Error> {
        let mut arguments = Arguments::default();
        arguments
            .add_all([TARGET, "-Wno-override-module"])
            .add(self.scratch.write("ll", ir_text::with_inline_bodies(module))?);
        Ok(arguments)
    }

    /// Compiles the entries of built-in functions into a file of bitcode.
    fn built_ins(&mut self, unit: &str, source: &Path) -> Result<PathBuf, Error> {
        let _span = debug_span!("built_ins").entered();
        let unit = format!("#define BEYOND_RTL {}\n{unit}", u8::from(self.flags.allows_instructions_of_2026()));
        // The built-in functions are optimised together with the program, unless that is not.
        let optimisation =
            if self.flags.level == "0" { [&["-O2"][..], &TUNING].concat() } else { UNOPTIMISED.to_vec() };
        let bitcode = self.compile_library(&unit, &[&optimisation[..], &["-c"]].concat(), 1, source)?;
        self.scratch.write("bc", bitcode)
    }

    /// The optimised IR of those functions of `arithmetic.cl` that have these symbols.
    fn runtime(&mut self, symbols: &[&str], source: &Path) -> Result<String, Error> {
        let _span = debug_span!("runtime").entered();
        let options = [&["-O2", "-S"][..], &TUNING].concat();
        let module = self.compile_library(&library::runtime_unit(symbols), &options, 0, source)?;
        Ok(ir_text::with_private_names(&String::from_utf8_lossy(&module), symbols))
    }

    /// Returns what clang makes of a unit that includes the library. The build needs `later_runs` more runs of clang.
    fn compile_library(
        &mut self,
        unit: &str,
        options: &[&str],
        later_runs: usize,
        source: &Path,
    ) -> Result<Vec<u8>, Error> {
        let key = options.iter().fold(self.toolchain_key.clone().with(unit), |key, option| key.with(option));
        if let Some(output) = self.cache.get(&key) {
            return Ok(output);
        }
        self.clang.start_ahead(1 + later_runs)?;
        let mut arguments = Arguments::default();
        arguments.add(TARGET).add_all(library::OPTIONS).add_all(options);
        arguments.add("-I").add(library::unpack_for(unit, self.scratch)?).add(self.scratch.write("cl", unit)?);
        let output = files::read_bytes(&self.emit(arguments, source)?, MAX_IR_BYTES)?;
        self.cache.put(&key, &output);
        Ok(output)
    }

    /// Has clang write IR, and returns the file that holds it.
    fn emit(&mut self, mut arguments: Arguments, source: &Path) -> Result<PathBuf, Error> {
        let output = self.scratch.new_path("out");
        arguments
            .add_all([
                "-fno-caret-diagnostics",
                "-fno-crash-diagnostics",
                "-fno-discard-value-names",
                "-emit-llvm",
                "-o",
            ])
            .add(&output);
        self.clang.run(arguments, source)?;
        Ok(output)
    }

    pub(super) fn emit_text(&mut self, mut arguments: Arguments, source: &Path) -> Result<String, Error> {
        arguments.add("-S");
        files::read_text_within(&self.emit(arguments, source)?, MAX_IR_BYTES)
    }
}

fn refuse_constructors(source: &Path, module: &str) -> Result<(), Error> {
    let Some(symbol) = ir_text::constructors_and_destructors(module).next() else { return Ok(()) };
    let place = crate::function_places(module).remove(symbol).unwrap_or_else(|| source.display().to_string());
    let why = "is a constructor or destructor, but a program runs only its kernels; make it a kernel";
    Err(in_sources(Error::new(format!("{place}: `{}` {why}", demangle(symbol).0))))
}
