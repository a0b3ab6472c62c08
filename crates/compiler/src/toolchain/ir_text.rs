//! Small changes to LLVM IR between two runs of clang. They work on its text, as clang prints it.

use std::collections::HashSet;

use crate::demangle;

const INLINE_ONLY: &str = "define available_externally ";

/// In order. `spir` has constants in address space 2 and generic pointers in 4; `nvptx` has them in 4 and 0.
const SPIR_TO_NVPTX: [(&str, &str); 7] = [
    (" spir_func ", " "),
    (" addrspace(4)", ""),
    (" addrspace(2)", " addrspace(4)"),
    ("PU3AS4", "P"),
    ("PU3AS2", "PU3AS4"),
    // At -O0 clang marks every function so, but here the level is the one that the build is given.
    (" optnone", ""),
    ("target(\"spirv.Event\")", "ptr"),
];

/// libclc's versions of these are intrinsics for hardware that Ventus lacks.
const NATIVE: [&str; 10] = ["cos", "sin", "tan", "exp", "exp2", "exp10", "log", "log2", "log10", "powr"];

fn symbol_in(line: &str) -> Option<&str> {
    Some(line.split_once('@')?.1.split_once('(')?.0)
}

pub fn declared(module: &str) -> impl Iterator<Item = &str> {
    module.lines().filter(|line| line.starts_with("declare ")).filter_map(symbol_in)
}

/// Each call's function, and its line in the text.
pub fn calls(module: &str) -> impl Iterator<Item = (&str, usize)> {
    module.lines().zip(1..).filter_map(|(line, number)| Some((symbol_in(line.split_once("call ")?.1)?, number)))
}

pub fn plain_inline_functions(module: &str) -> impl Iterator<Item = &str> {
    module.lines().filter(|line| line.starts_with(INLINE_ONLY)).filter_map(symbol_in)
}

pub fn defines_for_all(module: &str, symbol: &str) -> bool {
    let is_shared =
        |line: &&str| line.starts_with("define ") && !line.starts_with(INLINE_ONLY) && !line.contains(" internal ");
    module.lines().filter(is_shared).any(|line| symbol_in(line) == Some(symbol))
}

/// The error says why this module cannot be for Ventus.
pub fn from_spir(module: &str) -> Result<String, &'static str> {
    let mut text = String::new();
    for line in module.lines() {
        if line.starts_with("target datalayout") && !line.contains("\"e-p:32:32") {
            return Err("this IR is not for the 32-bit `spir` target; make it with `clang -target spir`");
        }
        // A string's contents stay as they are.
        let (code, string) = line.split_at(line.find(" c\"").unwrap_or(line.len()));
        let code = if code.contains(" optnone") { code.replace(" noinline", "") } else { code.to_owned() };
        let code = SPIR_TO_NVPTX.iter().fold(code, |code, (old, new)| code.replace(old, new));
        let casts_to_itself = code.contains("= addrspacecast ") && !code.contains(" addrspace(");
        text += &if casts_to_itself { code.replace("= addrspacecast ", "= bitcast ") } else { code };
        text += &format!("{string}\n");
    }
    Ok(text)
}

/// Keeps the bodies of plain `inline` functions, and steers some built-in functions around libclc's.
pub fn for_linking(module: &str) -> String {
    let mut text = module.replace(&format!("\n{INLINE_ONLY}"), "\ndefine linkonce_odr ");
    for symbol in declared(module) {
        let replacement = match demangle(symbol) {
            // libclc works these out from other work-item functions, the size by way of a division.
            ("get_global_id" | "get_global_size", _) => format!("{symbol}.own"),
            (name, types) => match name.strip_prefix("native_").filter(|name| NATIVE.contains(name)) {
                Some(exact) => format!("_Z{}{exact}{types}", exact.len()),
                None => continue,
            },
        };
        text = text.replace(&format!("@{symbol}("), &format!("@{replacement}("));
    }
    // Renaming can declare a function twice.
    let mut seen = HashSet::new();
    text.split_inclusive('\n').filter(|line| !line.starts_with("declare ") || seen.insert(symbol_in(line))).collect()
}
