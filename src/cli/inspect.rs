//! The `inspect` command.

use std::path::{Path, PathBuf};

use ventus_emu::Error;
use ventus_emu::isa::{Instruction, Prefix};
use ventus_emu::launch::{Dump, Generation, Program, Resources};

use super::inputs::InputKind;
use super::{build, print, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// An ELF file, a source or a .metadata dump
    file: PathBuf,
    /// List the code too
    #[arg(short, long)]
    disassemble: bool,
    #[command(flatten)]
    flags: build::Standalone,
}

pub fn inspect(Arguments { file, disassemble, flags }: &Arguments) -> Result<(), Error> {
    let lines = match InputKind::of(file)? {
        InputKind::Dump => dump(file, *disassemble)?,
        InputKind::Job => {
            return Err(Error::in_file(file, "is a job file; inspect the program or the dumps that it names"));
        }
        InputKind::Source | InputKind::Elf => {
            program(&Program::open(std::slice::from_ref(file), &flags.get()?)?, *disassemble)
        }
    };
    print(&printable(&(lines.join("\n") + "\n")))
}

fn program(program: &Program, disassemble: bool) -> Vec<String> {
    let (path, generation, entry) = (program.path.display(), program.generation, program.entry);
    let mut lines =
        vec![format!("{path}: ELF, ABI generation {generation}, entry {entry:#010x}"), "\nkernels".to_owned()];
    let width = program.kernels.iter().map(|kernel| kernel.name.len().min(60)).max().unwrap_or(0);
    for kernel in &program.kernels {
        let needs = kernel.resources.map_or_else(|| "no resources recorded".to_owned(), resources);
        lines.push(format!("  {:#010x}  {:width$}  {needs}", kernel.address, kernel.name));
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
    let code = || (launch.start_pc..=u32::MAX).step_by(4).map_while(|pc| Some((pc, dump.word(pc)?)));
    let generation = Generation::of_start_up(code().map(|(_, word)| word));
    let triple = |[x, y, z]: [u32; 3]| format!("{x} x {y} x {z}");
    let needs = Resources {
        vector_registers: launch.vector_registers,
        scalar_registers: launch.scalar_registers,
        local_bytes: launch.local_bytes,
        private_bytes: launch.private_bytes,
    };
    let mut lines = vec![
        format!("{}: launch dump, ABI generation {generation}, entry {:#010x}", path.display(), launch.start_pc),
        format!("\nkernel {}", launch.kernel),
        format!("  {} groups of {} work-items", triple(launch.groups), triple(launch.local_size)),
        format!("  {} warps of {} lanes in each", launch.warps_per_group, launch.lanes),
        format!("  {}", resources(needs)),
        "\nbuffers".to_owned(),
    ];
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
        lines.extend(listing(code(), |pc| labels.iter().find(|label| label.0 == Some(pc)).map(|label| (label.1, 0))));
    }
    Ok(lines)
}

fn resources(Resources { vector_registers, scalar_registers, local_bytes, private_bytes }: Resources) -> String {
    format!(
        "{vector_registers} vector and {scalar_registers} scalar registers, {local_bytes} local and {private_bytes} private bytes"
    )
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
