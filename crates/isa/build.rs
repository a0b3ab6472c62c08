//! Compiles the instruction tables in `isa/`, to which `tables` links, into the array `ROWS`.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=tables");
    let mut tables: Vec<PathBuf> = fs::read_dir("tables").unwrap().map(|entry| entry.unwrap().path()).collect();
    tables.retain(|path| path.extension().is_some_and(|extension| extension == "isa"));
    tables.sort();

    let mut code = String::from("&[\n");
    for path in tables {
        for (index, line) in fs::read_to_string(&path).unwrap().lines().enumerate() {
            if !line.is_empty() && !line.starts_with('#') {
                let rows = expand(line, b'a').and_then(|lines| lines.iter().map(|line| row(line)).collect());
                let rows: Vec<_> = rows.unwrap_or_else(|| panic!("{}:{}: malformed row", path.display(), index + 1));
                for row in rows {
                    writeln!(code, "{row},").unwrap();
                }
            }
        }
    }
    code.push(']');
    fs::write(PathBuf::from(env::var("OUT_DIR").unwrap()).join("rows.rs"), code).unwrap();
}

/// Makes a line for each choice of each `{x,y}` in the name. The index of a choice from the first list fills the bits
/// marked `letter`, and later lists use the following letters.
fn expand(line: &str, letter: u8) -> Option<Vec<String>> {
    let Some((before, rest)) = line.split_once('{') else { return Some(vec![line.to_owned()]) };
    let (choices, after) = rest.split_once('}')?;
    let pattern = after.split('|').nth(2)?;
    let width = pattern.matches(char::from(letter)).count();
    let marks = char::from(letter).to_string().repeat(width);
    let lines = choices.split(',').enumerate().map(|(index, choice)| {
        let filled = pattern.replace(&marks, &format!("{index:0width$b}"));
        expand(&format!("{before}{choice}{}", after.replace(pattern, &filled)), letter + 1)
    });
    Some(lines.collect::<Option<Vec<_>>>()?.concat())
}

/// Turns a line of a table into the Rust expression for its `Row`. Returns `None` if the line is malformed.
fn row(line: &str) -> Option<String> {
    let [name, syntax, pattern, unit, meaning, flags] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
        return None;
    };
    let pattern = pattern.replace(' ', "");
    if pattern.len() != 32 {
        return None;
    }
    let bits_marked = |marks: &str| pattern.chars().fold(0u32, |bits, mark| bits << 1 | marks.contains(mark) as u32);
    let (destination, call) = meaning.split_once(" = ").unwrap_or(("none", meaning));
    let (function, sources) = call.strip_suffix(')')?.split_once('(')?;
    let sources: Vec<_> = words(sources).chain(["none"; 3]).take(3).map(field).collect();
    let support = words(flags).find(|flag| !["macro", "2026"].contains(flag)).unwrap_or("right");
    Some(format!(
        "Row {{ name: {name:?}, syntax: &[{}], mask: {:#x}, bits: {:#x}, ignored: {:#x}, unit: Unit::{}, meaning: {}, \
         destination: {}, sources: [{}], needs_macro: {}, needs_2026: {}, rtl: RtlSupport::{} }}",
        words(syntax).map(argument).collect::<Vec<_>>().join(", "),
        bits_marked("01"),
        bits_marked("1+"),
        bits_marked("-+"),
        camel_case(unit),
        meaning_of(function),
        field(destination),
        sources.join(", "),
        words(flags).any(|flag| flag == "macro"),
        words(flags).any(|flag| flag == "2026"),
        camel_case(support),
    ))
}

fn argument(text: &str) -> String {
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some(("", base)) => format!("Argument::Address {{ offset: Field::None, base: {} }}", field(base)),
        Some((offset, base)) => format!("Argument::Address {{ offset: {}, base: {} }}", field(offset), field(base)),
        None => format!("Argument::Plain({})", field(text)),
    }
}

/// `load.flat.u8` becomes `Meaning::Load(Addressing::Flat, Width::U8)`.
fn meaning_of(function: &str) -> String {
    let mut parts = function.split('.');
    let kind = parts.next().unwrap_or_default();
    let types: &[&str] = match kind {
        "int" | "atomic" => &["IntOp"],
        "float" => &["FloatOp"],
        "load" | "store" => &["Addressing", "Width"],
        "branch" | "simt_branch" => &["Condition"],
        "csr" => &["CsrOp"],
        "shuffle" => &["ShuffleKind"],
        "widen" | "narrow" => &["Format"],
        "packed" => &["Format", "PackedOp"],
        "approximate" => &["Format", "Function"],
        "prefix" => &["PrefixKind"],
        _ => return format!("Meaning::{}", camel_case(kind)),
    };
    let variants: Vec<_> =
        types.iter().zip(parts).map(|(name, part)| format!("{name}::{}", camel_case(part))).collect();
    format!("Meaning::{}({})", camel_case(kind), variants.join(", "))
}

fn field(name: &str) -> String {
    format!("Field::{}", camel_case(name))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ']).filter(|word| !word.is_empty())
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
