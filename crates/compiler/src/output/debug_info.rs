//! The DWARF compilation unit of a compiled program, as assembly.
//!
//! The assembler makes the line table from the `.loc` directives, but readers find that table only through a unit.

use gimli::write::{
    Address, AttributeValue, DebuggingInformationEntry, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter,
    Relocation, RelocationTarget, Sections,
};
use gimli::{Encoding, Format, LittleEndian, SectionId};

use crate::quoted;

pub const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 4 };

pub struct DebugInfo {
    dwarf: DwarfUnit,
    /// The unit refers to an address by its index among these labels.
    labels: Vec<String>,
}

impl Default for DebugInfo {
    fn default() -> Self {
        Self { dwarf: DwarfUnit::new(ENCODING), labels: Vec::new() }
    }
}

impl DebugInfo {
    /// Adds a function whose code lies between two labels.
    pub fn add_function(&mut self, name: &str, start: &str, end: &str) {
        let (start, end) = (self.address_of(start), self.address_of(end));
        let unit = &mut self.dwarf.unit;
        let function = unit.add(unit.root(), gimli::DW_TAG_subprogram);
        describe(unit.get_mut(function), name.as_bytes(), start, end);
    }

    /// Returns the debug sections for a source file whose code lies between two labels.
    pub fn into_assembly(mut self, file: &[u8], start: &str, end: &str) -> String {
        let (start, end) = (self.address_of(start), self.address_of(end));
        let unit = &mut self.dwarf.unit;
        unit.line_program = stand_in_line_program();
        let root = unit.get_mut(unit.root());
        describe(root, file, start, end);
        root.set(gimli::DW_AT_comp_dir, AttributeValue::String(b".".to_vec()));
        root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));

        let mut sections = Sections::new(Section { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
        self.dwarf.write(&mut sections).expect("the unit has only names and addresses");
        [
            section_start(SectionId::DebugAbbrev),
            sections.debug_abbrev.assembly(&self.labels),
            section_start(SectionId::DebugInfo),
            sections.debug_info.assembly(&self.labels),
            section_start(SectionId::DebugLine),
        ]
        .concat()
    }

    fn address_of(&mut self, label: &str) -> Address {
        self.labels.push(label.to_owned());
        Address::Symbol { symbol: self.labels.len() - 1, addend: 0 }
    }
}

/// Gives a unit or a function its name and the addresses of its code.
pub fn describe(entry: &mut DebuggingInformationEntry, name: &[u8], start: Address, end: Address) {
    // A name in LLVM IR may hold a zero byte, which would end a string in DWARF.
    entry.set(gimli::DW_AT_name, AttributeValue::String(name.iter().copied().filter(|&byte| byte != 0).collect()));
    entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start));
    entry.set(gimli::DW_AT_high_pc, AttributeValue::Address(end));
}

/// `gimli` lets a unit refer to a line table only if it has one. This one's bytes give way to the assembler's.
fn stand_in_line_program() -> LineProgram {
    let name = || LineString::String(b".".to_vec());
    let mut program = LineProgram::new(ENCODING, Default::default(), name(), None, name(), None);
    program.begin_sequence(None);
    program.end_sequence(0);
    program
}

fn section_start(section: SectionId) -> String {
    format!(".section {}, \"\"\n{}:\n", section.name(), label_of(section))
}

fn label_of(section: SectionId) -> String {
    format!(".L{}", section.name())
}

#[derive(Clone)]
struct Section {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Section {
    /// Each word that the linker must fill in becomes an expression, and the bytes between them become strings.
    fn assembly(&self, labels: &[String]) -> String {
        let bytes = self.bytes.slice();
        let (mut text, mut written) = (String::new(), 0);
        for relocation in &self.relocations {
            let label = match relocation.target {
                RelocationTarget::Symbol(index) => labels[index].clone(),
                RelocationTarget::Section(section) => label_of(section),
            };
            let before = quoted(&bytes[written..relocation.offset]);
            text += &format!(".ascii {before}\n.word {label} + {}\n", relocation.addend);
            written = relocation.offset + usize::from(relocation.size);
        }
        text + &format!(".ascii {}\n", quoted(&bytes[written..]))
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
