//! The assembly file around the code: symbols, resource records, signatures and DWARF.

pub mod debug_info;

use std::path::PathBuf;

use self::debug_info::DebugInfo;
use super::code::Code;
use super::signature::{SECTION_PREFIX, Signature};
use super::{quoted, quoted_symbol};

/// The start-up code uses this many scalar and vector registers.
const LEAST_REGISTERS: [u32; 2] = [32, 4];

#[derive(Default)]
pub struct Output {
    text: String,
    debug_info: DebugInfo,
    functions: usize,
    pub code_bytes: usize,
}

impl Output {
    /// Adds a function that calls refer to by `label`. The functions of our own library have no `source_name`, and go
    /// to a section of their own.
    pub fn function(&mut self, symbol: &str, source_name: Option<&str>, label: &str, code: &Code) {
        let (symbol, end) = (quoted_symbol(symbol), format!(".Lend{}", self.functions));
        let section = if source_name.is_some() { ".text" } else { ".section .ventus.library.arithmetic, \"ax\"" };
        self.text += &format!("{section}\n.balign 4\n.type {symbol}, @function\n{symbol}:\n{label}:\n");
        self.text += &format!("{}{end}:\n.size {symbol}, {end} - {label}\n", code.assembly);
        if let Some(name) = source_name {
            self.debug_info.add_function(name, label, &end);
        }
        self.functions += 1;
        self.code_bytes += code.bytes;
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
        let names: Vec<_> = files.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        let mut file_table = String::new();
        for (number, name) in (1..).zip(&names) {
            file_table += &format!(".file {number} {}\n", quoted(name));
        }
        let debug_sections = self.debug_info.into_assembly(names[0], ".Lstart", ".Lstop");
        format!("{file_table}.text\n.Lstart:\n{}.text\n.Lstop:\n{data}{debug_sections}", self.text)
    }
}
