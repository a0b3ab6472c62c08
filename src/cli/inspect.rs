//! The `inspect` command.

use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_isa::{Instruction, Prefix};
use ventus_program::{Dump, Generation, Program, Resources, Stacks, Survey};

use super::inputs::InputKind;
use super::{build, print, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// An ELF file, a source or a .metadata dump
    file: PathBuf,
    /// List the code too
    #[arg(short, long)]
    disassemble: bool,
    /// Take the program to be of this ABI generation, G1 to G4
    #[arg(long, value_name = "GENERATION")]
    abi: Option<Generation>,
    #[command(flatten)]
    flags: build::Standalone,
}

pub fn inspect(Arguments { file, disassemble, abi, flags }: &Arguments) -> Result<(), Error> {
    let lines = match InputKind::of(file)? {
        InputKind::Dump => dump(file, *disassemble)?,
        InputKind::Job => {
            return Err(Error::in_file(file, "is a job file; inspect the program or the dumps that it names"));
        }
        InputKind::Source | InputKind::Elf => {
            program(&Program::open(std::slice::from_ref(file), &flags.get()?)?.with_generation(*abi), *disassemble)
        }
    };
    print(printable(&(lines.join("\n") + "\n")))
}

fn program(program: &Program, disassemble: bool) -> Vec<String> {
    let (path, generation, entry) = (program.path.display(), program.generation, program.entry);
    let mut lines = vec![format!("{path}: ELF, ABI generation {generation}, entry {entry:#010x}")];
    lines.extend(demands(&program.survey, generation));
    lines.push("\nkernels".to_owned());
    let width = program.kernels.iter().map(|kernel| kernel.name.len().min(60)).max().unwrap_or(0);
    for kernel in &program.kernels {
        let needs = kernel.resources.map_or_else(|| "no resources recorded".to_owned(), resources);
        lines.push(format!("  {:#010x}  {:width$}  {needs}", kernel.address, kernel.name));
        lines.extend(kernel.stacks.map(|it| format!("              {}", stacks(it))));
        lines.extend(kernel.signature.iter().map(|signature| format!("              {}{signature}", kernel.name)));
    }
    lines.push("\nsections".to_owned());
    lines.extend(
        program
            .sections
            .iter()
            .map(|section| format!("  {:#010x}  {:>9} bytes  {}", section.address, section.size, section.name)),
    );
    for section in program.sections.iter().filter(|section| disassemble && section.executable) {
        lines.extend(listing(program.words_in(section), |pc| program.symbol_at(pc)));
    }
    lines
}

fn dump(path: &Path, disassemble: bool) -> Result<Vec<String>, Error> {
    let dump = Dump::read(path)?;
    let launch = &dump.launch;
    let generation = dump.generation();
    let triple = |[x, y, z]: [u32; 3]| format!("{x} x {y} x {z}");
    let needs = Resources {
        vector_registers: launch.vector_registers,
        scalar_registers: launch.scalar_registers,
        local_bytes: launch.local_bytes,
        private_bytes: launch.private_bytes,
    };
    let mut lines =
        vec![format!("{}: launch dump, ABI generation {generation}, entry {:#010x}", path.display(), launch.start_pc)];
    lines.extend(demands(&dump.survey, generation));
    lines.extend([
        format!("\nkernel {}", launch.kernel),
        format!("  {} groups of {} work-items", triple(launch.groups), triple(launch.local_size)),
        format!("  {} warps of {} lanes in each", launch.warps_per_group, launch.lanes),
        format!("  {}", resources(needs)),
        "\nbuffers".to_owned(),
    ]);
    for buffer in &dump.buffers {
        lines.push(format!(
            "  {:#010x}  {:>9} bytes, {:>9} in the dump  {}",
            buffer.base,
            buffer.reserved,
            buffer.held.len(),
            buffer.name
        ));
    }
    if disassemble {
        let kernel = dump.kernel_address().filter(|&address| address != launch.start_pc);
        let labels = [(kernel, launch.kernel.as_str()), (Some(launch.start_pc), "_start")];
        lines.extend(listing(dump.code(), |pc| {
            labels.iter().find(|label| label.0 == Some(pc)).map(|label| (label.1, 0))
        }));
    }
    Ok(lines)
}

fn resources(Resources { vector_registers, scalar_registers, local_bytes, private_bytes }: Resources) -> String {
    format!(
        "{vector_registers} vector and {scalar_registers} scalar registers, {local_bytes} local and {private_bytes} private bytes"
    )
}

fn stacks(Stacks { version, scalar_bytes, private_bytes, unknown }: Stacks) -> String {
    let doubt = unknown.map(|what| format!(", but the {what} is not known")).unwrap_or_default();
    format!("record v{version}: stacks of {scalar_bytes} bytes for a warp and {private_bytes} for a work-item{doubt}")
}

fn demands(survey: &Survey, generation: Generation) -> Option<String> {
    let refusal = survey.refusal(generation).map(|why| format!("cannot be run: {why}"));
    refusal.or_else(|| survey.use_of_2026(generation).map(|what| format!("needs ventus-2026, for {what}")))
}

fn listing<'a>(
    words: impl Iterator<Item = (u32, u32)>,
    symbol_at: impl Fn(u32) -> Option<(&'a str, u32)>,
) -> Vec<String> {
    let mut lines = Vec::new();
    let mut prefix = Prefix::default();
    for (pc, word) in words {
        if let Some((name, 0)) = symbol_at(pc) {
            lines.push(format!("\n{name}:"));
        }
        let instruction = Instruction::decode(word).map(|instruction| instruction.with_prefix(prefix));
        prefix = instruction.and_then(|instruction| instruction.as_prefix()).unwrap_or_default();
        let text = instruction.map_or_else(|| format!(".word {word:#010x}"), |instruction| instruction.disassemble(pc));
        let target = match instruction.and_then(|instruction| symbol_at(instruction.target(pc)?)) {
            Some((name, 0)) => format!(" <{name}>"),
            Some((name, offset)) => format!(" <{name}+{offset:#x}>"),
            None => String::new(),
        };
        lines.push(format!("  {pc:08x}:  {word:08x}  {text}{target}"));
    }
    lines
}
