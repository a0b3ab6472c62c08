//! A linked Ventus ELF file: its segments, symbols and kernels.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use goblin::elf::{Elf, header, program_header, sym};

use super::layout::{IMAGE, PRIVATE_SLOTS};
use super::start_up::Generation;
use crate::compiler::signature::{self, Signature};
use crate::exec::Memory;
use crate::isa::{Field, Instruction, Meaning, Operand};
use crate::source_map::SourceMap;
use crate::toolchain::{self, BuildFlags, Built};
use crate::{Error, files};

const MAX_ELF_BYTES: u64 = 512 << 20;
const MAX_SEGMENTS: usize = 256;
const RESOURCES_OF_ONE: &str = ".ventus.resource.";
const RESOURCES_OF_ALL: &str = ".rodata.ventus.resource";

#[derive(Debug)]
pub struct Program {
    /// The ELF file, or the first source.
    pub path: PathBuf,
    pub entry: u32,
    pub generation: Generation,
    /// Whether it was linked with our `crt0/`.
    pub has_our_start_up: bool,
    pub sections: Vec<Section>,
    /// Those in code, by address.
    pub symbols: Vec<Symbol>,
    pub kernels: Vec<Kernel>,
    /// From building it.
    pub warnings: Vec<String>,
    segments: Vec<Segment>,
    file: Vec<u8>,
}

#[derive(Debug)]
struct Segment {
    address: u32,
    size: u32,
    in_file: std::ops::Range<usize>,
}

#[derive(Debug)]
pub struct Section {
    pub name: String,
    pub address: u32,
    pub size: u32,
    pub executable: bool,
    pub writable: bool,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub address: u32,
    global: bool,
}

#[derive(Debug, Clone)]
pub struct Kernel {
    pub name: String,
    pub address: u32,
    pub resources: Option<Resources>,
    /// Our compiler records it.
    pub signature: Option<Signature>,
}

/// What the compiler, or the `kernel` macro, recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resources {
    pub vector_registers: u32,
    pub scalar_registers: u32,
    pub local_bytes: u32,
    pub private_bytes: u32,
}

impl Program {
    /// Reads one ELF file, or builds sources into one.
    pub fn open(paths: &[PathBuf], flags: &BuildFlags) -> Result<Self, Error> {
        match paths {
            [path] if !toolchain::is_source(path) => Self::parse(path, files::read_bytes(path, MAX_ELF_BYTES)?),
            [first, ..] => {
                let Built { elf, warnings } = toolchain::build(paths, flags)?;
                Ok(Self { warnings, ..Self::parse(first, elf)? })
            }
            [] => Err(Error::new("no program is named")),
        }
    }

    pub fn parse(path: &Path, file: Vec<u8>) -> Result<Self, Error> {
        let mut program = Self::parse_elf(path, &file).map_err(|why| Error::in_file(path, why))?;
        program.file = file;
        program.generation = Generation::of_start_up(program.words_from(program.entry));
        program.drop_helpers_from_kernels();
        Ok(program)
    }

    fn parse_elf(path: &Path, file: &[u8]) -> Result<Self, String> {
        if !file.starts_with(header::ELFMAG) {
            return Err("not an ELF file; other inputs must end in .metadata, .toml, .cl, .ll, .bc or .s".to_owned());
        }
        let elf = Elf::parse(file).map_err(|cause| format!("the ELF file is damaged: {cause}"))?;
        if elf.header.e_machine != header::EM_RISCV || elf.is_64 || !elf.little_endian {
            let (machine, bits) = (header::machine_to_str(elf.header.e_machine), if elf.is_64 { 64 } else { 32 });
            return Err(format!("this is a {bits}-bit {machine} file, and Ventus is 32-bit little-endian RISC-V"));
        }
        if elf.header.e_type != header::ET_EXEC {
            return Err("not a linked executable; `ventus-emu build` makes one".to_owned());
        }
        let section_name =
            |section: &goblin::elf::SectionHeader| elf.shdr_strtab.get_at(section.sh_name).unwrap_or_default();
        let sections = elf.section_headers.iter().filter(|section| section.is_alloc()).map(|section| Section {
            name: section_name(section).to_owned(),
            address: section.sh_addr as u32,
            size: section.sh_size as u32,
            executable: section.is_executable(),
            writable: section.is_writable(),
        });
        let symbols = code_symbols(&elf);
        let contents: HashMap<&str, &[u8]> = (elf.section_headers.iter())
            .filter_map(|section| Some((section_name(section), file.get(section.file_range()?)?)))
            .collect();
        let signature = |name: &str| contents.get(format!("{}{name}", signature::SECTION_PREFIX).as_str()).copied();
        let record = |name: &str, index: usize, count: usize| {
            let records = contents.get(name)?.as_chunks::<8>().0;
            records.get(index).filter(|_| records.len() == count).map(Resources::parse)
        };
        let entry = elf.entry as u32;
        let candidates = symbols
            .iter()
            .filter(|symbol| symbol.address != entry && (symbol.may_be_kernel() || signature(&symbol.name).is_some()));
        let count = candidates.clone().count();
        let kernels = candidates.enumerate().map(|(index, symbol)| {
            Ok(Kernel {
                signature: (signature(&symbol.name).map(serde_json::from_slice).transpose())
                    .map_err(|cause| format!("the signature of `{}` is damaged: {cause}", symbol.name))?,
                name: symbol.name.clone(),
                address: symbol.address,
                resources: record(&format!("{RESOURCES_OF_ONE}{}", symbol.name), 0, 1)
                    .or_else(|| record(RESOURCES_OF_ALL, index, count)),
            })
        });
        Ok(Self {
            path: path.to_owned(),
            entry,
            generation: Generation::Unknown,
            has_our_start_up: symbols.iter().any(|symbol| symbol.name == toolchain::START_UP_MARK),
            sections: sections.collect(),
            kernels: kernels.collect::<Result<_, String>>()?,
            warnings: Vec::new(),
            segments: segments(&elf, file.len())?,
            symbols,
            file: Vec::new(),
        })
    }

