//! Small changes to LLVM IR between two runs of clang. They work on its text, as clang prints it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::RUNTIME_PREFIX;
use crate::llvm::globals_in;

const INLINE_ONLY: &str = "define available_externally ";
/// From clang 21 on, a kernel is a stub that calls a function with this before its name.
const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";
const KERNEL_CONVENTIONS: [&str; 2] = [" spir_kernel ", " ptx_kernel "];
/// clang attaches metadata of this kind to every kernel.
const KERNEL_MARK: &str = " !kernel_arg_addr_space ";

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

fn symbol_in(line: &str) -> Option<&str> {
    globals_in(line).next()
}

/// Each function that has no body here, with the line that declares it.
pub fn declarations(module: &str) -> impl Iterator<Item = (&str, &str)> {
    module.lines().filter(|line| line.starts_with("declare ")).filter_map(|line| Some((symbol_in(line)?, line)))
}

/// Each call's function, and its line in the text.
pub fn calls(module: &str) -> impl Iterator<Item = (&str, usize)> {
    module.lines().zip(1..).filter_map(|(line, number)| Some((symbol_in(line.split_once("call ")?.1)?, number)))
}

pub fn plain_inline_functions(module: &str) -> impl Iterator<Item = &str> {
    module.lines().filter(|line| line.starts_with(INLINE_ONLY)).filter_map(symbol_in)
}

pub fn constructors_and_destructors(module: &str) -> impl Iterator<Item = &str> {
    let is_list = |line: &&str| line.starts_with("@llvm.global_ctors ") || line.starts_with("@llvm.global_dtors ");
    module.lines().filter(is_list).flat_map(|list| globals_in(list).skip(1))
}

pub fn defines_for_all(module: &str, symbol: &str) -> bool {
    let is_shared =
        |line: &&str| line.starts_with("define ") && !line.starts_with(INLINE_ONLY) && !line.contains(" internal ");
    module.lines().filter(is_shared).any(|line| symbol_in(line) == Some(symbol))
}

/// The module in pieces, each a function's definition or else one line.
fn items(mut module: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let ending = if module.starts_with("define ") { "\n}\n" } else { "\n" };
        let item;
        (item, module) = module.split_at(module.find(ending).map_or(module.len(), |start| start + ending.len()));
        Some(item).filter(|item| !item.is_empty())
    })
}

/// The symbol of the function that an item defines or declares.
fn function_of(item: &str) -> Option<&str> {
    if item.starts_with("define ") || item.starts_with("declare ") { symbol_in(item.lines().next()?) } else { None }
}

fn is_kernel(item: &str) -> bool {
    let header = item.lines().next().unwrap_or_default();
    header.starts_with("define ") && header.contains(KERNEL_MARK)
}

/// The error says why this module cannot be for Ventus.
pub fn from_spir(module: &str) -> Result<String, &'static str> {
    let mut text = String::new();
    for line in module.lines() {
        if line.starts_with("target datalayout") && !line.contains("\"e-p:32:32") {
            return Err("this IR is not for the 32-bit `spir` target; make it with `clang -target spir`");
        }
        if line.starts_with("target ") {
            continue;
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

/// Makes each kernel one ordinary external function with [`KERNEL_MARK`], whichever clang wrote it. Versions 20 and 21
/// call a kernel by another convention than they define it with, and then optimise the call away.
pub fn with_whole_kernels(module: &str) -> String {
    let functions: HashMap<_, _> = items(module).filter_map(|item| Some((function_of(item)?, item))).collect();
    let is_stub = |symbol: &str| functions.contains_key(format!("{KERNEL_BODY_PREFIX}{symbol}").as_str());
    let mut text = String::with_capacity(module.len());
    for item in items(module) {
        let symbol = function_of(item).unwrap_or_default();
        if is_stub(symbol) || item.starts_with("@llvm.compiler.used ") {
            continue;
        }
        // The body takes the stub's place, and needs the attributes that only a kernel has.
        let stub = symbol.strip_prefix(KERNEL_BODY_PREFIX).and_then(|kernel| functions.get(kernel));
        let item = match (attribute_group(item), stub.and_then(|stub| attribute_group(stub))) {
            (Some(own), Some(of_stub)) => Cow::Owned(item.replacen(own, of_stub, 1)),
            _ => Cow::Borrowed(item),
        };
        text.extend(item.split_inclusive('\n').map(without_kernel_convention));
    }
    text
}

/// The `#` and number in the first line of a definition.
fn attribute_group(item: &str) -> Option<&str> {
    item.lines().next().filter(|header| header.starts_with("define "))?.split(' ').find(|word| word.starts_with('#'))
}

fn without_kernel_convention(line: &str) -> Cow<'_, str> {
    let convention = KERNEL_CONVENTIONS.into_iter().find(|convention| line.contains(convention));
    if line.starts_with(['@', '!']) || (convention.is_none() && !line.contains(KERNEL_BODY_PREFIX)) {
        return line.into();
    }
    let mut line = convention.map_or(line.to_owned(), |it| line.replacen(it, " ", 1)).replace(KERNEL_BODY_PREFIX, "");
    if line.starts_with("define ") && !line.contains(KERNEL_MARK) {
        line = format!("{}{KERNEL_MARK}!{{}} {{\n", line.trim_end().trim_end_matches(['{', ' ']));
    }
    // `skip_unused.h` makes kernels internal too.
    line.replacen("define internal ", "define ", 1).into()
}

/// The modules of a program, without the functions that no kernel and no variable leads to.
pub fn without_unused_functions(modules: &[String]) -> Vec<String> {
    let (mut definitions, mut pending) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for item in modules.iter().flat_map(|module| items(module)) {
        match function_of(item) {
            Some(symbol) if !is_kernel(item) => definitions.entry(symbol).or_default().push(item),
            _ => pending.push(item),
        }
    }
    let mut used = HashSet::new();
    while let Some(item) = pending.pop() {
        for symbol in item.lines().flat_map(globals_in) {
            used.insert(symbol);
            pending.extend(definitions.remove(symbol).unwrap_or_default());
        }
    }
    let is_kept = |item: &&str| function_of(item).is_none_or(|symbol| used.contains(symbol));
    modules.iter().map(|module| items(module).filter(is_kept).collect()).collect()
}

/// Renames all that a module of the runtime defines, except for `exported`, so that no name is also another module's.
pub fn with_private_names(module: &str, exported: &[&str]) -> String {
    let definitions = module.lines().filter(|line| line.starts_with("define ") || line.starts_with('@'));
    let private: HashSet<_> = definitions.filter_map(symbol_in).filter(|name| !exported.contains(name)).collect();
    // No two modules export the same function, so the first one tells them apart.
    let owner = exported[0].trim_start_matches(RUNTIME_PREFIX);
    let mut text = String::with_capacity(module.len());
    for (index, piece) in module.split('@').enumerate() {
        let (symbol, rest) =
            piece.split_at(piece.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(0));
        if index == 0 {
            text += piece;
        } else if private.contains(symbol) {
            text += &format!("@{RUNTIME_PREFIX}{}.{owner}{rest}", symbol.trim_start_matches(RUNTIME_PREFIX));
        } else {
            text += &format!("@{piece}");
        }
    }
    text
}

/// Keeps the bodies of plain `inline` functions, which the optimiser would drop where it does not inline them.
pub fn with_inline_bodies(module: &str) -> String {
    module.replace(&format!("\n{INLINE_ONLY}"), "\ndefine linkonce_odr ")
}
