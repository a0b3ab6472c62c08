//! The assembly file around the code: symbols, resource records, signatures and DWARF.

use std::path::PathBuf;

use super::code::Code;
use super::signature::{SECTION_PREFIX, Signature};
use super::{quoted, quoted_symbol};

/// The start-up code uses these many.
const LEAST_REGISTERS: [u32; 2] = [32, 4];

#[derive(Default)]
pub struct Output {
    text: String,
    /// The entries of `.debug_info` for the functions in `.text`.
    subprograms: String,
    functions: usize,
    pub code_bytes: usize,
}

impl Output {
    /// `label` is what calls know it by. Our library's functions lie apart, and have no source.
    pub fn function(&mut self, symbol: &str, source_name: Option<&str>, label: &str, code: &Code) {
        let (symbol, end) = (quoted_symbol(symbol), format!(".Lend{}", self.functions));
        let section = if source_name.is_some() { ".text" } else { ".section .ventus.library.arithmetic, \"ax\"" };
        self.text += &format!("{section}\n.balign 4\n.type {symbol}, @function\n{symbol}:\n{label}:\n");
        self.text += &format!("{}{end}:\n.size {symbol}, {end} - {label}\n", code.assembly);
        if let Some(name) = source_name {
            self.subprograms += &format!(".byte 2\n.asciz {}\n.word {label}, {end}\n", quoted(name.as_bytes()));
        }
        (self.functions, self.code_bytes) = (self.functions + 1, self.code_bytes + code.bytes);
    }

    pub fn kernel(&mut self, symbol: &str, code: &Code, signature: &Signature) {
        self.function(symbol, Some(symbol), &format!(".Lkernel{}", self.functions), code);
        let counts = code.interface.register_counts();
        let [scalars, vectors] = [0, 1].map(|file| counts[file].max(LEAST_REGISTERS[file]).next_multiple_of(4));
        let [local, private] = [signature.local_bytes, signature.private_bytes].map(|bytes| bytes.min(u16::MAX.into()));
        let section = |prefix| quoted_symbol(&format!("{prefix}{symbol}"));
        let json = serde_json::to_vec(signature).expect("a signature has only plain data");
        self.text += &format!(".globl {}\n", quoted_symbol(symbol));
        self.text += &format!(
            ".section {}, \"\"\n.2byte {vectors}, {scalars}, {local}, {private}\n",
            section(".ventus.resource.")
        );
        self.text += &format!(".section {}, \"\"\n.ascii {}\n", section(SECTION_PREFIX), quoted(&json));
    }

    pub fn external(&mut self, symbol: &str, label: &str) {
        self.text += &format!(".set {label}, {}\n", quoted_symbol(symbol));
    }

    pub fn finish(self, files: &[PathBuf], data: &str) -> String {
        let names: Vec<_> = files.iter().map(|path| quoted(path.as_os_str().as_encoded_bytes())).collect();
        let table: String = names.iter().zip(1..).map(|(name, number)| format!(".file {number} {name}\n")).collect();
        let Self { text, subprograms, .. } = self;
        // The assembler makes the line table, but readers find that only through a compilation unit.
        format!(
            "{table}.text\n.Lstart:\n{text}.text\n.Lstop:\n{data}\
             .section .debug_abbrev, \"\"\n.Labbreviations:\n\
             .byte 1, 0x11, 1  # a unit: its name, folder, language, lines, start and end\n\
             .byte 0x03, 0x08, 0x1b, 0x08, 0x13, 0x0b, 0x10, 0x17, 0x11, 0x01, 0x12, 0x01, 0, 0\n\
             .byte 2, 0x2e, 0  # a function: its name, start and end\n\
             .byte 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0, 0\n\
             .section .debug_info, \"\"\n.word 2f - 1f\n1: .2byte 4\n.word .Labbreviations\n.byte 4\n\
             .byte 1\n.asciz {}, \".\"\n.byte 0x0c\n.word .Llines, .Lstart, .Lstop\n{subprograms}.byte 0\n2:\n\
             .section .debug_line, \"\"\n.Llines:\n",
            names[0]
        )
    }
}
