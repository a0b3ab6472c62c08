//! A function's instructions in order, and their final text. Branches are settled here, where distances are known.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::forms;
use super::registers::{ANCHOR, FIRST_EXTENDED, Location, SCALAR_SCRATCH};
use crate::ir::{Line, opposite};
use ventus_isa::{Condition, Meaning, Operand, ROWS, Row};

/// A block, or a number beyond the blocks'.
pub type Label = usize;

pub enum Item {
    Word(u32),
    /// One instruction, for the assembler to relocate.
    Text(String),
    /// Inline assembly. There is no telling its size if it has no bound.
    Assembly {
        text: String,
        max_bytes: Option<usize>,
    },
    Line(Line),
    Label(Label),
    Jump(Label),
    /// On vector or scalar registers.
    Branch(Condition, [Operand; 2], Label),
    NameJoin(Label),
}

#[derive(Default)]
pub struct Listing {
    pub items: Vec<Item>,
    pub written: BTreeSet<Location>,
    /// Whether `ANCHOR` holds the address of the first item.
    pub is_anchored: bool,
}

impl Listing {
    pub fn push(&mut self, row: &Row, destination: Operand, sources: &[Operand]) {
        self.items.extend(forms::encode(row, destination, sources).into_iter().map(Item::Word));
        self.note_write(destination);
    }

    pub fn push_named(&mut self, name: &str, destination: Operand, sources: &[Operand]) {
        self.push(&ROWS[forms::index_of(name)], destination, sources);
    }

    pub fn note_write(&mut self, register: Operand) {
        match register {
            Operand::Scalar(number @ 1..) => self.written.insert(Location::Scalar(number)),
            Operand::Vector(number) => self.written.insert(Location::Vector(number)),
            _ => false,
        };
    }

    /// The assembly, and its size in bytes.
    pub fn finish(&self) -> (String, usize) {
        let (is_far, addresses) = self.lay_out();
        self.write(&is_far, |text, item, is_far, address| {
            write_words(text, &self.words(item, is_far, address, &addresses))
        })
    }

    /// Likewise for code with inline assembly, where distances are left to the assembler. No other function of the
    /// program may have the same `unique` number.
    pub fn finish_with_labels(&self, unique: usize, has_own_macros: bool) -> (String, usize) {
        let (mut is_far, addresses) = self.lay_out();
        if has_own_macros || self.items.iter().any(|item| matches!(item, Item::Assembly { max_bytes: None, .. })) {
            is_far.fill(true);
        }
        let name = |label: Label| format!(".Lblock{unique}_{label}");
        self.write(&is_far, |text, item, is_far, _| match *item {
            Item::Label(label) => *text += &format!("{}:\n", name(label)),
            Item::Jump(target) => *text += &format!("jal x0, {}\n", name(target)),
            Item::NameJoin(join) => *text += &format!("reconverge_at {}, x{}\n", name(join), SCALAR_SCRATCH[0]),
            Item::Branch(.., target) => {
                let words = self.words(item, is_far, addresses[target], &addresses);
                let (before, last) = words.split_at(words.len() - 1);
                write_words(text, before);
                if is_far {
                    *text += &format!("jal x0, {}\n", name(target));
                } else {
                    *text += &format!(".reloc ., R_RISCV_BRANCH, {}\n", name(target));
                    write_words(text, last);
                }
            }
            _ => write_words(text, &self.words(item, is_far, 0, &addresses)),
        })
    }

    /// Whether each item needs its long form, and the address of each label.
    fn lay_out(&self) -> (Vec<bool>, Vec<i32>) {
        let labels =
            self.items.iter().filter_map(|item| if let Item::Label(label) = item { Some(*label) } else { None });
        let mut addresses = vec![0; labels.max().map_or(0, |last| last + 1)];
        // Every item starts in its short form, and takes the long one for good when that does not reach.
        let (mut is_far, mut changed) = (vec![false; self.items.len()], true);
        while std::mem::take(&mut changed) {
            let (mut starts, mut end) = (Vec::new(), 0);
            for (item, &is_far) in self.items.iter().zip(&is_far) {
                starts.push(end);
                match item {
                    Item::Label(label) => addresses[*label] = end,
                    Item::Assembly { max_bytes, .. } => end += max_bytes.unwrap_or(0) as i32,
                    _ => end += bytes_of(item, is_far),
                }
            }
            for ((item, is_far), start) in self.items.iter().zip(&mut is_far).zip(starts) {
                let reaches = match *item {
                    Item::Branch(.., target) => (-4092..4096).contains(&(addresses[target] - start)),
                    Item::NameJoin(join) => self.is_anchored && addresses[join] < 2048,
                    _ => true,
                };
                changed |= !reaches && !std::mem::replace(is_far, true);
            }
        }
        (is_far, addresses)
    }

