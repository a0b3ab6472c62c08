//! Splits assembly into statements, and expands macros, conditions and pseudo-instructions.

use std::collections::HashMap;

/// Each has its name, its number of operands and what it stands for, in which `\0` is the first operand.
const PSEUDO_INSTRUCTIONS: [(&str, usize, &str); 11] = [
    ("la", 2, "auipc \\0, %hi(\\1 - .)\naddi \\0, \\0, %lo(\\1 - . + 4)"),
    ("reconverge_at", 2, "auipc \\1, %hi(\\0 - .)\nsetrpc zero, \\1, %lo(\\0 - . + 4)"),
    ("mv", 2, "addi \\0, \\1, 0"),
    ("j", 1, "jal zero, \\0"),
    ("jal", 1, "jal ra, \\0"),
    ("jalr", 1, "jalr ra, 0(\\0)"),
    ("csrr", 2, "csrrs \\0, \\1, zero"),
    ("csrs", 2, "csrrs zero, \\0, \\1"),
    ("csrw", 2, "csrrw zero, \\0, \\1"),
    ("csrwi", 2, "csrrwi zero, \\0, \\1"),
    ("vsetvli", 6, "vsetvli \\0, \\1, \\2 + \\3 + \\4 + \\5"),
];

pub struct Statement<'a> {
    pub label: Option<&'a str>,
    /// A directive or an instruction. It is empty on a line without one.
    pub name: &'a str,
    pub operands: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    pub fn of(line: &'a str) -> Self {
        let code = split_outside_quotes(line, '#')[0];
        let (label, code) = match split_outside_quotes(code, ':')[..] {
            [label, code] => (Some(label), code),
            _ => (None, code),
        };
        let (name, operands) = code.split_once(' ').unwrap_or((code, ""));
        Self {
            label,
            name,
            operands: if operands.is_empty() { Vec::new() } else { split_outside_quotes(operands, ',') },
        }
    }

    /// The lines that it stands for, if it is a pseudo-instruction.
    pub fn expansion(&self) -> Option<String> {
        let (.., template) = PSEUDO_INSTRUCTIONS.iter().find(|it| it.0 == self.name && it.1 == self.operands.len())?;
        Some(substitute(template, (0..self.operands.len()).map(|index| index.to_string()), &self.operands))
    }
}

/// The trimmed parts. The compiler escapes a quote within a string as octal digits.
fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let separates = |character| {
        is_quoted ^= character == '"';
        character == separator && !is_quoted
    };
    text.split(separates).map(str::trim).collect()
}

fn substitute(template: &str, parameters: impl Iterator<Item = impl AsRef<str>>, operands: &[&str]) -> String {
    let mut text = template.to_owned();
    for (parameter, operand) in parameters.zip(operands) {
        text = text.replace(&format!("\\{}", parameter.as_ref()), operand);
    }
    text
}

/// The text without its `.macro`s and `.ifdef`s, in pieces that each come with the number of their line.
pub fn preprocess(text: &str, defined: &[String]) -> Option<Vec<(u32, String)>> {
    let (mut pieces, mut macros) = (Vec::new(), HashMap::new());
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let Statement { name, operands, .. } = Statement::of(line);
        let mut body_until =
            |end| -> Vec<_> { lines.by_ref().map(|(line, _)| line).take_while(|&line| line != end).collect() };
        match name {
            ".macro" => {
                let mut words = operands.into_iter().flat_map(str::split_whitespace);
                macros.insert(words.next()?, (words.collect::<Vec<_>>(), body_until(".endm").join("\n")));
            }
            ".ifdef" if !defined.iter().any(|symbol| operands == [symbol]) => drop(body_until(".endif")),
            ".ifdef" | ".endif" => {}
            _ => match macros.get(name) {
                Some((parameters, body)) => pieces.push((number, substitute(body, parameters.iter(), &operands))),
                None => pieces.push((number, line.to_owned())),
            },
        }
    }
    Some(pieces)
}

pub fn without_quotes(text: &str) -> &str {
    text.trim_matches('"')
}

/// The bytes of a string in which each escape has three octal digits.
pub fn bytes_of(string: &str) -> Option<Vec<u8>> {
    let mut pieces = string.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(3)?;
        bytes.push(u8::from_str_radix(digits, 8).ok()?);
        bytes.extend(plain.as_bytes());
    }
    Some(bytes)
}
