//! Translates optimised LLVM IR, which describes one work-item, into Ventus assembly, which runs a warp.
//!
//! `llvm/` reads the text, `lower/` turns it into the words and operations of `ir/`, `simt/` finds what differs between
//! lanes and where they meet again, and `code/` chooses instructions and registers. It runs no tool and opens no file.

mod code;
mod data;
mod ir;
mod llvm;
mod lower;
mod output;
mod prepare;
mod program;
mod refusal;
pub mod signature;
mod simt;
pub mod struct_layout;
pub mod toolchain;

use std::collections::HashMap;
use std::path::PathBuf;

pub use llvm::demangle;
pub use lower::extensions;

use code::Interface;
use ir::{Function, Op};
use llvm::Module;
use output::Output;
use program::Program;
use signature::Signature;
use ventus_base::Error;
use ventus_machine::Revision;

/// Starts the name of each function that does in software what the hardware cannot.
const RUNTIME_PREFIX: &str = "__ventus_";
/// The symbol of the locks that atomics of 64 bits take. A launch must start with all its bytes 0.
pub const ATOMIC_LOCKS: &str = "__ventus_atomic_locks";
pub const ATOMIC_LOCK_BYTES: usize = 4096;
/// As far as `jal` reaches.
const MAX_CODE_BYTES: usize = 1 << 20;
const RTL_LANES: u32 = 32;
const MAX_CALL_DEPTH: usize = 200;
/// A function in assembly has this much private memory to itself, from `tp`.
const EXTERNAL_PRIVATE_BYTES: u64 = 1024;

#[derive(Debug, Clone)]
pub struct Settings {
    /// Blamed for whatever has no source line.
    pub source: PathBuf,
    /// The RTL whose faults the code keeps clear of.
    pub revision: Revision,
    /// Whether the code may use the instructions of 2026 that the RTL lacks.
    pub beyond_rtl: bool,
    /// Whether sources in assembly may define what the IR does not.
    pub links_assembly: bool,
    /// For IR without source lines: the file and line of its own text that first calls each function.
    pub first_calls: HashMap<String, String>,
}

pub struct Translation {
    pub assembly: String,
    /// Whether the start-up code must look for partial groups.
    pub allows_partial_groups: bool,
    /// Whether the program has assembly of its own, which needs the macros for our instructions.
    pub has_inline_assembly: bool,
    /// The warnings in the kernels' signatures, and why any kernel cannot run.
    pub kernel_warnings: Vec<String>,
}

/// `runtime` gives the IR of the functions of `crt0/opencl/arithmetic.cl` that have certain symbols.
pub fn translate(
    ir: &str,
    settings: Settings,
    mut runtime: impl FnMut(&[&str]) -> Result<String, Error>,
) -> Result<Translation, Error> {
    let source = settings.source.clone();
    let parse = |text| llvm::parse(text).map_err(|line| Error::in_file(&source, format!("cannot translate `{line}`")));
    let module = parse(ir)?;
    let kernels: Vec<_> = module.functions.iter().filter(|function| function.is_kernel).collect();
    let mut program = Program::new(settings, &module, &kernels).map_err(|why| Error::in_file(&source, why))?;
    if program.settings.links_assembly {
        program
            .reserve_interleaved("", "the private memory of assembly", EXTERNAL_PRIVATE_BYTES)
            .map_err(Error::new)?;
    }
    let mut entries = Vec::new();
    for (index, kernel) in kernels.iter().enumerate() {
        entries.push(lower_kernel(kernel, index, &module, &mut program)?);
    }
    let mut linker = Linker {
        program,
        lowered: HashMap::new(),
        interfaces: Vec::new(),
        active: Vec::new(),
        output: Output::default(),
    };
    linker.lower_callees(&module, true)?;
    linker.lower_runtime(&mut runtime)?;
    lower::generic_pointers::settle_private_bytes(&mut linker.program);

    linker.interfaces.resize(linker.program.callees.len(), None);
    let (mut codes, mut kernel_warnings) = (Vec::new(), Vec::new());
    for (kernel, (signature, function)) in kernels.iter().zip(entries) {
        codes.push((signature, linker.generate(function, kernel.name)?));
    }
    let Linker { program, mut output, .. } = linker;
    for (index, (kernel, (signature, code))) in kernels.iter().zip(codes).enumerate() {
        let (local_bytes, private_bytes) = (program.local_bytes[index] as u32, program.aligned_private_bytes(index));
        let (prints, objects) = (program.reaches(index, "printf"), program.objects_of(index));
        let links_assembly = program.settings.links_assembly;
        let warnings = [signature.warnings, program.warnings_of(index)].concat();
        let signature =
            Signature { local_bytes, private_bytes, prints, links_assembly, objects, warnings, ..signature };
        output.kernel(&readable(kernel.name), &code, &signature);
        for warning in signature.warnings.into_iter().chain(signature.refusal) {
            if !kernel_warnings.contains(&warning) {
                kernel_warnings.push(warning);
            }
        }
    }
    if output.code_bytes >= MAX_CODE_BYTES {
        let advice = "build fewer kernels at once, or move repeated work into a `noinline` function";
        return Err(Error::in_file(
            source,
            format!("the code is over the limit of {} MiB; {advice}", MAX_CODE_BYTES >> 20),
        ));
    }
    let file_scope: String = module.assembly.iter().map(|line| readable(line) + "\n").collect();
    let assembly = file_scope + &output.finish(&program.files, &program.data.assembly);
    let has_inline_assembly = program.has_file_scope_assembly || program.assembly_statements > 0;
    Ok(Translation {
        assembly,
        allows_partial_groups: program.allows_partial_groups,
        has_inline_assembly,
        kernel_warnings,
    })
}