    /// `write_code` gets each item that is not text already, with its form and its address.
    fn write(&self, is_far: &[bool], write_code: impl Fn(&mut String, &Item, bool, i32)) -> (String, usize) {
        let (mut text, mut address, mut last_line) = (String::new(), 0, None);
        for (item, &is_far) in self.items.iter().zip(is_far) {
            match item {
                Item::Line(place @ Line { file, line, column }) => {
                    if last_line.replace(place) != Some(place) {
                        let _ = writeln!(text, ".loc {} {line} {column}", file + 1);
                    }
                }
                Item::Text(own) | Item::Assembly { text: own, .. } => text.extend([own, "\n"]),
                _ => write_code(&mut text, item, is_far, address),
            }
            address += bytes_of(item, is_far);
        }
        (text, address as usize)
    }

    fn words(&self, item: &Item, is_far: bool, address: i32, addresses: &[i32]) -> Vec<u32> {
        let named =
            |name, destination, sources: &[Operand]| forms::encode(&ROWS[forms::index_of(name)], destination, sources);
        let immediate = |value: i32| Operand::Immediate(value as u32);
        let jump = |distance| named("jal", Operand::Scalar(0), &[Operand::Pc, immediate(distance)]);
        match *item {
            Item::Word(word) => vec![word],
            Item::Jump(target) => jump(addresses[target] - address),
            Item::Branch(condition, [a, b], target) => {
                let in_lanes = matches!(a, Operand::Vector(_));
                let branch = |condition, distance| {
                    let meaning = if in_lanes { Meaning::SimtBranch(condition) } else { Meaning::Branch(condition) };
                    let rows = forms::rows(meaning, in_lanes).take(1);
                    rows.flat_map(|(_, row)| forms::encode(row, Operand::None, &[a, b, immediate(distance)])).collect()
                };
                let over_jump: Vec<u32> = branch(opposite(condition), 8);
                let after = address + 4 * over_jump.len() as i32;
                if is_far {
                    [over_jump, jump(addresses[target] - after)].concat()
                } else {
                    branch(condition, addresses[target] - after + 4)
                }
            }
            Item::NameJoin(join) if is_far => {
                let (base, distance) = (Operand::Scalar(SCALAR_SCRATCH[0]), addresses[join] - address);
                let upper = named("auipc", base, &[Operand::Pc, immediate(distance + 0x800)]);
                [upper, named("setrpc", Operand::Scalar(0), &[base, immediate(distance)])].concat()
            }
            Item::NameJoin(join) => {
                named("setrpc", Operand::Scalar(0), &[Operand::Scalar(ANCHOR), immediate(addresses[join])])
            }
            Item::Text(_) | Item::Assembly { .. } | Item::Line(_) | Item::Label(_) => Vec::new(),
        }
    }
}

/// Inline assembly counts as nothing.
fn bytes_of(item: &Item, is_far: bool) -> i32 {
    let is_extended =
        |operand| matches!(operand, Operand::Scalar(FIRST_EXTENDED..) | Operand::Vector(FIRST_EXTENDED..));
    4 * match *item {
        Item::Word(_) | Item::Text(_) | Item::Jump(_) => 1,
        Item::Branch(_, operands, _) => 1 + i32::from(is_far) + i32::from(operands.into_iter().any(is_extended)),
        Item::NameJoin(_) => 1 + i32::from(is_far),
        Item::Assembly { .. } | Item::Line(_) | Item::Label(_) => 0,
    }
}

fn write_words(text: &mut String, words: &[u32]) {
    for word in words {
        let _ = writeln!(text, ".word {word:#010x}");
    }
}
