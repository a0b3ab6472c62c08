//! Finds the macros that a source defines for itself. People who wrote Ventus assembly before have their own for its
//! instructions, and LLVM refuses a second definition.

use std::collections::HashSet;
use std::path::Path;

use ventus_base::files;

/// Follows includes, which are looked for in the current folder and then in `folders`.
pub fn defined_by(source: &str, folders: &[&Path]) -> HashSet<String> {
    let (mut names, mut seen) = (HashSet::new(), HashSet::new());
    let mut pending = vec![source.to_owned()];
    while let Some(text) = pending.pop() {
        names.extend(macro_names(&text).map(str::to_owned));
        for name in operands_of(&text, ".include").chain(operands_of(&text, "#include")) {
            let name = name.split(['"', '<', '>']).nth(1).unwrap_or_default();
            let places = [Path::new("")].into_iter().chain(folders.iter().copied());
            // A file that cannot be read is the assembler's to report.
            let found = places.filter_map(|folder| folder.join(name).canonicalize().ok()).next();
            pending
                .extend(found.filter(|path| seen.insert(path.clone())).and_then(|path| files::read_text(&path).ok()));
        }
    }
    names
}

pub fn macro_names(text: &str) -> impl Iterator<Item = &str> {
    operands_of(text, ".macro").filter_map(|operands| operands.split([' ', '\t', ',', ';']).next())
}

fn operands_of<'a>(text: &'a str, directive: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.trim_start().strip_prefix(directive)?.trim_start()))
}