/// The signature of the kernel with this index, as far as it is known yet, and its entry.
fn lower_kernel(
    kernel: &llvm::Function,
    index: usize,
    module: &Module,
    program: &mut Program,
) -> Result<(Signature, Function), Error> {
    let mut signature = Signature::of(kernel, module);
    signature.allows_partial_groups = program.allows_partial_groups;
    signature.refusal = refusal::reason(kernel, index, module, program);
    let line = program.line(module, kernel.attachments.get("dbg").copied());
    let mut warn = |text: String| signature.warnings.push(program.placed(line, format!("`{}` {text}", kernel.name)));
    if refusal::is_empty(kernel) {
        warn("has compiled to nothing: it has no effect, or none that is defined".to_owned());
    }
    if let Some(size) = signature.sub_group_size.filter(|&size| size != RTL_LANES) {
        warn(format!("requires sub-groups of {size}, so it runs only on a machine with that many lanes"));
    }
    program.lowering = kernel.name.to_owned();
    let function = if signature.refusal.is_some() {
        let stand_in = llvm::parse(refusal::STAND_IN).map_err(Error::new)?;
        lower::lower(&stand_in.functions[0], true, &stand_in, program)?
    } else {
        lower::lower(kernel, true, module, program)?
    };
    Ok((signature, Function { has_lines: true, ..function }))
}

/// The source file and line of each function of a module that has them.
pub fn function_places(ir: &str) -> HashMap<&str, String> {
    let module = llvm::parse(ir).unwrap_or_default();
    let places = module.functions.iter().filter_map(|function| {
        let (file, line, _) = module.metadata.place(*function.attachments.get("dbg")?)?;
        Some((function.name, format!("{}:{line}", file.display())))
    });
    places.collect()
}

/// Compiles each function that is called, once, before its first caller.
struct Linker {
    program: Program,
    /// By id, until they are compiled.
    lowered: HashMap<usize, Function>,
    interfaces: Vec<Option<Interface>>,
    /// The chain of calls that is being followed.
    active: Vec<usize>,
    output: Output,
}

impl Linker {
    fn lower_callees(&mut self, module: &Module, has_lines: bool) -> Result<(), Error> {
        let mut id = 0;
        while let Some(symbol) = self.program.callees.get(id) {
            let source = module.functions.iter().find(|function| function.name == symbol);
            if let Some(source) = source.filter(|_| !self.lowered.contains_key(&id)) {
                self.program.lowering = source.name.to_owned();
                self.lowered
                    .insert(id, Function { has_lines, ..lower::lower(source, false, module, &mut self.program)? });
            }
            id += 1;
        }
        Ok(())
    }

    /// Lowers the functions of the runtime that are called. They may need more of them, which takes another round.
    fn lower_runtime(&mut self, runtime: &mut impl FnMut(&[&str]) -> Result<String, Error>) -> Result<(), Error> {
        let mut first_unseen = 0;
        loop {
            let callees = self.program.callees.clone();
            let is_missing = |id: &usize| callees[*id].starts_with(RUNTIME_PREFIX) && !self.lowered.contains_key(id);
            let mut missing: Vec<_> =
                (first_unseen..callees.len()).filter(is_missing).map(|id| &*callees[id]).collect();
            if missing.is_empty() {
                return Ok(());
            }
            missing.sort_unstable();
            first_unseen = callees.len();
            let text = runtime(&missing)?;
            self.program.start_module();
            self.lower_callees(&llvm::parse(&text).map_err(Error::new)?, false)?;
        }
    }

    fn generate(&mut self, function: Function, symbol: &str) -> Result<code::Code, Error> {
        for call in function.instructions() {
            let Op::Call(id) = call.op else { continue };
            let callee = self.program.callees[id].clone();
            let (name, label) = (demangle(&callee).0, function_label(id));
            let refuse = |why: String| Err(Error::new(self.program.placed(call.line, why)));
            if self.active.contains(&id) {
                return refuse(format!("`{name}` is recursive, which OpenCL C does not allow; use a loop"));
            } else if self.active.len() == MAX_CALL_DEPTH {
                return refuse(format!("calls are nested deeper than the limit of {MAX_CALL_DEPTH}"));
            } else if let Some(body) = self.lowered.remove(&id) {
                let source_name = body.has_lines.then_some(name);
                self.active.push(id);
                let code = self.generate(body, &callee)?;
                self.active.pop();
                // A kernel keeps its own name for its entry.
                let suffix = if self.program.is_kernel(&callee) { ".called" } else { "" };
                self.output.function(&(readable(&callee) + suffix), source_name, &label, &code);
                self.interfaces[id] = Some(code.interface);
            } else if self.interfaces[id].is_none() {
                if call.operands.len().max(call.results.len()) > Interface::EXTERNAL_WORDS {
                    return refuse(format!(
                        "`{name}` is in assembly, so it takes and gives at most {} words",
                        Interface::EXTERNAL_WORDS
                    ));
                }
                self.output.external(&readable(&callee), &label);
                self.interfaces[id] = Some(Interface::external());
            }
        }
        let line = function.line;
        code::generate(function, symbol, &self.interfaces, &mut self.program)
            .map_err(|why| Error::new(self.program.placed(line, why)))
    }
}

fn function_label(id: usize) -> String {
    format!(".Lfunction{id}")
}

fn readable(name: &str) -> String {
    String::from_utf8_lossy(&llvm::unescape(name)).into_owned()
}

/// A string for the assembler.
fn quoted(bytes: &[u8]) -> String {
    let plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let escaped =
        bytes.iter().map(|&byte| if plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The assembler takes no escapes in a name.
fn quoted_symbol(name: &str) -> String {
    format!("\"{}\"", name.replace(|c: char| c.is_control() || "\"\\".contains(c), "_"))
}
