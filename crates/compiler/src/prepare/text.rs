//! A module's text, cut into functions, blocks and lines that can be edited and joined again.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

pub struct ModuleText<'a> {
    pub functions: Vec<FunctionText<'a>>,
    /// What follows the last function.
    pub rest: String,
}

pub struct FunctionText<'a> {
    pub symbol: &'a str,
    /// All since the previous function, up to this one's opening brace.
    pub before: String,
    pub blocks: Vec<BlockText>,
}

pub struct BlockText {
    /// As it is spelled after `%`. That of an entry block may be empty.
    pub label: String,
    /// An instruction each, without indentation. The last is the terminator.
    pub lines: Vec<String>,
}

impl<'a> ModuleText<'a> {
    pub fn read(module: &'a str) -> Self {
        let (mut functions, mut rest, mut lines) = (Vec::new(), String::new(), module.lines());
        while let Some(line) = lines.next() {
            rest.extend([line, "\n"]);
            if let Some((_, name)) = line.strip_prefix("define ").and_then(|header| header.split_once('@')) {
                let blocks = read_blocks(&mut lines);
                functions.push(FunctionText { symbol: name_at(name), before: std::mem::take(&mut rest), blocks });
            }
        }
        Self { functions, rest }
    }
}

fn read_blocks(lines: &mut std::str::Lines) -> Vec<BlockText> {
    let (mut blocks, mut block) = (Vec::new(), BlockText { label: String::new(), lines: Vec::new() });
    while let Some(line) = lines.next().filter(|&line| line != "}") {
        if let Some(instruction) = line.strip_prefix("  ") {
            let mut instruction = instruction.trim_start().to_owned();
            while instruction.starts_with("switch ") && !instruction.contains(']') {
                instruction += lines.next().unwrap_or("]");
            }
            block.lines.push(instruction);
        } else if !line.is_empty() {
            let next = BlockText { label: name_at(line).to_owned(), lines: Vec::new() };
            blocks.push(std::mem::replace(&mut block, next));
        }
    }
    blocks.push(block);
    blocks.retain(|block| !block.lines.is_empty());
    blocks
}

/// The name with which the text starts, in its quotes if it has any.
pub fn name_at(text: &str) -> &str {
    let length = match text.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|end| end + 2),
        None => text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$-".contains(c)),
    };
    &text[..length.unwrap_or(text.len())]
}

/// The line with every mention of the local name `old` changed to `new`.
pub fn renamed(line: &str, old: &str, new: &str) -> String {
    let mut parts = line.split('%');
    let mut changed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if name_at(part) == old {
            changed.extend(["%", new, &part[old.len()..]]);
        } else {
            changed.extend(["%", part]);
        }
    }
    changed
}

/// The number of the metadata node of this kind, such as `!dbg`, that an instruction has.
pub fn attachment(line: &str, kind: &str) -> Option<u32> {
    name_at(line.rsplit_once(&format!(", {kind} !"))?.1).parse().ok()
}

impl FunctionText<'_> {
    /// By the blocks' positions.
    pub fn successors(&self) -> Vec<Vec<usize>> {
        let numbers: HashMap<_, _> = self.blocks.iter().map(|block| block.label.as_str()).zip(0..).collect();
        self.blocks.iter().map(|block| block.targets().map(|label| numbers[label]).collect()).collect()
    }
}

impl BlockText {
    pub fn terminator(&self) -> &str {
        self.lines.last().map_or("", String::as_str)
    }

    fn targets(&self) -> impl Iterator<Item = &str> {
        self.terminator().split("label %").skip(1).map(name_at)
    }

    pub fn has_phis(&self) -> bool {
        self.lines[0].contains(" = phi ")
    }
}

impl Display for ModuleText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for function in &self.functions {
            f.write_str(&function.before)?;
            for block in &function.blocks {
                if !block.label.is_empty() {
                    writeln!(f, "{}:", block.label)?;
                }
                block.lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            }
            f.write_str("}\n")?;
        }
        f.write_str(&self.rest)
    }
}