    /// Nothing marks a kernel in most files, but other functions are called, and kernels seldom are.
    fn drop_helpers_from_kernels(&mut self) {
        let called: HashSet<u32> =
            self.sections.iter().filter(|section| section.executable).flat_map(|code| self.calls_in(code)).collect();
        self.kernels.retain(|kernel| !called.contains(&kernel.address));
        if self.kernels.is_empty() && !self.has_our_start_up {
            let name = self.symbol_at(self.entry).map_or("_start", |(name, _)| name).to_owned();
            self.kernels.push(Kernel { name, address: self.entry, resources: None, signature: None });
        }
    }

    /// The targets of `jal`, and of `auipc` followed by `jalr`.
    fn calls_in(&self, code: &Section) -> impl Iterator<Item = u32> {
        let mut upper = None;
        self.words_in(code).filter_map(move |(pc, word)| {
            let (instruction, base) = (Instruction::decode(word)?, upper.take());
            match (instruction.meaning(), instruction.sources) {
                (Meaning::Int(_), [Operand::Pc, Operand::Immediate(offset), _]) => {
                    upper = Some(pc.wrapping_add(offset))
                }
                (Meaning::Jump, _) if instruction.destination == Operand::Scalar(0) => {}
                (Meaning::Jump, _) => {
                    return instruction.target(pc).or(base.map(|base| base.wrapping_add(Field::Imm12.extract(word))));
                }
                _ => {}
            }
            None
        })
    }

    /// The kernel of that name, which may be any symbol in code, or else the only kernel.
    pub fn kernel(&self, name: Option<&str>) -> Result<Kernel, Error> {
        let names = || self.kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
        let found = match (name, &self.kernels[..]) {
            (None, [only]) => Ok(only.clone()),
            (None, []) => {
                Err("has no kernel; mark one with `kernel`, or in assembly make its label `.globl`".to_owned())
            }
            (None, _) => Err(format!("has several kernels; name one of {}", names())),
            (Some(name), kernels) => kernels.iter().find(|kernel| kernel.name == name).cloned().map_or_else(
                || match self.symbols.iter().find(|symbol| symbol.name == name) {
                    Some(symbol) => {
                        Ok(Kernel { name: name.to_owned(), address: symbol.address, resources: None, signature: None })
                    }
                    None => Err(format!("has no kernel `{name}`; its kernels are: {}", names())),
                },
                Ok,
            ),
        };
        found.map_err(|why| Error::in_file(&self.path, why))
    }

    pub fn check_generation(&self) -> Result<(), Error> {
        match self.generation {
            later @ (Generation::G3 | Generation::G4) => {
                Err(Error::in_file(&self.path, format!("has ABI generation {later}; only G1 and G2 can be run")))
            }
            _ => Ok(()),
        }
    }

    /// As `symbol+0x10`.
    pub fn name_of(&self, pc: u32) -> Option<String> {
        let (name, offset) = self.symbol_at(pc)?;
        Some(if offset == 0 { name.to_owned() } else { format!("{name}+{offset:#x}") })
    }

