//! LLVM's intrinsics for the functions of C's math library, which `__builtin_expf` and generators of IR produce. The
//! built-in functions do their work.

use super::mangling::Type;

const LLVM_PREFIX: &str = "llvm.";
/// LLVM lets nobody define a function under its own prefix.
const PREFIX: &str = "intrinsic.";
const UNARY: [&str; 15] = [
    "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
];

/// Makes such intrinsics ordinary functions that the module only declares.
pub fn as_functions(module: &str) -> String {
    let mut text = module.to_owned();
    for (symbol, declaration) in crate::toolchain::ir_text::declarations(module) {
        if let Some(name) = symbol.strip_prefix(LLVM_PREFIX)
            && built_in_for(&format!("{PREFIX}{name}"), declaration).is_some()
        {
            text = text.replace(&format!(" @{symbol}("), &format!(" @{PREFIX}{name}("));
        }
    }
    text
}

/// The name and parameters of the built-in function behind a symbol that [`as_functions`] made.
pub fn built_in_for<'a>(symbol: &'a str, declaration: &str) -> Option<(&'a str, Vec<Type>)> {
    let (name, _) = symbol.strip_prefix(PREFIX)?.split_once('.')?;
    let real = Type::returned_by(declaration)?;
    let integer = |length| Type { element: "int", length, ..real.clone() };
    match name {
        "pow" | "atan2" => Some((name, vec![real.clone(), real])),
        "powi" if symbol.ends_with("i32") => Some(("pown", vec![real.clone(), integer(1)])),
        "ldexp" if symbol.ends_with("i32") => Some((name, vec![real.clone(), integer(real.length)])),
        _ => UNARY.contains(&name).then(|| (name, vec![real])),
    }
}
