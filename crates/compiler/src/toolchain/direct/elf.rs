//! Writes a program that has been laid out as an ELF file.

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use super::layout::{Image, ORIGIN, PAGE_BYTES, Section};

/// Disassemblers learn from this which standard instructions to expect.
const ARCHITECTURE: &[u8] = b"rv32i2p1_m2p0_a2p1_zicsr2p0_zmmul1p0_zve32x1p0_zvl32b1p0";
const ARCHITECTURE_TAG: u64 = 5;
const ATTRIBUTES: &str = ".riscv.attributes";

pub fn write(image: &Image) -> Option<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut file);
    let attributes = attributes(&writer);
    let sections: Vec<_> = image.sections.iter().chain([&attributes]).collect();
    let mut symbols: Vec<_> = image.symbols.iter().collect();
    symbols.sort_by_key(|symbol| symbol.binding != elf::STB_LOCAL);
    let segments = segments(&image.sections);

    // The writer wants every part reserved, in the order in which it is then written.
    writer.reserve_file_header();
    writer.reserve_program_headers(segments.len() as u32);
    let (mut indices, mut headers) = (Vec::new(), Vec::new());
    for section in &sections {
        indices.push(writer.reserve_section_index());
        headers.push(reserve(section, &mut writer));
    }
    let mut entries = Vec::new();
    for symbol in &symbols {
        let (name, section) = (Some(writer.add_string(symbol.name.as_bytes())), Some(indices[symbol.section]));
        let (st_info, st_value, st_size) =
            (symbol.binding << 4 | symbol.kind, symbol.address.into(), symbol.size.into());
        writer.reserve_symbol_index(section);
        entries.push(Sym { name, section, st_info, st_other: 0, st_shndx: 0, st_value, st_size });
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let (e_type, e_machine, e_entry) = (elf::ET_EXEC, elf::EM_RISCV, ORIGIN.into());
    writer.write_file_header(&FileHeader { os_abi: 0, abi_version: 0, e_type, e_machine, e_entry, e_flags: 0 }).ok()?;
    for [first, last] in segments {
        writer.write_program_header(&segment_header(&headers[first], &headers[last]));
    }
    for (section, header) in sections.iter().zip(&headers) {
        writer.pad_until(header.sh_offset as usize);
        writer.write(&section.bytes);
    }
    writer.write_null_symbol();
    entries.iter().for_each(|entry| writer.write_symbol(entry));
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    headers.iter().for_each(|header| writer.write_section_header(header));
    writer.write_symtab_section_header(1 + symbols.partition_point(|symbol| symbol.binding == elf::STB_LOCAL) as u32);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Some(file)
}

fn attributes(writer: &Writer) -> Section {
    let mut attributes = writer.attributes_writer();
    attributes.start_subsection(b"riscv");
    attributes.start_subsubsection(elf::Tag_File);
    attributes.write_attribute_tag(ARCHITECTURE_TAG);
    attributes.write_attribute_string(ARCHITECTURE);
    attributes.end_subsubsection();
    attributes.end_subsection();
    Section { name: ATTRIBUTES.to_owned(), flags: 0, address: 0, bytes: attributes.data() }
}

fn reserve<'a>(section: &'a Section, writer: &mut Writer<'a>) -> SectionHeader {
    let alignment = if section.flags == 0 { 1 } else { PAGE_BYTES };
    let sh_type = match section.name.as_str() {
        ATTRIBUTES => elf::SHT_RISCV_ATTRIBUTES,
        _ if section.bytes.is_empty() => elf::SHT_NOBITS,
        _ => elf::SHT_PROGBITS,
    };
    SectionHeader {
        name: Some(writer.add_section_name(section.name.as_bytes())),
        sh_type,
        sh_flags: section.flags.into(),
        sh_addr: section.address.into(),
        sh_offset: writer.reserve(section.bytes.len(), if section.bytes.is_empty() { 1 } else { alignment as usize })
            as u64,
        sh_size: section.bytes.len() as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: alignment.into(),
        sh_entsize: 0,
    }
}

/// The first and the last section of each segment. As lld has it, neighbours with the same flags share one.
fn segments(sections: &[Section]) -> Vec<[usize; 2]> {
    let mut segments: Vec<[usize; 2]> = Vec::new();
    for (index, section) in sections.iter().enumerate().filter(|(_, section)| section.flags != 0) {
        match segments.last_mut() {
            Some([_, last]) if sections[*last].flags == section.flags => *last = index,
            _ if section.bytes.is_empty() => {}
            _ => segments.push([index, index]),
        }
    }
    segments
}

fn segment_header(first: &SectionHeader, last: &SectionHeader) -> ProgramHeader {
    let flag_if = |of_section: u32, flag| if first.sh_flags & u64::from(of_section) != 0 { flag } else { 0 };
    ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | flag_if(elf::SHF_WRITE, elf::PF_W) | flag_if(elf::SHF_EXECINSTR, elf::PF_X),
        p_offset: first.sh_offset,
        p_vaddr: first.sh_addr,
        p_paddr: first.sh_addr,
        p_filesz: last.sh_offset + last.sh_size - first.sh_offset,
        p_memsz: last.sh_addr + last.sh_size - first.sh_addr,
        p_align: PAGE_BYTES.into(),
    }
}
