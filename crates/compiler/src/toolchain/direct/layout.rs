//! Gives sections their addresses as `ldscripts/ventus.ld` does, and fills in what depends on those.

use gimli::SectionId;
use gimli::write::{self, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections, Writer};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, STB_GLOBAL, STT_NOTYPE};
use ventus_isa::Field;

use super::assembler::{FixUp, InputSection, Unit};
use super::expression::{Address, Place};
use crate::output::debug_info::{ENCODING, describe};

pub const ORIGIN: u32 = 0x8000_0000;
pub const PAGE_BYTES: u32 = 4096;
const GLOBAL_POINTER: &str = "__global_pointer$";
const GLOBAL_POINTER_BIAS: u32 = 0x800;
const START_UP_SECTION: &str = ".ventus.start";
const DEBUG_SECTIONS: [SectionId; 3] = [SectionId::DebugAbbrev, SectionId::DebugInfo, SectionId::DebugLine];

/// The sections that are loaded, in order, each with its flags and the input sections that it is made of.
const LOADED: [(&str, u32, &[&str]); 4] = [
    (".text", SHF_ALLOC | SHF_EXECINSTR, &[START_UP_SECTION, ".text", ".ventus.library.arithmetic"]),
    (".tohost", SHF_ALLOC | SHF_WRITE, &[".tohost"]),
    (".rodata", SHF_ALLOC, &[".rodata"]),
    (".data", SHF_ALLOC | SHF_WRITE, &[".data"]),
];
/// The other sections have names that start like these.
const UNLOADED: [&str; 3] = [".ventus.resource.", ".ventus.signature.", ".debug_"];

