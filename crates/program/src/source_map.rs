//! From a pc to its function and its source line, by an ELF file's symbols and DWARF line tables.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use flate2::{Decompress, FlushDecompress};
use gimli::{DwarfSections, EndianSlice, LittleEndian};
use goblin::elf::compression_header::{ELFCOMPRESS_ZLIB, compression_header32};
use goblin::elf::section_header::SHF_COMPRESSED;
use goblin::elf::{Elf, sym};
use ruzstd::decoding::FrameDecoder;
use ventus_base::files;

/// The ELF specification has this kind of compression, but `goblin` has no name for it.
const ELFCOMPRESS_ZSTD: u32 = 2;
/// A compressed section may expand to the size of the largest ELF file that is read.
const MAX_SECTION_BYTES: u64 = 512 << 20;

/// The lines and functions of a program. The default has none, like a launch dump without an ELF file.
#[derive(Debug, Clone, Default)]
pub struct SourceMap {
    files: Vec<PathBuf>,
    /// The rows and the functions are sorted by address.
    rows: Vec<Row>,
    functions: Vec<(Range<u32>, String)>,
}

#[derive(Debug, Clone)]
struct Row {
    pcs: Range<u32>,
    file: usize,
    line: u32,
}

/// A place in a source file, which prints as `FILE:LINE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine<'a> {
    /// The path is spelled as it was given to the compiler.
    pub file: &'a Path,
    /// Lines count from 1.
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
        let _ = map.read_lines(&elf, file);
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

    fn read_lines(&mut self, elf: &Elf, file: &[u8]) -> gimli::Result<()> {
        let sections =
            DwarfSections::load(|id| gimli::Result::Ok(debug_section(elf, file, id.name()).unwrap_or_default()))?;
        let context = addr2line::Context::from_dwarf(sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian)))?;
        let mut file_indices = HashMap::new();
        for (start, bytes, location) in context.find_location_range(0, u32::MAX.into())? {
            let (Some(path), Some(line)) = (location.file, location.line) else { continue };
            let file = *file_indices.entry(path).or_insert_with(|| {
                self.files.push(Path::new(path).components().filter(|part| *part != Component::CurDir).collect());
                self.files.len() - 1
            });
            self.rows.push(Row { pcs: start as u32..(start + bytes) as u32, file, line });
        }
        Ok(())
    }
}

/// The contents of a section such as `.debug_line`, which a linker or `objcopy` may have compressed.
fn debug_section<'a>(elf: &Elf, file: &'a [u8], name: &str) -> Option<Cow<'a, [u8]>> {
    let named =
        |name: &str| elf.section_headers.iter().find(|header| elf.shdr_strtab.get_at(header.sh_name) == Some(name));
    let Some(header) = named(name) else {
        // GNU's older form has a name of its own, and starts with a mark and the size.
        let bytes = file.get(named(&name.replacen('.', ".z", 1))?.file_range()?)?;
        let (size, data) = bytes.strip_prefix(b"ZLIB")?.split_first_chunk()?;
        return decompress(ELFCOMPRESS_ZLIB, data, u64::from_be_bytes(*size)).map(Cow::Owned);
    };
    let bytes = file.get(header.file_range()?)?;
    if header.sh_flags & u64::from(SHF_COMPRESSED) == 0 {
        return Some(Cow::Borrowed(bytes));
    }
    let (prefix, data) = bytes.split_at_checked(compression_header32::SIZEOF_CHDR)?;
    let prefix = compression_header32::CompressionHeader::from_bytes(prefix);
    decompress(prefix.ch_type, data, prefix.ch_size.into()).map(Cow::Owned)
}

/// Neither decoder writes past the capacity of its output, so damaged data takes no more memory than it has stated.
fn decompress(kind: u32, data: &[u8], size: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size.min(MAX_SECTION_BYTES) as usize).ok()?;
    match kind {
        ELFCOMPRESS_ZLIB => _ = Decompress::new(true).decompress_vec(data, &mut bytes, FlushDecompress::Finish).ok()?,
        ELFCOMPRESS_ZSTD => FrameDecoder::new().decode_all_to_vec(data, &mut bytes).ok()?,
        _ => return None,
    }
    Some(bytes)
}

/// Reads a source from where the compiler found it, or else from the folder of the `program` that was made from it.
pub fn read_source(file: &Path, program: &Path) -> Option<String> {
    let folder = files::folder_of(program);
    let places = [file.to_owned(), folder.join(file), folder.join(file.file_name()?)];
    places.iter().find_map(|path| files::read_text(path).ok())
}

/// Lists the functions by address. A function that has no size reaches to the next, or to the end of its section.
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
