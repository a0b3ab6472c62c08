//! A function's instructions in order, and their final text. Branches are settled here, where distances are known.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::forms;
use super::registers::{ANCHOR, Location, SCALAR_SCRATCH};
use crate::ir::{Line, opposite};
use ventus_isa::{Condition, Meaning, Operand, ROWS, Row};

/// A block, or a number beyond the blocks'.
pub type Label = usize;

pub enum Item {
    Word(u32),
    /// One instruction, for the assembler to relocate.
    Text(String),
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
        let labels =
            self.items.iter().filter_map(|item| if let Item::Label(label) = item { Some(*label) } else { None });
        let mut addresses = vec![0; labels.max().map_or(0, |last| last + 1)];
        // Every item starts in its short form, and takes the long one for good when that does not reach.
        let (mut is_far, mut changed, mut end) = (vec![false; self.items.len()], true, 0);
        while std::mem::take(&mut changed) {
            end = 0;
            let mut starts = Vec::new();
            for (item, &is_far) in self.items.iter().zip(&is_far) {
                starts.push(end);
                match item {
                    Item::Label(label) => addresses[*label] = end,
                    Item::Text(_) => end += 4,
                    _ => end += 4 * self.words(item, is_far, 0, &addresses).len() as i32,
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
        let (mut text, mut address, mut last_line) = (String::new(), 0, None);
        for (item, is_far) in self.items.iter().zip(is_far) {
            match item {
                Item::Line(place @ Line { file, line, column }) if last_line.replace(place) != Some(place) => {
                    let _ = writeln!(text, ".loc {} {line} {column}", file + 1);
                }
                Item::Text(instruction) => (text, address) = (text + instruction + "\n", address + 4),
                _ => {}
            }
            for word in self.words(item, is_far, address, &addresses) {
                let _ = writeln!(text, ".word {word:#010x}");
                address += 4;
            }
        }
        (text, end as usize)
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
            Item::Text(_) | Item::Line(_) | Item::Label(_) => Vec::new(),
        }
    }
}