    pub fn file(&self) -> &[u8] {
        &self.file
    }

    /// The symbol that `pc` is in, and how far into it.
    pub fn symbol_at(&self, pc: u32) -> Option<(&str, u32)> {
        self.segments.iter().find(|segment| pc.wrapping_sub(segment.address) < segment.size)?;
        let symbol = self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= pc)].last()?;
        Some((&symbol.name, pc - symbol.address))
    }

    /// It reads the debug information anew, so keep the result.
    pub fn source_map(&self) -> SourceMap {
        SourceMap::parse(&self.file)
    }

    /// Each word with its address.
    pub fn words_in(&self, section: &Section) -> impl Iterator<Item = (u32, u32)> {
        (section.address..section.address.saturating_add(section.size)).step_by(4).zip(self.words_from(section.address))
    }

    fn words_from(&self, address: u32) -> impl Iterator<Item = u32> {
        let bytes = self.segments.iter().find_map(|segment| {
            self.file[segment.in_file.clone()]
                .get(address.checked_sub(segment.address)? as usize..)
                .filter(|rest| !rest.is_empty())
        });
        bytes.unwrap_or_default().as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
    }

    pub fn allocate(&self, memory: &mut Memory) -> Result<(), Error> {
        self.segments.iter().try_for_each(|segment| {
            let first = self.sections.iter().find(|section| section.address == segment.address);
            let name = format!("the program's {}", first.map_or("segment", |section| &section.name));
            memory.allocate(&name, segment.address, u64::from(segment.size).next_multiple_of(4))
        })
    }

    /// Replaces whatever program was there, so variables start afresh.
    pub fn load(&self, memory: &mut Memory) -> Result<(), Error> {
        memory.release(0..PRIVATE_SLOTS.start);
        memory.release(IMAGE);
        self.allocate(memory)?;
        self.segments.iter().try_for_each(|segment| memory.write(segment.address, &self.file[segment.in_file.clone()]))
    }
}

impl Symbol {
    fn may_be_kernel(&self) -> bool {
        self.global && !(self.name.starts_with("_Z") || self.name.starts_with("__") || self.name == "spike_end")
    }
}

impl Resources {
    fn parse(record: &[u8; 8]) -> Self {
        let field = |index: usize| u16::from_le_bytes([record[2 * index], record[2 * index + 1]]).into();
        Self { vector_registers: field(0), scalar_registers: field(1), local_bytes: field(2), private_bytes: field(3) }
    }
}

/// Of several at one address, the global one comes last, or else the one that is not mangled.
fn code_symbols(elf: &Elf) -> Vec<Symbol> {
    let in_code =
        |symbol: &sym::Sym| elf.section_headers.get(symbol.st_shndx).is_some_and(|section| section.is_executable());
    let mut symbols: Vec<_> = (elf.syms.iter().filter(in_code))
        .filter_map(|symbol| {
            let name =
                elf.strtab.get_at(symbol.st_name).filter(|name| !name.is_empty() && !name.starts_with(['.', '$']))?;
            Some(Symbol {
                name: name.to_owned(),
                address: symbol.st_value as u32,
                global: symbol.st_bind() == sym::STB_GLOBAL,
            })
        })
        .collect();
    symbols.sort_by_key(|symbol| (symbol.address, symbol.global, !symbol.name.starts_with("_Z")));
    symbols
}

fn segments(elf: &Elf, file_size: usize) -> Result<Vec<Segment>, String> {
    let loaded =
        elf.program_headers.iter().filter(|header| header.p_type == program_header::PT_LOAD && header.p_memsz > 0);
    let segments = loaded.map(|header| {
        let (start, end) = (header.p_vaddr, header.p_vaddr + header.p_memsz);
        if header.file_range().end > file_size || header.p_filesz > header.p_memsz {
            Err(format!("the ELF file is cut short or damaged: its segment at {start:#010x} is not all there"))
        } else if end > PRIVATE_SLOTS.start && (start < IMAGE.start || end > IMAGE.end) {
            Err(format!(
                "the segment at {start:#010x} is outside a program's range, {:#010x} to {:#010x}",
                IMAGE.start, IMAGE.end
            ))
        } else {
            Ok(Segment { address: start as u32, size: header.p_memsz as u32, in_file: header.file_range() })
        }
    });
    let segments = segments.collect::<Result<Vec<_>, _>>()?;
    match segments.len() {
        1..=MAX_SEGMENTS => Ok(segments),
        count => Err(format!("has {count} loadable segments; it must have from 1 to {MAX_SEGMENTS}")),
    }
}
