//! From a pc to its function and its source line, by an ELF file's symbols and DWARF line tables.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use gimli::{Dwarf, EndianSlice, LittleEndian, Unit};
use goblin::elf::{Elf, sym};
use ventus_base::files;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// The default knows nothing, as for a launch dump with no ELF file.
#[derive(Debug, Clone, Default)]
pub struct SourceMap {
    files: Vec<PathBuf>,
    /// Both by address.
    rows: Vec<Row>,
    functions: Vec<(Range<u32>, String)>,
}

#[derive(Debug, Clone)]
struct Row {
    pcs: Range<u32>,
    file: usize,
    line: u32,
}

/// It prints as `FILE:LINE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine<'a> {
    /// As the compiler was given it.
    pub file: &'a Path,
    /// From 1.
    pub line: u32,
}

impl fmt::Display for SourceLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

impl SourceMap {
    /// A kernel runs without its debug information, so damage there only leaves lines unknown.
    pub fn parse(file: &[u8]) -> Self {
        let Ok(elf) = Elf::parse(file) else { return Self::default() };
        let mut map = Self { functions: functions(&elf), ..Self::default() };
        let section = |id: gimli::SectionId| {
            let named =
                |header: &&goblin::elf::SectionHeader| elf.shdr_strtab.get_at(header.sh_name) == Some(id.name());
            let bytes = elf.section_headers.iter().find(named).and_then(|header| file.get(header.file_range()?));
            Ok::<_, gimli::Error>(Reader::new(bytes.unwrap_or_default(), LittleEndian))
        };
        let _ = Dwarf::load(section).and_then(|dwarf| map.read_units(&dwarf));
        map.rows.sort_by_key(|row| row.pcs.start);
        map
    }

    pub fn line_at(&self, pc: u32) -> Option<SourceLine<'_>> {
        let row = self.rows[..self.rows.partition_point(|row| row.pcs.start <= pc)].last()?;
        row.pcs.contains(&pc).then(|| SourceLine { file: &self.files[row.file], line: row.line })
    }

    /// Unlike a symbol, a function is never a label within another.
    pub fn function_at(&self, pc: u32) -> Option<&str> {
        let (pcs, name) = self.functions[..self.functions.partition_point(|(pcs, _)| pcs.start <= pc)].last()?;
        pcs.contains(&pc).then_some(name)
    }

    fn read_units(&mut self, dwarf: &Dwarf<Reader>) -> gimli::Result<()> {
        let (mut headers, mut tables_read) = (dwarf.units(), HashSet::new());
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            if unit.line_program.as_ref().is_some_and(|table| tables_read.insert(table.header().offset().0)) {
                self.read_lines(dwarf, &unit)?;
            }
        }
        Ok(())
    }

    fn read_lines(&mut self, dwarf: &Dwarf<Reader>, unit: &Unit<Reader>) -> gimli::Result<()> {
        let Some(mut rows) = unit.line_program.clone().map(|table| table.rows()) else { return Ok(()) };
        let (mut open, mut known_files) = (None::<Row>, HashMap::new());
        while let Some((header, row)) = rows.next_row()? {
            let pc = row.address() as u32;
            self.rows.extend(open.take().filter(|open| open.pcs.start < pc).map(|mut open| {
                open.pcs.end = pc;
                open
            }));
            let (Some(line), Some(entry), false) = (row.line(), row.file(header), row.end_sequence()) else { continue };
            if let Entry::Vacant(unknown) = known_files.entry(row.file_index()) {
                let mut path =
                    PathBuf::from(&*unit.comp_dir.map(|folder| folder.to_string_lossy()).unwrap_or_default());
                let folder = entry.directory(header).filter(|_| entry.directory_index() != 0);
                for part in folder.into_iter().chain([entry.path_name()]) {
                    path.push(&*dwarf.attr_string(unit, part)?.to_string_lossy());
                }
                unknown.insert(self.files.len());
                self.files.push(path.components().filter(|part| *part != Component::CurDir).collect());
            }
            open = Some(Row { pcs: pc..pc, file: known_files[&row.file_index()], line: line.get() as u32 });
        }
        Ok(())
    }
}

/// A source's text, from where the compiler found it, or else from the folder of the `program` made from it.
pub fn read_source(file: &Path, program: &Path) -> Option<String> {
    let folder = files::folder_of(program);
    let places = [file.to_owned(), folder.join(file), folder.join(file.file_name()?)];
    places.iter().find_map(|path| files::read_text(path).ok())
}

/// One with no size reaches to the next, or to the end of its section.
fn functions(elf: &Elf) -> Vec<(Range<u32>, String)> {
    let function = |symbol: sym::Sym| {
        let section = elf.section_headers.get(symbol.st_shndx).filter(|section| section.is_executable())?;
        let name = elf.strtab.get_at(symbol.st_name).filter(|name| !name.is_empty())?;
        let end = if symbol.st_size > 0 { symbol.st_value + symbol.st_size } else { section.sh_addr + section.sh_size };
        let is_function = symbol.is_function() || symbol.st_bind() != sym::STB_LOCAL;
        is_function.then(|| (symbol.st_value as u32..end as u32, name.to_owned()))
    };
    let mut functions: Vec<_> = elf.syms.iter().filter_map(function).collect();
    // Of several names for one function, the last is used, and it should not be a mangled one.
    functions.sort_by_key(|(pcs, name)| (pcs.start, !name.starts_with("_Z")));
    functions
}
