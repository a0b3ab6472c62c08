//! A linked Ventus ELF file: its segments, symbols and kernels.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use goblin::elf::{Elf, header, program_header, sym};
use ventus_base::{Error, files};
use ventus_compiler::signature::{self, Signature};
use ventus_compiler::toolchain::{self, BuildFlags, Built};
use ventus_exec::{IMAGE, Memory, Role};
use ventus_isa::{DefaultFloatMode, Instruction, Meaning, Operand};

use crate::layout::{PAGE, PRIVATE_SLOTS, PROGRAM_RANGES};
use crate::record::{self, Resources, Stacks};
use crate::source_map::{SourceMap, read_source};
use crate::start_up::{self, Generation, StartUp};
use crate::survey::{Survey, Targets};

const MAX_ELF_BYTES: u64 = 512 << 20;
const MAX_SEGMENTS: usize = 256;
const START: &str = "_start";
const SUPPLIED_SECTION: &str = "(supplied start-up code)";
const RESOURCES_OF_ONE: &str = ".ventus.resource.";
const RESOURCES_OF_ALL: &str = ".rodata.ventus.resource";

#[derive(Debug)]
pub struct Program {
    /// The ELF file, or the first source.
    pub path: PathBuf,
    /// The ELF file, or all of the sources, unless it was made in memory.
    pub files: Vec<PathBuf>,
    pub entry: u32,
    /// As detected, unless the user has named one.
    pub generation: Generation,
    pub survey: Survey,
    pub(super) start_up: StartUp,
    /// Whether it was linked with our `crt0/`.
    pub has_our_start_up: bool,
    /// The address of the locks that its atomics of 64 bits take.
    pub atomic_locks: Option<u32>,
    pub sections: Vec<Section>,
    /// Those in code, by address.
    pub symbols: Vec<Symbol>,
    pub kernels: Vec<Kernel>,
    /// From building it.
    pub warnings: Vec<String>,
    segments: Vec<Segment>,
    file: Vec<u8>,
    /// The source, if it was given as a string.
    text: Option<String>,
    source_map: OnceLock<SourceMap>,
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
    pub stacks: Option<Stacks>,
    /// Our compiler records it.
    pub signature: Option<Signature>,
}

impl Program {
    /// Reads one ELF file, or builds sources into one.
    pub fn open(paths: &[PathBuf], flags: &BuildFlags) -> Result<Self, Error> {
        let _float_mode = DefaultFloatMode::enter();
        match paths {
            [path] if !toolchain::is_source(path) => {
                Ok(Self { files: paths.to_vec(), ..Self::parse(path, files::read_bytes(path, MAX_ELF_BYTES)?)? })
            }
            [first, ..] => {
                let Built { elf, warnings, inputs, .. } = toolchain::build(paths, flags)?;
                Ok(Self { warnings, files: inputs, ..Self::parse(first, elf)? })
            }
            [] => Err(Error::new("no program is named")),
        }
    }

    /// Builds OpenCL C from a string. Messages call it `name`.
    pub fn build_text(name: &Path, text: &[u8], flags: &BuildFlags) -> Result<Self, Error> {
        let _float_mode = DefaultFloatMode::enter();
        let Built { elf, warnings, inputs, .. } = toolchain::build_text(name, text, flags)?;
        let text = Some(String::from_utf8_lossy(text).into_owned());
        Ok(Self { warnings, files: inputs, text, ..Self::parse(name, elf)? })
    }

    pub fn parse(path: &Path, file: Vec<u8>) -> Result<Self, Error> {
        let (mut program, global_pointer) = Self::parse_elf(path, &file).map_err(|why| Error::in_file(path, why))?;
        program.file = file;
        program.drop_helpers_from_kernels();
        let kernels = program.kernels.iter().map(|kernel| kernel.address);
        program.survey = Survey::of(program.entry, kernels, |pc| program.words_from(pc).next());
        if program.lacks_start_up() {
            program.supply_start_up(global_pointer).map_err(|why| Error::in_file(path, why))?;
        }
        program.start_up = StartUp::of(program.words_from(program.entry));
        program.generation = program.detect_generation();
        Ok(program)
    }

    /// Launches it as this generation, if one is given, whatever the file looks like.
    #[must_use]
    pub fn with_generation(self, generation: Option<Generation>) -> Self {
        Self { generation: generation.unwrap_or(self.generation), ..self }
    }

