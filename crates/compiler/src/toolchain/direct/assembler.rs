//! Gathers statements into sections. What depends on an address is left as a fix-up.

use std::collections::{BTreeMap, HashMap};

use object::elf::{STB_GLOBAL, STB_WEAK, STT_FUNC, STT_OBJECT};
use ventus_isa::{Argument, Field, Row, SCALAR_NAMES, csr};

use super::expression::{Expression, Place, Scope};
use super::statements::{Statement, bytes_of, preprocess, without_quotes};
use crate::toolchain::prelude::LAYOUT;

/// The parts of the vector type that the start-up code sets.
const VECTOR_TYPE: [(&str, u32); 4] = [("e32", 0x10), ("m1", 0), ("ta", 0x40), ("ma", 0x80)];

#[derive(Default)]
pub struct Unit {
    pub sections: Vec<InputSection>,
    pub symbols: BTreeMap<String, Symbol>,
    pub constants: HashMap<String, i64>,
    pub fix_ups: Vec<FixUp>,
    /// The source files, which `.loc` numbers from 1.
    pub files: Vec<Vec<u8>>,
}

#[derive(Default)]
pub struct InputSection {
    pub name: String,
    pub bytes: Vec<u8>,
    pub alignment: u32,
    pub lines: Vec<SourceLine>,
}

#[derive(Clone, Copy)]
pub struct SourceLine {
    pub offset: u32,
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub struct Symbol {
    pub place: Option<Place>,
    pub size: Expression,
    /// These two are as ELF numbers them.
    pub kind: u8,
    pub binding: u8,
}

/// A value that goes into a word: into one field of an instruction, or else into all of it.
pub struct FixUp {
    pub place: Place,
    pub field: Option<Field>,
    pub value: Expression,
}

pub struct Assembler {
    pub unit: Unit,
    section: usize,
    /// How often each label that is a number has been defined.
    repeats: HashMap<String, usize>,
}

impl Scope for Assembler {
    fn here(&self) -> Place {
        Place { section: self.section, offset: self.unit.sections[self.section].bytes.len() as u32 }
    }

    fn constant(&self, name: &str) -> Option<i64> {
        self.unit.constants.get(name).copied()
    }

    fn label(&self, name: &str) -> String {
        match name.strip_suffix(['f', 'b']).filter(|number| is_number(number)) {
            Some(number) => {
                format!(".L{number}.{}", self.repeats.get(number).unwrap_or(&0) + usize::from(name.ends_with('f')))
            }
            None => without_quotes(name).to_owned(),
        }
    }
}

fn is_number(label: &str) -> bool {
    label.parse::<u32>().is_ok()
}

impl Assembler {
    pub fn new() -> Self {
        let mut assembler = Self { unit: Unit::default(), section: 0, repeats: HashMap::new() };
        assembler.switch_to(".text");
        assembler
    }

    pub fn add_compiled(&mut self, text: &str) -> Option<()> {
        text.lines().try_for_each(|line| self.statement(&Statement::of(line)))
    }

    /// Adds a source that has no line directives of its own.
    pub fn add_written(&mut self, file_name: &str, text: &str, defined: &[String]) -> Option<()> {
        let names = csr::NAMES.iter().map(|&(number, name)| (name, number)).chain(VECTOR_TYPE);
        self.unit.constants.extend(names.map(|(name, value)| (name.to_owned(), value.into())));
        self.add_compiled(LAYOUT)?;
        self.unit.files.push(file_name.into());
        let file = self.unit.files.len() as u32;
        for (line, piece) in preprocess(text, defined)? {
            if Statement::of(piece.lines().next().unwrap_or_default()).name.starts_with(char::is_alphabetic) {
                self.mark_line(file, line, 0);
            }
            self.add_compiled(&piece)?;
        }
        Some(())
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        if let Some(label) = statement.label {
            self.define(label)?;
        }
        match (statement.name, &statement.operands[..]) {
            ("", _) => Some(()),
            (directive, operands) if directive.starts_with('.') => self.directive(directive, operands),
            ("li", [register, value]) => self.add_compiled(&match self.number(value)? {
                small @ -2048..2048 => format!("addi {register}, zero, {small}"),
                large if large % 4096 == 0 => format!("lui {register}, {}", large >> 12),
                _ => return None,
            }),
            (name, operands) => match statement.expansion() {
                Some(lines) => self.add_compiled(&lines),
                None => self.instruction(Row::named(name)?, operands),
            },
        }
    }

    fn define(&mut self, label: &str) -> Option<()> {
        let place = self.here();
        let symbol = if is_number(label) {
            *self.repeats.entry(label.to_owned()).or_default() += 1;
            self.symbol(&format!("{label}b"))
        } else {
            self.symbol(label)
        };
        symbol.place.replace(place).is_none().then_some(())
    }

