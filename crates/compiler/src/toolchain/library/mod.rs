//! The built-in functions of OpenCL C, which `crt0/opencl/` defines and clang compiles as a program needs them.
//!
//! A line such as `// Built-ins of float, by element: exp exp2` says what a file provides; `library.h` explains it.
//! For each overload that a program calls, an entry with its mangled name is written, and only the files that those
//! entries need are included. All else in them is `static`, so clang generates no code for what is not reached.

mod entry;
pub mod intrinsics;
mod mangling;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use rust_embed::Embed;
use ventus_base::Error;

use super::scratch::Scratch;
use super::source;
use crate::demangle;
use entry::{Entry, Suffixes};
use mangling::Type;

/// clang's own declarations of the built-in functions are left out, and the user's options never apply. Programs pass
/// pointers that they have cast, as from `ushort` to `half`, so the library's accesses may alias any type.
pub const OPTIONS: [&str; 7] = [
    "-cl-std=CL1.2",
    "-cl-no-stdinc",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-w",
    "-Xclang",
    "-cl-ext=+cl_khr_fp16,+cl_khr_fp64",
];
const DIRECTIVE: &str = "// Built-ins";

#[derive(Embed)]
#[folder = "crt0/opencl"]
struct Embedded;

static FILES: LazyLock<BTreeMap<Cow<str>, String>> = LazyLock::new(|| {
    let read = |name: Cow<'static, str>| {
        let text = String::from_utf8_lossy(&Embedded::get(&name)?.data).into_owned();
        Some((name, text))
    };
    Embedded::iter().filter_map(read).collect()
});

static PROVIDERS: LazyLock<Vec<Provider>> = LazyLock::new(|| {
    files().flat_map(|(file, text)| text.lines().filter_map(move |line| Provider::of(file, line))).collect()
});

/// One `// Built-ins` line.
struct Provider {
    file: &'static str,
    /// A name that ends in `*` may have suffixes for a length, saturation and rounding.
    names: Vec<&'static str>,
    /// The kinds of first parameter that it serves. If there are none, it serves all.
    kinds: Vec<&'static str>,
    is_by_element: bool,
}

impl Provider {
    fn of(file: &'static str, line: &'static str) -> Option<Self> {
        let (conditions, names) = line.strip_prefix(DIRECTIVE)?.split_once(':')?;
        let kinds = conditions.strip_suffix(", by element");
        Some(Self {
            file,
            names: names.split_whitespace().collect(),
            kinds: kinds.unwrap_or(conditions).split_whitespace().filter(|&word| word != "of").collect(),
            is_by_element: kinds.is_some(),
        })
    }

    fn serves(&self, parameters: &[Type]) -> bool {
        let element = parameters.first().map_or("", |first| first.element);
        let kind = if matches!(element, "half" | "float" | "double") { element } else { "integers" };
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    /// The function of the file that `name` stands for, and the suffixes that `name` has beyond that.
    fn function_for<'a>(&self, name: &'a str) -> Option<(&'a str, Suffixes<'a>)> {
        if self.names.contains(&name) {
            return Some((name, Suffixes::default()));
        }
        let (stem, suffixes) = Suffixes::split_from(name);
        self.names.iter().any(|listed| listed.strip_suffix('*') == Some(stem)).then_some((stem, suffixes))
    }
}

/// Each file's path under `crt0/opencl/`, and its text.
pub fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().map(|(name, text)| (name.as_ref(), text.as_str()))
}

pub fn text_of(name: &str) -> Result<&'static str, Error> {
    FILES.get(name).map(String::as_str).ok_or_else(|| Error::new(format!("the built-in library lacks {name}")))
}

/// Writes the files of the library that `unit` includes, and returns the folder that holds them.
pub fn unpack_for(unit: &str, scratch: &Scratch) -> Result<PathBuf, Error> {
    let folder = scratch.new_path("library");
    let (mut pending, mut written) = (vec![unit], BTreeSet::new());
    while let Some(including) = pending.pop() {
        for name in source::operands_of(including, "#include").filter_map(source::file_name_in) {
            let Some(text) = FILES.get(name).filter(|_| written.insert(name)) else { continue };
            let path = folder.join(name);
            let write = fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| fs::write(&path, text));
            write.map_err(|cause| Error::in_file(&path, cause))?;
            pending.push(text);
        }
    }
    Ok(folder)
}

/// The source that defines the built-in functions among these symbols, if any. Each comes with its `declare` line.
pub fn unit_for<'a>(declarations: impl Iterator<Item = (&'a str, &'a str)>) -> Option<String> {
    let (mut includes, mut entries) = (BTreeSet::new(), String::new());
    for (number, (symbol, declaration)) in declarations.collect::<BTreeMap<_, _>>().into_iter().enumerate() {
        let (name, codes) = demangle(symbol);
        let overload =
            intrinsics::built_in_for(symbol, declaration).or_else(|| Some((name, mangling::parameters(codes)?)));
        let (Some((name, parameters)), Some(result)) = (overload, Type::returned_by(declaration)) else { continue };
        let mut providers = PROVIDERS.iter().filter(|provider| provider.serves(&parameters));
        if let Some((provider, (function, suffixes))) = providers.find_map(|it| Some((it, it.function_for(name)?))) {
            includes.insert(format!("#include \"{}\"\n", provider.file));
            entries +=
                &Entry { symbol, function, suffixes, result, parameters }.definition(number, provider.is_by_element);
        }
    }
    (!entries.is_empty()).then(|| format!("#include \"library.h\"\n{}{entries}", String::from_iter(includes)))
}

/// The source of `arithmetic.cl`, of which only the functions with these symbols and their helpers are compiled.
pub fn runtime_unit(symbols: &[&str]) -> String {
    let addresses: Vec<_> = symbols.iter().map(|symbol| format!("(uint){symbol}")).collect();
    format!(
        "#include \"library.h\"\n\
         #pragma clang attribute push(__attribute__((internal_linkage)), apply_to = function)\n\
         #include \"arithmetic.cl\"\n\
         #pragma clang attribute pop\n\
         #pragma OPENCL EXTENSION __cl_clang_function_pointers : enable\n\
         constant uint exported[] = {{{}}};\n",
        addresses.join(", ")
    )
}