#[derive(Default)]
pub struct Image {
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

pub struct Section {
    pub name: String,
    /// These are ELF's. A section without any is not loaded.
    pub flags: u32,
    pub address: u32,
    pub bytes: Vec<u8>,
}

pub struct Symbol {
    pub name: String,
    pub section: usize,
    pub address: u32,
    pub size: u32,
    pub kind: u8,
    pub binding: u8,
}

pub fn lay_out(unit: Unit) -> Option<Image> {
    let (mut image, starts) = merge_sections(&unit.sections)?;
    let data = image.sections.iter().position(|section| section.name == ".data")?;
    let global_pointer = image.sections[data].address + image.sections[data].bytes.len() as u32 + GLOBAL_POINTER_BIAS;
    let bases: Vec<_> = starts.iter().map(|start| image.sections[start.section].address + start.offset).collect();
    let address_of = |address: &Address| {
        let place = match address {
            Address::Label(name) if name == GLOBAL_POINTER => return Some(global_pointer),
            Address::Label(name) => match unit.symbols.get(name) {
                Some(symbol) => symbol.place?,
                None => return unit.constants.get(name).map(|&set_later| set_later as u32),
            },
            Address::Place(place) => *place,
        };
        Some(bases[place.section] + place.offset)
    };

    for FixUp { place, field, value } in &unit.fix_ups {
        let (start, value) = (starts[place.section], value.value(address_of)? as u32);
        let word = image.sections[start.section].bytes[(start.offset + place.offset) as usize..].first_chunk_mut()?;
        *word = (u32::from_le_bytes(*word) | field.map_or(Some(value), |field| bits_for(field, value))?).to_le_bytes();
    }
    for (name, symbol) in unit.symbols.iter().filter(|(name, _)| !name.starts_with(".L")) {
        image.symbols.push(Symbol {
            name: name.clone(),
            section: starts[symbol.place?.section].section,
            address: address_of(&Address::Place(symbol.place?))?,
            size: symbol.size.value(address_of)? as u32,
            kind: symbol.kind,
            binding: symbol.binding,
        });
    }
    let name = GLOBAL_POINTER.to_owned();
    image.symbols.push(Symbol {
        name,
        section: data,
        address: global_pointer,
        size: 0,
        kind: STT_NOTYPE,
        binding: STB_GLOBAL,
    });
    complete_debug_sections(&mut image, &unit, &bases)?;
    Some(image)
}

/// There are none if the value does not fit the field.
fn bits_for(field: Field, value: u32) -> Option<u32> {
    let value = if field == Field::Upper { value << 12 } else { value };
    Some(field.insert(value)).filter(|&bits| field.extract(bits) == value)
}

/// Also returns where each input section starts among the merged ones.
fn merge_sections(inputs: &[InputSection]) -> Option<(Image, Vec<Place>)> {
    let (mut image, mut starts, mut address) = (Image::default(), vec![None; inputs.len()], ORIGIN);
    for (name, flags, parts) in LOADED {
        let mut bytes = Vec::new();
        for index in parts.iter().filter_map(|part| inputs.iter().position(|input| input.name == *part)) {
            let most_alignment = if bytes.is_empty() { PAGE_BYTES } else { 4 };
            (inputs[index].alignment <= most_alignment).then_some(())?;
            starts[index] = Some(Place { section: image.sections.len(), offset: bytes.len() as u32 });
            bytes.extend(&inputs[index].bytes);
        }
        if name == ".data" {
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        } else if bytes.is_empty() {
            // A label in an empty section would have nowhere to be.
            (!inputs.iter().any(|input| input.name == name)).then_some(())?;
            continue;
        }
        let end = address.checked_add(bytes.len().try_into().ok()?)?;
        image.sections.push(Section { name: name.to_owned(), flags, address, bytes });
        address = end.checked_next_multiple_of(PAGE_BYTES)?;
    }
    for (input, start) in inputs.iter().zip(&mut starts) {
        if UNLOADED.iter().any(|prefix| input.name.starts_with(prefix)) {
            *start = Some(Place { section: image.sections.len(), offset: 0 });
            image.sections.push(Section { name: input.name.clone(), flags: 0, address: 0, bytes: input.bytes.clone() });
        }
    }
    Some((image, starts.into_iter().collect::<Option<_>>()?))
}

/// Adds the line table of the compiled code, and a compilation unit with a table of its own for the start-up code.
/// Readers heed only the lines that lie within their unit's addresses. `bases` has the address of each input section.
fn complete_debug_sections(image: &mut Image, unit: &Unit, bases: &[u32]) -> Option<()> {
    let mut sections = Sections::new(EndianVec::new(gimli::LittleEndian));
    for section in &image.sections {
        if let Some(id) = DEBUG_SECTIONS.into_iter().find(|id| id.name() == section.name) {
            sections.get_mut(id)?.write(&section.bytes).ok()?;
        }
    }
    let (start_up, compiled): (Vec<_>, Vec<_>) =
        unit.sections.iter().zip(bases.iter().copied()).partition(|(section, _)| section.name == START_UP_SECTION);
    let table = line_table(&unit.files, &compiled)?;
    table.write(&mut sections.debug_line, ENCODING, &mut Default::default(), &mut Default::default()).ok()?;

    let &(code, base) = start_up.first()?;
    let [start, end] = [0, code.bytes.len()].map(|offset| write::Address::Constant(u64::from(base) + offset as u64));
    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit.line_program = line_table(&unit.files, &start_up)?;
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    describe(root, unit.files.last()?, start, end);
    root.set(gimli::DW_AT_comp_dir, AttributeValue::String(b".".to_vec()));
    root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_Mips_Assembler));
    dwarf.write(&mut sections).ok()?;

    for id in DEBUG_SECTIONS {
        image.sections.iter_mut().find(|section| section.name == id.name())?.bytes = sections.get_mut(id)?.take();
    }
    Some(())
}

/// Each section comes with its address.
fn line_table(paths: &[Vec<u8>], sections: &[(&InputSection, u32)]) -> Option<LineProgram> {
    let string = |bytes: &[u8]| (!bytes.is_empty() && !bytes.contains(&0)).then(|| LineString::String(bytes.to_vec()));
    let mut program =
        LineProgram::new(ENCODING, Default::default(), string(b".")?, None, string(paths.first()?)?, None);
    let mut files = Vec::new();
    for path in paths {
        let (folder, name) = match path.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (program.add_directory(string(&path[..slash.max(1)])?), &path[slash + 1..]),
            None => (program.default_directory(), &path[..]),
        };
        files.push(program.add_file(string(name)?, folder, None));
    }
    for &(section, base) in sections.iter().filter(|(section, _)| !section.lines.is_empty()) {
        let first_offset = section.lines[0].offset;
        program.begin_sequence(Some(write::Address::Constant((base + first_offset).into())));
        for line in &section.lines {
            let row = program.row();
            row.address_offset = (line.offset - first_offset).into();
            (row.file, row.line, row.column) =
                (*files.get(line.file.checked_sub(1)? as usize)?, line.line.into(), line.column.into());
            program.generate_row();
        }
        program.end_sequence(section.bytes.len() as u64 - u64::from(first_offset));
    }
    Some(program)
}