    fn directive(&mut self, name: &str, operands: &[&str]) -> Option<()> {
        match (name, operands) {
            (".word", _) => operands.iter().try_for_each(|value| self.word(value))?,
            (".byte", _) => self.integers(1, operands)?,
            (".2byte", _) => self.integers(2, operands)?,
            (".8byte", _) => self.integers(8, operands)?,
            (".ascii" | ".asciz", _) => {
                for string in operands {
                    self.current().bytes.extend(bytes_of(string)?.into_iter().chain((name == ".asciz").then_some(0)));
                }
            }
            (".zero", [count]) => self.pad_to(self.here().offset.checked_add(self.number(count)?.try_into().ok()?)?),
            (".balign", [bytes]) => {
                let alignment = self.number(bytes)?.try_into().ok()?;
                self.pad_to(self.here().offset.checked_next_multiple_of(alignment)?);
                self.current().alignment = self.current().alignment.max(alignment);
            }
            (".text" | ".data", []) => self.switch_to(name),
            (".section", [section, ..]) => self.switch_to(without_quotes(section)),
            (".equ" | ".set", [symbol, value]) => {
                self.unit.constants.insert((*symbol).to_owned(), self.number(value)?);
            }
            (".globl", [symbol]) => self.symbol(symbol).binding = STB_GLOBAL,
            (".weak", _) => operands.iter().for_each(|symbol| self.symbol(symbol).binding = STB_WEAK),
            (".type", [symbol, "@function"]) => self.symbol(symbol).kind = STT_FUNC,
            (".type", [symbol, "@object"]) => self.symbol(symbol).kind = STT_OBJECT,
            (".size", [symbol, size]) => self.symbol(symbol).size = Expression::parse(size, self)?,
            (".file", [entry]) => self.unit.files.push(bytes_of(entry.split_once(' ')?.1)?),
            (".loc", [place]) => {
                let mut numbers = place.split(' ').map(|number| number.parse().ok());
                self.mark_line(numbers.next()??, numbers.next()??, numbers.next()??);
            }
            _ => return None,
        }
        Some(())
    }

    fn instruction(&mut self, row: &Row, operands: &[&str]) -> Option<()> {
        let (mut word, mut operands) = (row.bits, operands.iter());
        for argument in row.syntax {
            word |= match *argument {
                Argument::Plain(Field::Vm) => Field::Vm.insert(1),
                Argument::Plain(field) => self.operand(field, operands.next()?)?,
                Argument::Address { offset, base } => {
                    let (distance, register) = operands.next()?.strip_suffix(')')?.rsplit_once('(')?;
                    self.operand(offset, distance)? | self.operand(base, register)?
                }
            };
        }
        self.current().bytes.extend(word.to_le_bytes());
        operands.next().is_none().then_some(())
    }

    /// The bits that a register sets. A number is filled in later.
    fn operand(&mut self, field: Field, text: &str) -> Option<u32> {
        let numbered = |prefix| text.strip_prefix(prefix)?.parse().ok().filter(|&number| number < 32);
        if field.is_vector_register() {
            return Some(field.insert(numbered('v')?));
        }
        if field.is_scalar_register() {
            let named = SCALAR_NAMES.iter().position(|&name| name == text).map(|number| number as u32);
            return Some(field.insert(named.or(numbered('x'))?));
        }
        let (place, value) = (self.here(), Expression::parse(text, self)?);
        let value = if matches!(field, Field::Branch | Field::Jump) { value.relative_to(place) } else { value };
        self.unit.fix_ups.push(FixUp { place, field: Some(field), value });
        Some(0)
    }

    fn word(&mut self, text: &str) -> Option<()> {
        let value = Expression::parse(text, self)?;
        let constant = value.as_constant();
        if constant.is_none() {
            self.unit.fix_ups.push(FixUp { place: self.here(), field: None, value });
        }
        self.current().bytes.extend((constant.unwrap_or(0) as u32).to_le_bytes());
        Some(())
    }

    fn integers(&mut self, bytes: usize, operands: &[&str]) -> Option<()> {
        for text in operands {
            let value = self.number(text)?;
            self.current().bytes.extend(&value.to_le_bytes()[..bytes]);
        }
        Some(())
    }

    fn number(&self, text: &str) -> Option<i64> {
        Expression::parse(text, self)?.as_constant()
    }

    fn symbol(&mut self, name: &str) -> &mut Symbol {
        self.unit.symbols.entry(self.label(name)).or_default()
    }

    fn current(&mut self) -> &mut InputSection {
        &mut self.unit.sections[self.section]
    }

    fn pad_to(&mut self, end: u32) {
        self.current().bytes.resize(end as usize, 0);
    }

    fn mark_line(&mut self, file: u32, line: u32, column: u32) {
        let offset = self.here().offset;
        self.current().lines.push(SourceLine { offset, file, line, column });
    }

    fn switch_to(&mut self, name: &str) {
        let sections = &mut self.unit.sections;
        self.section = sections.iter().position(|section| section.name == name).unwrap_or(sections.len());
        if self.section == sections.len() {
            sections.push(InputSection { name: name.to_owned(), ..InputSection::default() });
        }
    }
}
