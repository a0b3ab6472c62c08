//! Writes small ELF files as upstream's linker would, so that tests of loading need no toolchain.

use super::assembler::{START, assemble};
use super::bytes;

const HEADER_BYTES: u32 = 52;
const SEGMENT_HEADER_BYTES: u32 = 32;
const GLOBAL_FUNCTION: u32 = 0x12;
const ABSOLUTE: u32 = 0xfff1;

/// `.text` is section 1, and the only one that is loaded.
#[derive(Default)]
pub struct Elf {
    code: Vec<u32>,
    /// Name, value and section.
    symbols: Vec<(&'static str, u32, u32)>,
    sections: Vec<(String, Vec<u8>)>,
}

impl Elf {
    /// The first function is the entry.
    pub fn function(mut self, name: &'static str, source: &str) -> Self {
        self.symbols.push((name, START + 4 * self.code.len() as u32, 1));
        self.code.extend(assemble(source));
        self
    }

    pub fn constant(mut self, name: &'static str, value: u32) -> Self {
        self.symbols.push((name, value, ABSOLUTE));
        self
    }

    pub fn record(mut self, kernel: &str, contents: Vec<u8>) -> Self {
        self.sections.push((format!(".ventus.resource.{kernel}"), contents));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut names = vec![0];
        let mut name = |text: &str| {
            names.extend(text.bytes().chain([0]));
            (names.len() - text.len() - 1) as u32
        };
        let symbols =
            self.symbols.iter().flat_map(|&(text, at, section)| [name(text), at, 0, GLOBAL_FUNCTION | section << 16]);
        let symbols = bytes(&[0; 4].into_iter().chain(symbols).collect::<Vec<_>>());
        // Name, type, flags and address, then the contents.
        let mut sections =
            vec![([name(".text"), 1, 6, START], bytes(&self.code)), ([name(".symtab"), 2, 0, 0], symbols)];
        sections.extend(self.sections.iter().map(|(text, contents)| ([name(text), 1, 0, 0], contents.clone())));
        sections.push(([name(".strtab"), 3, 0, 0], names));

        let (first, last) = (HEADER_BYTES + SEGMENT_HEADER_BYTES, sections.len() as u32);
        let (mut body, mut table) = (Vec::new(), vec![0; 10]);
        for (start, contents) in sections {
            table.extend(start.into_iter().chain([first + body.len() as u32, contents.len() as u32, last, 1, 4, 16]));
            body.extend(contents);
            body.resize(body.len().next_multiple_of(4), 0);
        }
        let (table_offset, code_bytes) = (first + body.len() as u32, 4 * self.code.len() as u32);
        let identity = [0x464c_457f, 0x0001_0101, 0, 0, 2 | 243 << 16, 1];
        let sizes = [HEADER_BYTES | SEGMENT_HEADER_BYTES << 16, 1 | 40 << 16, (last + 1) | last << 16];
        let segment = [1, first, START, START, code_bytes, code_bytes, 5, 4];
        let headers = [&identity[..], &[START, HEADER_BYTES, table_offset, 0], &sizes, &segment].concat();
        [bytes(&headers), body, bytes(&table)].concat()
    }
}