    /// The start-up code decides where the stacks lie. Older code beside a newer record puts them first.
    fn detect_generation(&self) -> Generation {
        let newest_record = self.kernels.iter().filter_map(|kernel| Some(kernel.stacks?.version)).max();
        match (self.start_up.generation(), newest_record) {
            _ if self.survey.is_g0 => Generation::G0,
            (Generation::Unknown, Some(4)) => Generation::G4,
            (Generation::G1 | Generation::G2 | Generation::Unknown, Some(_)) => Generation::G3,
            (generation, _) => generation,
        }
    }

    /// Whether upstream's compiler made it, and it was linked without `crt0`: the entry is then a kernel, or nothing.
    fn lacks_start_up(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.stacks.is_some())
            && !self.symbols.iter().any(|symbol| symbol.name == START)
            && (self.kernels.iter().any(|kernel| kernel.address == self.entry) || self.symbol_at(self.entry).is_none())
    }

    /// Adds the code as a segment of its own, after the others.
    fn supply_start_up(&mut self, global_pointer: u32) -> Result<(), String> {
        let ends = self.segments.iter().map(|segment| u64::from(segment.address) + u64::from(segment.size));
        let address = ends.fold(IMAGE.start, u64::max).next_multiple_of(PAGE) + PAGE;
        if address >= IMAGE.end {
            return Err("has no start-up code, and leaves no room for any".to_owned());
        }
        let (address, code) = (address as u32, start_up::supplied(global_pointer));
        let (name, size, start) = (SUPPLIED_SECTION.to_owned(), code.len() as u32, self.file.len());
        self.file.extend(code);
        self.segments.push(Segment { address, size, in_file: start..self.file.len() });
        self.sections.push(Section { name, address, size, executable: true, writable: false });
        self.symbols.push(Symbol { name: START.to_owned(), address, global: true });
        self.symbols.sort_by_key(|symbol| symbol.address);
        self.entry = address;
        Ok(())
    }

    /// Also returns what `gp` should hold.
    fn parse_elf(path: &Path, file: &[u8]) -> Result<(Self, u32), String> {
        if !file.starts_with(header::ELFMAG) {
            return Err("not an ELF file; other inputs must end in .metadata, .toml, .cl, .ll, .bc or .s".to_owned());
        }
        let elf = Elf::parse(file).map_err(|cause| format!("the ELF file is damaged: {cause}"))?;
        if elf.header.e_machine == header::EM_RISCV && elf.is_64 {
            return Err("this is an RV64 file, and the 64-bit variant of Ventus is not emulated".to_owned());
        }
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
        let own_record = |name: &str| contents.get(format!("{RESOURCES_OF_ONE}{name}").as_str()).copied();
        let entry = elf.entry as u32;
        let candidates = symbols.iter().filter(|symbol| match own_record(&symbol.name) {
            Some(record) if record.len() > size_of::<u64>() && symbol.name != START => true,
            _ => symbol.address != entry && (symbol.may_be_kernel() || signature(&symbol.name).is_some()),
        });
        let count = candidates.clone().count();
        let shared_records =
            contents.get(RESOURCES_OF_ALL).map(|all| all.as_chunks().0).filter(|all| all.len() == count);
        let kernels = candidates.enumerate().map(|(index, Symbol { name, address, .. })| {
            let (resources, stacks) = (own_record(name).map_or(Ok(None), record::parse))
                .map_err(|why| format!("the resource record of `{name}` {why}"))?
                .unzip();
            Ok(Kernel {
                signature: (signature(name).map(serde_json::from_slice).transpose())
                    .map_err(|cause| format!("the signature of `{name}` is damaged: {cause}"))?,
                name: name.clone(),
                address: *address,
                resources: resources.or(shared_records.map(|all| Resources::parse(&all[index]))),
                stacks: stacks.flatten(),
            })
        });
        let named = |name| elf.syms.iter().find(|symbol| elf.strtab.get_at(symbol.st_name) == Some(name));
        let global_pointer = named("__global_pointer$");
        let program = Self {
            path: path.to_owned(),
            files: Vec::new(),
            entry,
            generation: Generation::Unknown,
            survey: Survey::default(),
            start_up: StartUp::default(),
            has_our_start_up: symbols.iter().any(|symbol| symbol.name == toolchain::START_UP_MARK),
            atomic_locks: named(ventus_compiler::ATOMIC_LOCKS).map(|symbol| symbol.st_value as u32),
            sections: sections.collect(),
            kernels: kernels.collect::<Result<_, String>>()?,
            warnings: Vec::new(),
            segments: segments(&elf, file.len())?,
            symbols,
            file: Vec::new(),
            text: None,
            source_map: OnceLock::new(),
        };
        Ok((program, global_pointer.map_or(0, |symbol| symbol.st_value as u32)))
    }

    /// From G3 on, a kernel has a record. Before, nothing marks one, but other functions are called and it seldom is.
    fn drop_helpers_from_kernels(&mut self) {
        if self.kernels.iter().any(|kernel| kernel.stacks.is_some()) {
            return self.kernels.retain(|kernel| kernel.resources.is_some());
        }
        let called: HashSet<u32> =
            self.sections.iter().filter(|section| section.executable).flat_map(|code| self.calls_in(code)).collect();
        self.kernels.retain(|kernel| !called.contains(&kernel.address));
        if self.kernels.is_empty() && !self.has_our_start_up {
            self.kernels.push(Kernel::at(self.entry, self.symbol_at(self.entry).map_or(START, |(name, _)| name)));
        }
    }

    fn calls_in(&self, code: &Section) -> impl Iterator<Item = u32> {
        let mut targets = Targets::default();
        self.words_in(code).filter_map(move |(pc, word)| {
            let instruction = Instruction::decode(word)?;
            let is_call = instruction.meaning() == Meaning::Jump && instruction.destination != Operand::Scalar(0);
            targets.of(pc, &instruction).filter(|_| is_call)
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
                    Some(symbol) => Ok(Kernel::at(symbol.address, name)),
                    None => Err(format!("has no kernel `{name}`; its kernels are: {}", names())),
                },
                Ok,
            ),
        };
        let kernel = found.map_err(|why| Error::in_file(&self.path, why))?;
        match kernel.signature.as_ref().and_then(|signature| signature.refusal.as_ref()) {
            Some(why) => Err(Error::new(why)),
            None => Ok(kernel),
        }
    }

    /// Refuses what is not emulated.
    pub fn check_generation(&self) -> Result<(), Error> {
        self.survey.refusal(self.generation).map_or(Ok(()), |why| Err(Error::in_file(&self.path, why)))
    }

    /// What it has that only `ventus-2026` is made for.
    pub fn use_of_2026(&self) -> Option<String> {
        self.survey.use_of_2026(self.generation)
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

    /// The debug information is read when it is first needed.
    pub fn source_map(&self) -> &SourceMap {
        self.source_map.get_or_init(|| SourceMap::parse(&self.file))
    }

    /// The source, if it was given as a string.
    pub fn own_text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The text of one of its sources, if that can be found.
    pub fn source_text(&self, file: &Path) -> Option<String> {
        match &self.text {
            Some(text) if file == self.path => Some(text.clone()),
            _ => read_source(file, &self.path),
        }
    }

    /// Each word with its address.
    pub fn words_in(&self, section: &Section) -> impl Iterator<Item = (u32, u32)> {
        (section.address..section.address.saturating_add(section.size)).step_by(4).zip(self.words_from(section.address))
    }

    pub(super) fn words_from(&self, address: u32) -> impl Iterator<Item = u32> {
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
            memory.allocate(Role::Program, &name, segment.address, u64::from(segment.size).next_multiple_of(4))
        })
    }

    /// Replaces whatever program was there, so variables start afresh.
    pub fn load(&self, memory: &mut Memory) -> Result<(), Error> {
        for range in PROGRAM_RANGES {
            memory.release(range);
        }
        self.allocate(memory)?;
        self.write(memory)
    }

    /// As [`Self::load`], when this program and nothing else is already there.
    pub fn reload(&self, memory: &mut Memory) -> Result<(), Error> {
        for range in PROGRAM_RANGES {
            memory.clear(range);
        }
        self.write(memory)
    }

    /// Whether its variables last from one launch to the next, as those of OpenCL C do. Upstream's driver loads any
    /// program afresh for each launch, and other code may rely on that.
    pub fn keeps_variables(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.signature.is_some())
    }

    /// The address at which the variables that last begin, if it has any. They reach to the end of their segment.
    pub fn lasting_variables(&self) -> Option<u32> {
        let data = self.sections.iter().find(|section| section.name == ".data" && section.size > 0);
        data.filter(|_| self.keeps_variables()).map(|section| section.address)
    }

    fn write(&self, memory: &mut Memory) -> Result<(), Error> {
        self.segments.iter().try_for_each(|segment| memory.write(segment.address, &self.file[segment.in_file.clone()]))
    }
}

impl Symbol {
    fn may_be_kernel(&self) -> bool {
        self.global && !(self.name.starts_with("_Z") || self.name.starts_with("__") || self.name == "spike_end")
    }
}

impl Kernel {
    /// One of which nothing is recorded.
    fn at(address: u32, name: &str) -> Self {
        Self { name: name.to_owned(), address, resources: None, stacks: None, signature: None }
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
